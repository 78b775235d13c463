#include "binary/origin.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"

struct root_path {
    char text[sizeof "/proc/-2147483648/root"];
};

static struct root_path root_path(int32_t pid) {
    struct root_path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/root", pid);
    return path;
}

int origin_learn(struct origin *origin, int32_t pid) {
    struct origin seen = {pid};
    struct stat ours;
    int status = rights_of_process(pid, &seen.rights, &seen.inner_pid);
    if (status == 0 && stat(root_path(pid).text, &seen.root) == 0)
        seen.has_own_root = stat("/", &ours) < 0 || !is_same_file(&ours, &seen.root);
    /* A process that is ending has no root any more. */
    else if (status == 0 && errno != EACCES && origin->pid == pid)
        status = -ESRCH;
    origin_free(status < 0 ? &seen : origin);
    if (status == 0)
        *origin = seen;
    return status;
}

void origin_free(struct origin *origin) {
    rights_free(&origin->rights);
}

static int open_within(const struct origin *origin, int root, const char *path,
                       struct behalf behalf) {
    behalf.process = origin->pid ? &origin->rights : NULL;
    return foreign_path_open(root, path, &behalf);
}

int origin_open(const struct origin *origin, const char *path, struct behalf behalf,
                struct way *way) {
    struct root_path prefix = root_path(origin->pid);
    /* A relative path comes from a compiler, which is taken to have run where we do. */
    bool is_inside = origin->root.st_mode && (path[0] == '/' || origin->has_own_root);
    AUTO_CLOSE int root = is_inside ? open(prefix.text, O_PATH | O_CLOEXEC) : -1;
    struct stat now;
    if (root < 0 || fstat(root, &now) < 0 || !is_same_file(&now, &origin->root))
        return origin->has_own_root ? -ENOENT : origin_open_under(origin, "", path, behalf, way);
    snprintf(way->text, sizeof way->text, "%s/%s", prefix.text, path);
    return open_within(origin, root, path, behalf);
}

/* A folder may be the copy of a root, or a tree of links to files elsewhere. */
int origin_open_under(const struct origin *origin, const char *folder, const char *path,
                      struct behalf behalf, struct way *way) {
    if (snprintf(way->text, sizeof way->text, "%s%s", folder, path) >= PATH_MAX)
        return -ENAMETOOLONG;
    AUTO_CLOSE int root = *folder ? open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    int fd = root < 0 ? -ENOENT : open_within(origin, root, path, behalf);
    if (fd != -ENOENT || (*folder && path_climbs(path)))
        return fd;
    return open_within(origin, AT_FDCWD, way->text, behalf);
}

const char *origin_inner_path(const struct origin *origin, const char *path) {
    char root[PATH_MAX] = "";
    ssize_t length =
        origin->has_own_root ? readlink(root_path(origin->pid).text, root, sizeof root - 1) : 0;
    return length > 1 && text_starts_with(path, root) && path[length] == '/' ? path + length : NULL;
}

/* The path is walked one name at a time, each opened within the last and never followed. So what
 * is judged is what is opened, however the tree changes meanwhile. openat2 could keep a walk within
 * a root, but is as new as Linux 5.6, and cannot judge for another user. */
#include "base/foreign_path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/text.h"

enum { MAX_RESTARTS = 128, MAX_USERS = 8 };

struct walk {
    const struct rights *process;
    bool heeds_users;
    size_t user_count; /* the authors, and the owners of the links so far */
    uid_t users[MAX_USERS];
    bool is_barred[MAX_USERS]; /* by a folder of this pass */

    char path[PATH_MAX];
    int folder;
    struct stat status; /* of the folder */
};

static bool add_user(struct walk *walk, uid_t user) {
    bool is_known = !walk->heeds_users || user == 0 || user == geteuid();
    for (size_t i = 0; i < walk->user_count; i++)
        is_known |= walk->users[i] == user;
    if (!is_known && walk->user_count == MAX_USERS)
        return false;
    if (!is_known)
        walk->users[walk->user_count++] = user;
    return true;
}

static bool may_pass(struct walk *walk) {
    for (size_t i = 0; i < walk->user_count; i++)
        walk->is_barred[i] |=
            !rights_allow(&(struct rights){walk->users[i]}, walk->folder, &walk->status, X_OK);
    return !walk->process || rights_allow(walk->process, walk->folder, &walk->status, X_OK);
}

/* What these show depends on who opens them, whatever their modes say. */
static bool is_kernels(int fd) {
    struct statfs system;
    return fstatfs(fd, &system) < 0 || system.f_type == PROC_SUPER_MAGIC ||
           system.f_type == SYSFS_MAGIC;
}

static bool may_read(const struct walk *walk, int place, const struct stat *status) {
    for (size_t i = 0; i < walk->user_count; i++)
        if (status->st_uid != walk->users[i] &&
            (walk->is_barred[i] ||
             !rights_allow(&(struct rights){walk->users[i]}, place, status, R_OK)))
            return false;
    return !is_kernels(place) &&
           (!walk->process || rights_allow(walk->process, place, status, R_OK));
}

/* Makes the path its first `kept` bytes, then `middle` and `rest`, and asks for another pass. */
static int rewrite(struct walk *walk, size_t kept, const char *middle, const char *rest) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%.*s/%s%s", (int)kept, walk->path, middle, rest) >= PATH_MAX)
        return -ENAMETOOLONG;
    memcpy(walk->path, path, strlen(path) + 1);
    return -ERESTART;
}

static int follow(struct walk *walk, int link, uid_t owner, size_t walked, const char *rest) {
    char target[PATH_MAX] = "";
    if (readlinkat(link, "", target, sizeof target - 1) < 0)
        return -errno;
    if (!add_user(walk, owner))
        return -ELOOP;
    return rewrite(walk, target[0] == '/' ? 0 : walked, target, rest);
}

/* The kernel's ".." could leave the root, from a folder that has just been moved out of it. */
static int climb(struct walk *walk, size_t walked, const char *rest) {
    while (walked && walk->path[--walked] != '/')
        continue;
    return rewrite(walk, walked, "", rest);
}

/* Takes the name after `*walked` bytes of the path. Returns -EAGAIN if it is a folder on the way.
 */
static int step(struct walk *walk, size_t *walked) {
    const char *start = walk->path + *walked + strspn(walk->path + *walked, "/");
    const char *rest = strchrnul(start, '/');
    char name[NAME_MAX + 1];
    if (snprintf(name, sizeof name, "%.*s", (int)(rest - start), start) > NAME_MAX)
        return -ENAMETOOLONG;
    if (!may_pass(walk))
        return -EPERM;
    if (!name[0])
        return -ENODEV;
    if (text_equal(name, ".."))
        return climb(walk, *walked, rest);
    if (text_equal(name, ".")) {
        memmove(walk->path + *walked, rest, strlen(rest) + 1);
        return -EAGAIN;
    }
    AUTO_CLOSE int place = openat(walk->folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (place < 0 || fstat(place, &status) < 0)
        return -errno;
    if (S_ISLNK(status.st_mode))
        return follow(walk, place, status.st_uid, *walked, rest);
    if (!*rest && !may_read(walk, place, &status))
        return -EPERM;
    if (!*rest) {
        int fd = file_reopen(place, walk->folder, name);
        return fd == -EAGAIN ? -EBUSY : fd; /* somebody has a lease on it */
    }
    close(walk->folder);
    walk->folder = place;
    walk->status = status;
    place = -1;
    *walked = (size_t)(rest - walk->path);
    return -EAGAIN;
}

/* Returns -ERESTART if it has changed the path. */
static int walk_once(struct walk *walk, int root) {
    memset(walk->is_barred, 0, sizeof walk->is_barred);
    walk->folder =
        root == AT_FDCWD ? open("/", O_PATH | O_CLOEXEC) : fcntl(root, F_DUPFD_CLOEXEC, 0);
    int status = walk->folder < 0 || fstat(walk->folder, &walk->status) < 0 ? -errno : -EAGAIN;
    for (size_t walked = 0, steps = 0; status == -EAGAIN && steps < PATH_MAX; steps++)
        status = step(walk, &walked);
    close_descriptor(&walk->folder);
    return status;
}

int foreign_path_open(int root, const char *path, const struct behalf *behalf) {
    const struct rights *process = behalf->process;
    bool has_privileges = is_privileged(), is_ours = !process || process->user == geteuid();
    if (root == AT_FDCWD && is_ours && !has_privileges)
        return file_open_regular(path);
    /* Most paths that are tried lead nowhere, which the kernel sees sooner. */
    if (root == AT_FDCWD && stat(path, &(struct stat){0}) < 0 && errno == ENOENT)
        return -ENOENT;

    struct walk walk = {is_ours && !has_privileges ? NULL : process};
    /* A process without privileges gains nothing by what others have planted. */
    walk.heeds_users =
        is_ours || process->user == 0 || (process->overrides && !process->is_in_namespace);
    for (size_t i = 0; has_privileges && i < MAX_AUTHORS; i++)
        add_user(&walk, behalf->authors[i]);
    if (root == AT_FDCWD && path[0] != '/' && !getcwd(walk.path, sizeof walk.path))
        return -errno;
    int status = rewrite(&walk, strlen(walk.path), path, "");
    for (int restarts = 0; status == -ERESTART && restarts < MAX_RESTARTS; restarts++)
        status = walk_once(&walk, root);
    return status == -ERESTART ? -ELOOP : status;
}

int foreign_link_open(const char *path, const struct rights *process) {
    AUTO_CLOSE int place = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    if (place < 0 || fstat(place, &status) < 0)
        return errno == EPERM ? -EACCES : -errno;
    return rights_allow(process, place, &status, R_OK) ? file_reopen(place, AT_FDCWD, path)
                                                       : -EPERM;
}

bool path_climbs(const char *path) {
    return text_equal(path, "..") || text_starts_with(path, "../") || strstr(path, "/../") ||
           text_ends_with(path, "/..");
}

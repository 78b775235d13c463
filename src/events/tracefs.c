#include "events/tracefs.h"

#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "events/folder.h"

#define USUAL_PLACE "/sys/kernel/tracing"

const char *tracefs_mount_point(void) {
    static const char *const places[] = {USUAL_PLACE, "/sys/kernel/debug/tracing"};
    struct statfs status;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (statfs(places[i], &status) == 0 && status.f_type == TRACEFS_MAGIC)
            return places[i];
    return NULL;
}

static int mount_tracefs(perch_error *error) {
    if (mount("tracefs", USUAL_PLACE, "tracefs", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0 ||
        errno == EBUSY)
        return 0;
    if (errno == ENODEV || errno == ENOENT)
        return fail(error, PERCH_UNSUPPORTED, "this kernel has no tracefs, and so no tracepoints");
    return fail(error, PERCH_NOT_PERMITTED,
                "tracepoints need tracefs, which is not mounted; run as root, or first run: "
                "sudo mount -t tracefs -o gid=$(id -g),mode=750 tracefs " USUAL_PLACE);
}

static int unreadable(const char *tracefs, const char *path, int code, perch_error *error) {
    if (abs(code) != EACCES && abs(code) != EPERM)
        return fail_errno(error, code, "cannot read %s", path);
    return fail(error, PERCH_NOT_PERMITTED,
                "tracepoints need %s, which you may not read; run as root, or first run: "
                "sudo mount -o remount,gid=$(id -g),mode=750 %s",
                path, tracefs);
}

int events_need_tracefs(perch_events *events, perch_error *error) {
    if (!events->tracefs)
        events->tracefs = tracefs_mount_point();
    if (!events->tracefs) {
        int status = mount_tracefs(error);
        if (status < 0)
            return status;
        events->tracefs = USUAL_PLACE;
    }
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/events", events->tracefs);
    return eaccess(path, R_OK | X_OK) == 0 ? 0 : unreadable(events->tracefs, path, errno, error);
}

bool tracefs_joins_probes(const char *tracefs) {
    enum { LIMIT = 1 << 20 };
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/README", tracefs);
    AUTO_OUT struct out content = out_to_memory();
    const char *text = file_read(path, LIMIT, &content) == 0 ? out_string(&content) : NULL;
    return text && strstr(text, "Create/append/");
}

/* Turns the end of ".../SYSTEM/NAME/id" into "SYSTEM:NAME", in place. */
static const char *name_from_path(char *path) {
    *strrchr(path, '/') = '\0';
    *strrchr(path, '/') = ':';
    return path_name(path);
}

bool tracefs_find(const char *tracefs, const char *system, const char *name, struct arena *arena,
                  struct tracepoint_names *names) {
    AUTO_PATHS glob_t paths = {0};
    if (!find_paths(&paths, tracefs, "events/%s/%s/id", system, name))
        return false;
    *names = (struct tracepoint_names){arena_new(arena, const char *, paths.gl_pathc + 1)};
    if (!names->items)
        return false;
    for (; names->count < paths.gl_pathc; names->count++) {
        const char *found = name_from_path(paths.gl_pathv[names->count]);
        if (!(names->items[names->count] = arena_text(arena, found, strlen(found))))
            return false;
    }
    return true;
}

int tracefs_read(const char *tracefs, const char *tracepoint, const char *file, struct out *content,
                 perch_error *error) {
    enum { LIMIT = 16 << 20 };
    char path[PATH_MAX];
    const char *colon = strchr(tracepoint, ':');
    if (!colon || strchr(tracepoint, '/'))
        return fail(error, PERCH_SYNTAX, "'%s' is not of the form system:name", tracepoint);
    snprintf(path, sizeof path, "%s/events/%.*s/%s/%s", tracefs, (int)(colon - tracepoint),
             tracepoint, colon + 1, file);
    int status = file_read(path, LIMIT, content);
    if (status == -ENOENT)
        return fail(error, PERCH_NOT_FOUND, "this kernel has no tracepoint %s", tracepoint);
    return status < 0 ? unreadable(tracefs, path, status, error) : 0;
}

int tracefs_read_id(const char *tracefs, const char *tracepoint, uint64_t *id, perch_error *error) {
    AUTO_OUT struct out content = out_to_memory();
    int status = tracefs_read(tracefs, tracepoint, "id", &content, error);
    if (status < 0)
        return status;
    const char *text = out_string(&content);
    struct span line;
    if (!text_next_item(&text, '\n', &line) || !span_to_number(line, id))
        return fail(error, PERCH_DAMAGED, "the id of %s in %s is no number", tracepoint, tracefs);
    return 0;
}

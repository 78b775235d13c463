#include "kernel/stand_in.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "events/tracefs.h"

/* Each is named "perch:" and then "u" or "k" for its kind, the pid that defined it, and a time. */
#define SYSTEM "perch"

enum { PROBE_ON_RETURN = 1 }; /* in an attr's `config` */

bool needs_stand_in(const struct event_spec *spec, const struct attr *attr) {
    return attr->flags & ATTR_INHERIT && spec->pmu && text_list_has("kprobe,uprobe", spec->pmu);
}

/* `verb` is 'p' or 'r' to define a probe, or '-' to remove it. Returns 0 or a negative errno. */
static int tell_tracefs(const char *tracefs, char verb, const char *name, const char *place) {
    const char *event = name + strlen(SYSTEM ":");
    char path[PATH_MAX], line[PATH_MAX];
    snprintf(path, sizeof path, "%s/%cprobe_events", tracefs, event[0]);
    snprintf(line, sizeof line, "%c:" SYSTEM "/%s %s\n", verb, event, place);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    return fd < 0 ? -errno : file_write_all(fd, line, strlen(line));
}

/* A killed process leaves its definitions behind. The kernel keeps any that is still in use. */
static void remove_orphans(const char *tracefs) {
    CLEANUP(arena_free) struct arena arena = {0};
    struct tracepoint_names names;
    if (!tracefs_find(tracefs, SYSTEM, "[ku][1-9]*_*", &arena, &names))
        return;
    for (size_t i = 0; i < names.count; i++) {
        pid_t owner = (pid_t)strtol(names.items[i] + strlen(SYSTEM ":u"), NULL, 10);
        if (kill(owner, 0) < 0 && errno == ESRCH)
            tell_tracefs(tracefs, '-', names.items[i], "");
    }
}

static int define(const char *tracefs, const char *name, const struct event_spec *spec) {
    const char *target = (const char *)(uintptr_t)spec->attr.config1;
    uint64_t offset = spec->attr.config2;
    char place[PATH_MAX / 2];
    AUTO_CLOSE int file = -1;
    if (text_equal(spec->pmu, "uprobe")) {
        /* A definition is split at blanks, which a path may have. */
        if ((file = open(target, O_PATH | O_CLOEXEC)) < 0)
            return -errno;
        snprintf(place, sizeof place, "/proc/self/fd/%d:0x%" PRIx64, file, offset);
    } else if (!target) {
        snprintf(place, sizeof place, "0x%" PRIx64, offset);
    } else if (strpbrk(target, " \t\r\n#")) {
        return -ENOENT;
    } else {
        snprintf(place, sizeof place, "%s+%" PRIu64, target, offset);
    }
    return tell_tracefs(tracefs, spec->attr.config & PROBE_ON_RETURN ? 'r' : 'p', name, place);
}

int stand_in_define(struct stand_in *stand_in, const struct event_spec *spec, perch_error *error) {
    perch_events here = {0};
    int status = events_need_tracefs(&here, error);
    if (status < 0)
        return fail_within(error, status, "%s cannot follow new threads and children", spec->name);
    remove_orphans(here.tracefs);

    char name[sizeof stand_in->name];
    snprintf(name, sizeof name, SYSTEM ":%c%d_%" PRIx64, spec->pmu[0], (int)getpid(),
             clock_ns(CLOCK_MONOTONIC));
    status = define(here.tracefs, name, spec);
    if (status == -EACCES || status == -EPERM || status == -EROFS)
        return fail(error, PERCH_NOT_PERMITTED,
                    "%s follows new threads and children only if %s may be written; run as root, "
                    "or add --no-inherit",
                    spec->name, here.tracefs);
    if (status < 0)
        return fail_errno(error, status, "the kernel cannot place %s", spec->name);
    memcpy(stand_in->name, name, sizeof name);
    return tracefs_read_id(here.tracefs, name, &stand_in->id, error);
}

void stand_in_remove(const struct stand_in *stand_in) {
    const char *tracefs = *stand_in->name ? tracefs_mount_point() : NULL;
    if (tracefs)
        tell_tracefs(tracefs, '-', stand_in->name, "");
}

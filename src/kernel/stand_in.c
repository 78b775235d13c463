#include "kernel/stand_in.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "events/tracefs.h"

/* Each is named "perch:" and then "u" or "k" for its kind, the pid that defined it, and a time. */
#define SYSTEM "perch"

enum { PROBE_ON_RETURN = 1 }; /* in an attr's `config` */

/* A line for one of the files of tracefs. */
struct order {
    char path[PATH_MAX], line[PATH_MAX];
};

/* `verb` is 'p' or 'r' to define a probe, or '-' to remove it. */
static void make_order(struct order *order, const char *tracefs, char verb, const char *name,
                       const char *place, const char *fields) {
    const char *event = name + strlen(SYSTEM ":");
    snprintf(order->path, sizeof order->path, "%s/%cprobe_events", tracefs, event[0]);
    snprintf(order->line, sizeof order->line, "%c:" SYSTEM "/%s %s %s\n", verb, event, place,
             fields);
}

/* A janitor may be killed too, as with its cgroup. The kernel keeps a probe that is still in use.
 */
static void remove_orphans(const char *tracefs) {
    CLEANUP(arena_free) struct arena arena = {0};
    struct tracepoint_names names;
    if (!tracefs_find(tracefs, SYSTEM, "[ku][1-9]*_*", &arena, &names))
        return;
    for (size_t i = 0; i < names.count; i++) {
        pid_t owner = (pid_t)strtol(names.items[i] + strlen(SYSTEM ":u"), NULL, 10);
        struct order order;
        make_order(&order, tracefs, '-', names.items[i], "", "");
        if (kill(owner, 0) < 0 && errno == ESRCH)
            append_line(order.path, order.line);
    }
}

/* Returns 0 or a negative errno. */
static int define_site(const char *tracefs, const char *name, const struct event_spec *spec,
                       const struct probe_site *site, bool with_fields) {
    const char *target = (const char *)(uintptr_t)spec->attr.config1;
    char place[PATH_MAX / 2];
    AUTO_CLOSE int file = -1;
    if (text_equal(spec->pmu, "uprobe")) {
        /* A definition is split at blanks, which a path may have. */
        if ((file = open(target, O_PATH | O_CLOEXEC)) < 0)
            return -errno;
        snprintf(place, sizeof place,
                 site->semaphore ? "/proc/self/fd/%d:0x%" PRIx64 "(0x%" PRIx64 ")"
                                 : "/proc/self/fd/%d:0x%" PRIx64,
                 file, site->offset, site->semaphore);
    } else if (!target) {
        snprintf(place, sizeof place, "0x%" PRIx64, site->offset);
    } else if (strpbrk(target, " \t\r\n#")) {
        return -ENOENT;
    } else {
        snprintf(place, sizeof place, "%s+%" PRIu64, target, site->offset);
    }
    struct order order;
    make_order(&order, tracefs, spec->attr.config & PROBE_ON_RETURN ? 'r' : 'p', name, place,
               with_fields ? site->fields : "");
    return append_line(order.path, order.line);
}

static int define(struct stand_in *stand_in, const char *tracefs, const struct event_spec *spec,
                  bool with_fields) {
    remove_orphans(tracefs);
    snprintf(stand_in->name, sizeof stand_in->name, SYSTEM ":%c%d_%" PRIx64, spec->pmu[0],
             (int)getpid(), clock_ns(CLOCK_MONOTONIC));
    struct order removal;
    make_order(&removal, tracefs, '-', stand_in->name, "", "");
    int status = janitor_start(&stand_in->janitor, removal.path, removal.line);
    for (size_t i = 0; status == 0 && i < spec->site_count; i++)
        status = define_site(tracefs, stand_in->name, spec, &spec->sites[i], with_fields);
    if (status < 0)
        stand_in_remove(stand_in);
    return status;
}

int stand_in_define(struct stand_in *stand_in, const struct event_spec *spec,
                    const struct attr *attr, bool follows_task, perch_error *error) {
    bool is_inherited = follows_task && attr->flags & ATTR_INHERIT,
         is_spread = spec->site_count > 1;
    bool is_needed = is_inherited || is_spread, with_fields = attr->sample_type & PERF_SAMPLE_RAW;
    if (!spec->site_count || stand_in->id || (!is_needed && !with_fields))
        return 0;
    const char *purpose = is_spread ? "lie in several places" : "follow new threads and children";
    perch_events here = {0};
    int status = events_need_tracefs(&here, error);
    if (status < 0)
        return is_needed ? fail_within(error, status, "%s cannot %s", spec->name, purpose) : 0;
    if (is_spread && !tracefs_joins_probes(here.tracefs))
        return fail(
            error, PERCH_UNSUPPORTED,
            "%s lies in %u places, which takes Linux 5.4; probe each by its mangled name or "
            "its offset",
            spec->name, spec->site_count);

    status = define(stand_in, here.tracefs, spec, with_fields);
    if (status != -EACCES && status != -EPERM && status != -EROFS)
        return status < 0 ? fail_errno(error, status, "the kernel cannot place %s", spec->name)
                          : tracefs_read_id(here.tracefs, stand_in->name, &stand_in->id, error);
    if (!is_needed)
        return 0;
    return fail(error, PERCH_NOT_PERMITTED, "%s can %s only if %s may be written; run as root%s",
                spec->name, purpose, here.tracefs, is_spread ? "" : ", or add --no-inherit");
}

void stand_in_apply(uint64_t id, struct attr *attr) {
    if (!id)
        return;
    attr->type = PERF_TYPE_TRACEPOINT;
    attr->config = id;
    attr->config1 = attr->config2 = 0;
}

void stand_in_remove(struct stand_in *stand_in) {
    if (!stand_in->janitor.pid)
        return;
    const char *tracefs = tracefs_mount_point();
    struct order removal;
    make_order(&removal, tracefs ? tracefs : "", '-', stand_in->name, "", "");
    janitor_finish(&stand_in->janitor, removal.path, removal.line);
    *stand_in = (struct stand_in){0};
}

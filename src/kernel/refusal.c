#include "kernel/refusal.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"
#include "kernel/host.h"

/* The kernel looks for bits that it does not know before it looks at anything else, permissions
 * included. So once such a bit is gone, any other answer shows that it was the cause. */
static const struct attr_feature *find_lacking_feature(const struct opening *opening, int code) {
    struct opening plainer = *opening;
    for (size_t i = 0; i < attr_feature_count; i++) {
        const struct attr_feature *feature = &attr_features[i];
        if (!attr_has_feature(&plainer.attr, feature))
            continue;
        attr_remove_feature(&plainer.attr, feature);
        int status = try_opening(&plainer);
        if (feature->since ? status != code : status == 0)
            return feature;
    }
    return NULL;
}

static bool cannot_inherit_reads(const struct opening *opening, int code) {
    struct attr bits = {.flags = ATTR_INHERIT, .sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID};
    return code == -EINVAL && opening->attr.flags & ATTR_INHERIT &&
           opening->attr.sample_type & PERF_SAMPLE_READ && !kernel_knows(bits);
}

static int fail_by_finding(const struct opening *opening, perch_reason reason,
                           const perch_finding *finding, perch_error *error) {
    return fail(error, reason, "cannot open %s: %s; %s", opening->name, finding->state,
                finding->remedy);
}

static bool belongs_to_other_user(const perch_place *place) {
    char path[32];
    struct stat task;
    snprintf(path, sizeof path, "/proc/%d", place->tid);
    return place->tid > 0 && stat(path, &task) == 0 && task.st_uid != geteuid();
}

/* The highest paranoid level that allows the opening, and what it is that a higher one forbids. */
static int paranoid_needed(const struct opening *opening, const char **activity) {
    const struct attr *attr = &opening->attr;
    if (attr->type == PERF_TYPE_TRACEPOINT && attr->sample_type & PERF_SAMPLE_RAW) {
        *activity = "recording a tracepoint";
        return PARANOID_TRACEPOINT_DATA;
    }
    if (opening->place->tid < 0) {
        *activity = "measuring all tasks";
        return PARANOID_ALL_TASKS;
    }
    if (!(attr->flags & ATTR_EXCLUDE_KERNEL) || attr->sample_type & PERF_SAMPLE_PHYS_ADDR ||
        attr->branch_sample_type & PERF_SAMPLE_BRANCH_KERNEL) {
        *activity = "measuring the kernel";
        return PARANOID_KERNEL;
    }
    *activity = "measuring";
    return PARANOID_USER;
}

static int fail_not_permitted(const struct opening *opening, perch_error *error) {
    perch_finding seccomp = examine(TOPIC_SECCOMP);
    if (seccomp.prevents[0])
        return fail_by_finding(opening, PERCH_NOT_PERMITTED, &seccomp, error);
    if (host_is_privileged() && host_may_ignore_perfmon()) {
        perch_finding paranoid = examine(TOPIC_PARANOID);
        return fail_by_finding(opening, PERCH_NOT_PERMITTED, &paranoid, error);
    }
    if (host_is_privileged())
        return fail(error, PERCH_NOT_PERMITTED,
                    "cannot open %s: the kernel refuses even with CAP_PERFMON; the event may need "
                    "CAP_SYS_ADMIN, or lockdown or a security module forbids it",
                    opening->name);
    if (belongs_to_other_user(opening->place))
        return fail(error, PERCH_NOT_PERMITTED,
                    "cannot open %s: process %d belongs to another user; %s", opening->name,
                    opening->place->pid, examine(TOPIC_CAPABILITIES).remedy);
    const char *activity;
    int needed = paranoid_needed(opening, &activity), level = host_paranoid();
    if (level > needed)
        return fail(error, PERCH_NOT_PERMITTED,
                    "cannot open %s: perf_event_paranoid is %d, which forbids %s; use sudo, or: "
                    "sudo sysctl kernel.perf_event_paranoid=%d",
                    opening->name, level, activity, needed);
    return fail(error, PERCH_NOT_PERMITTED, "cannot open %s: it needs CAP_PERFMON; %s",
                opening->name, examine(TOPIC_CAPABILITIES).remedy);
}

static int fail_not_found(const struct opening *opening, perch_error *error) {
    uint32_t type = opening->attr.type;
    perch_finding pmu = examine(TOPIC_PMU);
    if (pmu.prevents[0] &&
        (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW))
        return fail_by_finding(opening, PERCH_UNSUPPORTED, &pmu, error);
    struct opening outside = *opening;
    outside.cgroup_fd = outside.group_fd = -1;
    if (opening->cgroup_fd >= 0 && try_opening(&outside) == 0)
        return fail(error, PERCH_NOT_FOUND,
                    "cannot open %s: the perf_event controller is not active in that cgroup; try "
                    "writing +pids to its parent's cgroup.subtree_control",
                    opening->name);
    return fail(error, PERCH_UNSUPPORTED,
                "cannot open %s: this machine has no such event; `perch list` shows what it has",
                opening->name);
}

/* Every feature is there, so the cause is the group, the sampling or the event itself. */
static int fail_in_its_setting(const struct opening *opening, int code, perch_error *error) {
    const char *name = opening->name;
    if (strstr(name, "topdown-") && opening->group_fd < 0)
        return fail(error, PERCH_UNSUPPORTED,
                    "cannot open %s: it can only be counted, in a group that slots leads; "
                    "`perch stat --topdown` makes that group",
                    name);
    struct opening plainer = *opening;
    plainer.group_fd = -1;
    if (opening->group_fd >= 0 && try_opening(&plainer) == 0)
        return fail(error, PERCH_TOO_LARGE,
                    "cannot add %s to its group: the PMU cannot count all these at once; split the "
                    "group, or add :W to let it split itself",
                    name);
    plainer.attr.period = plainer.attr.sample_type = 0;
    if (opening->attr.period && try_opening(&plainer) == 0)
        return fail(error, PERCH_UNSUPPORTED,
                    "cannot open %s: it can be counted but not sampled; use `perch stat`", name);
    if (opening->attr.type == PERF_TYPE_BREAKPOINT)
        return fail(error, PERCH_UNSUPPORTED,
                    "cannot open %s: this CPU cannot watch that; the address must be a multiple of "
                    "the length, and x86 cannot watch reads alone",
                    name);
    return fail(error, PERCH_UNSUPPORTED,
                "cannot open %s: its PMU rejects its terms or modifiers, or this target (%s)", name,
                strerrorname_np(-code));
}

static int fail_invalid(const struct opening *opening, int code, perch_error *error) {
    const char *name = opening->name;
    int64_t max_rate = host_setting("perf_event_max_sample_rate", INT64_MAX);
    if (opening->attr.flags & ATTR_FREQ && opening->attr.period > (uint64_t)max_rate)
        return fail(error, PERCH_TOO_LARGE,
                    "cannot open %s: the kernel allows %" PRId64 " samples a second; ask for "
                    "fewer, or: sudo sysctl kernel.perf_event_max_sample_rate=%" PRIu64,
                    name, max_rate, opening->attr.period);
    if (cannot_inherit_reads(opening, code))
        return fail(error, PERCH_UNSUPPORTED,
                    "cannot open %s: following new threads and children with counts in the "
                    "samples (:S) came with Linux 6.12; add --no-inherit, or measure all tasks",
                    name);
    const struct attr_feature *lacking = find_lacking_feature(opening, code);
    if (lacking && text_equal(lacking->name, "branch_filter"))
        return fail(error, PERCH_UNSUPPORTED,
                    "cannot open %s: branch_filter is unsupported here; -b, -j and --call-graph "
                    "lbr need a hardware event and a CPU that records branches",
                    name);
    if (lacking)
        return fail(error, PERCH_UNSUPPORTED,
                    "cannot open %s: %s is unsupported by this kernel or for this event%s%s", name,
                    lacking->name, lacking->since ? "; it came with Linux " : "",
                    lacking->since ? lacking->since : "");
    return fail_in_its_setting(opening, code, error);
}

static int fail_descriptors(const struct opening *opening, perch_error *error) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return fail_errno(error, EMFILE,
                      "cannot open %s: each thread needs a descriptor for each event and CPU, and "
                      "the limit is %ju; raise it with `ulimit -n`, or measure all tasks with -a",
                      opening->name, (uintmax_t)limit.rlim_cur);
}

int fail_to_open(const struct opening *opening, int code, perch_error *error) {
    const char *name = opening->name;
    switch (-code) {
    case EACCES:
    case EPERM:
        return fail_not_permitted(opening, error);
    case ENOENT:
    case ENODEV:
    case ENXIO:
        return fail_not_found(opening, error);
    case EINVAL:
    case E2BIG:
    case EOPNOTSUPP:
        return fail_invalid(opening, code, error);
    case EMFILE:
        return fail_descriptors(opening, error);
    case ENOSYS:
        if (examine(TOPIC_SECCOMP).prevents[0])
            return fail_not_permitted(opening, error);
        return fail(error, PERCH_UNSUPPORTED,
                    "cannot open %s: this kernel, emulator or sandbox has no perf events", name);
    case ENOSPC:
        return fail(error, PERCH_TOO_LARGE,
                    "cannot open %s: all of the CPU's breakpoints are in use; most have four",
                    name);
    case EOVERFLOW:
        return fail(error, PERCH_TOO_LARGE,
                    "cannot open %s: max_stack is more than the kernel allows; try: sudo sysctl "
                    "kernel.perf_event_max_stack=%u",
                    name, opening->attr.sample_max_stack);
    case EBUSY:
        return fail_errno(error, code, "cannot open %s while another program has its PMU", name);
    default:
        return fail_errno(error, code, "cannot open %s", name);
    }
}

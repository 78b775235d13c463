/* What each of the machine's settings prevents, and what lifts it. */
#include <errno.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "base/macros.h"
#include "events/tracefs.h"
#include "kernel/host.h"
#include "kernel/open.h"

#define SET(member, ...) snprintf(member, sizeof(member), __VA_ARGS__)

/* Enough for some 30 ms of full stack copies at the default rate. */
enum { COMFORTABLE_RING_BYTES = 2 << 20 };

static void obstacle(perch_finding *finding, const char *prevents, const char *remedy) {
    SET(finding->prevents, "%s", prevents);
    SET(finding->remedy, "%s", remedy);
}

static void examine_paranoid(perch_finding *finding) {
    int level = host_paranoid();
    bool is_exempt = host_is_privileged() && !host_may_ignore_perfmon();
    SET(finding->state, "perf_event_paranoid is %d%s", level,
        is_exempt ? ", which does not bind this process" : "");
    if (is_exempt || level <= PARANOID_TRACEPOINT_DATA)
        return;
    static const char *const prevented[] = {
        [PARANOID_ALL_TASKS] = "recording tracepoints",
        [PARANOID_KERNEL] = "measuring all tasks (-a, -C, -G); recording tracepoints",
        [PARANOID_USER] = ("kernel samples and counts; stacks of waiting threads; measuring all "
                           "tasks (-a, -C, -G); recording tracepoints"),
    };
    SET(finding->prevents, "%s",
        level > PARANOID_USER ? "all measuring, on Debian's and Ubuntu's kernels"
                              : prevented[level]);
    SET(finding->remedy, "sudo sysctl kernel.perf_event_paranoid=%d",
        MIN(level - 1, PARANOID_USER));
}

static void examine_capabilities(perch_finding *finding) {
    bool may_monitor = host_is_privileged(), may_trace = host_has_capability(CAP_SYS_PTRACE);
    /* Before Linux 5.8 there is no CAP_PERFMON. */
    bool has_perfmon = host_setting("cap_last_cap", CAP_PERFMON) >= CAP_PERFMON;
    SET(finding->state, "%s %s, %s CAP_SYS_PTRACE", may_monitor ? "has" : "lacks",
        has_perfmon ? "CAP_PERFMON" : "CAP_SYS_ADMIN", may_trace ? "has" : "lacks");
    if (may_monitor && may_trace)
        return;
    SET(finding->prevents, "%s",
        may_monitor ? "naming the code of other users' processes"
                    : "kprobes and uprobes; measuring other users' processes");
    SET(finding->remedy, "use sudo, or: sudo setcap %s,cap_sys_ptrace+ep \"$(command -v perch)\"",
        has_perfmon ? "cap_perfmon" : "cap_sys_admin");
}

static void examine_locked_memory(perch_finding *finding) {
    uint64_t bytes = host_lockable_bytes();
    if (bytes == UINT64_MAX) {
        SET(finding->state, "ring buffers are not limited");
        return;
    }
    SET(finding->state, "ring buffers may take %" PRIu64 " KiB in all", bytes >> 10);
    if (bytes / (uint64_t)sysconf(_SC_NPROCESSORS_ONLN) < COMFORTABLE_RING_BYTES)
        obstacle(finding, "deep stacks and high rates without loss",
                 "sudo sysctl kernel.perf_event_mlock_kb=8196");
}

static void examine_kernel_names(perch_finding *finding) {
    bool is_visible = host_kernel_start() != 0;
    SET(finding->state, "kptr_restrict is %d, and kernel addresses are %s",
        (int)host_setting("kptr_restrict", 0), is_visible ? "visible" : "hidden");
    if (!is_visible)
        obstacle(finding, "naming kernel functions",
                 "sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1");
}

static void examine_tracefs(perch_finding *finding) {
    const char *folder = tracefs_mount_point();
    char events[64];
    SET(events, "%s/events", folder ? folder : "/sys/kernel/tracing");
    if (access(events, R_OK | X_OK) == 0) {
        SET(finding->state, "%s can be read", events);
        return;
    }
    bool is_forbidden = folder || errno == EACCES;
    SET(finding->state, "/sys/kernel/tracing is %s",
        is_forbidden ? "closed to this user" : "not mounted");
    obstacle(finding, "tracepoints",
             is_forbidden ? "sudo mount -o remount,mode=755 /sys/kernel/tracing"
                          : "sudo mount -t tracefs tracefs /sys/kernel/tracing");
}

static void examine_pmu(perch_finding *finding) {
    int status = event_probe(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
    if (status == 0) {
        SET(finding->state, "the CPU's counters work");
    } else if (event_probe(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK) < 0) {
        SET(finding->state, "not known, since no event opens at all");
    } else {
        SET(finding->state, "this machine has no hardware counters");
        obstacle(finding, "cycles, instructions, cache and branch events; cpu-clock still samples",
                 "in a virtual machine, turn on its virtual PMU, as with qemu -cpu host");
    }
}

static void examine_seccomp(perch_finding *finding) {
    if (prctl(PR_GET_SECCOMP) <= 0) {
        SET(finding->state, "no filter");
        return;
    }
    /* The kernel's own refusal is EACCES. */
    int status = event_probe(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    bool blocks = status == -EPERM || status == -ENOSYS;
    SET(finding->state, "a seccomp filter %s perf_event_open", blocks ? "blocks" : "allows");
    if (blocks)
        obstacle(finding, "all measuring",
                 "allow that call, as with docker run --cap-add PERFMON, or with "
                 "SystemCallFilter=perf_event_open under systemd");
}

static const struct {
    const char *name;
    void (*examine)(perch_finding *finding);
} topics[] = {
    [TOPIC_PARANOID] = {"paranoid level", examine_paranoid},
    [TOPIC_CAPABILITIES] = {"capabilities", examine_capabilities},
    [TOPIC_LOCKED_MEMORY] = {"locked memory", examine_locked_memory},
    [TOPIC_KERNEL_NAMES] = {"kernel names", examine_kernel_names},
    [TOPIC_TRACEFS] = {"tracefs", examine_tracefs},
    [TOPIC_PMU] = {"PMU", examine_pmu},
    [TOPIC_SECCOMP] = {"seccomp", examine_seccomp},
};

perch_finding examine(enum topic topic) {
    perch_finding finding = {topics[topic].name};
    topics[topic].examine(&finding);
    return finding;
}

bool perch_doctor_examine(size_t index, perch_finding *finding) {
    if (index < COUNT_OF(topics))
        *finding = examine(index);
    return index < COUNT_OF(topics);
}

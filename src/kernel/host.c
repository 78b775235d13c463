#include "kernel/host.h"

#include <linux/capability.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/text.h"

enum { DEFAULT_MLOCK_KB = 516 };

int64_t host_setting(const char *name, int64_t fallback) {
    char line[32];
    if (file_read_line(line, sizeof line, "/proc/sys/kernel/%s", name) < 0)
        return fallback;
    return strtoll(line, NULL, 10);
}

int host_paranoid(void) {
    return (int)host_setting("perf_event_paranoid", PARANOID_USER);
}

/* Only the first user namespace maps every id there is. */
static bool is_in_user_namespace(void) {
    char line[64];
    return file_read_line(line, sizeof line, "/proc/self/uid_map") >= 0 &&
           !strstr(line, "4294967295");
}

bool host_has_capability(unsigned capability) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0}};
    return syscall(SYS_capget, &header, sets) == 0 &&
           sets[capability / 32].effective >> capability % 32 & 1 && !is_in_user_namespace();
}

bool host_is_privileged(void) {
    return host_has_capability(CAP_PERFMON) || host_has_capability(CAP_SYS_ADMIN);
}

bool host_may_ignore_perfmon(void) {
    return host_paranoid() > PARANOID_USER && !host_has_capability(CAP_SYS_ADMIN);
}

uint64_t host_lockable_bytes(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (limit.rlim_cur == RLIM_INFINITY || host_has_capability(CAP_IPC_LOCK) || host_paranoid() < 0)
        return UINT64_MAX;
    /* Each user has an allowance for every CPU, and only what exceeds it counts as locked. */
    uint64_t allowance = (uint64_t)host_setting("perf_event_mlock_kb", DEFAULT_MLOCK_KB) << 10;
    return limit.rlim_cur + allowance * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
}

/* The kernel formats its whole list anew for each reader, so this stops at the wanted line. */
uint64_t host_kernel_start(void) {
    FILE *symbols = fopen("/proc/kallsyms", "re");
    if (!symbols)
        return 0;
    uint64_t start = 0;
    for (char line[256]; fgets(line, sizeof line, symbols);) {
        if (text_ends_with(line, " _stext\n")) {
            start = strtoull(line, NULL, 16);
            break;
        }
    }
    fclose(symbols);
    return start;
}

/* Runs a command as systemd would: as a user of its own, with the ambient CAPABILITIES. */
#include <err.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef CAPABILITIES
#define CAPABILITIES CAP_PERFMON
#endif

static const unsigned capabilities[] = {CAPABILITIES};

enum { USER = 61000, COUNT = sizeof capabilities / sizeof *capabilities };

int main(int argc, char **argv) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0}};
    for (size_t i = 0; i < COUNT; i++) {
        sets[CAP_TO_INDEX(capabilities[i])].permitted |= 1U << capabilities[i] % 32;
        sets[CAP_TO_INDEX(capabilities[i])].inheritable |= 1U << capabilities[i] % 32;
    }
    if (argc < 2 || prctl(PR_SET_KEEPCAPS, 1) || setgid(USER) || setuid(USER) ||
        syscall(SYS_capset, &header, sets))
        err(1, "cannot become the service's user");
    for (size_t i = 0; i < COUNT; i++)
        if (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capabilities[i], 0, 0))
            err(1, "cannot pass on capability %u", capabilities[i]);
    execv(argv[1], argv + 1);
    err(1, "cannot run %s", argv[1]);
}

#include "stat/watch.h"

#include <poll.h>

#include "base/clock.h"
#include "base/macros.h"

enum { GLANCE_MS = 50 }; /* how often to look at what cannot be waited for */

static int wait_for_command(perch_workload *workload, int timeout_ms, perch_error *error) {
    int exit_status;
    return perch_workload_wait(workload, timeout_ms, &exit_status, error);
}

int watch_until(const struct watch *watch, uint64_t deadline_ns, perch_error *error) {
    for (uint64_t now; (now = clock_ns(CLOCK_MONOTONIC)) < deadline_ns;) {
        if (*watch->stop)
            return 1;
        if (watch->left_out)
            left_out_look(watch->left_out, false, watch->listener);
        uint64_t wait_ns = MIN(deadline_ns - now, GLANCE_MS * NS_PER_MS);
        int ended = 0;
        if (watch->workload && wait_ns >= NS_PER_MS)
            ended = wait_for_command(watch->workload, (int)(wait_ns / NS_PER_MS), error);
        else
            ppoll(NULL, 0, &(struct timespec){.tv_nsec = (long)wait_ns}, NULL);
        if (ended)
            return ended;
        if (!watch->workload && watch->counters && perch_counters_target_ended(watch->counters))
            return 1;
    }
    /* Even when every deadline has passed before it is waited for, the end must be noticed. */
    if (*watch->stop)
        return 1;
    return watch->workload ? wait_for_command(watch->workload, 0, error) : 0;
}

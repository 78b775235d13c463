/* Changing counters that are open. */
#include <errno.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "base/error.h"
#include "kernel/counters.h"

enum { MAX_BPF_PROGRAMS = 64 }; /* the kernel's limit for one tracepoint */

static int fail_no_event(size_t event, perch_error *error) {
    return fail(error, PERCH_INVALID, "the list has no open event number %zu", event);
}

int counters_control(const perch_counters *counters, size_t event, unsigned long request,
                     uintptr_t argument, const char *action, perch_error *error) {
    if (event != ALL_EVENTS && event >= counters->event_count)
        return fail_no_event(event, error);
    vec_each (counter, &counters->all) {
        if (event != ALL_EVENTS && event != counter->spec.index)
            continue;
        vec_each (slot, &counter->slots)
            if (slot->fd >= 0 && ioctl(slot->fd, request, argument) < 0)
                return fail_errno(error, errno, "cannot %s %s", action, counter->spec.name);
    }
    return 0;
}

static int switch_role(perch_counters *counters, size_t first, size_t end, bool leaders,
                       unsigned long request, perch_error *error) {
    for (size_t i = first; i < end; i++) {
        const struct counter *counter = &counters->all.items[i];
        for (size_t place = 0; place < counter->slots.count; place++) {
            int fd = counter->slots.items[place].fd;
            if (fd >= 0 && leaders == (counter_group_fd(counters, counter, place) < 0) &&
                ioctl(fd, request, 0) < 0)
                return fail_errno(error, errno, "cannot switch %s", counter->spec.name);
        }
    }
    return 0;
}

/* Members stay enabled, and so follow their leader at the same instant. They are enabled again
 * because perch_counters_switch_own turns them off as well. */
int counters_switch(perch_counters *counters, size_t first, size_t end, bool on,
                    perch_error *error) {
    unsigned long request = on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;
    int status = on ? switch_role(counters, first, end, false, request, error) : 0;
    return status < 0 ? status : switch_role(counters, first, end, true, request, error);
}

int perch_counters_enable(perch_counters *counters, perch_error *error) {
    return counters_switch(counters, 0, counters->all.count, true, error);
}

int perch_counters_disable(perch_counters *counters, perch_error *error) {
    return counters_switch(counters, 0, counters->all.count, false, error);
}

int perch_counters_switch_own(bool on, perch_error *error) {
    if (prctl(on ? PR_TASK_PERF_EVENTS_ENABLE : PR_TASK_PERF_EVENTS_DISABLE) < 0)
        return fail_errno(error, errno, "cannot switch this thread's counters");
    return 0;
}

int perch_counters_set_period(perch_counters *counters, size_t event, uint64_t period,
                              perch_error *error) {
    int status = counters_control(counters, event, PERF_EVENT_IOC_PERIOD, (uintptr_t)&period,
                                  "change the period of", error);
    vec_each (counter, &counters->all)
        if (status == 0 && counter->spec.index == event)
            counter->attr.period = period;
    return status;
}

int perch_counters_set_filter(perch_counters *counters, size_t event, const char *filter,
                              perch_error *error) {
    int status = counters_control(counters, event, PERF_EVENT_IOC_SET_FILTER, (uintptr_t)filter,
                                  "filter", error);
    if (status == -EINVAL && event < counters->event_count)
        return fail(error, PERCH_INVALID,
                    "the kernel rejects the filter '%s' for %s; only tracepoints and AUX events "
                    "take one, and a tracepoint's fields are in its format file",
                    filter, perch_counters_name(counters, event));
    return status;
}

static int modify(perch_counters *counters, size_t event, const struct attr *attr,
                  perch_error *error) {
    struct attr native;
    if (!attr_to_bytes(attr, &native, attr->size, HOST_BIG_ENDIAN))
        return fail_memory(error);
    return counters_control(counters, event, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, (uintptr_t)&native,
                            "move", error);
}

int perch_counters_move_breakpoint(perch_counters *counters, size_t event,
                                   const perch_events *breakpoint, perch_error *error) {
    const struct attr *wanted = breakpoint->specs.count ? &breakpoint->specs.items[0].attr : NULL;
    vec_each (counter, &counters->all) {
        if (counter->spec.index != event)
            continue;
        if (!wanted || wanted->type != PERF_TYPE_BREAKPOINT || counter->attr.type != wanted->type)
            return fail(error, PERCH_INVALID, "only a breakpoint can be moved, and to another");
        struct attr attr = counter->attr;
        attr.bp_type = wanted->bp_type;
        attr.config1 = wanted->config1;
        attr.config2 = wanted->config2;
        attr.flags &= ~ATTR_DISABLED;
        int status = modify(counters, event, &attr, error);
        if (status != -EINVAL || !(attr.flags & ATTR_ENABLE_ON_EXEC))
            return status;
        /* All else must equal the kernel's copy, which loses this flag at the exec. */
        attr.flags &= ~ATTR_ENABLE_ON_EXEC;
        return modify(counters, event, &attr, error);
    }
    return fail_no_event(event, error);
}

static int any_fd(const perch_counters *counters, size_t event) {
    int fd = -1;
    for (size_t place = 0; fd < 0 && place < counters->places.all.count; place++)
        fd = perch_counters_fd(counters, event, place);
    return fd;
}

/* A tracepoint or a probe keeps one list of programs for all that have it open. */
static bool shares_programs(const perch_counters *counters, size_t event) {
    struct perf_event_query_bpf query = {0};
    return ioctl(any_fd(counters, event), PERF_EVENT_IOC_QUERY_BPF, &query) == 0;
}

int perch_counters_attach_bpf(perch_counters *counters, size_t event, int program_fd,
                              perch_error *error) {
    if (!shares_programs(counters, event))
        return counters_control(counters, event, PERF_EVENT_IOC_SET_BPF, (uintptr_t)program_fd,
                                "attach a BPF program to", error);
    if (ioctl(any_fd(counters, event), PERF_EVENT_IOC_SET_BPF, program_fd) < 0)
        return fail_errno(error, errno, "cannot attach a BPF program to %s",
                          perch_counters_name(counters, event));
    return 0;
}

int perch_counters_query_bpf(perch_counters *counters, size_t event, uint32_t *ids, size_t capacity,
                             perch_error *error) {
    int fd = any_fd(counters, event);
    if (fd < 0)
        return fail_no_event(event, error);
    struct {
        uint32_t capacity, count, ids[MAX_BPF_PROGRAMS];
    } query = {MAX_BPF_PROGRAMS};
    if (ioctl(fd, PERF_EVENT_IOC_QUERY_BPF, &query) < 0)
        return fail_errno(error, errno, "cannot list the BPF programs of %s",
                          perch_counters_name(counters, event));
    for (size_t i = 0; i < query.count && i < capacity; i++)
        ids[i] = query.ids[i];
    return (int)query.count;
}

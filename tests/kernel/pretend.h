/* Another kernel than the running one. This program's own `syscall` shows each attr to `pretend`,
 * which may refuse it or change it on its way to the real kernel. */
#pragma once

#include "kernel/live.h"

#include <dlfcn.h>
#include <perch/capture.h>
#include <time.h>

#include "records/attr.h"

/* Returns an errno, or 0. */
static int (*pretend)(struct attr *attr, int cpu);

long intercept(long number, ...) __asm__("syscall");

long intercept(long number, ...) {
    long words[5];
    va_list arguments;
    va_start(arguments, number);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);

    struct attr attr, native;
    if (number == SYS_perf_event_open && pretend && attr_from_host((void *)words[0], &attr)) {
        if ((errno = pretend(&attr, (int)words[2])))
            return -1;
        attr_to_bytes(&attr, &native, attr.size, HOST_BIG_ENDIAN);
        words[0] = (long)&native;
    }
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return real(number, words[0], words[1], words[2], words[3], words[4]);
}

/* A test program that is given an argument does this, and is what record_burn records. */
static inline int burn(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 100; clock() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
    return 0;
}

static inline int record_workload(const perch_events *events, perch_workload *workload,
                                  perch_capture_summary *result) {
    const perch_target target = {sizeof target, workload};
    const perch_event_options rate = {sizeof rate, .frequency = 4000};
    const perch_capture_options options = {sizeof options, .event_options = &rate};
    const perch_capture_output output = {sizeof output, .path = "/dev/null"};
    perch_capture *capture;
    int status = perch_capture_open(events, &target, &options, &capture, &error);
    if (status < 0)
        return status;
    const perch_capture_summary *summary;
    status = perch_capture_record(capture, &output, &summary, &error);
    *result = *summary;
    perch_capture_close(capture);
    return status;
}

/* Returns a negative errno, or whether it got whole stacks with names and saw the workload end. */
static inline int record_burn(const perch_events *events) {
    const perch_workload_options options = {sizeof options, .environment = (const char *[]){NULL}};
    perch_workload *workload;
    int status = perch_workload_open((const char *[]){"/proc/self/exe", "burn", NULL}, &options,
                                     &workload, &error);
    if (status < 0)
        return status;
    perch_capture_summary summary = {0};
    int exit_status = -1;
    status = record_workload(events, workload, &summary);
    if (status == 0)
        status = perch_workload_wait(workload, -1, &exit_status, &error);
    perch_workload_close(workload);
    return status < 0 ? status
                      : exit_status == 0 && summary.complete_stacks && summary.named_frames;
}

static inline void assert_records(const perch_events *events) {
    int status = record_burn(events);
    assert_ok(status, error);
    assert_int_equal(status, 1);
}

/* Each failure to open says why, and what would help. */
#include "kernel/live.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "kernel/host.h"

enum { NOBODY = 65534 };

/* Frees the list. */
static int try_to_open(perch_events *events, perch_target target, perch_event_options wishes) {
    target.size = sizeof target;
    wishes.size = sizeof wishes;
    perch_counters_options options = {sizeof options, &wishes};
    perch_counters *counters = NULL;
    int status = perch_counters_open(events, &target, &options, &counters, &error);
    perch_counters_close(counters);
    perch_events_free(events);
    return status;
}

static void assert_refused(const char *events, perch_event_options wishes, perch_reason reason,
                           const char *words) {
    assert_true(try_to_open(parse(events), (perch_target){0}, wishes) < 0);
    assert_contains(error.message, words);
    assert_int_equal(error.reason, reason);
}

TEST(an_unsupported_option_is_named) {
    assert_refused("cpu-clock",
                   (perch_event_options){.period = 100000, .branch_filter = PERF_SAMPLE_BRANCH_ANY},
                   PERCH_UNSUPPORTED, "branch_filter");
    assert_refused("{cpu-clock,task-clock}",
                   (perch_event_options){.period = 100000, .aux_output = true}, PERCH_UNSUPPORTED,
                   "aux_output");
    assert_refused("cpu-clock",
                   (perch_event_options){.period = 100000, .use_clock = true, .clock = 1234},
                   PERCH_UNSUPPORTED, "use_clock");
}

TEST(a_limit_comes_with_its_setting) {
    assert_refused("cpu-clock", (perch_event_options){.frequency = 2000000000}, PERCH_TOO_LARGE,
                   "perf_event_max_sample_rate=2000000000");
    assert_refused("cpu-clock",
                   (perch_event_options){.period = 100000,
                                         .sample_fields = PERF_SAMPLE_CALLCHAIN,
                                         .max_stack = 65000},
                   PERCH_TOO_LARGE, "perf_event_max_stack=65000");
}

TEST(breakpoints_run_out) {
    static volatile uint32_t variables[17];
    assert_ok(try_to_open(watch(variables), (perch_target){0}, (perch_event_options){0}), error);
    perch_events *events = new_events();
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        add_watch(events, &variables[i], false);
    assert_int_equal(try_to_open(events, (perch_target){0}, (perch_event_options){0}), -E2BIG);
    assert_contains(error.message, "breakpoints are in use");
}

TEST(a_bad_target_is_named) {
    static const struct {
        perch_target target;
        const char *words;
    } cases[] = {
        {{.pid = INT32_MAX}, "no process 2147483647"},
        {{.tids = "2147483647"}, "no thread 2147483647"},
        {{.pids = "1, x"}, "'x' is not the number of a process"},
        {{.pids = ""}, "is empty"},
        {{.cpus = "99999"}, "CPU 99999 is not online"},
        {{.cpus = "3-1"}, "not a list of CPUs"},
        {{.cgroup = "no such group"}, "no cgroup"},
        {{.pid = 1, .all_cpus = true}, "not both"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(try_to_open(parse("task-clock"), cases[i].target, (perch_event_options){0}) <
                    0);
        assert_contains(error.message, cases[i].words);
    }
}

TEST(an_unavailable_event_can_be_skipped_even_as_a_leader) {
    perch_events *events = parse("{software/config=999/,task-clock}");
    perch_counters_options options = {sizeof options, .skip_unavailable = true};
    perch_counters *counters;
    assert_ok(perch_counters_open(events, NULL, &options, &counters, &error), error);
    perch_events_free(events);
    perch_reading readings[2];
    assert_ok(perch_counters_read(counters, readings, 2, &error), error);
    assert_int_equal(readings[0].accuracy, PERCH_UNAVAILABLE);
    assert_int_equal(readings[1].accuracy, PERCH_NEVER_RAN);
    assert_ok(perch_counters_enable(counters, &error), error);
    assert_ok(perch_counters_read(counters, readings, 2, &error), error);
    assert_int_equal(readings[1].accuracy, PERCH_EXACT);
    assert_contains(perch_counters_failure(counters, 0)->message, "no such event");
    assert_null(perch_counters_failure(counters, 1));
    perch_counters_close(counters);
}

/* Opens an event in a child that `restrict_child` has changed, and brings back the error. */
static void try_restricted(void (*restrict_child)(void), const char *event, perch_target target) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    perch_events *events = parse(event);
    if (fork() == 0) {
        restrict_child();
        error = (perch_error){0};
        try_to_open(events, target, (perch_event_options){0});
        _exit(write(ends[1], &error, sizeof error) < 0);
    }
    perch_events_free(events);
    close(ends[1]);
    assert_int_equal(read(ends[0], &error, sizeof error), sizeof error);
    close(ends[0]);
    wait(NULL);
}

static void become_nobody(void) {
    if (geteuid() == 0 && (setuid(NOBODY) < 0 || prctl(PR_SET_DUMPABLE, 1) < 0))
        _exit(1);
}

TEST(a_user_hears_what_forbids_it) {
    if (host_paranoid() != PARANOID_USER)
        skip_because("perf_event_paranoid is not 2");
    try_restricted(become_nobody, "task-clock", (perch_target){0});
    assert_int_equal(error.reason, PERCH_OK);
    try_restricted(become_nobody, "task-clock:k", (perch_target){0});
    assert_contains(error.message, "sysctl kernel.perf_event_paranoid=1");
    if (geteuid() == 0) {
        try_restricted(become_nobody, "task-clock", (perch_target){.pid = getpid()});
        assert_contains(error.message, "belongs to another user");
    }
}

static void forbid_perf_events(void) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(code), code});
}

TEST(a_seccomp_filter_is_recognised) {
    try_restricted(forbid_perf_events, "task-clock", (perch_target){0});
    assert_int_equal(error.reason, PERCH_NOT_PERMITTED);
    assert_contains(error.message, "seccomp filter blocks");
}

TEST(a_command_that_cannot_run_says_why) {
    static const char *const cases[][2] = {{"no-such-command", "no such command in PATH"},
                                           {"/no/such/file", "no such file"},
                                           {"/etc/passwd", "not an executable"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        perch_workload *workload;
        assert_ok(perch_workload_open((const char *[]){cases[i][0], NULL}, NULL, &workload, &error),
                  error);
        assert_true(perch_workload_start(workload, &error) < 0);
        assert_contains(error.message, cases[i][1]);
        perch_workload_close(workload);
    }
    assert_int_equal(wait(NULL), -1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unsupported_option_is_named),
        cmocka_unit_test(a_limit_comes_with_its_setting),
        cmocka_unit_test(breakpoints_run_out),
        cmocka_unit_test(a_bad_target_is_named),
        cmocka_unit_test(an_unavailable_event_can_be_skipped_even_as_a_leader),
        cmocka_unit_test(a_user_hears_what_forbids_it),
        cmocka_unit_test(a_seccomp_filter_is_recognised),
        cmocka_unit_test(a_command_that_cannot_run_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

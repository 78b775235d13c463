/* Hardware counters and kprobes through the library. Here an instruction takes exactly one cycle.
 */
#include "support/testing.h"

#include <perch/counter.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MILLION = 1000000, OVERHEAD = 5000 /* the library's instructions around a region */ };

static void run_instructions(uint64_t count) {
#ifdef __aarch64__
    uint64_t rounds = count / 2;
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(rounds) : : "cc");
#else
    fail_msg("%ju instructions can only be run in the guest", (uintmax_t)count);
#endif
}

static int try_opening(const char *text, perch_counters **counters, perch_error *error) {
    perch_events *events;
    assert_ok(perch_events_new(NULL, &events, error), *error);
    assert_ok(perch_events_parse(events, text, error), *error);
    int status = perch_counters_open(events, NULL, NULL, counters, error);
    perch_events_free(events);
    return status;
}

static perch_counters *start(const char *text) {
    perch_counters *counters;
    perch_error error;
    assert_ok(try_opening(text, &counters, &error), error);
    assert_ok(perch_counters_enable(counters, &error), error);
    return counters;
}

static void finish(perch_counters *counters, perch_reading *readings, size_t count) {
    perch_error error;
    assert_ok(perch_counters_disable(counters, &error), error);
    assert_ok(perch_counters_read(counters, readings, count, &error), error);
    perch_counters_close(counters);
}

TEST(a_loop_has_its_instructions_and_cycles) {
    perch_reading readings[3];
    perch_counters *counters = start("{instructions,cycles,armv8_pmuv3/inst_retired/}:u");
    run_instructions(20 * MILLION);
    finish(counters, readings, 3);
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(readings[i].accuracy, PERCH_EXACT);
        assert_in_range(readings[i].value, 20 * MILLION, 20 * MILLION + OVERHEAD);
    }
}

TEST(privilege_levels_part_the_count) {
    perch_reading readings[3];
    perch_counters *counters = start("{instructions,instructions:u,instructions:k}");
    for (int i = 0; i < 1000; i++)
        syscall(SYS_getppid);
    finish(counters, readings, 3);
    assert_true(readings[2].value > readings[1].value);
    assert_in_range(readings[1].value + readings[2].value, readings[0].value * 99 / 100,
                    readings[0].value * 101 / 100);
}

#define FOUR(event) event "," event "," event "," event

TEST(more_events_than_counters_are_scaled) {
    perch_reading readings[16];
    perch_counters *counters = start(FOUR(FOUR("instructions:u")));
    run_instructions(200 * MILLION);
    finish(counters, readings, 16);
    for (size_t i = 0; i < 16; i++) {
        assert_int_equal(readings[i].accuracy, PERCH_SCALED);
        assert_in_range(readings[i].count, 50 * MILLION, 100 * MILLION);
        assert_in_range(readings[i].value, 196 * MILLION, 204 * MILLION);
    }
}

TEST(a_pinned_event_is_exact_among_scaled_ones) {
    perch_reading readings[2];
    perch_counters *counters = start("instructions:uD," FOUR(FOUR("instructions:u")));
    run_instructions(100 * MILLION);
    finish(counters, readings, 2);
    assert_int_equal(readings[0].accuracy, PERCH_EXACT);
    assert_int_equal(readings[1].accuracy, PERCH_SCALED);
}

TEST(a_group_that_is_too_big_is_refused_unless_it_is_weak) {
    perch_counters *counters;
    perch_error error;
    assert_true(try_opening("{" FOUR(FOUR("instructions")) "}", &counters, &error) < 0);
    assert_int_equal(error.reason, PERCH_TOO_LARGE);
    assert_contains(error.message, "split the group");

    perch_reading readings[16];
    counters = start("{" FOUR(FOUR("instructions")) "}:uW");
    run_instructions(200 * MILLION);
    finish(counters, readings, 16);
    for (size_t i = 0; i < 16; i++)
        assert_in_range(readings[i].value, 196 * MILLION, 204 * MILLION);
}

static void allow_user_reads(bool allowed) {
    FILE *setting = fopen("/proc/sys/kernel/perf_user_access", "w");
    assert_non_null(setting);
    fprintf(setting, "%d\n", allowed);
    assert_int_equal(fclose(setting), 0);
}

/* Measures a loop between two reads, and returns how many system calls those made. */
static uint64_t calls_to_read_twice(void) {
    perch_reading before[2], after[2], calls;
    perch_counters *counters = start("{instructions,cycles}:u");
    perch_counters *witness = start("syscalls:sys_enter_read");
    assert_int_equal(perch_counters_read(counters, before, 2, NULL), 0);
    run_instructions(2 * MILLION);
    assert_int_equal(perch_counters_read(counters, after, 2, NULL), 0);
    finish(witness, &calls, 1);
    perch_counters_close(counters);
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(after[i].accuracy, PERCH_EXACT);
        assert_in_range(after[i].value - before[i].value, 2 * MILLION, 2 * MILLION + OVERHEAD);
    }
    return calls.value;
}

TEST(own_counters_are_read_without_system_calls_where_allowed) {
    allow_user_reads(true);
    assert_int_equal(calls_to_read_twice(), 0);
    allow_user_reads(false);
    assert_int_equal(calls_to_read_twice(), 2);
}

TEST(reads_from_user_space_follow_multiplexing) {
    allow_user_reads(true);
    perch_reading readings[16];
    perch_counters *counters = start(FOUR(FOUR("instructions:u")));
    run_instructions(200 * MILLION);
    assert_int_equal(perch_counters_read(counters, readings, 16, NULL), 0);
    perch_counters_close(counters);
    allow_user_reads(false);
    for (size_t i = 0; i < 16; i++)
        assert_in_range(readings[i].value, 196 * MILLION, 204 * MILLION);
}

TEST(kprobes_count_each_call_and_return) {
    perch_reading readings[3];
    perch_counters *counters = start("kprobe:__arm64_sys_getppid,kretprobe:__arm64_sys_getppid,"
                                     "kprobe:__arm64_sys_getppid+8");
    for (int i = 0; i < 100; i++)
        syscall(SYS_getppid);
    finish(counters, readings, 3);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(readings[i].value, 100);

    perch_error error;
    assert_true(try_opening("kprobe:no_such_function", &counters, &error) < 0);
    assert_contains(error.message, "no_such_function");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_has_its_instructions_and_cycles),
        cmocka_unit_test(privilege_levels_part_the_count),
        cmocka_unit_test(more_events_than_counters_are_scaled),
        cmocka_unit_test(a_pinned_event_is_exact_among_scaled_ones),
        cmocka_unit_test(a_group_that_is_too_big_is_refused_unless_it_is_weak),
        cmocka_unit_test(own_counters_are_read_without_system_calls_where_allowed),
        cmocka_unit_test(reads_from_user_space_follow_multiplexing),
        cmocka_unit_test(kprobes_count_each_call_and_return),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Sampling on the real kernel, where each write to a watched variable is one sample. */
#include "kernel/live.h"

#include <perch/tracepoint.h>
#include <poll.h>
#include <signal.h>

static volatile uint32_t first, second;

/* Frees the list. The ring is a single page. */
static perch_sampler *open_with(perch_events *events, const perch_target *target,
                                perch_event_options wishes) {
    wishes.size = sizeof wishes;
    wishes.period = wishes.period ? wishes.period : 1;
    wishes.sample_fields |= PERF_SAMPLE_TID | PERF_SAMPLE_ADDR | PERF_SAMPLE_READ;
    perch_sampler_options options = {sizeof options, &wishes, .ring_size = 1};
    perch_sampler *sampler;
    int status = perch_sampler_open(events, target, &options, &sampler, &error);
    perch_events_free(events);
    assert_ok(status, error);
    return sampler;
}

static perch_sampler *start(perch_event_options wishes) {
    wishes.start_enabled = true;
    return open_with(watch(&first), NULL, wishes);
}

struct haul {
    uint64_t samples, lost, period;
    uint64_t first_count, last_count; /* the counter's, as the samples have it */
};

static struct haul take_all(perch_sampler *sampler) {
    struct haul haul = {0};
    const perch_record *record;
    int status;
    while ((status = perch_sampler_next(sampler, &record, &error)) > 0) {
        if (record->type == PERF_RECORD_LOST) {
            haul.lost += record->lost->count;
            continue;
        }
        assert_int_equal(record->tid, gettid());
        assert_int_equal(record->sample->address, (uintptr_t)&first);
        assert_true(record->sample->values[0].value > haul.last_count);
        haul.period += record->sample->period;
        haul.last_count = record->sample->values[0].value;
        if (haul.samples++ == 0)
            haul.first_count = haul.last_count;
    }
    assert_int_equal(status, -EAGAIN);
    return haul;
}

TEST(records_survive_wrapping_around) {
    /* At 56 bytes, records end at every offset that they can. */
    perch_sampler *sampler = start((perch_event_options){.sample_fields = PERF_SAMPLE_IP});
    for (uint64_t round = 0; round < 100; round++) {
        write_to(&first, 37);
        struct haul haul = take_all(sampler);
        assert_int_equal(haul.samples, 37);
        assert_int_equal(haul.first_count, round * 37 + 1);
        assert_int_equal(haul.last_count, round * 37 + 37);
    }
    perch_sampler_close(sampler);
}

TEST(what_does_not_fit_is_counted_as_lost) {
    perch_sampler *sampler = start((perch_event_options){.read_format = PERF_FORMAT_LOST});
    write_to(&first, 3000);
    struct haul full = take_all(sampler);
    write_to(&first, 1);
    struct haul after = take_all(sampler);
    assert_true(after.lost > 0);
    assert_int_equal(full.samples + after.lost + after.samples, 3001);
    perch_reading reading;
    assert_ok(perch_counters_read(perch_sampler_counters(sampler), &reading, 1, &error), error);
    assert_int_equal(reading.lost, after.lost);
    perch_sampler_close(sampler);
}

TEST(overwriting_keeps_the_newest_in_order) {
    perch_sampler *sampler =
        start((perch_event_options){.overwrite = true, .sample_fields = PERF_SAMPLE_IP});
    write_to(&first, 3000);
    struct haul haul = take_all(sampler);
    assert_int_equal(haul.samples, getpagesize() / 56);
    assert_int_equal(haul.last_count, 3000);
    assert_int_equal(haul.first_count, 3001 - haul.samples);
    write_to(&first, 5);
    haul = take_all(sampler);
    assert_int_equal(haul.samples, 5);
    assert_int_equal(haul.first_count, 3001);
    perch_sampler_close(sampler);
}

TEST(a_pause_drops_records_and_says_so) {
    perch_sampler *sampler = start((perch_event_options){0});
    assert_ok(perch_sampler_pause(sampler, &error), error);
    write_to(&first, 9);
    assert_ok(perch_sampler_resume(sampler, &error), error);
    write_to(&first, 2);
    struct haul haul = take_all(sampler);
    assert_int_equal(haul.samples, 2);
    assert_int_equal(haul.lost, 9);
    perch_sampler_close(sampler);
}

TEST(a_refresh_allows_so_many_samples) {
    perch_sampler *sampler = open_with(watch(&first), NULL, (perch_event_options){0});
    assert_int_equal(perch_sampler_refresh(sampler, 0, 0, &error), -EINVAL);
    assert_ok(perch_sampler_refresh(sampler, 0, 3, &error), error);
    for (int i = 0; i < 10; i++) {
        write_to(&first, 1);
        usleep(1000); /* the kernel stops the event from an interrupt of its own */
    }
    assert_int_equal(take_all(sampler).samples, 3);
    perch_sampler_close(sampler);
}

TEST(the_period_can_change) {
    perch_sampler *sampler = start((perch_event_options){.period = 1000});
    assert_ok(perch_counters_set_period(perch_sampler_counters(sampler), 0, 10, &error), error);
    write_to(&first, 1001); /* the kernel lets the old period run out */
    take_all(sampler);
    write_to(&first, 200);
    struct haul haul = take_all(sampler);
    assert_int_equal(haul.samples, 20);
    assert_int_equal(haul.period, 200);
    perch_sampler_close(sampler);
}

TEST(the_descriptor_wakes_after_so_many_samples) {
    perch_sampler *sampler = start((perch_event_options){.wakeup_samples = 5});
    struct pollfd ready = {perch_sampler_fd(sampler), POLLIN};
    write_to(&first, 4);
    assert_int_equal(poll(&ready, 1, 10), 0);
    write_to(&first, 1);
    assert_int_equal(poll(&ready, 1, 10000), 1);
    assert_int_equal(take_all(sampler).samples, 5);
    perch_sampler_close(sampler);
}

static volatile sig_atomic_t traps;

static void count_trap(int number) {
    traps += number == SIGTRAP;
}

TEST(an_overflow_can_raise_sigtrap) {
    signal(SIGTRAP, count_trap);
    perch_sampler *sampler = start((perch_event_options){.sigtrap = true});
    write_to(&first, 6);
    perch_sampler_close(sampler);
    assert_int_equal(traps, 6);
}

TEST(events_share_a_ring_and_are_told_apart) {
    perch_events *events = watch(&first);
    add_watch(events, &second, false);
    perch_sampler *sampler = open_with(events, NULL, (perch_event_options){.start_enabled = true});
    write_to(&second, 2);
    write_to(&first, 1);
    const perch_record *record;
    for (int i = 0; i < 3; i++) {
        assert_int_equal(perch_sampler_next(sampler, &record, &error), 1);
        size_t event = record->sample->address == (uintptr_t)&second;
        assert_int_equal(event, i < 2);
        assert_int_equal(record->id, perch_counters_id(perch_sampler_counters(sampler), event, 0));
    }
    perch_sampler_close(sampler);
}

TEST(it_ends_with_the_workload_and_its_children) {
    const char *argv[] = {"env", "-i", "/bin/sh", "-c", "/bin/true; /bin/true; exit", NULL};
    perch_target target = {sizeof target};
    assert_ok(perch_workload_open(argv, NULL, &target.workload, &error), error);
    perch_events *events = parse("dummy:u");
    perch_event_options wishes = {sizeof wishes, .inherit = true, .enable_on_exec = true,
                                  .record_tasks = true};
    perch_sampler_options options = {sizeof options, &wishes};
    perch_sampler *sampler;
    assert_ok(perch_sampler_open(events, &target, &options, &sampler, &error), error);
    perch_events_free(events);
    assert_ok(perch_workload_start(target.workload, &error), error);

    int exits = 0, status;
    for (const perch_record *record;
         (status = perch_sampler_next(sampler, &record, &error)) != 0;) {
        if (status > 0)
            exits += record->type == PERF_RECORD_EXIT;
        else
            assert_int_equal(poll(&(struct pollfd){perch_sampler_fd(sampler), POLLIN}, 1, 60000),
                             1);
    }
    assert_int_equal(exits, 3);
    perch_sampler_close(sampler);
    perch_workload_close(target.workload);
}

TEST(its_counters_have_times_and_it_has_no_trace) {
    perch_sampler *sampler = start((perch_event_options){0});
    perch_reading reading;
    assert_ok(perch_counters_read(perch_sampler_counters(sampler), &reading, 1, &error), error);
    assert_int_equal(reading.accuracy, PERCH_EXACT);
    assert_true(reading.time_enabled > 0);
    assert_null(perch_sampler_next_aux(sampler, 4096));
    perch_sampler_close(sampler);
}

TEST(a_tracepoint_brings_its_format) {
    perch_sampler *sampler = open_with(parse("syscalls:sys_enter_dup"), NULL,
                                       (perch_event_options){.start_enabled = true});
    assert_int_equal(dup(9123), -1);
    const perch_record *record;
    assert_int_equal(perch_sampler_next(sampler, &record, &error), 1);
    const perch_field *field = perch_format_find_field(perch_event_format(record->event), "fildes");
    perch_field_value value;
    assert_true(perch_field_read(field, record->sample->raw, record->sample->raw_size, &value));
    assert_int_equal(value.number, 9123);
    perch_sampler_close(sampler);
}

TEST(a_ring_must_hold_a_sample) {
    perch_event_options wishes = {sizeof wishes, .period = 1, .user_stack_size = 32768};
    perch_sampler_options options = {sizeof options, &wishes, .ring_size = 32768};
    perch_events *events = watch(&first);
    perch_sampler *sampler;
    assert_int_equal(perch_sampler_open(events, NULL, &options, &sampler, &error), -EINVAL);
    assert_non_null(strstr(error.message, "cannot hold a sample"));
    perch_events_free(events);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_survive_wrapping_around),
        cmocka_unit_test(what_does_not_fit_is_counted_as_lost),
        cmocka_unit_test(overwriting_keeps_the_newest_in_order),
        cmocka_unit_test(a_pause_drops_records_and_says_so),
        cmocka_unit_test(a_refresh_allows_so_many_samples),
        cmocka_unit_test(the_period_can_change),
        cmocka_unit_test(the_descriptor_wakes_after_so_many_samples),
        cmocka_unit_test(an_overflow_can_raise_sigtrap),
        cmocka_unit_test(events_share_a_ring_and_are_told_apart),
        cmocka_unit_test(it_ends_with_the_workload_and_its_children),
        cmocka_unit_test(its_counters_have_times_and_it_has_no_trace),
        cmocka_unit_test(a_tracepoint_brings_its_format),
        cmocka_unit_test(a_ring_must_hold_a_sample),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

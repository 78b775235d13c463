/* From made-up counts on made-up machines to the figures and lines that `stat` prints. */
#include "events/machine.h"

#include <errno.h>

#include "base/clock.h"
#include "stat/layout.h"
#include "stat/meter.h"
#include "stat/metrics.h"

#define SHARES(pmu, retiring, bad, frontend, backend)                                              \
    PMUS pmu "/events/topdown-retiring " retiring, PMUS pmu "/events/topdown-bad-spec " bad,       \
        PMUS pmu "/events/topdown-fe-bound " frontend,                                             \
        PMUS pmu "/events/topdown-be-bound " backend

static const char *const alder_lake_shares[] = {
    SHARES("cpu_core", "umask=0x80", "umask=0x81", "umask=0x82", "umask=0x83"),
    SHARES("cpu_atom", "event=0xc2", "event=0x73", "event=0x71", "event=0x74"), NULL};

static const char *const skylake[] = {
    PMUS "cpu/type 4",
    PMUS "cpu/format/event config:0-7",
    PMUS "cpu/format/any config:21",
    PMUS "cpu/events/topdown-total-slots event=0x3c",
    PMUS "cpu/events/topdown-total-slots.scale 4",
    PMUS "cpu/events/topdown-slots-issued event=0xe",
    PMUS "cpu/events/topdown-slots-retired event=0xc2",
    PMUS "cpu/events/topdown-fetch-bubbles event=0x9c",
    PMUS "cpu/events/topdown-recovery-bubbles event=0xd",
    PMUS "cpu/events/topdown-recovery-bubbles.scale 4",
    NULL,
};

static perch_error error;
static perch_stat_options options;
static perch_events *events;
static struct sheet sheet;
static meter_list meters;

static int clear(void **state) {
    meters_free(&meters);
    sheet_free(&sheet);
    perch_events_free(events);
    events = NULL;
    return remove_machine(state);
}

static void lay_out(const char *text, perch_stat_options wishes) {
    options = wishes;
    events = parsed(text);
    if (options.metrics)
        assert_ok(metrics_add_events(events, &options, &error), error);
    sheet = (struct sheet){&options};
    meters = (meter_list){0};
    assert_ok(meters_lay_out(&meters, &sheet, events, &error), error);
    assert_non_null(sheet_row_of(&sheet, &(perch_place){0}));
}

static void add(size_t column, uint64_t count, uint64_t enabled, uint64_t running) {
    sheet_add_change(&sheet.rows.items[0].cells[column], &(perch_reading){0},
                     &(perch_reading){0, count, enabled, running});
}

static void end_run(void) {
    sheet_end_run(&sheet, (struct run_times){2 * NS_PER_MS});
}

/* One count for each column. */
#define run_with(...) run_counts((uint64_t[]){__VA_ARGS__}, COUNT_OF(((uint64_t[]){__VA_ARGS__})))

static void run_counts(const uint64_t *counts, size_t count) {
    assert_int_equal(sheet.columns.count, count);
    for (size_t i = 0; i < count; i++)
        add(i, counts[i], 100, 100);
    end_run();
}

static void assert_figure(size_t column, double value, const char *unit) {
    struct metric metric = metric_of(&sheet, sheet.rows.items, column);
    assert_non_null(metric.unit);
    assert_string_equal(metric.unit, unit);
    assert_float_equal(metric.value, value, 1e-6);
}

static void assert_printed(const char *expected) {
    AUTO_OUT struct out out = out_to_memory();
    stat_print_totals(&out, &sheet);
    assert_string_equal(out_string(&out), expected);
}

TEST(the_usual_figures) {
    make_machine(amd);
    lay_out("task-clock,cycles,instructions,faults,instructions:u", (perch_stat_options){0});
    run_with(1000000, 3000000, 4500000, 25, 2000);
    assert_figure(0, 0.5, "CPUs utilized");
    assert_figure(1, 3, "GHz");
    assert_figure(2, 1.5, "insn per cycle");
    assert_figure(3, 25, "K/sec");
    assert_figure(4, 2, "M/sec"); /* the cycles include the kernel's */
}

TEST(shared_idle_and_missing_counters_are_marked) {
    make_machine(amd);
    lay_out("cycles,branches,bus-cycles", (perch_stat_options){.separator = ","});
    add(0, 300, 400, 100);
    add(1, 0, 400, 0);
    end_run();
    assert_printed("1200,,cycles,100,25.00,,\n<not counted>,,branches,0,0.00,,\n"
                   "<not supported>,,bus-cycles,0,100.00,,\n");
}

TEST(several_runs_give_a_mean_and_its_error) {
    make_machine(amd);
    lay_out("cs/name='=a;b'/", (perch_stat_options){.separator = ";"});
    run_with(90);
    run_with(110);
    assert_printed("100;;\"'=a;b\";10.00%;100;100.00;;\n");
}

TEST(a_metric_is_worked_out_within_its_own_group) {
    make_machine(intel_hybrid);
    lay_out("cycles", (perch_stat_options){.metrics = "ipc, branch_miss_rate,LLC_miss_rate"});
    run_with(999, 100, 250, 1000, 30, 50, 10);
    assert_figure(2, 2.5, "insn per cycle");
    assert_figure(4, 3, "of all branches");
    assert_figure(6, 20, "of all LL-cache accesses");
}

TEST(slots_lead_the_shares_on_the_cores_that_have_them) {
    make_machine(intel_hybrid);
    write_files(alder_lake_shares);
    lay_out(NULL, (perch_stat_options){.metrics = "TopdownL1"});
    static const uint64_t configs[] = {0xc2,   0x73,   0x71,   0x74,  0x400,
                                       0x8000, 0x8100, 0x8200, 0x8300};
    assert_int_equal(events->specs.count, COUNT_OF(configs));
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        assert_int_equal(events->specs.items[i].attr.config, configs[i]);
        assert_int_equal(events->specs.items[i].leader, i < 4 ? 0 : 4);
    }
    run_with(1, 1, 1, 1, 1000, 400, 100, 200, 300);
    assert_figure(0, 25, "tma_retiring");
    assert_figure(5, 40, "tma_retiring");
    assert_figure(6, 10, "tma_bad_speculation");
    assert_figure(7, 20, "tma_frontend_bound");
    assert_figure(8, 30, "tma_backend_bound");
}

TEST(older_cpus_give_the_shares_by_their_stages) {
    make_machine(skylake);
    lay_out(NULL, (perch_stat_options){.metrics = "TopdownL1"});
    run_with(400, 460, 200, 250, 10);
    assert_figure(0, 40, "tma_retiring");
    assert_figure(1, 10, "tma_bad_speculation");
    assert_figure(2, 20, "tma_frontend_bound");
    assert_figure(3, 30, "tma_backend_bound");
}

static int try_metrics(perch_stat_options wishes) {
    perch_events *list = parsed(NULL);
    int status = metrics_add_events(list, &wishes, &error);
    perch_events_free(list);
    return status;
}

TEST(what_cannot_be_counted_is_refused) {
    make_machine(skylake);
    write_files((const char *[]){PMUS "cpu/events/topdown-total-slots event=0x3c,any=1", NULL});
    assert_int_equal(try_metrics((perch_stat_options){.metrics = "TopdownL1"}), -EOPNOTSUPP);
    assert_contains(error.message, "both threads");
    assert_int_equal(try_metrics((perch_stat_options){.metrics = "TopdownL1", .all_cpus = true}),
                     0);
    make_machine(arm);
    assert_int_equal(try_metrics((perch_stat_options){.metrics = "TopdownL1"}), -EOPNOTSUPP);
    assert_int_equal(try_metrics((perch_stat_options){.metrics = "IPC,IP"}), -EINVAL);
    assert_contains(error.message, "'IP' is not a metric; those are: IPC");
    assert_int_equal(try_metrics((perch_stat_options){.metrics = ""}), -EINVAL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(the_usual_figures, clear),
        cmocka_unit_test_teardown(shared_idle_and_missing_counters_are_marked, clear),
        cmocka_unit_test_teardown(several_runs_give_a_mean_and_its_error, clear),
        cmocka_unit_test_teardown(a_metric_is_worked_out_within_its_own_group, clear),
        cmocka_unit_test_teardown(slots_lead_the_shares_on_the_cores_that_have_them, clear),
        cmocka_unit_test_teardown(older_cpus_give_the_shares_by_their_stages, clear),
        cmocka_unit_test_teardown(what_cannot_be_counted_is_refused, remove_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

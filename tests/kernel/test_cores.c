/* Opening events on CPUs that are not at hand: made-up sysfs trees, and drivers that answer as the
 * real ones do. CPU 0 is of one kind, and all others are of the second. */
#include "events/machine.h"
#include "kernel/pretend.h"

#include <inttypes.h>

#include "capture/setup.h"

#define CORE(name, type, cpus)                                                                     \
    PMUS name "/type " #type, PMUS name "/cpus " cpus, PMUS name "/format/event config:0-15"
#define ARM_CORE(name, type, cpus)                                                                 \
    CORE(name, type, cpus), PMUS name "/events/cpu_cycles event=0x0011",                           \
        PMUS name "/events/l1d_cache event=0x0004"

static const char *const intel[] = {CORE("cpu_core", 4, "0"), CORE("cpu_atom", 10, "1-8191"), NULL};
static const char *const big_little[] = {ARM_CORE("armv8_cortex_a55", 8, "0"),
                                         ARM_CORE("armv8_cortex_a76", 9, "1-8191"), NULL};
static const char *const apple[] = {CORE("apple_icestorm_pmu", 8, "0"),
                                    CORE("apple_firestorm_pmu", 9, "1-8191"),
                                    PMUS "apple_icestorm_pmu/events/cycles event=0x02",
                                    PMUS "apple_firestorm_pmu/events/cycles event=0x02", NULL};

static struct drivers {
    uint32_t types[2];     /* by kind of core */
    int refusal_of_aim;    /* the errno for a PMU's number in a generic event, or 0 */
    unsigned precision[2]; /* the most that each kind offers */
    bool needs_exclude_guest, precision_needs_guests, second_cannot_sample, is_busy;
    bool is_linux_5_6; /* for a user */
} drivers;

static int answer_as_core(const struct attr *attr, unsigned kind) {
    uint64_t precision = (attr->flags & ATTR_PRECISE_MASK) >> ATTR_PRECISE_SHIFT;
    bool excludes_guests = attr->flags & ATTR_EXCLUDE_GUEST;
    if (precision > drivers.precision[kind] || (drivers.needs_exclude_guest && !excludes_guests) ||
        (kind == 1 && drivers.second_cannot_sample && attr->period))
        return EOPNOTSUPP;
    if (drivers.is_busy && attr->sample_type)
        return EBUSY;
    return precision && drivers.precision_needs_guests && excludes_guests ? EINVAL : 0;
}

/* What a core accepts is then opened as a clock. */
static int answer(struct attr *attr, int cpu) {
    if (drivers.is_linux_5_6 &&
        (attr->flags & ATTR_BUILD_ID || attr->read_format & PERF_FORMAT_LOST ||
         attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX))
        return EINVAL;
    if (drivers.is_linux_5_6 && !(attr->flags & ATTR_EXCLUDE_KERNEL))
        return EACCES;
    if (attr->type == PERF_TYPE_SOFTWARE)
        return 0;
    bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    uint32_t type = is_generic ? (uint32_t)(attr->config >> PERF_PMU_TYPE_SHIFT) : attr->type;
    /* Where the number is invalid in a hardware event, it is ignored in a cache event. */
    if (attr->type == PERF_TYPE_HW_CACHE && drivers.refusal_of_aim == EINVAL)
        type = 0;
    if (is_generic && type && drivers.refusal_of_aim)
        return drivers.refusal_of_aim;
    unsigned kind = type && type == drivers.types[1];
    if (type && (type != drivers.types[kind] || (cpu >= 0 && kind != (cpu > 0))))
        return ENOENT;
    int code = answer_as_core(attr, kind);
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = PERF_COUNT_SW_CPU_CLOCK;
    attr->sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
    return code;
}

static void boot(const char *const *files, struct drivers wanted) {
    pretend = NULL;
    need_events();
    if (sysconf(_SC_NPROCESSORS_ONLN) < 2)
        skip_because("two kinds of core take two CPUs");
    make_machine(files);
    drivers = wanted;
    pretend = answer;
}

/* Each as NAME=TYPE:CONFIG, with a p for each level of precision. */
static void assert_opened(const perch_counters *counters, size_t count, const char *expected) {
    AUTO_OUT struct out out = out_to_memory();
    for (size_t i = 0; i < count; i++) {
        const struct counter *counter = &counters->all.items[i];
        assert_true(counter->is_open);
        out_format(&out, "%s%s=%u:%" PRIx64, i ? " " : "", counter->spec.part_name,
                   counter->attr.type, counter->attr.config);
        out_repeat(&out, 'p', (counter->attr.flags & ATTR_PRECISE_MASK) >> ATTR_PRECISE_SHIFT);
    }
    assert_string_equal(out_string(&out), expected);
}

/* NULL text is the default event. The caller frees the setup. */
static void set_up(struct setup *setup, const char *text, const char *call_graph) {
    perch_events *events = text ? parsed(text) : NULL;
    const perch_capture_options options = {sizeof options, .call_graph = call_graph};
    assert_ok(setup_open(setup, events, NULL, &options, &error), error);
    perch_events_free(events);
}

static void check_sampling(const char *text, const char *expected) {
    struct setup setup;
    set_up(&setup, text, "none");
    assert_opened(setup.counters, setup.sampled_count, expected);
    assert_int_equal(setup.lacks_cycles, strstr(expected, "cpu-clock") != NULL);
    setup_free(&setup);
}

static void check_recording(const char *text) {
    perch_events *events = parsed(text);
    assert_records(events);
    perch_events_free(events);
}

TEST(intel_hybrid_samples_each_kind_on_its_own_cpus) {
    boot(intel, (struct drivers){{4, 10}});
    check_sampling("cycles:u", "cpu_atom/cycles/u=0:a00000000 cpu_core/cycles/u=0:400000000");
    check_recording("cycles:u");
}

TEST(cores_that_are_switched_off_are_left_out) {
    boot(intel, (struct drivers){{4}});
    write_files((const char *[]){PMUS "cpu_atom/cpus ", NULL});
    check_sampling("cycles:u", "cycles:u=0:400000000");
    check_sampling("cpu/event=0x3c/u", "cpu/event=0x3c/u=4:3c");
    perch_events *events = parsed(NULL);
    assert_int_equal(perch_events_parse(events, "cpu_atom/cycles/", &error), -EOPNOTSUPP);
    assert_contains(error.message, "cpu_atom are switched off");
    perch_events_free(events);

    boot(big_little, (struct drivers){{8, 9}});
    write_files((const char *[]){"devices/system/cpu/online 0", NULL});
    check_sampling("cycles:u", "cycles:u=0:800000000");
}

TEST(big_little_on_a_new_kernel_takes_generic_events) {
    boot(big_little, (struct drivers){{8, 9}});
    check_sampling("cycles:u",
                   "armv8_cortex_a55/cycles/u=0:800000000 armv8_cortex_a76/cycles/u=0:900000000");
    check_recording("cycles:u");
}

/* The answer is EINVAL up to Linux 5.12, and ENOENT from then until 6.6. */
TEST(big_little_on_an_old_kernel_takes_each_pmus_own_event) {
    for (size_t i = 0; i < 2; i++) {
        boot(big_little, (struct drivers){{8, 9}, i ? ENOENT : EINVAL, .is_linux_5_6 = true});
        check_sampling("cycles", "armv8_cortex_a55/cycles/u=8:11 armv8_cortex_a76/cycles/u=9:11");
        check_sampling("armv8_cortex_a76/cycles/", "armv8_cortex_a76/cycles/u=9:11");
        check_recording("cycles");

        perch_events *events = parsed("L1-dcache-loads,LLC-loads");
        const perch_counters_options options = {sizeof options, .skip_unavailable = true};
        perch_counters *counters;
        assert_ok(perch_counters_open(events, NULL, &options, &counters, &error), error);
        assert_opened(counters, 2,
                      "armv8_cortex_a55/L1-dcache-loads/u=8:4 "
                      "armv8_cortex_a76/L1-dcache-loads/u=9:4");
        assert_non_null(perch_counters_failure(counters, 1));
        perch_counters_close(counters);
        perch_events_free(events);
    }
}

TEST(apple_gets_exclude_guest_in_events_and_probes) {
    boot(apple, (struct drivers){{8, 9}, .needs_exclude_guest = true});
    assert_int_equal(event_probe(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES), 0);
    check_recording("cycles");
    boot(apple,
         (struct drivers){{8, 9}, ENOENT, .needs_exclude_guest = true, .is_linux_5_6 = true});
    check_sampling("cycles:P",
                   "apple_firestorm_pmu/cycles/Pu=9:2 apple_icestorm_pmu/cycles/Pu=8:2");
}

TEST(the_most_precise_is_the_highest_level_that_opens) {
    boot(intel, (struct drivers){{4, 10}, .precision = {3, 2}, .is_linux_5_6 = true});
    check_sampling("cycles:P",
                   "cpu_atom/cycles/Pu=0:a00000000pp cpu_core/cycles/Pu=0:400000000ppp");
    boot(amd, (struct drivers){.precision = {2}, .precision_needs_guests = true});
    check_sampling("cycles:uP", "cycles:uP=0:0pp");
}

TEST(one_clock_stands_in_for_all_parts_of_cycles) {
    boot(intel, (struct drivers){{4, 10}, .second_cannot_sample = true});
    check_sampling("cycles:u,faults:u", "cpu-clock:u=1:0 faults:u=1:2");
    check_recording("cycles:u");
}

TEST(the_clock_stands_in_when_no_form_of_the_default_opens) {
    boot(amd, (struct drivers){.is_busy = true, .is_linux_5_6 = true});
    check_sampling(NULL, "cpu-clock:u=1:0");
}

TEST(lbr_asks_for_calls_and_keeps_the_user_chain) {
    const uint64_t calls = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
                           PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES;
    for (unsigned i = 0; i < 4; i++) {
        bool is_old = i & 1, is_term = i & 2;
        boot(amd, (struct drivers){.is_linux_5_6 = is_old});
        struct setup setup;
        set_up(&setup, is_term ? "cycles/call-graph=lbr/" : "cycles", is_term ? NULL : "lbr");
        const struct attr *attr = &setup.counters->all.items[0].attr;
        assert_int_equal(attr->branch_sample_type,
                         calls | (is_old ? 0 : PERF_SAMPLE_BRANCH_HW_INDEX));
        assert_true(attr->sample_type & PERF_SAMPLE_CALLCHAIN);
        assert_true(attr->sample_type & PERF_SAMPLE_BRANCH_STACK);
        assert_false(attr->flags & ATTR_EXCLUDE_CALLCHAIN_USER);
        setup_free(&setup);
    }
}

int main(int argc, char **argv) {
    (void)argv;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intel_hybrid_samples_each_kind_on_its_own_cpus),
        cmocka_unit_test(cores_that_are_switched_off_are_left_out),
        cmocka_unit_test(big_little_on_a_new_kernel_takes_generic_events),
        cmocka_unit_test(big_little_on_an_old_kernel_takes_each_pmus_own_event),
        cmocka_unit_test(apple_gets_exclude_guest_in_events_and_probes),
        cmocka_unit_test(the_most_precise_is_the_highest_level_that_opens),
        cmocka_unit_test(one_clock_stands_in_for_all_parts_of_cycles),
        cmocka_unit_test(the_clock_stands_in_when_no_form_of_the_default_opens),
        cmocka_unit_test(lbr_asks_for_calls_and_keeps_the_user_chain),
    };
    return argc > 1 ? burn() : cmocka_run_group_tests(tests, NULL, remove_machine);
}

#include "events/machine.h"

#include <errno.h>

#include "events/plan.h"

static perch_plan *new_plan(const char *const *machine) {
    make_machine(machine);
    const perch_lookup_options options = {sizeof options, .sysfs = root, .tracefs = root};
    perch_plan *plan;
    assert_int_equal(perch_plan_new(&options, &plan, NULL), 0);
    return plan;
}

static void add(perch_plan *plan, const char *event, uint64_t rate, unsigned flags) {
    perch_error error;
    assert_ok(perch_plan_add(plan, event, rate, flags, &error), error);
}

static void assert_described(const perch_plan *plan, const char *expected) {
    char text[256];
    assert_int_equal(perch_plan_describe(plan, text, sizeof text), strlen(expected));
    assert_string_equal(text, expected);
}

static perch_reason refusal(perch_plan *plan, const char *event, uint64_t rate, unsigned flags) {
    perch_error error;
    size_t count = perch_plan_count(plan);
    assert_true(perch_plan_add(plan, event, rate, flags, &error) < 0);
    assert_int_equal(perch_plan_count(plan), count);
    return error.reason;
}

TEST(the_mode_follows_from_the_rates) {
    perch_plan *plan = new_plan(amd);
    add(plan, "cycles", 0, PERCH_PLAN_OS | PERCH_PLAN_USER);
    assert_false(perch_plan_is_sampling(plan));
    assert_described(plan, "tally: cycles[os,user]");
    add(plan, "faults", 10, PERCH_PLAN_PC);
    assert_true(perch_plan_is_sampling(plan));
    assert_described(plan, "sample: cycles[os,user], faults@10[pc]");
    assert_int_equal(perch_plan_get(plan, 1)->rate, 10);
    assert_null(perch_plan_get(plan, 2));
    perch_plan_reset(plan);
    assert_described(plan, "tally:");
    perch_plan_free(plan);
}

TEST(an_event_is_kept_once_under_any_name) {
    perch_plan *plan = new_plan(amd);
    add(plan, "cs", 5, PERCH_PLAN_TIMEBASE);
    add(plan, "context-switches", 7, PERCH_PLAN_TIMEBASE);
    add(plan, "kprobe:a", 0, 0);
    add(plan, "kprobe:a", 0, 0);
    add(plan, "kprobe:b", 0, 0);
    assert_described(plan, "sample: cs@5[timebase], kprobe:a, kprobe:b");
    perch_plan_free(plan);
}

TEST(each_refusal_has_its_own_reason) {
    perch_plan *plan = new_plan(amd);
    add(plan, "cycles", 1000, PERCH_PLAN_TIMEBASE);
    assert_int_equal(refusal(plan, "cs", 0, PERCH_PLAN_PC), PERCH_INVALID);
    assert_int_equal(refusal(plan, "cs", 0, PERCH_PLAN_TIMEBASE), PERCH_INVALID);
    assert_int_equal(refusal(plan, "cs", 0, PERCH_PLAN_LAST_BRANCH), PERCH_INVALID);
    assert_int_equal(refusal(plan, "cs", 1, PERCH_PLAN_TIMEBASE), PERCH_CONFLICT);
    assert_int_equal(refusal(plan, "cs", 1, 0x20), PERCH_UNSUPPORTED);
    assert_int_equal(refusal(plan, "nothing", 0, 0), PERCH_NOT_FOUND);
    assert_int_equal(refusal(plan, "sched:*", 0, 0), PERCH_SYNTAX);
    assert_int_equal(refusal(plan, "cs/period=5/", 0, 0), PERCH_SYNTAX);
    for (int i = 1; i < PERCH_PLAN_MAX_EVENTS; i++) {
        char name[16];
        snprintf(name, sizeof name, "r%x", i);
        add(plan, name, 0, 0);
    }
    assert_int_equal(perch_plan_count(plan), 32);
    assert_int_equal(refusal(plan, "cycles", 0, PERCH_PLAN_PC), PERCH_TOO_LARGE);
    perch_plan_free(plan);
}

static struct perf_event_attr attr_at(const perch_events *events, size_t index, size_t part) {
    const perch_event_options options = {sizeof options, .frequency = 99};
    struct perf_event_attr attr;
    assert_int_equal(perch_events_attr(events, index, part, &options, &attr, sizeof attr, NULL), 1);
    return attr;
}

TEST(the_timebase_leads_the_events_without_a_rate) {
    perch_plan *plan = new_plan(intel_hybrid);
    add(plan, "instructions", 0, PERCH_PLAN_USER);
    add(plan, "data_read", 0, 0);
    add(plan, "branches", 500, PERCH_PLAN_LAST_BRANCH);
    add(plan, "cycles", 1000, PERCH_PLAN_TIMEBASE | PERCH_PLAN_PC | PERCH_PLAN_OS);
    perch_events *events, *tallied;
    assert_int_equal(perch_plan_events(plan, &events, NULL), 0);
    static const char *const order[] = {"cycles", "instructions", "data_read", "branches"};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        assert_string_equal(perch_events_name(events, i), order[i]);
    vec_each (spec, &events->specs)
        assert_int_equal(spec->group_size, spec->index < 2 ? 2 : 1);

    for (size_t core = 0; core < 2; core++) {
        struct perf_event_attr leader = attr_at(events, 0, core), member = attr_at(events, 1, core);
        struct perf_event_attr alone = attr_at(events, 3, core);
        const uint64_t always = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
        assert_true(leader.sample_period == 1000 && !leader.freq && leader.exclude_user);
        assert_int_equal(leader.sample_type,
                         always | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_READ);
        assert_int_equal(leader.read_format, PERF_FORMAT_GROUP | PERF_FORMAT_ID);
        assert_true(!member.sample_period && member.exclude_kernel && !member.disabled);
        assert_int_equal(alone.sample_type, always | PERF_SAMPLE_BRANCH_STACK);
        assert_int_equal(alone.sample_period, 500);
    }
    assert_int_equal(plan_events(plan, PLAN_TALLIED, &tallied, NULL), 0);
    assert_int_equal(perch_events_count(tallied), 1);
    assert_string_equal(perch_events_name(tallied, 0), "data_read");
    perch_events_free(tallied);
    perch_events_free(events);
    perch_plan_free(plan);
}

static int load(const char *text, size_t size, perch_plan **plan, perch_error *error) {
    char path[PATH_MAX];
    make_machine(amd);
    snprintf(path, sizeof path, "%s/plan.json", root);
    FILE *file = fopen(path, "w");
    fwrite(text, 1, size, file);
    fclose(file);
    return perch_plan_load(path, NULL, plan, error);
}

TEST(files_are_read_as_people_save_them) {
    static const char *const texts[] = {
        "{\"duration\":\"2000ms\",\"events\":[{\"group_name\":\"fixed\",\"event_name\":"
        "\"instructions_"
        "retired\","
        "\"rate\":1000,\"flags\":[\"pc\"]},{\"group_name\":\"software\",\"event_name\":\"cs\"}]}",
        "\xef\xbb\xbf// first\r\n{\r\n\t\"events\": [ /* two */\r\n"
        "{\"event_name\": \"instructions\", \"rate\": 1e3, \"flags\": [\"pc\",],}, // one\r\n"
        "{\"event_name\": \"cs\", \"rate\": null, \"flags\": []},\r\n], \"duration\": "
        "2.0\r\n}\r\n// last",
        ("{'duration': '2', 'config_name': '', 'events': [{'event_name': 'instructions', "
         "'rate': '1000', 'flags': 'PC'}, {'group_name': ' Software ', 'event_name': 'cs '}]}\n\n"),
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        perch_plan *plan = NULL;
        perch_error error;
        assert_ok(load(texts[i], strlen(texts[i]), &plan, &error), error);
        assert_described(plan, "sample: instructions@1000[pc], cs");
        assert_int_equal(plan->settings.duration_ns, 2 * NS_PER_SECOND);
        perch_plan_free(plan);
    }
}

#define WITH(keys) "{'events': [{'event_name': 'cs'}], " keys "}"
#define SECOND(keys)                                                                               \
    "{'events': [{'event_name': 'cs', 'rate': 1, 'flags': ['timebase']}, {" keys "}]}"

TEST(an_error_in_a_file_names_its_key_or_line) {
    static const char *const cases[][2] = {
        {"", "line 1, column 1: unexpected end"},
        {"{\n  'events' []}", "line 2, column 12"},
        {WITH("") " {}", "more text follows"},
        {"[]", "expected an object"},
        {"null", "expected an object"},
        {"{}", "events: expected a list of 1 to 32"},
        {"{'events': [3]}", "events[0]: expected an object"},
        {WITH("'duraton': 1"), "no key 'duraton'; did you mean duration?"},
        {WITH("'duration': '10 laps'"), "duration: expected seconds"},
        {WITH("'duration': NaN"), "duration: expected seconds"},
        {WITH("'num_iterations': 0"), "num_iterations: expected a whole number from 1"},
        {WITH("'buffer_size_in_mb': 1.5"), "buffer_size_in_mb: expected a whole number"},
        {WITH("'config_name': 5"), "config_name: expected text"},
        {SECOND(""), "events[1]: event_name is missing"},
        {SECOND("'event_name': 'fault'"), "events[1]: event_name: this machine has no event"},
        {SECOND("'event_name': 'faults', 'rate': -1"), "events[1]: rate: "},
        {SECOND("'event_name': 'faults', 'rate': 4294967296"), "events[1]: rate: "},
        {SECOND("'event_name': 'faults', 'flags': ['kernel']"), "events[1]: flags: \"kernel\""},
        {SECOND("'event_name': 'faults', 'flags': ['pc']"), "events[1]: flags: the flag pc needs"},
        {SECOND("'event_name': 'faults', 'rate': 1, 'flags': ['timebase']"),
         "flags: a plan has one"},
    };
    perch_plan *plan;
    perch_error error;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(load(cases[i][0], strlen(cases[i][0]), &plan, &error) < 0);
        assert_contains(error.message, "plan.json: ");
        assert_contains(error.message, cases[i][1]);
    }
    assert_true(load("\xff\xfe{\0}\0", 6, &plan, &error) < 0);
    assert_contains(error.message, "UTF-16");
    assert_int_equal(perch_plan_load("/dev/zero", NULL, &plan, &error), -E2BIG);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_mode_follows_from_the_rates),
        cmocka_unit_test(an_event_is_kept_once_under_any_name),
        cmocka_unit_test(each_refusal_has_its_own_reason),
        cmocka_unit_test(the_timebase_leads_the_events_without_a_rate),
        cmocka_unit_test(files_are_read_as_people_save_them),
        cmocka_unit_test(an_error_in_a_file_names_its_key_or_line),

    };
    return cmocka_run_group_tests(tests, NULL, remove_machine);
}

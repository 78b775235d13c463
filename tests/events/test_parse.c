/* Event strings and typed events, on made-up machines. */
#include "events/machine.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>

#include "base/out.h"

/* Each group in braces, and each spec as NUMBER=TYPE:CONFIG[:CONFIG1...][@CPUS]. */
static void assert_layout(const perch_events *events, const char *expected) {
    AUTO_OUT struct out out = out_to_memory();
    vec_each (spec, &events->specs) {
        const struct attr *attr = &spec->attr;
        const uint64_t configs[] = {attr->config, attr->config1, attr->config2, attr->config3,
                                    attr->config4};
        size_t count = COUNT_OF(configs);
        while (count > 1 && !configs[count - 1])
            count--;
        out_format(&out, "%c%u=%u", spec == &events->specs.items[spec->leader] ? '{' : ' ',
                   spec->index, attr->type);
        for (size_t i = 0; i < count; i++)
            out_format(&out, ":%" PRIx64, configs[i]);
        if (spec->cpus)
            out_format(&out, "@%s", spec->cpus);
        if (spec == &events->specs.items[spec->leader + spec->group_size - 1])
            out_char(&out, '}');
    }
    assert_string_equal(out_string(&out), expected);
}

static void check(const char *text, const char *layout) {
    perch_events *events = parsed(text);
    assert_layout(events, layout);
    perch_events_free(events);
}

TEST(a_hybrid_cpu_opens_generic_events_on_each_kind_of_core) {
    make_machine(intel_hybrid);
    check("instructions", "{0=0:a00000001@8-15}{0=0:400000001@0-7}");
    check("LLC-load-misses", "{0=3:a00010002@8-15}{0=3:400010002@0-7}");
    check("r1a8", "{0=10:1a8@8-15}{0=4:1a8@0-7}");
    check("cpu/event=0x3c/", "{0=10:3c@8-15}{0=4:3c@0-7}");
    check("mem-loads", "{0=10:5d0:3@8-15}{0=4:1cd:3@0-7}");
    check("slots", "{0=4:400@0-7}");
    check("cpu_atom/instructions/", "{0=0:a00000001@8-15}");
    check("cpu_core/ldlat=30,mem-loads,inv/", "{0=4:8001cd:1e@0-7}");
    check("cs", "{0=1:3}");
}

TEST(a_group_is_opened_once_for_each_pmu) {
    make_machine(intel_hybrid);
    check("{cycles,cs,slots},faults", "{0=0:a00000000@8-15 1=1:3@8-15}"
                                      "{0=0:400000000@0-7 1=1:3@0-7 2=4:400@0-7}{3=1:2}");
    check("{imc/data_read/,cpu-clock}", "{0=20:20@0 1=1:0@0}{0=21:20@0}");
}

TEST(parts_have_names_that_parse) {
    make_machine(intel_hybrid);
    perch_events *events = parsed("cycles:u,imc/event=1/,cycles/period=9/k,cpu/event=2/");
    static const char *const names[] = {
        "cpu_atom/cycles/u",     "cpu_core/cycles/u",          "uncore_imc_0/event=1/",
        "uncore_imc_1/event=1/", "cpu_atom/cycles,period=9/k", "cpu_core/cycles,period=9/k",
        "cpu_atom/event=2/",     "cpu_core/event=2/",
    };
    assert_int_equal(perch_events_count(events), 4);
    assert_int_equal(events->specs.count, COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_string_equal(events->specs.items[i].part_name, names[i]);
        perch_events *part = parsed(names[i]);
        assert_memory_equal(&part->specs.items[0].attr, &events->specs.items[i].attr,
                            sizeof(struct attr));
        perch_events_free(part);
    }
    perch_events_free(events);
}

TEST(uncore_pmus_match_by_prefix_and_have_units) {
    make_machine(intel_hybrid);
    check("data_read", "{0=20:20@0}{0=21:20@0}");
    check("uncore_imc/data_read/", "{0=20:20@0}{0=21:20@0}");
    check("uncore_i*/event=1/", "{0=20:1@0}{0=21:1@0}");
    check("uncore_imc_1/event=data_read/", "{0=21:20@0}");
    perch_events *events = parsed("data_read");
    assert_string_equal(events->specs.items[0].unit, "MiB");
    assert_true(events->specs.items[0].scale == 1.0 / 16384);
    assert_true(events->specs.items[0].is_uncore);
    assert_int_equal(events->specs.items[0].attr.flags, 0);
    perch_events_free(events);
}

TEST(amd_spreads_an_event_over_two_ranges) {
    make_machine(amd);
    check("cpu/event=0x28f,umask=3,edge/", "{0=4:20004038f}");
    check("cycles,cpu/cpu-cycles/,cpu/branches/", "{0=0:0}{1=4:76}{2=0:4}");
    check("cpu/per_core,umask=2/,per_core/umask=3/", "{0=4:210}{1=4:310}");
    check("ibs_op//,ibs_op/cnt_ctl=1/p,cpu/r0x1a8/", "{0=11:0}{1=11:80000}{2=4:1a8}");
    check("cpu/config=0x1234,config2=7/", "{0=4:1234:0:7}");
}

TEST(arm_has_aliases_in_any_case_and_every_config) {
    make_machine(arm);
    check("cycles,INST_RETIRED,cpu/inst_retired,rdpmc/", "{0=0:0}{1=8:8@0-63}{2=8:8:2@0-63}");
    check("arm_spe/ts_enable,load_filter,min_latency=9,inv_event_filter=3,inv_data_src_filter=4/",
          "{0=9:200000001:0:9:3:4@0-63}");
    check("arm_spe/pa_enable=1,jitter=1,branch_filter=1/", "{0=9:100010002@0-63}");
}

TEST(tracepoints_expand_wildcards) {
    make_machine(amd);
    check("sched:sched_switch", "{0=2:13c}");
    check("sched:*,cs", "{0=2:13c}{1=2:13e}{2=1:3}");
    check("{cs,*:s[co]*_[we]*}", "{0=1:3 1=2:8c 2=2:13e}");
    perch_events *events = parsed("sched:*:k,sched:sched_w?keup/period=3/");
    assert_string_equal(perch_events_name(events, 0), "sched:sched_switch:k");
    assert_string_equal(perch_events_name(events, 2), "sched:sched_wakeup/period=3/");
    assert_string_equal(events->specs.items[1].tracepoint, "sched:sched_wakeup");
    assert_null(perch_events_name(events, 3));
    perch_events_free(events);
}

TEST(blanks_and_names_are_as_people_type_them) {
    make_machine(amd);
    check(" all{ cs , faults } :u ,\r\n cpu/ event = 1 , umask=2 /u ", "{0=1:3 1=1:2}{2=4:201}");
    perch_events *events = parsed("cpu/event=1,name='a,b:c'/u, cs/name=switches/ ,faults:u ");
    assert_string_equal(perch_events_name(events, 0), "a,b:c");
    assert_string_equal(perch_events_name(events, 1), "switches");
    assert_string_equal(perch_events_name(events, 2), "faults:u");
    perch_events_free(events);
}

TEST(kprobes_name_a_function_or_an_address) {
    make_machine(amd);
    perch_events *events = parsed("kretprobe:vfs_read+0x10:k,kprobe:0xffff1000");
    const struct attr *named = &events->specs.items[0].attr, *plain = &events->specs.items[1].attr;
    assert_int_equal(named->type, 6);
    assert_int_equal(named->config, 1);
    assert_string_equal((const char *)(uintptr_t)named->config1, "vfs_read");
    assert_int_equal(named->config2, 0x10);
    assert_int_equal(plain->config | plain->config1, 0);
    assert_int_equal(plain->config2, 0xffff1000);
    perch_events_free(events);
}

TEST(software_events_do_not_read_sysfs) {
    make_machine(amd);
    perch_events *events = parsed("cpu-clock,{task-clock,faults}:u,mem:0x10");
    assert_null(events->pmus);
    perch_events_free(events);
}

TEST(typed_events_equal_written_ones) {
    make_machine(intel_hybrid);
    const size_t size = sizeof(perch_event_definition);
    const perch_event_definition typed[] = {
        {size, .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_INSTRUCTIONS, .modifiers = "up"},
        {size, .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .joins_group = true},
        {size, .type = PERF_TYPE_HW_CACHE, .config = PERCH_CACHE_CONFIG(3, 1, 1),
         .joins_group = true},
        {size, .type = PERF_TYPE_RAW, .config = 0x1a8},
        {size, PERCH_EVENT_BREAKPOINT, .address = 0x1000, .access = HW_BREAKPOINT_W},
        {size, PERCH_EVENT_KPROBE, .address = 0x2000, .on_return = true},
    };
    perch_events *events = parsed(NULL);
    perch_events *written =
        parsed("{instructions:up,dummy,dTLB-store-misses},r1a8,mem:0x1000:w,kretprobe:0x2000");
    perch_error error;
    for (size_t i = 0; i < COUNT_OF(typed); i++)
        assert_ok(perch_events_add(events, &typed[i], &error), error);
    assert_int_equal(events->specs.count, written->specs.count);
    for (size_t i = 0; i < events->specs.count; i++) {
        const struct event_spec *ours = &events->specs.items[i], *theirs = &written->specs.items[i];
        assert_string_equal(ours->name, theirs->name);
        assert_int_equal(ours->leader, theirs->leader);
        assert_memory_equal(&ours->attr, &theirs->attr, sizeof ours->attr);
    }
    perch_events_free(events);
    perch_events_free(written);
}

static const struct mistake {
    const char *text, *cause;
    int column;
} mistakes[] = {
    {"", "expected an event's name", 1},
    {"cs,", "expected an event's name", 4},
    {"cs,,faults", "expected an event's name", 4},
    {"cs faults", "expected ',' or the end", 4},
    {"{cs,faults", "closing '}'", 11},
    {"{cs,{faults}}", "expected an event's name", 5},
    {"cs}", "expected ',' or the end", 3},
    {"cs:", "expected modifiers", 4},
    {"cycles:uz", "'z' is not a modifier", 9},
    {"{cs,faults}:x", "'x' is not a modifier", 13},
    {"sched:sched_switch:z", "'z' is not a modifier", 20},
    {"cycles:pppp", "more precise", 11},
    {"cpu/event=1", "closing '/'", 12},
    {"cpu/event=/", "expected a value", 11},
    {"cpu/event=zz/", "event needs a number", 11},
    {"cpu/umask=0x100/", "umask is at most 255", 11},
    {"cpu/name='a/", "never closed", 10},
    {"cpu/evnet=1/", "cpu has no term 'evnet'; did you mean event?", 5},
    {"cpu/per_core/", "give a value for umask", 5},
    {"cs/perod=1/", "did you mean period?", 4},
    {"cs/call-graph=x/", "one of: no, fp, dwarf, lbr", 15},
    {"cs/branch_type=odd/", "'odd' is not a branch filter", 16},
    {"ibs_po/cnt_ctl/", "did you mean ibs_op?", 1},
    {"cs,cylces", "no event 'cylces'; did you mean cycles?", 4},
    {"Page_Faults", "did you mean page-faults?", 1},
    {"L1-icache-stores", "did you mean L1-dcache-stores", 1},
    {"sched_switch", "did you mean sched:sched_switch?", 1},
    {"sched:sched_swich", "did you mean sched:sched_switch?", 1},
    {"nothing:*", "`perch list` shows", 1},
    {"r12345678123456789", "no event", 1},
    {"cs/name=\xc3\xa9/,\x1b", "no event '?'", 12},
    {"mem:here", "expected an address", 5},
    {"mem:0x10:rz", "expected r, w, rw or x", 11},
    {"mem:0x10:wx", "data or execution", 1},
    {"kprobe:f+x", "expected an offset", 10},
    {"uprobe:/bin/sh", "expected a file and a function", 15},
    {"uprobe:/no/such/file:main", "No such file", 1},
    {"uprobe:/proc/self/exe:make_machin_", "no function 'make_machin_'", 1},
};

TEST(a_mistake_is_pointed_at_and_changes_nothing) {
    make_machine(amd);
    perch_events *events = parsed("{cs,faults}");
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        perch_error error;
        char pointer[128];
        assert_true(perch_events_parse(events, mistakes[i].text, NULL) < 0);
        assert_true(perch_events_parse(events, mistakes[i].text, &error) < 0);
        snprintf(pointer, sizeof pointer, "\n  %*s^ column %d", mistakes[i].column - 1, "",
                 mistakes[i].column);
        assert_contains(error.message, mistakes[i].cause);
        assert_contains(error.message, pointer);
        assert_layout(events, "{0=1:3 1=1:2}");
        assert_int_equal(perch_events_count(events), 2);
    }
    perch_events_free(events);
}

TEST(a_list_has_a_limit) {
    make_machine(amd);
    AUTO_OUT struct out text = out_to_memory();
    for (int i = 0; i < PERCH_MAX_EVENTS; i++)
        out_text(&text, i ? ",cs" : "cs");
    perch_events *events = parsed(out_string(&text));
    perch_error error;
    assert_true(perch_events_parse(events, "cs", &error) < 0);
    assert_int_equal(error.reason, PERCH_TOO_LARGE);
    perch_events_free(events);
}

/* libpfm4 can be told which CPU to describe. */
TEST(vendor_names_come_from_libpfm4) {
#if !defined(__x86_64__)
    skip_because("libpfm4 holds the tables of its own architecture only");
#endif
    setenv("LIBPFM_FORCE_PMU", "skl", 1);
    perch_events *events;
    perch_error error;
    assert_ok(perch_events_new(NULL, &events, &error), error);
    assert_ok(perch_events_parse(events, "br_misp_retired.near_taken:u,skl::L2_RQSTS:MISS", &error),
              error);
    assert_int_equal(events->specs.items[0].attr.type, PERF_TYPE_RAW);
    assert_int_equal(events->specs.items[0].attr.config & 0xffff, 0x20c5);
    assert_true(events->specs.items[0].attr.flags & ATTR_EXCLUDE_KERNEL);
    assert_int_equal(vec_last(&events->specs)->attr.config & 0xffff, 0x3f24);

    assert_true(perch_events_parse(events, "l2_rqsts.mis", &error) < 0);
    assert_contains(error.message, "did you mean L2_RQSTS.MISS");
    assert_true(perch_events_parse(events, "cycle_activity", &error) < 0);
    assert_contains(error.message, "did you mean CYCLE_ACTIVITY.");
    perch_events_free(events);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hybrid_cpu_opens_generic_events_on_each_kind_of_core),
        cmocka_unit_test(a_group_is_opened_once_for_each_pmu),
        cmocka_unit_test(parts_have_names_that_parse),
        cmocka_unit_test(uncore_pmus_match_by_prefix_and_have_units),
        cmocka_unit_test(amd_spreads_an_event_over_two_ranges),
        cmocka_unit_test(arm_has_aliases_in_any_case_and_every_config),
        cmocka_unit_test(tracepoints_expand_wildcards),
        cmocka_unit_test(blanks_and_names_are_as_people_type_them),
        cmocka_unit_test(kprobes_name_a_function_or_an_address),
        cmocka_unit_test(software_events_do_not_read_sysfs),
        cmocka_unit_test(typed_events_equal_written_ones),
        cmocka_unit_test(a_mistake_is_pointed_at_and_changes_nothing),
        cmocka_unit_test(a_list_has_a_limit),
        cmocka_unit_test(vendor_names_come_from_libpfm4),

    };
    return cmocka_run_group_tests(tests, NULL, remove_machine);
}

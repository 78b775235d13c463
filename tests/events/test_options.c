/* Options to attrs. */
#include "events/machine.h"

#include <errno.h>
#include <time.h>

/* What the options add to an event, which starts out disabled and leaves guests out. */
struct row {
    perch_event_options options;
    struct attr added;
};

static const struct row rows[] = {
    {{0}, {0}},
    {{.exclude_user = true}, {.flags = ATTR_EXCLUDE_USER}},
    {{.exclude_kernel = true}, {.flags = ATTR_EXCLUDE_KERNEL}},
    {{.exclude_hypervisor = true}, {.flags = ATTR_EXCLUDE_HV}},
    {{.exclude_host = true, .exclude_guest = true}, {.flags = ATTR_EXCLUDE_HOST}},
    {{.exclude_idle = true}, {.flags = ATTR_EXCLUDE_IDLE}},
    {{.exclusive = true}, {.flags = ATTR_EXCLUSIVE}},
    {{.pinned = true}, {.flags = ATTR_PINNED}},
    {{.inherit = true}, {.flags = ATTR_INHERIT}},
    {{.inherit_threads = true}, {.flags = ATTR_INHERIT | ATTR_INHERIT_THREAD}},
    {{.enable_on_exec = true}, {.flags = ATTR_ENABLE_ON_EXEC}},
    {{.remove_on_exec = true}, {.flags = ATTR_REMOVE_ON_EXEC}},
    {{.read_format = PERF_FORMAT_LOST}, {.read_format = PERF_FORMAT_LOST}},
    {{.period = 7}, {.period = 7}},
    {{.frequency = 99}, {.period = 99, .flags = ATTR_FREQ}},
    {{.precision = 2}, {.flags = ATTR_BIT(16)}},
    {{.identify_all = true}, {.flags = ATTR_SAMPLE_ID_ALL}},
    {{.sample_fields = PERF_SAMPLE_ADDR}, {.sample_type = PERF_SAMPLE_ADDR}},
    {{.user_registers = 5}, {.sample_type = PERF_SAMPLE_REGS_USER, .sample_regs_user = 5}},
    {{.interrupt_registers = 6}, {.sample_type = PERF_SAMPLE_REGS_INTR, .sample_regs_intr = 6}},
    {{.user_stack_size = 64}, {.sample_type = PERF_SAMPLE_STACK_USER, .sample_stack_user = 64}},
    {{.max_stack = 9}, {.sample_max_stack = 9}},
    {{.exclude_user_chain = true}, {.flags = ATTR_EXCLUDE_CALLCHAIN_USER}},
    {{.exclude_kernel_chain = true}, {.flags = ATTR_EXCLUDE_CALLCHAIN_KERNEL}},
    {{.defer_user_chain = true},
     {.sample_type = PERF_SAMPLE_CALLCHAIN, .flags = ATTR_DEFER_CALLCHAIN}},
    {{.branch_filter = PERF_SAMPLE_BRANCH_COND},
     {.sample_type = PERF_SAMPLE_BRANCH_STACK, .branch_sample_type = PERF_SAMPLE_BRANCH_COND}},
    {{.sample_fields = PERF_SAMPLE_BRANCH_STACK},
     {.sample_type = PERF_SAMPLE_BRANCH_STACK, .branch_sample_type = PERF_SAMPLE_BRANCH_ANY}},
    {{.record_tasks = true}, {.flags = ATTR_TASK}},
    {{.record_child_reads = true}, {.flags = ATTR_INHERIT_STAT}},
    {{.record_comms = true}, {.flags = ATTR_COMM | ATTR_COMM_EXEC}},
    {{.record_code_maps = true}, {.flags = ATTR_MMAP | ATTR_MMAP2}},
    {{.record_data_maps = true, .old_maps = true}, {.flags = ATTR_MMAP_DATA}},
    {{.record_code_maps = true, .map_build_ids = true},
     {.flags = ATTR_MMAP | ATTR_MMAP2 | ATTR_BUILD_ID}},
    {{.record_cgroups = true}, {.flags = ATTR_CGROUP}},
    {{.record_ksymbols = true}, {.flags = ATTR_KSYMBOL}},
    {{.record_bpf = true}, {.flags = ATTR_BPF_EVENT}},
    {{.record_text_pokes = true}, {.flags = ATTR_TEXT_POKE}},
    {{.record_switches = true}, {.flags = ATTR_CONTEXT_SWITCH}},
    {{.record_namespaces = true}, {.flags = ATTR_NAMESPACES}},
    {{.record_deferred_chains = true}, {.flags = ATTR_DEFER_OUTPUT}},
    {{.wakeup_samples = 3}, {.wakeup = 3}},
    {{.wakeup_bytes = 512}, {.wakeup = 512, .flags = ATTR_WATERMARK}},
    {{.overwrite = true}, {.flags = ATTR_WRITE_BACKWARD}},
    {{.use_clock = true, .clock = CLOCK_TAI}, {.flags = ATTR_USE_CLOCKID, .clockid = CLOCK_TAI}},
    {{.sigtrap = true, .sigtrap_data = 42},
     {.flags = ATTR_SIGTRAP | ATTR_REMOVE_ON_EXEC, .sig_data = 42}},
    {{.aux_wakeup_bytes = 4096}, {.aux_watermark = 4096}},
    {{.aux_start_paused = true}, {.aux_action = 1}},
};

static struct attr attr_of(const char *text, size_t position, perch_event_options options) {
    perch_events *events = parsed(text);
    struct attr attr;
    perch_error error;
    assert_ok(event_attr(events, &events->specs.items[position], &options, &attr, &error), error);
    perch_events_free(events);
    return attr;
}

TEST(each_option_sets_its_fields_and_no_others) {
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct attr attr = attr_of("cycles", 0, rows[i].options), expected = rows[i].added;
        expected.size = PERF_ATTR_SIZE_VER7;
        expected.flags |= ATTR_DISABLED | ATTR_EXCLUDE_GUEST;
        if (memcmp(&attr, &expected, sizeof attr) != 0)
            fail_msg("row %zu gives another attr", i);
    }
    const perch_event_options guests = {.exclude_host = true, .start_enabled = true};
    assert_int_equal(attr_of("cycles", 0, guests).flags, ATTR_EXCLUDE_HOST);
}

TEST(members_follow_their_leader) {
    const perch_event_options options = {.pinned = true,
                                         .enable_on_exec = true,
                                         .record_tasks = true,
                                         .aux_pause = true,
                                         .aux_sample_size = 64,
                                         .aux_wakeup_bytes = 4096};
    struct attr leader = attr_of("{cycles,cs}:e", 0, options);
    struct attr member = attr_of("{cycles,cs}:e", 1, options);
    assert_int_equal(leader.aux_action | leader.aux_sample_size, 0);
    assert_int_equal(member.flags, ATTR_EXCLUDE_GUEST);
    assert_int_equal(member.aux_action, 2);
    assert_int_equal(member.aux_watermark, 0);
    assert_int_equal(member.sample_type, PERF_SAMPLE_AUX);
    assert_int_equal(
        attr_of("{cycles,cs}", 1, (perch_event_options){.aux_resume = true}).aux_action, 4);
    assert_true(attr_of("{cycles,cs}", 1, (perch_event_options){.aux_output = true}).flags &
                ATTR_AUX_OUTPUT);
}

TEST(with_s_the_leader_samples_and_reads_its_group) {
    const perch_event_options options = {.frequency = 99, .inherit = true};
    struct attr leader = attr_of("{cycles,cs}:S", 0, options);
    struct attr member = attr_of("{cycles,cs}:S", 1, options);
    assert_int_equal(leader.period, 99);
    assert_int_equal(leader.sample_type, PERF_SAMPLE_READ | PERF_SAMPLE_TID);
    assert_int_equal(leader.read_format, PERF_FORMAT_GROUP | PERF_FORMAT_ID);
    assert_int_equal(member.period | (member.flags & ATTR_FREQ), 0);
    assert_int_equal(attr_of("{cycles,cs}:S", 0, (perch_event_options){0}).sample_type, 0);
}

TEST(an_event_overrules_the_options) {
    const perch_event_options options = {.exclude_kernel = true,
                                         .inherit = true,
                                         .frequency = 99,
                                         .precision = 3,
                                         .max_stack = 9,
                                         .sample_fields = PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN,
                                         .user_registers = 5,
                                         .user_stack_size = 64,
                                         .start_enabled = true};
    struct attr attr = attr_of(
        "cycles/period=7,no-inherit,time=0,call-graph=no,max-stack=3,overwrite/kpG", 0, options);
    assert_int_equal(attr.period, 7);
    assert_int_equal(attr.flags, ATTR_EXCLUDE_USER | ATTR_EXCLUDE_HV | ATTR_EXCLUDE_HOST |
                                     ATTR_BIT(15) | ATTR_WRITE_BACKWARD);
    assert_int_equal(attr.sample_type | attr.sample_regs_user | attr.sample_stack_user, 0);
    assert_int_equal(attr.sample_max_stack, 3);
    assert_int_equal(attr_of("cs/call-graph=dwarf,stack-size=100/", 0, options).sample_stack_user,
                     104);
    assert_int_equal(attr_of("cs/branch_type='u,cond'/", 0, options).branch_sample_type,
                     PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_COND);
    assert_int_equal(attr_of("cs/period=0/", 0, options).period, 0);
    assert_true(attr_of("sched:sched_switch", 0, options).sample_type & PERF_SAMPLE_RAW);
}

TEST(contradictions_are_refused_by_name) {
    static const struct {
        perch_event_options options;
        const char *name;
    } refused[] = {
        {{.period = 1, .frequency = 1}, "frequency"},
        {{.period = UINT64_MAX}, "period"},
        {{.wakeup_samples = 1, .wakeup_bytes = 1}, "wakeup_bytes"},
        {{.precision = 4}, "precision"},
        {{.user_stack_size = 12}, "user_stack_size"},
        {{.user_stack_size = 65536}, "user_stack_size"},
        {{.max_stack = 65536}, "max_stack"},
        {{.aux_sample_size = 65536}, "aux_sample_size"},
        {{.sample_fields = PERF_SAMPLE_WEIGHT_TYPE}, "PERF_SAMPLE_WEIGHT"},
        {{.old_maps = true, .map_build_ids = true}, "map_build_ids"},
        {{.aux_pause = true, .aux_resume = true}, "aux_pause"},
        {{.sigtrap = true, .enable_on_exec = true}, "sigtrap"},
        {{.remove_on_exec = true, .enable_on_exec = true}, "remove_on_exec"},
    };
    perch_events *events = parsed("cs");
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        struct attr attr;
        perch_error error;
        assert_int_equal(
            event_attr(events, events->specs.items, &refused[i].options, &attr, &error), -EINVAL);
        assert_contains(error.message, refused[i].name);
    }
    perch_events_free(events);
}

TEST(a_public_attr_fits_the_callers_header_or_is_refused) {
    perch_events *events = parsed("cs:u,cpu/config4=1/");
    struct perf_event_attr attr;
    struct attr newest;
    perch_error error;
    assert_int_equal(perch_events_attr(events, 0, 0, NULL, &attr, sizeof attr, &error), 1);
    assert_int_equal(attr.config, PERF_COUNT_SW_CONTEXT_SWITCHES);
    assert_true(attr.disabled && attr.exclude_kernel && !attr.exclude_user);
    assert_int_equal(perch_events_attr(events, 0, 1, NULL, &attr, sizeof attr, &error), 0);
    assert_int_equal(perch_events_attr(events, 1, 0, NULL, &attr, PERF_ATTR_SIZE_VER7, &error),
                     -E2BIG);
    assert_int_equal(perch_events_attr(events, 1, 0, NULL, &newest, sizeof newest, &error), 1);
    assert_int_equal(newest.size, 144);
    assert_int_equal(newest.config4, 1);
    assert_int_equal(perch_events_attr(events, 2, 0, NULL, &attr, sizeof attr, &error), -EINVAL);
    perch_events_free(events);
}

TEST(removing_every_feature_leaves_what_any_kernel_takes) {
    const perch_event_options options = {.sigtrap = true,
                                         .sigtrap_data = 1,
                                         .user_stack_size = 8,
                                         .max_stack = 2,
                                         .branch_filter =
                                             PERF_SAMPLE_BRANCH_HW_INDEX | PERF_SAMPLE_BRANCH_ANY,
                                         .sample_fields = PERF_SAMPLE_CGROUP | PERF_SAMPLE_IP};
    struct attr attr = attr_of("cpu/config4=1/", 0, options);
    char names[256] = "";
    for (size_t i = 0; i < attr_feature_count; i++) {
        if (attr_has_feature(&attr, &attr_features[i]))
            snprintf(strchr(names, 0), sizeof names - strlen(names), "%s ", attr_features[i].name);
        attr_remove_feature(&attr, &attr_features[i]);
    }
    assert_string_equal(names, "config4 sigtrap remove_on_exec PERF_SAMPLE_CGROUP "
                               "PERF_SAMPLE_BRANCH_HW_INDEX max_stack user_stack_size "
                               "branch_filter exclude_guest ");
    const struct attr plain = {PERF_TYPE_RAW, PERF_ATTR_SIZE_VER7, .sample_type = PERF_SAMPLE_IP,
                               .flags = ATTR_DISABLED};
    assert_memory_equal(&attr, &plain, sizeof attr);
}

static int make_amd(void **state) {
    (void)state;
    make_machine(amd);
    return 0;
}

TEST(every_branch_filter_has_its_bit) {
    const struct {
        const char *name;
        uint64_t bit;
    } filters[] = {
        {"any_call", PERF_SAMPLE_BRANCH_ANY_CALL},   {"any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN},
        {"ind_call", PERF_SAMPLE_BRANCH_IND_CALL},   {"abort_tx", PERF_SAMPLE_BRANCH_ABORT_TX},
        {"in_tx", PERF_SAMPLE_BRANCH_IN_TX},         {"no_tx", PERF_SAMPLE_BRANCH_NO_TX},
        {"stack", PERF_SAMPLE_BRANCH_CALL_STACK},    {"ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP},
        {"call", PERF_SAMPLE_BRANCH_CALL},           {"no_flags", PERF_SAMPLE_BRANCH_NO_FLAGS},
        {"no_cycles", PERF_SAMPLE_BRANCH_NO_CYCLES}, {"save_type", PERF_SAMPLE_BRANCH_TYPE_SAVE},
        {"hw_index", PERF_SAMPLE_BRANCH_HW_INDEX},   {"priv", PERF_SAMPLE_BRANCH_PRIV_SAVE},
    };
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        uint64_t filter;
        assert_int_equal(branch_filter_parse(filters[i].name, &filter, NULL), 0);
        assert_int_equal(filter, filters[i].bit);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_option_sets_its_fields_and_no_others),
        cmocka_unit_test(members_follow_their_leader),
        cmocka_unit_test(with_s_the_leader_samples_and_reads_its_group),
        cmocka_unit_test(an_event_overrules_the_options),
        cmocka_unit_test(contradictions_are_refused_by_name),
        cmocka_unit_test(a_public_attr_fits_the_callers_header_or_is_refused),
        cmocka_unit_test(removing_every_feature_leaves_what_any_kernel_takes),

        cmocka_unit_test(every_branch_filter_has_its_bit),
    };
    return cmocka_run_group_tests(tests, make_amd, remove_machine);
}

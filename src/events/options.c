/* From an event and its options to the attr that opens it. */
#include "events/events.h"

#include "base/error.h"

enum { MAX_PRECISION = 3, DEFAULT_USER_STACK = 8192 };

#define SAMPLE_BOTH_WEIGHTS (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)

static uint64_t when(bool wanted, uint64_t bits) {
    return wanted ? bits : 0;
}

static bool decide(enum choice own, bool otherwise) {
    return own == CHOICE_OPEN ? otherwise : own == CHOICE_YES;
}

static const char *contradiction(const perch_event_options *options) {
    if (options->period && options->frequency)
        return "give a period or a frequency, not both";
    if (options->period > INT64_MAX)
        return "the period must be below 2^63";
    if (options->wakeup_samples && options->wakeup_bytes)
        return "give wakeup_samples or wakeup_bytes, not both";
    if (options->precision > MAX_PRECISION)
        return "the precision must be from 0 to 3";
    if (options->user_stack_size % 8 || options->user_stack_size > MAX_USER_STACK)
        return "user_stack_size must be a multiple of 8, up to 65528";
    if (options->max_stack > UINT16_MAX)
        return "max_stack must be at most 65535";
    if (options->aux_sample_size > RECORD_MAX_SIZE)
        return "aux_sample_size must be at most 65535";
    if ((options->sample_fields & SAMPLE_BOTH_WEIGHTS) == SAMPLE_BOTH_WEIGHTS)
        return "a sample has PERF_SAMPLE_WEIGHT or PERF_SAMPLE_WEIGHT_STRUCT, not both";
    if (options->old_maps && options->map_build_ids)
        return "old_maps have no room for map_build_ids";
    if (options->aux_output + options->aux_pause + options->aux_resume > 1)
        return "give only one of aux_output, aux_pause and aux_resume";
    if (options->sigtrap && options->enable_on_exec)
        return "sigtrap ends at exec, so it cannot go with enable_on_exec";
    if (options->remove_on_exec && options->enable_on_exec)
        return "give enable_on_exec or remove_on_exec, not both";
    return NULL;
}

static void set_scope(struct attr *attr, const struct event_spec *spec,
                      const perch_event_options *options) {
    if (!spec->has_privilege)
        attr->flags |= when(options->exclude_user, ATTR_EXCLUDE_USER) |
                       when(options->exclude_kernel, ATTR_EXCLUDE_KERNEL) |
                       when(options->exclude_hypervisor, ATTR_EXCLUDE_HV);
    if (!spec->has_guest && (options->exclude_host || options->exclude_guest))
        attr->flags = (attr->flags & ~ATTR_EXCLUDE_GUEST) |
                      when(options->exclude_host, ATTR_EXCLUDE_HOST) |
                      when(options->exclude_guest, ATTR_EXCLUDE_GUEST);
    if (decide(spec->inherit, options->inherit || options->inherit_threads))
        attr->flags |= ATTR_INHERIT | when(options->inherit_threads, ATTR_INHERIT_THREAD);
    attr->flags |= when(options->exclude_idle, ATTR_EXCLUDE_IDLE) |
                   when(options->remove_on_exec, ATTR_REMOVE_ON_EXEC);
    attr->read_format |= options->read_format;
}

static void set_leading(struct attr *attr, const perch_event_options *options) {
    attr->flags |= when(!options->start_enabled || options->enable_on_exec, ATTR_DISABLED) |
                   when(options->enable_on_exec, ATTR_ENABLE_ON_EXEC) |
                   when(options->pinned, ATTR_PINNED) | when(options->exclusive, ATTR_EXCLUSIVE);
    attr->aux_watermark = options->aux_wakeup_bytes;
    attr->aux_action |= when(options->aux_start_paused, AUX_START_PAUSED);
}

static void set_following(struct attr *attr, const perch_event_options *options) {
    /* The kernel takes these from a leader only. */
    attr->flags &= ~(ATTR_PINNED | ATTR_EXCLUSIVE);
    attr->flags |= when(options->aux_output, ATTR_AUX_OUTPUT);
    attr->aux_action |= when(options->aux_pause, AUX_PAUSE) | when(options->aux_resume, AUX_RESUME);
    if (!attr->aux_sample_size)
        attr->aux_sample_size = (uint32_t)options->aux_sample_size;
}

static void set_rate(struct attr *attr, const perch_event_options *options) {
    if (!attr->period) {
        attr->period = options->period ? options->period : options->frequency;
        attr->flags |= when(options->frequency, ATTR_FREQ);
    }
    if (!(attr->flags & ATTR_PRECISE_MASK))
        attr->flags |= (uint64_t)options->precision << ATTR_PRECISE_SHIFT;
    if (options->sigtrap) {
        attr->flags |= ATTR_SIGTRAP | ATTR_REMOVE_ON_EXEC;
        attr->sig_data = options->sigtrap_data;
    }
}

static void set_stacks(struct attr *attr, const struct event_spec *spec,
                       const perch_event_options *options) {
    if (spec->call_graph == CALL_GRAPH_NONE)
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
    else if (spec->call_graph != CALL_GRAPH_OPEN)
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    if (spec->call_graph == CALL_GRAPH_LBR)
        attr->branch_sample_type =
            LBR_CALL_STACK | (options->branch_filter & PERF_SAMPLE_BRANCH_HW_INDEX);

    if (spec->call_graph == CALL_GRAPH_OPEN || spec->call_graph == CALL_GRAPH_DWARF) {
        attr->sample_regs_user = options->user_registers;
        if (!attr->sample_stack_user)
            attr->sample_stack_user = options->user_stack_size;
        if (!attr->sample_stack_user && spec->call_graph == CALL_GRAPH_DWARF)
            attr->sample_stack_user = DEFAULT_USER_STACK;
        attr->flags |= when(options->exclude_user_chain, ATTR_EXCLUDE_CALLCHAIN_USER);
    } else {
        attr->sample_type &= ~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
        attr->sample_stack_user = 0;
    }
    if (!attr->sample_max_stack)
        attr->sample_max_stack = (uint16_t)options->max_stack;
    attr->flags |= when(options->exclude_kernel_chain, ATTR_EXCLUDE_CALLCHAIN_KERNEL) |
                   when(options->defer_user_chain, ATTR_DEFER_CALLCHAIN);
}

static void set_sample_fields(struct attr *attr, const struct event_spec *spec,
                              const perch_event_options *options) {
    attr->sample_type |=
        options->sample_fields | when(options->defer_user_chain, PERF_SAMPLE_CALLCHAIN);
    set_stacks(attr, spec, options);
    attr->sample_regs_intr = options->interrupt_registers;
    if (!attr->branch_sample_type)
        attr->branch_sample_type = options->branch_filter;
    if (!attr->branch_sample_type && attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
        attr->branch_sample_type = PERF_SAMPLE_BRANCH_ANY;

    attr->sample_type |= when(attr->sample_regs_user, PERF_SAMPLE_REGS_USER) |
                         when(attr->sample_regs_intr, PERF_SAMPLE_REGS_INTR) |
                         when(attr->sample_stack_user, PERF_SAMPLE_STACK_USER) |
                         when(attr->branch_sample_type, PERF_SAMPLE_BRANCH_STACK) |
                         when(attr->aux_sample_size, PERF_SAMPLE_AUX) |
                         when(spec->time == CHOICE_YES, PERF_SAMPLE_TIME) |
                         when(spec->tracepoint && attr->period, PERF_SAMPLE_RAW);
    attr->sample_type &= ~when(spec->time == CHOICE_NO, PERF_SAMPLE_TIME);
}

/* For ":S". Inherited values can be read only thread by thread, so the kernel wants the tid. */
static void set_reading_in_samples(struct attr *attr, const struct event_spec *spec) {
    attr->sample_type |= PERF_SAMPLE_READ | when(attr->flags & ATTR_INHERIT, PERF_SAMPLE_TID);
    attr->read_format |= PERF_FORMAT_ID | when(spec->group_size > 1, PERF_FORMAT_GROUP);
}

static void set_side_band(struct attr *attr, const perch_event_options *options) {
    bool maps = options->record_code_maps || options->record_data_maps;
    attr->flags |= when(options->record_tasks, ATTR_TASK) |
                   when(options->record_comms, ATTR_COMM | ATTR_COMM_EXEC) |
                   when(options->record_code_maps, ATTR_MMAP) |
                   when(options->record_data_maps, ATTR_MMAP_DATA) |
                   when(maps && !options->old_maps, ATTR_MMAP2) |
                   when(maps && options->map_build_ids, ATTR_BUILD_ID) |
                   when(options->record_cgroups, ATTR_CGROUP) |
                   when(options->record_ksymbols, ATTR_KSYMBOL) |
                   when(options->record_bpf, ATTR_BPF_EVENT) |
                   when(options->record_text_pokes, ATTR_TEXT_POKE) |
                   when(options->record_switches, ATTR_CONTEXT_SWITCH) |
                   when(options->record_namespaces, ATTR_NAMESPACES) |
                   when(options->record_deferred_chains, ATTR_DEFER_OUTPUT);
}

static void set_ring(struct attr *attr, const struct event_spec *spec,
                     const perch_event_options *options) {
    attr->wakeup = options->wakeup_bytes ? options->wakeup_bytes : options->wakeup_samples;
    attr->clockid = options->use_clock ? options->clock : 0;
    attr->flags |= when(options->wakeup_bytes, ATTR_WATERMARK) |
                   when(options->use_clock, ATTR_USE_CLOCKID) |
                   when(options->identify_all, ATTR_SAMPLE_ID_ALL) |
                   when(options->record_child_reads, ATTR_INHERIT_STAT) |
                   when(decide(spec->overwrite, options->overwrite), ATTR_WRITE_BACKWARD);
}

/* The parts of a hybrid event run on different CPUs, so each of them has to carry the records. */
static bool carries_side_band(const struct event_spec *spec) {
    return spec->index == 0;
}

int event_attr(const perch_events *events, const struct event_spec *spec,
               const perch_event_options *options, struct attr *attr, perch_error *error) {
    const char *problem = contradiction(options);
    if (problem)
        return fail(error, PERCH_INVALID, "%s", problem);

    const struct event_spec *leader = &events->specs.items[spec->leader];
    bool leader_samples = leader->attr.period || options->period || options->frequency;
    *attr = spec->attr;
    set_scope(attr, spec, options);
    if (spec == leader)
        set_leading(attr, options);
    else
        set_following(attr, options);

    if (spec->never_samples || (leader->samples_group && spec != leader)) {
        attr->period = 0;
        attr->flags &= ~ATTR_FREQ;
    } else {
        set_rate(attr, options);
    }
    set_sample_fields(attr, spec, options);
    if (leader->samples_group && leader_samples)
        set_reading_in_samples(attr, spec);
    if (carries_side_band(spec))
        set_side_band(attr, options);
    set_ring(attr, spec, options);
    attr->size = attr_stored_size(attr);
    return 0;
}

static int copy_attr(struct attr attr, void *destination, size_t size, perch_error *error) {
    if (size < PERF_ATTR_SIZE_VER0)
        return fail(error, PERCH_INVALID, "a perf_event_attr has at least %d bytes",
                    PERF_ATTR_SIZE_VER0);
    for (size_t i = size; i < sizeof attr; i++)
        if (((const uint8_t *)&attr)[i])
            return fail(error, PERCH_TOO_LARGE, "this event needs a perf_event_attr of %u bytes",
                        attr.size);
    AUTO_OUT struct out bytes = out_to_memory();
    attr_encode(&attr, &bytes, (uint32_t)MIN(attr.size, size));
    if (bytes.status < 0)
        return fail_memory(error);
    memset(destination, 0, size);
    memcpy(destination, bytes.bytes, bytes.size);
    return 1;
}

int perch_events_attr(const perch_events *events, size_t index, size_t part,
                      const perch_event_options *options, void *attr, size_t attr_size,
                      perch_error *error) {
    perch_event_options loaded;
    int status = load_options(&loaded, options, error);
    if (status < 0)
        return status;
    if (index >= events->names.count)
        return fail(error, PERCH_INVALID, "the list has no event %zu", index);
    vec_each (spec, &events->specs) {
        if (spec->index != index || part-- > 0)
            continue;
        struct attr ours;
        status = event_attr(events, spec, &loaded, &ours, error);
        return status < 0 ? status : copy_attr(ours, attr, attr_size, error);
    }
    return 0;
}

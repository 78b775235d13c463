/* The parts of an attr that some kernels or PMUs lack. */
#include "events/events.h"

#include "base/cursor.h"
#include "records/abi.h"

#define PLACE(field) offsetof(struct attr, field), sizeof((struct attr){0}.field)
#define BITS(name, field, mask, since)                                                             \
    { name, PLACE(field), mask, since }
#define WHOLE(name, field, since) BITS(name, field, UINT64_MAX, since)
#define FLAG(name, mask, since) BITS(name, flags, mask, since)
#define SAMPLE(bit, since)                                                                         \
    { #bit, PLACE(sample_type), bit, since }
#define BRANCH(bit, since)                                                                         \
    { #bit, PLACE(branch_sample_type), bit, since }

const struct attr_feature attr_features[] = {
    WHOLE("config4", config4, "6.19"),
    FLAG("defer_user_chain", ATTR_DEFER_CALLCHAIN, "6.19"),
    FLAG("record_deferred_chains", ATTR_DEFER_OUTPUT, "6.19"),
    BITS("aux_start_paused", aux_action, AUX_START_PAUSED, "6.13"),
    BITS("aux_pause", aux_action, AUX_PAUSE, "6.13"),
    BITS("aux_resume", aux_action, AUX_RESUME, "6.13"),
    BITS("PERF_SAMPLE_BRANCH_COUNTERS", branch_sample_type, SAMPLE_BRANCH_COUNTERS, "6.8"),
    WHOLE("config3", config3, "6.3"),
    BRANCH(PERF_SAMPLE_BRANCH_PRIV_SAVE, "6.1"),
    BITS("PERF_FORMAT_LOST", read_format, PERF_FORMAT_LOST, "6.0"),
    FLAG("sigtrap", ATTR_SIGTRAP, "5.13"),
    FLAG("remove_on_exec", ATTR_REMOVE_ON_EXEC, "5.13"),
    FLAG("inherit_threads", ATTR_INHERIT_THREAD, "5.13"),
    FLAG("map_build_ids", ATTR_BUILD_ID, "5.12"),
    SAMPLE(PERF_SAMPLE_WEIGHT_STRUCT, "5.12"),
    SAMPLE(PERF_SAMPLE_CODE_PAGE_SIZE, "5.11"),
    SAMPLE(PERF_SAMPLE_DATA_PAGE_SIZE, "5.11"),
    FLAG("record_text_pokes", ATTR_TEXT_POKE, "5.9"),
    FLAG("record_cgroups", ATTR_CGROUP, "5.7"),
    SAMPLE(PERF_SAMPLE_CGROUP, "5.7"),
    BRANCH(PERF_SAMPLE_BRANCH_HW_INDEX, "5.7"),
    WHOLE("aux_sample_size", aux_sample_size, "5.5"),
    FLAG("aux_output", ATTR_AUX_OUTPUT, "5.4"),
    FLAG("record_bpf", ATTR_BPF_EVENT, "5.1"),
    FLAG("record_ksymbols", ATTR_KSYMBOL, "5.1"),
    SAMPLE(PERF_SAMPLE_PHYS_ADDR, "4.14"),
    BRANCH(PERF_SAMPLE_BRANCH_TYPE_SAVE, "4.14"),
    FLAG("record_namespaces", ATTR_NAMESPACES, "4.12"),
    WHOLE("max_stack", sample_max_stack, "4.8"),
    FLAG("overwrite", ATTR_WRITE_BACKWARD, "4.7"),
    FLAG("record_switches", ATTR_CONTEXT_SWITCH, "4.3"),
    FLAG("use_clock", ATTR_USE_CLOCKID, "4.1"),
    WHOLE("aux_wakeup_bytes", aux_watermark, "4.1"),

    /* What is left is old, so a refusal comes from the PMU or the architecture. */
    WHOLE("interrupt_registers", sample_regs_intr, NULL),
    WHOLE("user_stack_size", sample_stack_user, NULL),
    WHOLE("user_registers", sample_regs_user, NULL),
    WHOLE("branch_filter", branch_sample_type, NULL),
    FLAG("precision", ATTR_PRECISE_MASK, NULL),
    FLAG("exclude_guest", ATTR_EXCLUDE_GUEST, NULL),
    FLAG("exclude_host", ATTR_EXCLUDE_HOST, NULL),
    FLAG("exclude_idle", ATTR_EXCLUDE_IDLE, NULL),
    FLAG("exclude_hypervisor", ATTR_EXCLUDE_HV, NULL),
    FLAG("exclude_user", ATTR_EXCLUDE_USER, NULL),
    FLAG("exclude_kernel", ATTR_EXCLUDE_KERNEL, NULL),
};

const size_t attr_feature_count = COUNT_OF(attr_features);

static uint64_t get_field(const struct attr *attr, const struct attr_feature *feature) {
    struct cursor bytes = cursor_over(attr, sizeof *attr, HOST_BIG_ENDIAN);
    cursor_seek(&bytes, feature->offset);
    return cursor_unsigned(&bytes, feature->width);
}

static void set_field(struct attr *attr, const struct attr_feature *feature, uint64_t value) {
    size_t low_bytes_at = HOST_BIG_ENDIAN ? sizeof value - feature->width : 0;
    memcpy((char *)attr + feature->offset, (char *)&value + low_bytes_at, feature->width);
}

bool attr_has_feature(const struct attr *attr, const struct attr_feature *feature) {
    return get_field(attr, feature) & feature->mask;
}

void attr_remove_feature(struct attr *attr, const struct attr_feature *feature) {
    set_field(attr, feature, get_field(attr, feature) & ~feature->mask);
    if (!attr->aux_sample_size)
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_AUX;
    if (!attr->sample_regs_intr)
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_REGS_INTR;
    if (!attr->sample_regs_user)
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_REGS_USER;
    if (!attr->sample_stack_user)
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_STACK_USER;
    if (!attr->branch_sample_type)
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
    if (!(attr->flags & ATTR_SIGTRAP))
        attr->sig_data = 0;
    attr->size = attr_stored_size(attr);
}

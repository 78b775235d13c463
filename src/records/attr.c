#include "records/layout.h"

enum { ATTR_SIZE_OFFSET = 4, ATTR_SIZE_WITH_SIG_DATA = 128, ATTR_SIZE_WITH_CONFIG3 = 136 };

static const char sample_type_names[] =
    "ip tid time addr read callchain id cpu period stream_id raw branch_stack regs_user stack_user "
    "weight data_src identifier transaction regs_intr phys_addr aux cgroup data_page_size "
    "code_page_size weight_struct";

static const char read_format_names[] = "total_time_enabled total_time_running id group lost";

static const char flag_names[] =
    "disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle mmap "
    "comm freq inherit_stat enable_on_exec task watermark precise_ip precise_ip mmap_data "
    "sample_id_all exclude_host exclude_guest exclude_callchain_kernel exclude_callchain_user "
    "mmap2 comm_exec use_clockid context_switch write_backward namespaces ksymbol bpf_event "
    "aux_output cgroup text_poke build_id inherit_thread remove_on_exec sigtrap defer_callchain "
    "defer_output";

static const char branch_type_names[] =
    "user kernel hv any any_call any_return ind_call abort_tx in_tx no_tx cond call_stack ind_jump "
    "call no_flags no_cycles type_save hw_index priv_save counters";

static void walk_named_bits(struct walk *walk, const char *name, uint64_t *bits,
                            const char *names) {
    walk_number(walk, NULL, *bits, HEX);
    if (walk->direction == DESCRIBING)
        describe_bits(walk->describer, name, *bits, names);
}

static void walk_flags(struct walk *walk, struct attr *attr) {
    static const uint8_t widths[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 0};
    walk_bit_fields(walk, NULL, &attr->flags, widths);
    if (walk->direction != DESCRIBING)
        return;
    describe_bits(walk->describer, "flags", attr->flags & ~ATTR_PRECISE_MASK, flag_names);
    describe_number(walk->describer, "precise_ip",
                    (attr->flags & ATTR_PRECISE_MASK) >> ATTR_PRECISE_SHIFT, DECIMAL);
}

void walk_attr(struct walk *walk, struct attr *attr, uint32_t size) {
    walk_member(walk, attr, type, DECIMAL);
    walk_set(walk, attr->size, walk_value(walk, "size", size, sizeof size, DECIMAL));
    walk_member(walk, attr, config, HEX);
    walk_number(walk, attr->flags & ATTR_FREQ ? "frequency" : "period", attr->period, DECIMAL);
    walk_named_bits(walk, "sample_type", &attr->sample_type, sample_type_names);
    walk_named_bits(walk, "read_format", &attr->read_format, read_format_names);
    walk_flags(walk, attr);
    walk_member(walk, attr, wakeup, DECIMAL);
    walk_member(walk, attr, bp_type, DECIMAL);
    walk_member(walk, attr, config1, HEX);
    walk_member(walk, attr, config2, HEX);
    walk_named_bits(walk, "branch_sample_type", &attr->branch_sample_type, branch_type_names);
    walk_member(walk, attr, sample_regs_user, HEX);
    walk_member(walk, attr, sample_stack_user, DECIMAL);
    walk_member(walk, attr, clockid, SIGNED);
    walk_member(walk, attr, sample_regs_intr, HEX);
    walk_member(walk, attr, aux_watermark, DECIMAL);
    walk_member(walk, attr, sample_max_stack, DECIMAL);
    walk_number(walk, NULL, attr->reserved, DECIMAL);
    walk_member(walk, attr, aux_sample_size, DECIMAL);
    walk_member(walk, attr, aux_action, HEX);
    walk_member(walk, attr, sig_data, HEX);
    walk_member(walk, attr, config3, HEX);
    walk_member(walk, attr, config4, HEX);
}

void attr_decode(struct cursor *cursor, struct attr *attr) {
    struct cursor peek = cursor_range(cursor, cursor->at + ATTR_SIZE_OFFSET, sizeof(uint32_t));
    uint32_t size = cursor_u32(&peek);
    if (size == 0) /* the first recorders left it out */
        size = PERF_ATTR_SIZE_VER0;
    if (size < PERF_ATTR_SIZE_VER0)
        cursor_fail(cursor);

    /* Past the end of a short attr, the cursor gives zeros. */
    struct walk walk = {.direction = DECODING, .cursor = cursor_slice(cursor, size)};
    *attr = (struct attr){0};
    walk_attr(&walk, attr, size);
    attr->size = size;
}

void attr_encode(const struct attr *attr, struct out *out, uint32_t size) {
    AUTO_OUT struct out whole = {.big_endian = out->big_endian};
    struct walk walk = {.direction = ENCODING, .out = &whole};
    walk_attr(&walk, (struct attr *)attr, size);
    out_repeat(&whole, 0, size - MIN(size, sizeof *attr));
    if (!whole.status)
        out_bytes(out, whole.bytes, size);
    else if (!out->status)
        out->status = whole.status;
}

bool attr_from_host(const void *bytes, struct attr *attr) {
    struct cursor cursor = cursor_over(bytes, RECORD_MAX_SIZE, HOST_BIG_ENDIAN);
    attr_decode(&cursor, attr);
    return !cursor.failed;
}

bool attr_to_bytes(const struct attr *attr, void *bytes, uint32_t size, bool big_endian) {
    AUTO_OUT struct out out = {.big_endian = big_endian};
    attr_encode(attr, &out, size);
    if (!out.status)
        memcpy(bytes, out.bytes, size);
    return !out.status;
}

uint32_t attr_stored_size(const struct attr *attr) {
    if (attr->config4)
        return sizeof *attr;
    return attr->config3 ? ATTR_SIZE_WITH_CONFIG3 : ATTR_SIZE_WITH_SIG_DATA;
}

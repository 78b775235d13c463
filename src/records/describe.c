/* A whole record as text or JSON. */
#include <perch/sample_fields.h>

#include "base/error.h"
#include "records/layout.h"

enum { FIRST_MISC_FLAG = 12 };

static const char *const privilege_names[] = {"unknown",    "kernel",       "user",
                                              "hypervisor", "guest_kernel", "guest_user"};

static const char *const stack_state_names[] = {"unchecked",     "complete",    "joined",
                                                "cut",           "cut_by_size", "cut_by_depth",
                                                "cut_no_binary", "scanned"};

perch_privilege perch_record_privilege(const perch_record *record) {
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    bool is_known = mode <= PERCH_IN_GUEST_USER && !is_simpleperf_type(record->type);
    return is_known ? mode : PERCH_IN_UNKNOWN;
}

/* The top bits of `misc` mean something else in each type. */
static const char *misc_flag_names(uint32_t type) {
    switch (type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return "parse_timeout data build_id";
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
        return "bit12 exec";
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        return "bit12 out preempted";
    case PERF_RECORD_SAMPLE:
        return "bit12 bit13 exact_ip";
    default:
        return NULL;
    }
}

static void describe_misc(struct describer *describer, const perch_record *record) {
    const char *flag_names = misc_flag_names(record->type);
    perch_privilege privilege = perch_record_privilege(record);
    perch_stack_state state = perch_record_stack_state(record);
    describe_number(describer, "misc", record->misc, HEX);
    if (privilege != PERCH_IN_UNKNOWN)
        describe_text(describer, "privilege", privilege_names[privilege]);
    if (flag_names && record->misc >> FIRST_MISC_FLAG)
        describe_bits(describer, "misc_flags", record->misc >> FIRST_MISC_FLAG, flag_names);
    if (state != PERCH_STACK_UNCHECKED)
        describe_text(describer, "stack_state", stack_state_names[state]);
}

static void describe_record(struct describer *describer, const perch_record *record) {
    const struct layout *layout = layout_find(record->type);
    const char *name = layout->name ? layout->name : "UNKNOWN";
    describe_begin_group(describer, describer->as_json ? NULL : name);
    if (describer->as_json)
        describe_text(describer, "type", name);
    if (!layout->name)
        describe_number(describer, "type_number", record->type, DECIMAL);
    describe_number(describer, "offset", record->offset, DECIMAL);
    describe_number(describer, "size", record->size, DECIMAL);
    describe_misc(describer, record);
    if (record->event)
        describe_text(describer, "event", record->event->name);

    struct walk walk = {DESCRIBING, (perch_record *)record, .describer = describer};
    if (record->body || !layout->body_size)
        walk_record(&walk, layout, record->event);
    describe_end_group(describer);
}

int perch_record_describe(const perch_record *record, perch_notation notation, char **text,
                          perch_error *error) {
    struct out out = out_to_memory();
    struct describer describer = {{&out}, .as_json = notation == PERCH_JSON_LINE};
    describe_record(&describer, record);
    if (describer.as_json)
        json_end_line(&describer.json);
    if (!out_string(&out)) {
        out_free(&out);
        return fail_memory(error);
    }
    *text = out.bytes;
    return 0;
}

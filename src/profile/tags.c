/* The cells that come from a sample itself: tracepoint fields, memory accesses and branches. */
#include <inttypes.h>
#include <perch/sample_fields.h>

#include "base/error.h"
#include "base/escape.h"
#include "profile/keys.h"
#include "tracepoint/selector.h"
#include "tracepoint/value.h"

static const uint64_t MEMORY_FIELDS =
    PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT;

/* Formats declare many as plain numbers. Those just below 2^64 are error codes. */
static bool is_kernel_address(const perch_field_value *value) {
    return value_is_integer(value) && !value->is_signed && value->number >> 48 == 0xffff &&
           value->number < (uint64_t)-4096;
}

static void write_kernel_address(perch_samples *samples, uint64_t ip, struct out *tag) {
    const perch_frame *frame = samples_name_ip(samples, ip);
    bool is_named = frame && frame->function;
    out_plain(tag, is_named ? frame->function : "");
    out_text(tag, is_named ? "+0x" : "0x");
    out_hex(tag, is_named ? frame->function_offset : ip);
}

static int write_field(const struct key *key, perch_samples *samples, const perch_sample *sample,
                       struct out *tag, perch_error *error) {
    struct selector selector = {key_argument(key)};
    const perch_record_sample *sampled = sample->record->sample;
    perch_field_value value;
    if (!selector_read(&selector, sample->event->format, sampled->raw, sampled->raw_size, &value)) {
        out_text(tag, "[none]");
        return selector_check(&selector, &perch_samples_header(samples)->tracing, error);
    }
    if (is_kernel_address(&value))
        write_kernel_address(samples, value.number, tag);
    else
        value_write(&value, 0, tag);
    return 0;
}

static void write_part(struct out *tag, perch_part part, uint64_t word) {
    char text[PERCH_PART_TEXT_SIZE];
    out_text(tag, perch_part_format(part, word, text));
}

/* Newer CPUs give the level as a number, and only hit or miss in the old bits. */
static void write_memory_level(struct out *tag, uint64_t source) {
    uint32_t level = perch_part_value(PERCH_MEMORY_LEVEL, source);
    uint32_t number = perch_part_value(PERCH_MEMORY_LEVEL_NUMBER, source);
    if (!number || number == PERF_MEM_LVLNUM_NA) {
        write_part(tag, PERCH_MEMORY_LEVEL, source);
        return;
    }
    out_text(tag, level & PERF_MEM_LVL_MISS ? "miss " : "hit ");
    out_text(tag, perch_part_value(PERCH_MEMORY_REMOTE, source) ? "remote " : "");
    write_part(tag, PERCH_MEMORY_LEVEL_NUMBER, source);
}

/* Exact latencies would give nearly every sample a row of its own. */
static void write_latency(struct out *tag, uint64_t latency) {
    uint64_t low = latency ? UINT64_C(1) << (63 - __builtin_clzll(latency)) : 0;
    out_decimal(tag, low);
    if (low > 1)
        out_format(tag, "-%" PRIu64, 2 * low - 1);
}

static int write_sample_cell(const struct key *key, perch_samples *samples,
                             const perch_sample *sample, struct out *tag, perch_error *error) {
    const perch_record_sample *sampled = sample->record->sample;
    if (key->kind == KEY_FIELD)
        return write_field(key, samples, sample, tag, error);
    if (key->kind == KEY_LATENCY)
        write_latency(tag, sampled->weight);
    else if (key->kind == KEY_MEMORY_LEVEL)
        write_memory_level(tag, sampled->data_source);
    else
        write_part(tag, key->kind == KEY_SNOOP ? PERCH_MEMORY_SNOOP : PERCH_MEMORY_TLB,
                   sampled->data_source);
    return 0;
}

static int write_branch_cell(const struct key *key, perch_samples *samples,
                             const perch_branch *branch, struct out *tag, perch_error *error) {
    if (key->kind == KEY_MISPREDICTED) {
        out_text(tag, perch_part_value(PERCH_BRANCH_MISPREDICTED, branch->flags) ? "yes" : "no");
        return 0;
    }
    const perch_frame *frame =
        samples_name_ip(samples, key->kind < KEY_TO_BINARY ? branch->from : branch->to);
    if (!frame)
        return fail_memory(error);
    if (key->kind == KEY_FROM_FUNCTION || key->kind == KEY_TO_FUNCTION)
        out_plain(tag, frame->label);
    else
        out_plain(tag, frame->binary_name ? frame->binary_name : "[unknown]");
    return 0;
}

/* An event that has none of the fields asked for would fill a table with nothing but "[none]".
 * Returns 1 for such a one, and fails if no event has the field. */
static int lacks_all_fields(const struct keys *keys, perch_samples *samples,
                            const perch_sample *sample, perch_error *error) {
    const perch_format *format = sample->event->format;
    if (format && perch_format_get_info(format)->is_eventheader)
        return 0;
    int status = 0;
    for (const struct key *key = keys->items; key < keys->items + keys->count; key++) {
        if (key->kind != KEY_FIELD)
            continue;
        struct selector selector = {key_argument(key)};
        if (perch_format_find_field(format, selector.name))
            return 0;
        status = selector_check(&selector, &perch_samples_header(samples)->tracing, error);
        if (status < 0)
            return status;
        status = 1;
    }
    return status;
}

/* A sample's parts are its branches if a key asks for them. Otherwise it is one part. */
int keys_tag(const void *context, perch_samples *samples, const perch_sample *sample, size_t part,
             struct out *tag, uint64_t *weight, perch_error *error) {
    const struct keys *keys = context;
    const perch_record_sample *sampled = sample->record->sample;
    if (keys_have(keys, KEY_FROM_BINARY, KEY_MISPREDICTED)) {
        /* Old kernels fill the unused entries with zeros. */
        if (part >= sampled->branch_count ||
            !(sampled->branches[part].from | sampled->branches[part].to))
            return 0;
        *weight = 1;
    } else if (part > 0) {
        return 0;
    } else if (keys->by_latency) {
        if (!(sample->event->attr.sample_type & MEMORY_FIELDS))
            return 0;
        *weight = MAX(sampled->weight, 1);
    }
    int lacks = lacks_all_fields(keys, samples, sample, error);
    if (lacks)
        return MIN(lacks, 0);
    for (const struct key *key = keys->items; key < keys->items + keys->count; key++) {
        if (key->kind < KEY_FIELD)
            continue;
        int status = key->kind < KEY_FROM_BINARY
                         ? write_sample_cell(key, samples, sample, tag, error)
                         : write_branch_cell(key, samples, &sampled->branches[part], tag, error);
        if (status < 0)
            return status;
        out_char(tag, '\n');
    }
    return 1;
}

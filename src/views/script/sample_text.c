/* The text of a sample. Widths and spaces are those of perf 6.1, which other tools parse. */
#include <perch/sample_fields.h>

#include "base/escape.h"
#include "base/text.h"
#include "tracepoint/print.h"
#include "views/script/text.h"

static void write_mode(struct out *out, uint16_t misc) {
    static const char *const modes[] = {"", "K", "U", "H", "G", "g", "", ""};
    out_plain_left(out, modes[misc & PERF_RECORD_MISC_CPUMODE_MASK], 6);
}

void write_who(struct out *out, const struct line_start *start, unsigned fields) {
    if (fields & SHOW_COMM) {
        out_plain_right(out, start->comm, fields & SHOW_STACK ? 0 : 16);
        out_char(out, ' ');
    }
    if (fields & SHOW_PID && fields & SHOW_TID)
        out_format(out, "%5d/%-5d ", start->pid, start->tid);
    else if (fields & (SHOW_PID | SHOW_TID)) {
        out_signed_padded(out, fields & SHOW_PID ? start->pid : start->tid, 5);
        out_char(out, ' ');
    }
    if (fields & SHOW_CPU) {
        out_char(out, '[');
        out_decimal_padded(out, start->cpu, 3, '0');
        out_text(out, "] ");
    }
    if (fields & SHOW_MISC)
        write_mode(out, start->misc);
}

void write_seconds(struct out *out, uint64_t time, unsigned fields) {
    enum { SECONDS_WIDTH = 5 };
    if (!(fields & SHOW_TIME))
        return;
    out_decimal_padded(out, time / NS_PER_SECOND, SECONDS_WIDTH, ' ');
    out_char(out, '.');
}

static void write_symbol(struct out *out, const perch_frame *frame, unsigned fields) {
    out_plain(out, frame && frame->function ? frame->function : "[unknown]");
    if (frame && frame->function && fields & SHOW_SYMBOL_OFFSET) {
        out_text(out, "+0x");
        out_hex(out, frame->function_offset);
    }
}

static void write_binary(struct out *out, const perch_frame *frame) {
    out_char(out, '(');
    out_plain(out, frame && frame->binary ? frame->binary : "[unknown]");
    out_char(out, ')');
}

static void write_frame(struct out *out, const perch_frame *frame, unsigned fields) {
    if (fields & SHOW_SYMBOL) {
        out_char(out, ' ');
        write_symbol(out, frame, fields);
    }
    if (fields & SHOW_BINARY && !frame->is_inline) {
        out_char(out, ' ');
        write_binary(out, frame);
    }
    if (fields & SHOW_LINE && frame->file) {
        out_text(out, "\n  ");
        out_plain(out, path_name(frame->file));
        out_format(out, ":%u", frame->line);
    } else if (fields & SHOW_LINE && frame->binary_name) {
        out_text(out, "\n  ");
        out_plain(out, frame->binary_name);
        out_char(out, '[');
        out_hex(out, frame->offset);
        out_char(out, ']');
    }
    if (frame->is_inline)
        out_text(out, " (inlined)");
}

void write_call(struct out *out, const struct location *location, unsigned fields) {
    const struct binary *binary = location->binary;
    uint64_t base = binary && binary->key.kind == BINARY_MODULE ? binary->key.anchor_ip : 0;
    for (uint32_t i = 0; i < location->frame_count; i++) {
        perch_frame frame = location->frames[i];
        if (location->key.flags & LOCATION_MARK)
            frame.function = frame.label;
        out_char(out, '\t');
        out_hex_padded(out, base + location->key.offset, 16, ' ');
        write_frame(out, &frame, fields);
        out_char(out, '\n');
    }
}

void write_code(struct out *out, const struct location *location, unsigned fields) {
    write_frame(out, &location->frames[location->frame_count - 1], fields);
}

/* As in the kernel, %pS names no address of a process. */
static const char *name_for_tracepoint(void *samples, uint64_t ip, uint64_t *offset) {
    const perch_frame *frame = samples_name_ip(samples, ip);
    *offset = frame ? frame->function_offset : 0;
    return frame && frame->is_kernel ? frame->function : NULL;
}

void write_before_ip(struct out *out, perch_samples *samples, const perch_sample *sample,
                     unsigned fields) {
    const perch_record_sample *sampled = sample->record->sample;
    if (fields & SHOW_TRACE) {
        struct symbol_namer namer = {samples, name_for_tracepoint};
        tracepoint_print(sample->event->format, sampled->raw, sampled->raw_size, &namer, out);
    }
    if (fields & SHOW_ADDRESS)
        out_hex_padded(out, sampled->address, 16, ' ');
    if (fields & SHOW_WEIGHT)
        out_decimal_padded(out, sampled->weight, 16, ' ');
    if (fields & SHOW_CGROUP) {
        out_char(out, ' ');
        out_plain(out, sample->cgroup ? sample->cgroup : "unknown");
    }
}

static void write_branch_end(struct out *out, perch_samples *samples, uint64_t ip,
                             unsigned fields) {
    bool is_named = !(fields & SHOW_BRANCHES) || fields & SHOW_BINARY;
    const perch_frame *frame = is_named ? samples_name_ip(samples, ip) : NULL;
    if (fields & SHOW_BRANCHES) {
        out_text(out, "0x");
        out_hex(out, ip);
    } else {
        write_symbol(out, frame, SHOW_SYMBOL_OFFSET);
    }
    if (fields & SHOW_BINARY)
        write_binary(out, frame);
    out_char(out, '/');
}

static void write_branch(struct out *out, perch_samples *samples, const perch_branch *branch,
                         unsigned fields) {
    if (fields & SHOW_BRANCHES)
        out_char(out, ' ');
    write_branch_end(out, samples, branch->from, fields);
    write_branch_end(out, samples, branch->to, fields);
    uint64_t flags = branch->flags;
    char guess = perch_part_value(PERCH_BRANCH_PREDICTED, flags) ? 'P' : '-';
    out_format(out, "%c/%c/%c/%u/ ",
               perch_part_value(PERCH_BRANCH_MISPREDICTED, flags) ? 'M' : guess,
               perch_part_value(PERCH_BRANCH_IN_TRANSACTION, flags) ? 'X' : '-',
               perch_part_value(PERCH_BRANCH_ABORTED, flags) ? 'A' : '-',
               (unsigned)perch_part_value(PERCH_BRANCH_CYCLES, flags));
}

void write_after_ip(struct out *out, perch_samples *samples, const perch_sample *sample,
                    unsigned fields) {
    const perch_record_sample *sampled = sample->record->sample;
    for (size_t i = 0; fields & (SHOW_BRANCHES | SHOW_BRANCH_SYMBOLS) && i < sampled->branch_count;
         i++)
        write_branch(out, samples, &sampled->branches[i], fields);
    if (fields & SHOW_PHYSICAL_ADDRESS)
        out_hex_padded(out, sampled->physical_address, 16, ' ');
}

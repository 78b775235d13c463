/* The kernel's helpers for `print fmt`, spelled as perf spells them. */
#include "base/escape.h"
#include "tracepoint/program.h"
#include "tracepoint/value.h"

static void print_span(struct span text, struct out *out) {
    escape_plain(out, text.start, text.length);
}

static void print_unnamed(uint64_t value, struct out *out) {
    out_text(out, "0x");
    out_hex(out, value);
}

static void print_flags(const struct node *node, uint64_t value, struct out *out) {
    struct span separator = {"", 0};
    size_t size = node->first->type.size;
    value = integer_bits(value, size);
    for (size_t i = 0; value && i < node->name_count; i++) {
        uint64_t mask = node->names[i].value;
        if ((int64_t)mask < 0) /* as `1 << 31` is */
            mask = integer_bits(mask, size);
        if (mask && (value & mask) == mask) {
            print_span(separator, out);
            print_span(node->names[i].name, out);
            separator = node->text;
            value &= ~mask;
        }
    }
    if (value) {
        print_span(separator, out);
        print_unnamed(value, out);
    }
}

static void print_symbolic(const struct node *node, uint64_t value, struct out *out) {
    for (size_t i = 0; i < node->name_count; i++)
        if (node->names[i].value == value) {
            print_span(node->names[i].name, out);
            return;
        }
    print_unnamed(integer_bits(value, node->first->type.size), out);
}

static void print_array(const struct node *node, struct cursor bytes, struct evaluation *sample,
                        struct out *out) {
    uint64_t count = evaluate(node->second, sample);
    uint64_t size = node->kind == NODE_ARRAY ? evaluate(node->third, sample) : 1;
    if (sample->fault)
        return;
    if (!is_integer_size(size) || !cursor_expect(&bytes, count, size)) {
        sample->fault = FAULT_MISSING;
    } else if (node->kind == NODE_HEX) {
        write_hex_bytes(out, bytes.bytes, count, node->text.start);
    } else {
        for (uint64_t i = 0; i < count; i++) {
            out_text(out, i ? " " : "");
            out_decimal(out, cursor_unsigned(&bytes, size));
        }
    }
}

static bool bit_is_set(struct cursor bytes, size_t bit, unsigned long_size) {
    size_t byte = bit / 8;
    cursor_seek(&bytes, bytes.big_endian ? byte ^ (long_size - 1) : byte);
    return cursor_u8(&bytes) >> bit % 8 & 1;
}

void print_bitmask(struct cursor bytes, size_t bit_count, unsigned long_size, struct out *out) {
    enum { DIGIT_BITS = 4, GROUP_BITS = 32 };
    unsigned digit = 0;
    for (size_t bit = bit_count; bit--;) {
        digit = digit << 1 | bit_is_set(bytes, bit, long_size);
        if (bit % DIGIT_BITS == 0)
            out_char(out, HEX_DIGITS[digit & 15]);
        if (bit && bit % GROUP_BITS == 0)
            out_char(out, ',');
    }
}

void print_bit_ranges(struct cursor bytes, size_t bit_count, unsigned long_size, struct out *out) {
    const char *separator = "";
    for (size_t bit = 0; bit < bit_count; bit++) {
        if (!bit_is_set(bytes, bit, long_size))
            continue;
        size_t first = bit;
        while (bit + 1 < bit_count && bit_is_set(bytes, bit + 1, long_size))
            bit++;
        out_text(out, separator);
        out_decimal(out, first);
        if (bit > first) {
            out_char(out, '-');
            out_decimal(out, bit);
        }
        separator = ",";
    }
}

void print_helper(const struct node *node, struct evaluation *sample, struct out *out) {
    if (node->kind == NODE_FLAGS || node->kind == NODE_SYMBOLIC) {
        uint64_t value = evaluate(node->first, sample);
        if (!sample->fault)
            (node->kind == NODE_FLAGS ? print_flags : print_symbolic)(node, value, out);
        return;
    }
    struct cursor bytes = evaluate_bytes(node->first, sample);
    if (node->kind == NODE_BITMASK)
        print_bitmask(bytes, bytes.size * 8, sample->format->long_size, out);
    else if (node->kind == NODE_CPU_RANGES)
        print_bit_ranges(bytes, bytes.size * 8, sample->format->long_size, out);
    else
        print_array(node, bytes, sample, out);
}

#include "records/describer.h"

#include <math.h>

#include "base/escape.h"
#include "base/text.h"

enum { INDENT = 2, BYTES_PER_LINE = 32, REAL_DECIMALS = 9 };

/* Starts a line of text, up to where its value goes. */
static void start_line(struct describer *describer, const char *name) {
    struct out *out = describer->json.out;
    out_repeat(out, ' ', (describer->depth - describer->starts_item) * INDENT);
    if (describer->starts_item)
        out_text(out, "- ");
    describer->starts_item = false;
    out_text(out, name ? name : "");
    out_char(out, name ? ':' : '-');
}

/* Between these two goes a value that needs no escaping and is a string in JSON. */
static struct out *begin_string(struct describer *describer, const char *name) {
    if (describer->as_json)
        json_key(&describer->json, name);
    else
        start_line(describer, name);
    out_char(describer->json.out, describer->as_json ? '"' : ' ');
    return describer->json.out;
}

static void end_string(struct describer *describer) {
    out_char(describer->json.out, describer->as_json ? '"' : '\n');
}

void describe_number(struct describer *describer, const char *name, uint64_t value,
                     enum style style) {
    if (describer->as_json && style == DECIMAL) {
        json_unsigned(&describer->json, name, value);
        return;
    }
    if (describer->as_json && style == SIGNED) {
        json_signed(&describer->json, name, (int64_t)value);
        return;
    }
    struct out *out = begin_string(describer, name);
    if (style == HEX) {
        out_text(out, "0x");
        out_hex(out, value);
    } else if (style == SIGNED) {
        out_signed(out, (int64_t)value);
    } else {
        out_decimal(out, value);
    }
    end_string(describer);
}

/* Finite or not, it is a string in JSON. */
void describe_real(struct describer *describer, const char *name, double value) {
    struct out *out = begin_string(describer, name);
    int exponent = isnormal(value) ? (int)floor(log10(fabs(value))) : 0;
    out_fixed(out, value / pow(10, exponent), 0, REAL_DECIMALS);
    out_format(out, "e%d", exponent);
    end_string(describer);
}

void describe_bool(struct describer *describer, const char *name, bool value) {
    if (describer->as_json)
        json_bool(&describer->json, name, value);
    else
        describe_text(describer, name, value ? "true" : "false");
}

void describe_text(struct describer *describer, const char *name, const char *text) {
    if (describer->as_json) {
        json_string(&describer->json, name, text);
    } else {
        out_plain(begin_string(describer, name), text);
        end_string(describer);
    }
}

void describe_bytes(struct describer *describer, const char *name, const uint8_t *bytes,
                    size_t size) {
    struct out *out = begin_string(describer, name);
    bool in_lines = !describer->as_json && size > BYTES_PER_LINE;
    if (in_lines)
        out_format(out, "%zu bytes", size);
    for (size_t i = 0; i < size; i++) {
        if (in_lines && i % BYTES_PER_LINE == 0) {
            out_char(out, '\n');
            out_repeat(out, ' ', (describer->depth + 1) * INDENT);
        } else if (!describer->as_json && i && i % sizeof(uint64_t) == 0) {
            out_char(out, ' ');
        }
        out_bytes(out, (char[]){HEX_DIGITS[bytes[i] >> 4], HEX_DIGITS[bytes[i] & 0xf]}, 2);
    }
    end_string(describer);
}

static void describe_bit(struct describer *describer, unsigned bit, struct span name) {
    struct out *out = describer->json.out;
    if (describer->as_json)
        begin_string(describer, NULL);
    else
        out_char(out, ' ');
    if (name.length)
        out_bytes(out, name.start, name.length);
    else
        out_format(out, "bit%u", bit);
    if (describer->as_json)
        end_string(describer);
}

void describe_bits(struct describer *describer, const char *name, uint64_t bits,
                   const char *names) {
    if (describer->as_json)
        json_begin_array(&describer->json, name);
    else
        start_line(describer, name);
    for (unsigned bit = 0; bits; bit++, bits >>= 1) {
        struct span bit_name;
        if (!text_next_item(&names, ' ', &bit_name))
            bit_name.length = 0;
        if (bits & 1)
            describe_bit(describer, bit, bit_name);
    }
    if (describer->as_json)
        json_end_array(&describer->json);
    else
        out_char(describer->json.out, '\n');
}

static void indent(struct describer *describer, const char *name) {
    if (name) {
        start_line(describer, name);
        out_char(describer->json.out, '\n');
    }
    describer->starts_item = !name;
    describer->depth++;
}

void describe_begin_group(struct describer *describer, const char *name) {
    if (describer->as_json)
        json_begin_object(&describer->json, name);
    else
        indent(describer, name);
}

void describe_end_group(struct describer *describer) {
    if (describer->as_json)
        json_end_object(&describer->json);
    else
        describer->depth--;
}

void describe_begin_list(struct describer *describer, const char *name) {
    if (describer->as_json)
        json_begin_array(&describer->json, name);
    else
        indent(describer, name);
}

void describe_end_list(struct describer *describer) {
    if (describer->as_json)
        json_end_array(&describer->json);
    else
        describer->depth--;
}

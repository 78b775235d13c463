#include "tracepoint/print.h"

#include "base/digits.h"
#include "base/escape.h"
#include "base/map.h"
#include "tracepoint/members.h"
#include "tracepoint/program.h"
#include "tracepoint/value.h"
#include "tracepoint/walk.h"

struct printer {
    struct evaluation sample;
    const struct symbol_namer *namer;
};

/* A step's width and precision, once any '*' has its value. */
struct shape {
    size_t width;
    int precision;
    bool left;
};

static struct shape evaluate_shape(const struct step *step, struct evaluation *sample) {
    int64_t width =
        step->width_argument ? (int32_t)evaluate(step->width_argument, sample) : step->width;
    int precision = step->precision_argument ? (int32_t)evaluate(step->precision_argument, sample)
                                             : step->precision;
    return (struct shape){(size_t)MIN(llabs(width), WIDTH_LIMIT), MAX(precision, NO_PRECISION),
                          step->left || width < 0};
}

static size_t shortfall(size_t wanted, size_t length) {
    return wanted > length ? wanted - length : 0;
}

static const char *integer_prefix(const struct step *step, uint64_t value) {
    if (step->type.is_signed)
        return (int64_t)value < 0 ? "-" : step->plus ? "+" : step->space ? " " : "";
    if (!step->alternate || !value || step->letter == 'u')
        return "";
    return step->letter == 'o' ? "0" : step->letter == 'x' ? "0x" : "0X";
}

static void print_integer(const struct step *step, struct shape shape, uint64_t value,
                          struct out *out) {
    const char *prefix = integer_prefix(step, value);
    const char *alphabet = step->letter == 'X' ? UPPER_HEX_DIGITS : HEX_DIGITS;
    unsigned base = step->letter == 'o' ? 8 : (step->letter | 0x20) == 'x' ? 16 : 10;
    char digits[sizeof "1777777777777777777777"];
    size_t count = 0;
    for (uint64_t rest = prefix[0] == '-' ? -value : value; rest; rest /= base)
        digits[sizeof digits - ++count] = alphabet[rest % base];

    bool has_precision = shape.precision != NO_PRECISION;
    size_t zeros = shortfall(has_precision ? (size_t)MIN(shape.precision, WIDTH_LIMIT) : 1, count);
    size_t fill = shortfall(shape.width, strlen(prefix) + zeros + count);
    bool fills_with_zeros = step->zeros && !shape.left && !has_precision;
    out_repeat(out, ' ', shape.left || fills_with_zeros ? 0 : fill);
    out_text(out, prefix);
    out_repeat(out, '0', zeros + (fills_with_zeros ? fill : 0));
    out_bytes(out, digits + sizeof digits - count, count);
    out_repeat(out, ' ', shape.left ? fill : 0);
}

static void print_pointer(uint64_t pointer, struct out *out) {
    out_text(out, pointer ? "0x" : "(nil)");
    if (pointer)
        out_hex(out, pointer);
}

static void print_symbol(const struct step *step, const struct symbol_namer *namer, uint64_t ip,
                         struct out *out) {
    uint64_t offset = 0;
    const char *name = namer && ip ? namer->name(namer->context, ip, &offset) : NULL;
    if (!name) {
        out_text(out, "0x");
        out_hex(out, ip);
        return;
    }
    out_plain(out, name);
    if (step->extension[0] != 's' && step->extension[0] != 'f') {
        out_text(out, "+0x");
        out_hex(out, offset);
    }
}

/* `limit` is the most bytes to read, as a precision says. */
static void print_string(const struct node *node, size_t limit, struct evaluation *sample,
                         struct out *out) {
    struct cursor bytes = evaluate_bytes(node, sample);
    struct span text = cursor_padded_text(&bytes, MIN(bytes.size, limit));
    escape_plain(out, text.start, text.length);
    /* A fixed array may be full. A string that has its own length always has room for a NUL. */
    if (text.length && text.length == bytes.size && limit > bytes.size &&
        node->kind == NODE_FIELD && node->field->place != PLACE_FIXED)
        out_text(out, "<unterminated>");
}

static void print_kernel_string(uint64_t address, size_t limit, const perch_format *format,
                                struct out *out) {
    const char *text =
        format->kernel_strings ? map_get_pointer(format->kernel_strings, address) : NULL;
    if (text)
        escape_plain(out, text, strnlen(text, limit));
    else if (limit)
        out_hex(out, address);
}

static void print_text(const struct node *node, int precision, struct evaluation *sample,
                       struct out *out) {
    size_t limit = precision == NO_PRECISION ? SIZE_MAX : (size_t)precision;
    node = evaluate_choices(node, sample);
    uint64_t address = node->is_number ? evaluate(node, sample) : 0;
    if (sample->fault)
        return;
    if (node->is_number)
        print_kernel_string(address, limit, sample->format, out);
    else if (node->has_bytes)
        print_string(node, limit, sample, out);
    else
        print_helper(node, sample, out);
}

static void print_unpadded(const struct step *step, struct shape shape, struct printer *printer,
                           struct out *out) {
    struct evaluation *sample = &printer->sample;
    if (step->conversion == CONVERT_TEXT) {
        print_text(step->argument, shape.precision, sample, out);
        return;
    }
    uint64_t value = integer_convert(evaluate(step->argument, sample), step->type);
    char character = (char)value;
    if (sample->fault)
        return;
    if (step->conversion == CONVERT_INTEGER)
        print_integer(step, shape, value, out);
    else if (step->conversion == CONVERT_CHARACTER)
        escape_plain(out, &character, character != '\0');
    else if (step->conversion == CONVERT_SYMBOL)
        print_symbol(step, printer->namer, value, out);
    else
        print_pointer(value, out);
}

static void print_padded(const struct step *step, struct shape shape, struct printer *printer,
                         struct out *out) {
    AUTO_OUT struct out text = out_to_memory();
    print_unpadded(step, shape, printer, &text);
    size_t fill = shortfall(shape.width, text.size);
    out_repeat(out, ' ', shape.left ? 0 : fill);
    out_bytes(out, text.bytes, text.size);
    out_repeat(out, ' ', shape.left ? fill : 0);
    if (text.status)
        out->status = text.status;
}

static void print_argument(const struct step *step, struct printer *printer, struct out *out) {
    struct evaluation *sample = &printer->sample;
    struct shape shape = evaluate_shape(step, sample);
    if (step->conversion == CONVERT_POINTEE) {
        struct cursor bytes = evaluate_bytes(step->argument, sample);
        if (!sample->fault && !print_pointee(step->extension, (int)shape.width, bytes,
                                             sample->format->long_size, out))
            sample->fault = FAULT_MISSING;
    } else if (shape.width && step->conversion != CONVERT_INTEGER) {
        print_padded(step, shape, printer, out);
    } else {
        print_unpadded(step, shape, printer, out);
    }
}

/* Copies whole blocks, which takes no call. Both sides have the room for that. */
static char *spell_text(char *at, struct span text) {
    for (size_t done = 0; done < text.length; done += TEXT_BLOCK_SIZE)
        memcpy(at + done, text.start + done, TEXT_BLOCK_SIZE);
    return at + text.length;
}

static char *spell_plain_integer(char *at, const struct step *step, uint64_t value) {
    if (value < 10 && !step->width) {
        *at = (char)('0' + value);
        return at + 1;
    }
    if (step->conversion == CONVERT_PLAIN_HEX)
        return spell_hex(at, value, MAX(hex_length(value), (size_t)step->width));
    if (step->type.is_signed && (int64_t)value < 0) {
        *at++ = '-';
        value = -value;
    }
    return spell_decimal(at, value, decimal_length(value));
}

static bool is_plain(const struct step *step) {
    return step->conversion == CONVERT_PLAIN_DECIMAL || step->conversion == CONVERT_PLAIN_HEX;
}

/* Writes up to the first argument that is not plain, or that has a fault, and returns its step. */
static const struct step *run_plain_steps(const struct step *step, struct evaluation *sample,
                                          char *at, struct out *out) {
    for (;; step++) {
        at = spell_text(at, step->text);
        if (!is_plain(step))
            break;
        uint64_t value = integer_convert(evaluate(step->argument, sample), step->type);
        if (sample->fault)
            break;
        at = spell_plain_integer(at, step, value);
    }
    out->size = (size_t)(at - out->bytes);
    return step;
}

static void run(const struct program *program, struct printer *printer, struct out *out) {
    struct evaluation *sample = &printer->sample;
    const struct step *step = program->steps;
    for (char *room; (room = out_room(out, program->plain_size)); step++) {
        step = run_plain_steps(step, sample, room, out);
        if (step->conversion == CONVERT_NOTHING)
            return;
        if (!is_plain(step))
            print_argument(step, printer, out);
        if (sample->fault)
            out_text(out, sample->fault == FAULT_MISSING ? MARK_MISSING : "<division by zero>");
        sample->fault = FAULT_NONE;
    }
}

static void print_fields(const perch_format *format, const uint8_t *raw, size_t raw_size,
                         struct out *out) {
    struct members members = {.out = out};
    perch_walk walk;
    if (format->info.is_eventheader && walk_begin(&walk, format, raw, raw_size, NULL) == 0) {
        members_event_name(&members, walk.event.public.name);
        members.needs_separator = true;
    }
    members_add_fields(&members, format, raw, raw_size);
}

bool tracepoint_needs_symbols(const perch_format *format) {
    return format->program && format->program->needs_symbols;
}

bool tracepoint_next_symbol(const perch_format *format, const uint8_t *raw, size_t raw_size,
                            size_t *position, uint64_t *ip) {
    if (!tracepoint_needs_symbols(format))
        return false;
    while (format->program->steps[*position].conversion != CONVERT_NOTHING) {
        const struct step *step = &format->program->steps[(*position)++];
        if (step->conversion != CONVERT_SYMBOL)
            continue;
        struct evaluation sample = evaluation_of(format, raw, raw_size);
        *ip = integer_convert(evaluate(step->argument, &sample), step->type);
        if (!sample.fault)
            return true;
    }
    return false;
}

void tracepoint_print(const perch_format *format, const uint8_t *raw, size_t raw_size,
                      const struct symbol_namer *namer, struct out *out) {
    struct printer printer = {evaluation_of(format, raw, raw_size), namer};
    /* An EventHeader tracepoint's `print fmt` covers its header alone. */
    if (format->program && !format->info.is_eventheader)
        run(format->program, &printer, out);
    else
        print_fields(format, raw, raw_size, out);
}

#include "base/escape.h"

#include "base/text.h"

static inline bool is_plain_ascii(char c) {
    return c >= 0x20 && c < 0x7f;
}

static void write_byte_code(struct out *out, char byte) {
    out_text(out, "\\x");
    out_hex_padded(out, (uint8_t)byte, 2, '0');
}

void escape_plain(struct out *out, const char *text, size_t size) {
    for (size_t at = 0; at < size;) {
        size_t start = at, length = 1;
        while (at < size &&
               (length = is_plain_ascii(text[at]) ? 1 : printable_length(text + at, size - at)))
            at += length;
        out_bytes(out, text + start, at - start);
        if (!length)
            write_byte_code(out, text[at++]);
    }
}

/* XML has no way to spell U+FFFE and U+FFFF. */
static bool is_noncharacter(const char *text, size_t length) {
    return length == 3 && memcmp(text, "\xef\xbf", 2) == 0 && (uint8_t)text[2] >= 0xbe;
}

void escape_xml(struct out *out, const char *text, size_t size) {
    for (size_t at = 0, length; at < size; at += MAX(length, 1)) {
        length = printable_length(text + at, size - at);
        if (!length || is_noncharacter(text + at, length)) {
            write_byte_code(out, text[at]);
            length = 0;
        } else if (strchr("<>&\"'", text[at])) {
            out_format(out, "&#%d;", text[at]);
        } else {
            out_bytes(out, text + at, length);
        }
    }
}

/* Writes one character that JSON or HTML might misread, and returns its length in `text`. */
static size_t write_json_special(struct out *out, const char *text, size_t size) {
    static const char letters[0x80] = {
        ['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
    uint8_t byte = (uint8_t)text[0];
    size_t length = utf8_length(text, size);
    if (length > 1 && printable_length(text, size)) {
        out_bytes(out, text, length);
    } else if (byte < sizeof letters && letters[byte]) {
        out_char(out, '\\');
        out_char(out, letters[byte]);
    } else {
        /* The only controls of two bytes are U+0080 to U+009F, whose second byte is their code. */
        out_text(out, "\\u");
        out_hex_padded(out, length == 2 ? (uint8_t)text[1] : byte, 4, '0');
    }
    return MAX(length, 1);
}

void escape_json(struct out *out, const char *text, size_t size) {
    for (size_t at = 0; at < size;) {
        size_t start = at;
        while (at < size && is_plain_ascii(text[at]) && text[at] != '"' && text[at] != '\\' &&
               text[at] != '<')
            at++;
        out_bytes(out, text + start, at - start);
        if (at < size)
            at += write_json_special(out, text + at, size - at);
    }
}

size_t plain_width(const char *text) {
    size_t width = 0;
    for (size_t at = 0, size = strlen(text), length; at < size; at += MAX(length, 1)) {
        length = printable_length(text + at, size - at);
        width += length ? 1 : strlen("\\xNN");
    }
    return width;
}

static void pad(struct out *out, const char *text, size_t width) {
    size_t used = plain_width(text);
    out_repeat(out, ' ', width > used ? width - used : 0);
}

void out_plain_left(struct out *out, const char *text, size_t width) {
    out_plain(out, text);
    pad(out, text, width);
}

void out_plain_right(struct out *out, const char *text, size_t width) {
    pad(out, text, width);
    out_plain(out, text);
}

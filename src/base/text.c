#include "base/text.h"

bool text_ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && text_equal(text + length - suffix_length, suffix);
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

size_t utf8_length(const char *text, size_t size) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    if (bytes[0] < 0x80)
        return 1;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > size)
        return 0;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

size_t printable_length(const char *text, size_t size) {
    const uint8_t *bytes = (const uint8_t *)text;
    size_t length = utf8_length(text, size);
    bool c1_control = length == 2 && bytes[0] == 0xc2 && bytes[1] < 0xa0;
    return bytes[0] < 0x20 || bytes[0] == 0x7f || c1_control ? 0 : length;
}

void text_make_printable(char *text, const char *allowed) {
    for (char *end = text + strlen(text); text < end;) {
        size_t length = printable_length(text, (size_t)(end - text));
        if (!length && !strchr(allowed, *text))
            *text = '?';
        text += length ? length : 1;
    }
}

static bool is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\n' || c == '\r';
}

bool text_next_item(const char **list, char separator, struct span *item) {
    const char *start = *list;
    if (!start)
        return false;
    while (*start == separator || is_blank(*start))
        start++;
    const char *end = *list = strchrnul(start, separator);
    while (end > start && is_blank(end[-1]))
        end--;
    *item = (struct span){start, (size_t)(end - start)};
    return end > start;
}

bool text_list_has(const char *list, const char *text) {
    for (struct span item; text_next_item(&list, ',', &item);)
        if (span_equals(item, text))
            return true;
    return false;
}

bool span_to_number(struct span span, uint64_t *value) {
    bool hex = span.length > 2 && span.start[0] == '0' && (span.start[1] | 0x20) == 'x';
    int base = hex ? 16 : 10;
    *value = 0;
    for (size_t i = hex ? 2 : 0; i < span.length; i++) {
        int digit = hex_value(span.start[i]);
        if (digit < 0 || digit >= base || __builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return span.length > 0;
}

bool span_to_range(struct span span, uint64_t *first, uint64_t *last) {
    const char *dash = memchr(span.start, '-', span.length);
    struct span low = span, high = span;
    if (dash) {
        low.length = (size_t)(dash - span.start);
        high = (struct span){dash + 1, span.length - low.length - 1};
    }
    return span_to_number(low, first) && span_to_number(high, last) && *first <= *last;
}

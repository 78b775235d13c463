/* Looking at strings. Nothing here depends on the locale. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define HEX_DIGITS "0123456789abcdef"
#define UTF8_BOM "\xef\xbb\xbf"

static inline bool text_equal(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

static inline bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix);

/* The ending of a noun after this number. */
static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

/* What follows the last slash. */
const char *path_name(const char *path);

/* 0 to 15, or -1. */
static inline int hex_value(int c) {
    if (c >= '0' && c <= '9')
        return c - '0';
    c |= 0x20;
    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

/* The length of the valid UTF-8 sequence that starts `text`, or 0. `size` is at least 1. */
size_t utf8_length(const char *text, size_t size);

/* The same, but 0 for a control code too. */
size_t printable_length(const char *text, size_t size);

/* Turns each control code outside `allowed`, and each byte of invalid UTF-8, into '?'. */
void text_make_printable(char *text, const char *allowed);

/* A piece of a longer string. */
struct span {
    const char *start;
    size_t length;
};

static inline bool span_equals(struct span span, const char *text) {
    return strlen(text) == span.length && memcmp(span.start, text, span.length) == 0;
}

/* Takes the next item of a list such as "a, b,c" without the blanks around it. Empty items are
 * passed over. Returns false at the end, and for a NULL list. */
bool text_next_item(const char **list, char separator, struct span *item);

/* Whether a comma-separated list holds `text`. */
bool text_list_has(const char *list, const char *text);

/* Reads a whole span as a decimal number, or as a hex one after "0x". */
bool span_to_number(struct span span, uint64_t *value);

/* Reads a number, or two with a dash between them, as in a list of CPUs. */
bool span_to_range(struct span span, uint64_t *first, uint64_t *last);

/* Each takes `text` off one end of a span, and returns whether it was there. */
static inline bool span_strip_start(struct span *span, const char *text) {
    size_t length = strlen(text);
    if (span->length < length || memcmp(span->start, text, length) != 0)
        return false;
    *span = (struct span){span->start + length, span->length - length};
    return true;
}

static inline bool span_strip_end(struct span *span, const char *text) {
    size_t length = strlen(text);
    if (span->length < length || memcmp(span->start + span->length - length, text, length) != 0)
        return false;
    span->length -= length;
    return true;
}

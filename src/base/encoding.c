#include "base/encoding.h"

#include <unistd.h>

#include "base/cursor.h"

enum { BYTE_ORDER_MARK = 0xfeff, JUDGED_SIZE = 32, FEWEST_CHARACTERS = 4 };

/* The wider come first, because UTF-32LE's mark starts with UTF-16LE's. */
static const struct encoding {
    const char *name;
    size_t width;
    bool big_endian;
} encodings[] = {
    {"UTF-32LE", 4, false},
    {"UTF-32BE", 4, true},
    {"UTF-16LE", 2, false},
    {"UTF-16BE", 2, true},
};

static bool is_ascii_text(uint64_t code) {
    return (code >= ' ' && code <= '~') || code == '\t' || code == '\n' || code == '\r';
}

/* Without a mark, the text must start in ASCII. `text` is left at the first character. */
static const struct encoding *recognize(const void *bytes, size_t size, struct cursor *text) {
    for (const struct encoding *each = encodings; each < encodings + COUNT_OF(encodings); each++) {
        struct cursor start = *text = cursor_over(bytes, size, each->big_endian);
        if (cursor_unsigned(text, each->width) == BYTE_ORDER_MARK)
            return each;
        *text = start;
        size_t count = 0;
        while (count < FEWEST_CHARACTERS && is_ascii_text(cursor_unsigned(&start, each->width)))
            count++;
        if (count == FEWEST_CHARACTERS)
            return each;
    }
    return NULL;
}

const char *wide_encoding(const void *bytes, size_t size) {
    struct cursor text;
    const struct encoding *encoding = recognize(bytes, size, &text);
    return encoding ? encoding->name : NULL;
}

const char *wide_encoding_of_file(int fd) {
    uint8_t bytes[JUDGED_SIZE];
    ssize_t size = pread(fd, bytes, sizeof bytes, 0);
    return size > 0 ? wide_encoding(bytes, (size_t)size) : NULL;
}

bool wide_starts_with(const void *bytes, size_t size, const char *ascii) {
    struct cursor text;
    const struct encoding *encoding = recognize(bytes, size, &text);
    if (!encoding || cursor_left(&text) < encoding->width)
        return false;
    for (; *ascii && cursor_left(&text) >= encoding->width; ascii++)
        if (cursor_unsigned(&text, encoding->width) != (uint8_t)*ascii)
            return false;
    return true;
}

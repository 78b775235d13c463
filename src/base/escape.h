/* Writing text that came from outside, so that any bytes stay inert text where they land. */
#pragma once

#include "base/out.h"

/* For a terminal: control codes and invalid UTF-8 become \xNN. */
void escape_plain(struct out *out, const char *text, size_t size);

/* For XML and HTML, between tags or in quotes: as escape_plain, with entities for markup. */
void escape_xml(struct out *out, const char *text, size_t size);

/* The inside of a JSON string. Invalid UTF-8 is read as Latin-1. "<" is escaped too, so the result
 * can stand in an HTML script element. */
void escape_json(struct out *out, const char *text, size_t size);

static inline void out_plain(struct out *out, const char *text) {
    escape_plain(out, text, strlen(text));
}

static inline void out_xml(struct out *out, const char *text) {
    escape_xml(out, text, strlen(text));
}

/* The number of characters that out_plain writes. */
size_t plain_width(const char *text);

/* As out_plain, with spaces after or before it to fill `width` characters. */
void out_plain_left(struct out *out, const char *text, size_t width);
void out_plain_right(struct out *out, const char *text, size_t width);

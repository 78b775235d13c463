/* Named values in a row: the members of a JSON object, or name=value text. */
#pragma once

#include <perch/tracepoint.h>

#include "base/out.h"
#include "base/text.h"

/* A style beside PERCH_STYLE_*: plain fields get the types that perf-decode guesses for them. */
enum { STYLE_PERF_DECODE_TYPES = 1 << 30 };

struct members {
    struct out *out;
    unsigned style;
    bool needs_separator;
};

/* Starts a member whose value the caller writes. The name is ours, and needs no escaping. */
void members_key(struct members *members, const char *name);

/* Writes a bracket. The members that follow an opening one stand inside it. */
void members_open(struct members *members, char bracket);
void members_close(struct members *members, char bracket);

/* Writes a quotation mark, if this is JSON. */
void members_quote(struct members *members);

/* Writes text from outside, escaped for the style but without quotation marks. */
void members_escape(struct members *members, struct span text);

/* Writes an EventHeader event's name without its attributes, likewise. */
void members_event_name(struct members *members, const char *name);

/* Adds a member for each field of a sample. A field that lies outside the data is marked, and an
 * EventHeader event that cannot be decoded to its end gets the member "error". */
void members_add_fields(struct members *members, const perch_format *format, const uint8_t *raw,
                        size_t raw_size);

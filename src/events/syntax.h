/* perf's syntax for events, taken apart. Nothing here knows which events exist.
 *
 *     list  = (event | [NAME] "{" event ("," event)* "}" [":" MODIFIERS]) ("," ...)*
 *     event = NAME ["/" [term ("," term)*] "/"] [[":"] MODIFIERS]
 *     term  = KEY ["=" VALUE]
 */
#pragma once

#include "base/error.h"
#include "events/events.h"

#define MODIFIER_LETTERS "ukhIGHpPSDWe"

struct parser {
    perch_events *events;
    const char *text; /* all of it; NULL when events come as typed values */
    const char *at;
    struct arena scratch; /* holds the words */
    perch_error *error;
};

/* A copy of a piece of the text, and its place there. `at` is NULL for a word from elsewhere. */
struct word {
    const char *text;
    const char *at;
};

struct term {
    struct word key, value; /* without "=", the value's text is NULL */
};

struct terms {
    const struct term *items;
    size_t count;
};

struct written_event {
    const char *text;
    struct word name;
    bool has_slashes;
    struct terms terms;
    struct word modifiers; /* "" when there are none */
};

/* As `fail`, but unless `at` is NULL the message goes on to show the text and point there. */
int parser_fail(struct parser *parser, const char *at, perch_reason reason, const char *format, ...)
    PRINTF_LIKE(4);

/* Does the same for a failure from below. */
int parser_point(struct parser *parser, const char *at, int status);

/* Each take function passes over blanks first. */
bool take_character(struct parser *parser, char c);
bool take_group_start(struct parser *parser);
int take_group_modifiers(struct parser *parser, struct word *modifiers);
int take_event(struct parser *parser, struct written_event *event);

/* Reads the terms of an alias from sysfs. */
int read_terms(struct parser *parser, const char *text, struct terms *terms);

/* The part of a word that starts `offset` characters in. */
static inline struct word word_from(struct word word, size_t offset) {
    return (struct word){word.text + offset, word.at ? word.at + offset : NULL};
}

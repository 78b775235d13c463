#include "events/syntax.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "events/generic.h"

#define BLANKS " \t\r\n"
#define DIGITS "0123456789"
#define ENDS_EVENT ",{}" BLANKS

enum { SHOWN_AROUND = 60 }; /* bytes of a long text, on each side of a mistake */

static bool continues_character(char byte) {
    return (byte & 0xc0) == 0x80;
}

static int count_characters(const char *start, const char *end) {
    int count = 0;
    for (; start < end; start++)
        count += !continues_character(*start);
    return count;
}

int parser_point(struct parser *parser, const char *at, int status) {
    if (!parser->error || !parser->text || !at || parser->error->reason == PERCH_NO_MEMORY)
        return status;
    const char *start = at - MIN(at - parser->text, SHOWN_AROUND);
    while (start < at && continues_character(*start))
        start++;
    char shown[2 * SHOWN_AROUND + 1];
    snprintf(shown, sizeof shown, "%s", start);
    for (char *blank = shown; (blank = strpbrk(blank, BLANKS)); blank++)
        *blank = ' ';
    text_make_printable(shown, "");

    char *message = parser->error->message;
    size_t length = strlen(message);
    snprintf(message + length, sizeof parser->error->message - length, "\n  %s\n  %*s^ column %d",
             shown, count_characters(start, at), "", count_characters(parser->text, at) + 1);
    return status;
}

int parser_fail(struct parser *parser, const char *at, perch_reason reason, const char *format,
                ...) {
    char cause[sizeof parser->error->message * 3 / 4]; /* leaves room to point */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return parser_point(parser, at, fail(parser->error, reason, "%s", cause));
}

static int expected(struct parser *parser, const char *what) {
    return parser_fail(parser, parser->at, PERCH_SYNTAX, "expected %s", what);
}

static void skip_blanks(struct parser *parser) {
    parser->at += strspn(parser->at, BLANKS);
}

bool take_character(struct parser *parser, char c) {
    skip_blanks(parser);
    if (*parser->at != c)
        return false;
    parser->at += c != '\0';
    return true;
}

static int take_word(struct parser *parser, size_t length, struct word *word) {
    word->text = arena_text(&parser->scratch, parser->at, length);
    word->at = parser->text ? parser->at : NULL;
    parser->at += length;
    return word->text ? 0 : fail_memory(parser->error);
}

static int take_value(struct parser *parser, struct word *value) {
    skip_blanks(parser);
    char quote = *parser->at;
    if (quote != '\'' && quote != '"') {
        size_t length = strcspn(parser->at, "/" ENDS_EVENT);
        return length ? take_word(parser, length, value) : expected(parser, "a value after '='");
    }
    const char *end = strchr(parser->at + 1, quote);
    if (!end)
        return parser_fail(parser, parser->at, PERCH_SYNTAX, "this quote is never closed");
    parser->at++;
    int status = take_word(parser, (size_t)(end - parser->at), value);
    parser->at++;
    return status;
}

static int take_term(struct parser *parser, struct term *term) {
    skip_blanks(parser);
    size_t length = strcspn(parser->at, "=/" ENDS_EVENT);
    if (!length)
        return expected(parser, "a term, such as period=1000");
    *term = (struct term){0};
    int status = take_word(parser, length, &term->key);
    return status == 0 && take_character(parser, '=') ? take_value(parser, &term->value) : status;
}

/* Takes terms up to and including `end`. */
static int take_terms(struct parser *parser, char end, struct terms *terms) {
    AUTO_VEC VEC(struct term) taken = {0};
    while (!take_character(parser, end)) {
        if (taken.count && !take_character(parser, ','))
            return expected(parser, "',' or the closing '/'");
        struct term term;
        int status = take_term(parser, &term);
        if (status < 0)
            return status;
        if (!vec_push(&taken, term))
            return fail_memory(parser->error);
    }
    *terms = (struct terms){.count = taken.count};
    if (taken.count)
        terms->items = arena_copy(&parser->scratch, taken.items, taken.count * sizeof *taken.items);
    return terms->items || !taken.count ? 0 : fail_memory(parser->error);
}

int read_terms(struct parser *parser, const char *text, struct terms *terms) {
    struct parser inner = {.at = text, .scratch = parser->scratch, .error = parser->error};
    int status = take_terms(&inner, '\0', terms);
    parser->scratch = inner.scratch;
    return status;
}

/* The colons that a probe in a file has before any modifiers; 0 for other events. */
static size_t colons_of_probe(const char *text) {
    if (text_starts_with(text, "usdt:"))
        return 3;
    return text_starts_with(text, "uprobe:") || text_starts_with(text, "uretprobe:") ? 2 : 0;
}

/* A slash ends a name, except in a probe's paths and before a breakpoint's length. */
static size_t name_length(const char *text) {
    const char *rest = text;
    if (colons_of_probe(text)) {
        rest = strchr(text, ':') + 1;
        rest += strcspn(rest, ":");
        const char *line = *rest ? rest + 1 + strcspn(rest + 1, ":=" ENDS_EVENT) : rest;
        if (*line == ':' && strspn(line + 1, DIGITS))
            rest = line;
    }
    rest += strcspn(rest, "/" ENDS_EVENT);
    if (text_starts_with(text, "mem:") && rest[0] == '/' && strspn(rest + 1, DIGITS))
        rest += 1 + strcspn(rest + 1, "/" ENDS_EVENT);
    return (size_t)(rest - text);
}

static bool is_generic(const char *name, size_t length) {
    char copy[CACHE_TEXT_SIZE];
    uint32_t type;
    uint64_t config;
    snprintf(copy, sizeof copy, "%.*s", (int)MIN(length, sizeof copy), name);
    return generic_find(copy, &type, &config);
}

/* Colons also part the names of tracepoints, probes and vendor events. So what follows the last one
 * is taken for modifiers only if it looks like them, or if it can be nothing else. */
static size_t length_before_modifiers(const char *name, size_t length) {
    const char *colon = memrchr(name, ':', length);
    size_t colons = 0;
    for (size_t i = 0; i < length; i++)
        colons += name[i] == ':';
    if (!colon || colon == name || colon[-1] == ':' || colons <= colons_of_probe(name))
        return length;
    size_t before = (size_t)(colon - name);
    bool all_letters = before + 1 + strspn(colon + 1, MODIFIER_LETTERS) == length;
    return (all_letters && before + 1 < length) || is_generic(name, before) ? before : length;
}

static int take_modifiers(struct parser *parser, struct word *modifiers) {
    bool has_colon = *parser->at == ':';
    parser->at += has_colon;
    size_t length = strcspn(parser->at, ENDS_EVENT);
    if (has_colon && !length)
        return expected(parser, "modifiers after ':'");
    return take_word(parser, length, modifiers);
}

int take_event(struct parser *parser, struct written_event *event) {
    skip_blanks(parser);
    const char *start = parser->at;
    size_t length = name_length(start);
    if (!length)
        return expected(parser, "an event's name");
    *event = (struct written_event){.has_slashes = start[length] == '/'};
    if (!event->has_slashes)
        length = length_before_modifiers(start, length);

    int status = take_word(parser, length, &event->name);
    if (status == 0 && event->has_slashes) {
        parser->at++;
        status = take_terms(parser, '/', &event->terms);
    }
    if (status == 0)
        status = take_modifiers(parser, &event->modifiers);
    if (status < 0)
        return status;
    event->text = arena_text(&parser->events->arena, start, (size_t)(parser->at - start));
    return event->text ? 0 : fail_memory(parser->error);
}

/* perf lets a group have a name, which nothing shows. */
bool take_group_start(struct parser *parser) {
    skip_blanks(parser);
    const char *brace = parser->at + strcspn(parser->at, "/:" ENDS_EVENT);
    if (*brace != '{')
        return false;
    parser->at = brace + 1;
    return true;
}

int take_group_modifiers(struct parser *parser, struct word *modifiers) {
    skip_blanks(parser);
    return *parser->at == ':' ? take_modifiers(parser, modifiers) : take_word(parser, 0, modifiers);
}

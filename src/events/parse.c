/* Lists and groups of events in perf's syntax. */
#include "events/list.h"
#include "events/modifiers.h"
#include "events/resolve.h"

static int parse_event(struct parser *parser) {
    struct written_event event;
    int status = take_event(parser, &event);
    return status < 0 ? status : resolve_event(parser, &event);
}

/* Each match of a wildcard is a group of its own. */
static int parse_alone(struct parser *parser) {
    perch_events *events = parser->events;
    size_t first = events->names.count;
    int status = parse_event(parser);
    for (size_t i = first; status == 0 && i < events->names.count; i++)
        status = events_make_group(events, i, i + 1, parser->error);
    return status;
}

static int parse_group(struct parser *parser) {
    perch_events *events = parser->events;
    size_t first = events->names.count;
    int status;
    do {
        status = parse_event(parser);
    } while (status == 0 && take_character(parser, ','));
    if (status < 0)
        return status;
    if (!take_character(parser, '}'))
        return parser_fail(parser, parser->at, PERCH_SYNTAX, "expected ',' or the closing '}'");

    struct word modifiers;
    status = take_group_modifiers(parser, &modifiers);
    for (size_t i = events_first_part(events, first); status == 0 && i < events->parts.count; i++)
        status = apply_group_modifiers(parser, &events->parts.items[i], modifiers);
    return status < 0 ? status
                      : events_make_group(events, first, events->names.count, parser->error);
}

static int parse_list(struct parser *parser) {
    int status;
    do {
        status = take_group_start(parser) ? parse_group(parser) : parse_alone(parser);
    } while (status == 0 && take_character(parser, ','));
    if (status == 0 && !take_character(parser, '\0'))
        return parser_fail(parser, parser->at, PERCH_SYNTAX, "expected ',' or the end of the list");
    return status;
}

int perch_events_parse(perch_events *events, const char *text, perch_error *error) {
    size_t count = events->names.count;
    struct parser parser = {.events = events, .text = text, .at = text, .error = error};
    int status = parse_list(&parser);
    arena_free(&parser.scratch);
    if (status < 0)
        events_truncate(events, count);
    return status;
}

/* -e and --filter, which `record` and `stat` share. */
#include <stdio.h>
#include <string.h>

#include "cli.h"

/* The index of the argument that holds a flag's value. */
static int position_of(const char *value, char **argv) {
    int i = 0;
    while (argv[i] && (uintptr_t)value - (uintptr_t)argv[i] > strlen(argv[i]))
        i++;
    return i;
}

static const char *both_filters(const char *first, const char *second) {
    char *both = allocate(strlen(first) + strlen(second) + sizeof "() && ()");
    sprintf(both, "(%s) && (%s)", first, second);
    return both;
}

int parse_event_flags(const struct command *command, struct event_flags *flags, char **argv,
                      perch_error *error) {
    const char **text = flags->texts, **filter = flags->filter_texts;
    if (filter && (!text || position_of(*filter, argv) < position_of(*text, argv)))
        wrong_call(command, "--filter must follow the -e of its tracepoints");
    if (!text)
        return 0;
    const char **filters = filter ? allocate(PERCH_MAX_EVENTS * sizeof *filters) : NULL;
    flags->filters = filters;
    int status = perch_events_new(NULL, &flags->events, error);
    for (; status == 0 && *text; text++) {
        size_t first = perch_events_count(flags->events);
        status = perch_events_parse(flags->events, *text, error);
        for (; filter && *filter &&
               (!text[1] || position_of(*filter, argv) < position_of(text[1], argv));
             filter++)
            for (size_t i = first; i < perch_events_count(flags->events); i++)
                filters[i] = filters[i] ? both_filters(filters[i], *filter) : *filter;
    }
    return status;
}

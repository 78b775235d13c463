#include "events/terms.h"

#include <inttypes.h>

#include "base/text.h"
#include "events/cores.h"
#include "events/folder.h"
#include "events/generic.h"
#include "events/nearest.h"

/* A term without a value stands for 1. */
static int read_number(struct parser *parser, const struct term *term, uint64_t most,
                       uint64_t *value) {
    const struct word word = term->value;
    *value = 1;
    if (word.text && !span_to_number((struct span){word.text, strlen(word.text)}, value))
        return parser_fail(parser, word.at, PERCH_SYNTAX, "%s needs a number, not '%s'",
                           term->key.text, word.text);
    if (*value > most)
        return parser_fail(parser, word.at, PERCH_INVALID,
                           "%s is at most %" PRIu64 " (%#" PRIx64 ")", term->key.text, most, most);
    return 0;
}

/* Returns the position of the value among `choices`, which are separated by commas. */
static int read_choice(struct parser *parser, const struct term *term, const char *choices) {
    const char *rest = choices;
    struct span choice;
    for (int i = 0; term->value.text && text_next_item(&rest, ',', &choice); i++)
        if (span_equals(choice, term->value.text))
            return i;
    return parser_fail(parser, term->value.text ? term->value.at : term->key.at, PERCH_SYNTAX,
                       "%s is one of: %s", term->key.text, choices);
}

static int set_name(struct parser *parser, struct event_spec *spec, const struct term *term) {
    if (!term->value.text || !*term->value.text)
        return parser_fail(parser, term->key.at, PERCH_SYNTAX, "name needs a value");
    spec->name = arena_text(&parser->events->arena, term->value.text, strlen(term->value.text));
    spec->is_renamed = true;
    return spec->name ? 0 : fail_memory(parser->error);
}

static int set_period(struct parser *parser, struct event_spec *spec, const struct term *term) {
    spec->attr.flags &= ~ATTR_FREQ;
    int status = read_number(parser, term, INT64_MAX, &spec->attr.period);
    spec->never_samples = spec->attr.period == 0;
    return status;
}

static int set_frequency(struct parser *parser, struct event_spec *spec, const struct term *term) {
    int status = set_period(parser, spec, term);
    spec->attr.flags |= ATTR_FREQ;
    return status;
}

static int read_switch(struct parser *parser, const struct term *term, enum choice *choice) {
    uint64_t value;
    int status = read_number(parser, term, 1, &value);
    bool is_negated = text_starts_with(term->key.text, "no-");
    *choice = (value != 0) != is_negated ? CHOICE_YES : CHOICE_NO;
    return status;
}

static int set_time(struct parser *parser, struct event_spec *spec, const struct term *term) {
    return read_switch(parser, term, &spec->time);
}

static int set_inherit(struct parser *parser, struct event_spec *spec, const struct term *term) {
    return read_switch(parser, term, &spec->inherit);
}

static int set_overwrite(struct parser *parser, struct event_spec *spec, const struct term *term) {
    return read_switch(parser, term, &spec->overwrite);
}

static int set_call_graph(struct parser *parser, struct event_spec *spec, const struct term *term) {
    int choice = read_choice(parser, term, "no, fp, dwarf, lbr");
    if (choice >= 0)
        spec->call_graph = (enum call_graph)(CALL_GRAPH_NONE + choice);
    return MIN(choice, 0);
}

static int set_stack_size(struct parser *parser, struct event_spec *spec, const struct term *term) {
    uint64_t size;
    int status = read_number(parser, term, MAX_USER_STACK, &size);
    spec->attr.sample_stack_user = (uint32_t)align_up(size, sizeof(uint64_t));
    return status;
}

static int set_max_stack(struct parser *parser, struct event_spec *spec, const struct term *term) {
    uint64_t frames;
    int status = read_number(parser, term, UINT16_MAX, &frames);
    spec->attr.sample_max_stack = (uint16_t)frames;
    return status;
}

static int set_branches(struct parser *parser, struct event_spec *spec, const struct term *term) {
    const char *text = term->value.text ? term->value.text : "any";
    int status = branch_filter_parse(text, &spec->attr.branch_sample_type, parser->error);
    return status < 0 ? parser_point(parser, term->value.at, status) : 0;
}

static int set_aux_output(struct parser *parser, struct event_spec *spec, const struct term *term) {
    uint64_t wanted;
    int status = read_number(parser, term, 1, &wanted);
    spec->attr.flags |= wanted ? ATTR_AUX_OUTPUT : 0;
    return status;
}

static int set_aux_size(struct parser *parser, struct event_spec *spec, const struct term *term) {
    uint64_t size;
    int status = read_number(parser, term, RECORD_MAX_SIZE, &size);
    spec->attr.aux_sample_size = (uint32_t)size;
    return status;
}

static int set_aux_action(struct parser *parser, struct event_spec *spec, const struct term *term) {
    int bit = read_choice(parser, term, "start-paused, pause, resume");
    if (bit >= 0)
        spec->attr.aux_action |= 1U << bit;
    return MIN(bit, 0);
}

static const struct common_term {
    const char *key;
    int (*apply)(struct parser *parser, struct event_spec *spec, const struct term *term);
} common_terms[] = {
    {"name", set_name},
    {"period", set_period},
    {"freq", set_frequency},
    {"time", set_time},
    {"inherit", set_inherit},
    {"no-inherit", set_inherit},
    {"overwrite", set_overwrite},
    {"no-overwrite", set_overwrite},
    {"call-graph", set_call_graph},
    {"stack-size", set_stack_size},
    {"max-stack", set_max_stack},
    {"branch_type", set_branches},
    {"aux-output", set_aux_output},
    {"aux-sample-size", set_aux_size},
    {"aux-action", set_aux_action},
};

static bool offer_files(struct nearest *nearest, const struct pmu *pmu, const char *folder) {
    AUTO_PATHS glob_t paths = {0};
    if (!find_paths(&paths, pmu->folder, "%s/*", folder))
        return false;
    for (size_t i = 0; i < paths.gl_pathc; i++)
        if (is_alias_file(paths.gl_pathv[i]))
            nearest_offer(nearest, path_name(paths.gl_pathv[i]));
    return true;
}

static int unknown_term(struct parser *parser, const struct pmu *pmu, struct word key) {
    struct nearest nearest = {.wanted = key.text};
    for (size_t i = 0; i < COUNT_OF(common_terms); i++)
        nearest_offer(&nearest, common_terms[i].key);
    if (pmu && !(offer_files(&nearest, pmu, "format") && offer_files(&nearest, pmu, "events")))
        return fail_memory(parser->error);
    return parser_fail(parser, key.at, PERCH_NOT_FOUND, "%s has no term '%s'%s",
                       pmu ? pmu->name : "this event", key.text, nearest_advice(&nearest));
}

static int store(struct parser *parser, struct event_spec *spec, const struct term *term,
                 struct term_format format) {
    uint64_t value, most = UINT64_MAX >> (64 - __builtin_popcountll(format.bits));
    int status = read_number(parser, term, most, &value);
    format_store(format, value, &spec->attr);
    return status;
}

static int apply_setting(struct parser *parser, struct event_spec *spec, const struct pmu *pmu,
                         const struct term *term) {
    for (size_t i = 0; i < COUNT_OF(common_terms); i++)
        if (text_equal(term->key.text, common_terms[i].key))
            return common_terms[i].apply(parser, spec, term);
    struct term_format format = {.bits = UINT64_MAX};
    if (config_number(term->key.text, &format.config) ||
        (pmu && pmu_format(pmu, term->key.text, &format)))
        return store(parser, spec, term, format);
    return unknown_term(parser, pmu, term->key);
}

static bool has_term(struct terms terms, const char *key) {
    for (size_t i = 0; i < terms.count; i++)
        if (text_equal(terms.items[i].key.text, key))
            return true;
    return false;
}

static int expand_alias(struct parser *parser, struct event_spec *spec, const struct pmu *pmu,
                        const struct alias *alias, struct terms users) {
    struct terms terms = {0};
    int status = read_terms(parser, alias->terms, &terms);
    for (size_t i = 0; status == 0 && i < terms.count; i++) {
        const struct term *term = &terms.items[i];
        if (!term->value.text || !text_equal(term->value.text, "?"))
            status = apply_setting(parser, spec, pmu, term);
        else if (!has_term(users, term->key.text))
            status = fail(parser->error, PERCH_INVALID, "give a value for %s", term->key.text);
    }
    if (status < 0)
        return fail_within(parser->error, status, "%s/%s/", pmu->name, alias->terms);
    spec->scale = alias->scale;
    if (*alias->unit &&
        !(spec->unit = arena_text(&parser->events->arena, alias->unit, strlen(alias->unit))))
        return fail_memory(parser->error);
    return 0;
}

/* Returns 1 if the term names an event, as in "cpu/cycles/", "msr/event=tsc/" or "cpu/r1a8/". */
static int apply_event_term(struct parser *parser, struct event_spec *spec, const struct pmu *pmu,
                            const struct term *term, struct terms users) {
    if (term->value.text && !text_equal(term->key.text, "event"))
        return 0;
    const char *name = term->value.text ? term->value.text : term->key.text;
    struct alias alias;
    if (pmu_alias(pmu, name, &alias)) {
        int status = expand_alias(parser, spec, pmu, &alias, users);
        return status < 0 ? status : 1;
    }
    uint32_t type;
    uint64_t config;
    if (!generic_find(name, &type, &config) || type == PERF_TYPE_SOFTWARE ||
        (type != PERF_TYPE_RAW && !pmu->is_core))
        return 0;
    spec->attr.type = type;
    spec->attr.config = config;
    bool needs_aim = type == PERF_TYPE_RAW || parser->events->pmus->is_hybrid;
    int status = needs_aim ? aim_at_core(parser->events, spec, pmu, parser->error) : 0;
    return status < 0 ? status : 1;
}

/* The event comes first wherever it is written, so that the other terms can adjust it. */
int apply_terms(struct parser *parser, struct event_spec *spec, const struct pmu *pmu,
                struct terms terms) {
    const struct term *event = NULL;
    for (size_t i = 0; pmu && !event && i < terms.count; i++) {
        int status = apply_event_term(parser, spec, pmu, &terms.items[i], terms);
        if (status < 0)
            return parser_point(parser, terms.items[i].key.at, status);
        event = status ? &terms.items[i] : NULL;
    }
    int status = 0;
    for (size_t i = 0; status == 0 && i < terms.count; i++)
        if (&terms.items[i] != event)
            status = apply_setting(parser, spec, pmu, &terms.items[i]);
    return status;
}

int apply_alias(struct parser *parser, struct event_spec *spec, const struct pmu *pmu,
                const struct alias *alias, struct terms terms) {
    int status = expand_alias(parser, spec, pmu, alias, terms);
    for (size_t i = 0; status == 0 && i < terms.count; i++)
        status = apply_setting(parser, spec, pmu, &terms.items[i]);
    return status;
}

/* A profile from folded text: one "root;...;leaf WEIGHT" a line, or "root;...;leaf OLD NEW". */
#include "base/error.h"
#include "profile/build.h"
#include "profile/noise.h"
#include "profile/text_file.h"
#include "profile/transform.h"

struct parser {
    const perch_input *input;
    struct profile *profile;
    bool has_two_counts;
    uint32_t contexts[SIDE_COUNT]; /* NO_ID for a count that is not wanted; a lone one is NEW */
    struct map frames;             /* their ids plus one, by label */
    size_t rounded_count;
};

static struct span take_last_digits(struct span *line) {
    size_t end = line->length;
    while (line->length && line->start[line->length - 1] >= '0' &&
           line->start[line->length - 1] <= '9')
        line->length--;
    return (struct span){line->start + line->length, end - line->length};
}

/* Takes the number off the end of a line. Some tools write fractions, which are rounded. */
static bool take_weight(struct parser *parser, struct span *line, uint64_t *weight) {
    struct span whole = take_last_digits(line), fraction = {0};
    if (span_strip_end(line, ".")) {
        fraction = whole;
        whole = take_last_digits(line);
    }
    if (!span_to_number(whole, weight) || *weight > INT64_MAX)
        return false;
    *weight += fraction.length && fraction.start[0] >= '5';
    if (!text_strip_blanks(line, span_strip_end) || !line->length)
        return false;
    while (span_strip_end(&fraction, "0"))
        continue;
    parser->rounded_count += fraction.length > 0;
    return true;
}

static uint32_t frame_named(struct parser *parser, struct span name) {
    const char *label = pool_intern(&parser->profile->strings, name.start, name.length);
    if (!label)
        return NO_ID;
    uint32_t id = (uint32_t)map_get(&parser->frames, pool_id(label)) - 1;
    if (id != NO_ID)
        return id;
    /* The suffixes are a convention of other flame graph tools. */
    struct profile_frame frame = {.key.label = label};
    frame.key.flags = (text_ends_with(label, "_[k]") ? FRAME_KERNEL : 0) |
                      (text_ends_with(label, "_[i]") ? FRAME_INLINE : 0) |
                      (text_ends_with(label, "_[j]") ? FRAME_JIT : 0) |
                      (text_equal(label, "[truncated]") ? FRAME_MARK : 0);
    id = profile_add_frame(parser->profile, frame);
    return id != NO_ID && map_put(&parser->frames, pool_id(label), id + UINT64_C(1)) ? id : NO_ID;
}

static bool add_stack(struct parser *parser, struct span stack, const uint64_t *weights) {
    uint32_t node = NO_ID;
    for (const char *at = stack.start, *end = at + stack.length; at < end;) {
        const char *stop = memchr(at, ';', (size_t)(end - at));
        struct span name = {at, (size_t)((stop ? stop : end) - at)};
        node = profile_add_node(parser->profile, node, frame_named(parser, name));
        if (node == NO_ID)
            return false;
        at = stop ? stop + 1 : end;
    }
    for (enum side side = OLD; side <= NEW; side++) {
        struct row_key key = {node, parser->contexts[side]};
        if (weights[side] && key.context != NO_ID &&
            profile_add_samples(parser->profile, key, weights[side], weights[side]) == NO_ID)
            return false;
    }
    return true;
}

static bool is_empty(struct span *line) {
    text_strip_blanks(line, span_strip_start);
    return !line->length || (text_is_comment(*line) && !memchr(line->start, ';', line->length));
}

/* A name may end in a number too, but hardly every name does, and it has no tab before it. */
static bool has_two_counts(struct cursor text) {
    struct parser scratch = {0};
    size_t pairs = 0, others = 0;
    uint64_t weight;
    for (struct span line; text_next_line(&text, &line);) {
        if (is_empty(&line) || !take_weight(&scratch, &line, &weight))
            continue;
        bool has_tab = line.start[line.length] == '\t';
        if (take_weight(&scratch, &line, &weight) && has_tab == (line.start[line.length] == '\t'))
            pairs++;
        else if (cursor_left(&text) || text.bytes[text.size - 1] == '\n')
            return false;
        else
            others++; /* the file may be cut short */
    }
    return pairs > others;
}

static int parse_lines(struct parser *parser, struct cursor text, perch_error *error) {
    const perch_input *input = parser->input;
    struct line_tally tally = {0};
    for (struct span line; text_next_line(&text, &line);) {
        uint64_t weights[SIDE_COUNT] = {0};
        tally.line++;
        if (is_empty(&line))
            continue;
        if (!take_weight(parser, &line, &weights[NEW]) ||
            (parser->has_two_counts && !take_weight(parser, &line, &weights[OLD])))
            tally_bad_line(&tally);
        else if (add_stack(parser, line, weights))
            tally.good++;
        else
            return fail_memory(error);
    }
    int status = tally_judge(&tally, input, "does not end in a weight", error);
    if (status == 0 && parser->rounded_count)
        notify(input->listener, "%s: rounded %zu weight%s; scale small ones up to whole numbers",
               input->path, parser->rounded_count, plural(parser->rounded_count));
    return status;
}

static int apply_patterns(const perch_input *input, struct profile *profile, perch_error *error) {
    CLEANUP(patterns_free) struct patterns patterns;
    int status = patterns_compile(&patterns, input, error);
    if (status < 0)
        return status;
    if (!profile_filter(profile, &patterns))
        return fail_memory(error);
    vec_each (event, &profile->events)
        profile->quality.samples += event->samples;
    return 0;
}

static bool wants_side(const perch_input *input, unsigned detail, enum side side) {
    if (input->events)
        return text_list_has(input->events, side_name(side));
    return side == NEW || detail & (PROFILE_ALL_EVENTS | PROFILE_BOTH_SIDES);
}

static bool add_contexts(struct parser *parser, unsigned detail) {
    struct profile *profile = parser->profile;
    struct profile_origin origin = {parser->input->path, .is_folded = true,
                                    .has_two_counts = parser->has_two_counts};
    struct context_key key = {.pid = -1, .tid = -1, .cpu = -1};
    key.origin = profile_add_origin(profile, &origin);
    for (enum side side = OLD; side <= NEW; side++) {
        parser->contexts[side] = NO_ID;
        if (parser->has_two_counts ? !wants_side(parser->input, detail, side) : side == OLD)
            continue;
        const char *name = parser->has_two_counts ? side_name(side) : "samples";
        key.event = profile_add_event(profile, (struct profile_event){name, "samples"});
        if ((parser->contexts[side] = profile_add_context(profile, key)) == NO_ID)
            return false;
    }
    return key.origin != NO_ID;
}

static void note_two_counts(const struct parser *parser) {
    const char *path = parser->input->path;
    notify(parser->input->listener,
           "%s has an old and a new count on each line%s; `perch diff %s` compares them", path,
           parser->contexts[OLD] == NO_ID ? ", and this is the new one" : "", path);
}

int profile_read_folded(const perch_input *input, const struct profile_options *options,
                        struct cursor text, struct profile *profile, perch_error *error) {
    struct parser parser = {input, profile, has_two_counts(text)};
    perch_input others = *input;
    others.focus = others.ignore = others.hide = NULL;
    others.events = parser.has_two_counts ? NULL : input->events;
    if (input_has_filter(&others) || input->wall)
        return fail(error, PERCH_UNSUPPORTED,
                    "%s: filters cannot apply to folded text, but for --focus, --ignore and --hide",
                    input->path);
    int status = add_contexts(&parser, options->detail) ? parse_lines(&parser, text, error)
                                                        : fail_memory(error);
    map_free(&parser.frames);
    if (status == 0 && parser.has_two_counts && !input->events &&
        !(options->detail & PROFILE_BOTH_SIDES))
        note_two_counts(&parser);
    return status < 0 ? status : apply_patterns(input, profile, error);
}

/* A profile from folded text: one "root;...;leaf WEIGHT" a line. */
#include "base/cursor.h"
#include "base/error.h"
#include "profile/build.h"
#include "profile/text_file.h"
#include "profile/transform.h"

#define UTF8_BOM "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

struct parser {
    const perch_input *input;
    struct profile *profile;
    uint32_t context;
    struct map frames; /* their ids plus one, by label */
    size_t rounded_count;
};

static bool strip_start(struct span *span, const char *text) {
    size_t length = strlen(text);
    if (span->length < length || memcmp(span->start, text, length) != 0)
        return false;
    *span = (struct span){span->start + length, span->length - length};
    return true;
}

static bool strip_end(struct span *span, const char *text) {
    size_t length = strlen(text);
    if (span->length < length || memcmp(span->start + span->length - length, text, length) != 0)
        return false;
    span->length -= length;
    return true;
}

/* Returns whether there were blanks to take off. */
static bool strip_blanks(struct span *span, bool (*strip)(struct span *, const char *)) {
    size_t before = span->length;
    while (strip(span, " ") || strip(span, "\t") || strip(span, NO_BREAK_SPACE) ||
           strip(span, UTF8_BOM) || strip(span, "\x1a"))
        continue;
    return span->length < before;
}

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
    if (strip_end(line, ".")) {
        fraction = whole;
        whole = take_last_digits(line);
    }
    if (!span_to_number(whole, weight) || *weight > INT64_MAX)
        return false;
    *weight += fraction.length && fraction.start[0] >= '5';
    if (!strip_blanks(line, strip_end) || !line->length)
        return false;
    while (strip_end(&fraction, "0"))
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

static bool add_stack(struct parser *parser, struct span stack, uint64_t weight) {
    uint32_t node = NO_ID;
    for (const char *at = stack.start, *end = at + stack.length; at < end;) {
        const char *stop = memchr(at, ';', (size_t)(end - at));
        struct span name = {at, (size_t)((stop ? stop : end) - at)};
        node = profile_add_node(parser->profile, node, frame_named(parser, name));
        if (node == NO_ID)
            return false;
        at = stop ? stop + 1 : end;
    }
    struct row_key key = {node, parser->context};
    parser->profile->quality.samples += weight;
    return !weight || profile_add_samples(parser->profile, key, weight, weight) != NO_ID;
}

static int parse_lines(struct parser *parser, struct cursor text, perch_error *error) {
    const perch_input *input = parser->input;
    size_t number = 0, good_count = 0, bad_count = 0, first_bad = 0;
    for (struct span line; cursor_line(&text, &line);) {
        number++;
        strip_blanks(&line, strip_start);
        strip_blanks(&line, strip_end);
        uint64_t weight;
        if (!line.length || (line.start[0] == '#' && !memchr(line.start, ';', line.length)))
            continue;
        if (!take_weight(parser, &line, &weight)) {
            first_bad = bad_count++ ? first_bad : number;
            continue;
        }
        good_count++;
        if (!add_stack(parser, line, weight))
            return fail_memory(error);
    }
    if (bad_count && bad_count >= good_count)
        return fail(error, PERCH_NOT_A_RECORDING,
                    "%s: not a recording, nor folded stacks: line %zu does not end in a weight; "
                    "make one with `perch record`",
                    input->path, first_bad);
    if (bad_count && input->strict)
        return fail(error, PERCH_DAMAGED, "%s: line %zu does not end in a weight", input->path,
                    first_bad);
    if (bad_count)
        notify(input->listener, "%s: left out %zu line%s without a weight; the first is line %zu",
               input->path, bad_count, plural(bad_count), first_bad);
    if (parser->rounded_count)
        notify(input->listener, "%s: rounded %zu weight%s; scale small ones up to whole numbers",
               input->path, parser->rounded_count, plural(parser->rounded_count));
    return 0;
}

static int apply_patterns(const perch_input *input, struct profile *profile, perch_error *error) {
    CLEANUP(patterns_free) struct patterns patterns;
    int status = patterns_compile(&patterns, input, error);
    if (status < 0)
        return status;
    if (!profile_filter(profile, &patterns))
        return fail_memory(error);
    profile->quality.samples = profile->events.items[0].samples;
    return 0;
}

int profile_read_folded(const perch_input *input, int fd, struct profile *profile,
                        perch_error *error) {
    perch_input others = *input;
    others.focus = others.ignore = others.hide = NULL;
    if (input_has_filter(&others) || input->wall)
        return fail(error, PERCH_UNSUPPORTED,
                    "%s: filters cannot apply to folded text, but for --focus, --ignore and --hide",
                    input->path);
    AUTO_OUT struct out text = out_to_memory();
    int status = text_file_read(input->path, fd, &text, error);
    if (status < 0)
        return status;
    struct context_key context = {.pid = -1, .tid = -1, .cpu = -1};
    context.event = profile_add_event(profile, (struct profile_event){"samples", "samples"});
    context.origin = profile_add_origin(profile, &(struct profile_origin){input->path});
    struct parser parser = {input, profile, profile_add_context(profile, context)};
    status = parser.context == NO_ID
                 ? fail_memory(error)
                 : parse_lines(&parser, cursor_over(text.bytes, text.size, false), error);
    map_free(&parser.frames);
    return status < 0 ? status : apply_patterns(input, profile, error);
}

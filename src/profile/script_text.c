/* A profile from the text of `perf script`: a line for each sample, and then for each call. */
#include <inttypes.h>

#include "base/error.h"
#include "profile/build.h"
#include "profile/script_line.h"
#include "profile/text_file.h"
#include "profile/transform.h"
#include "records/hybrid.h"
#include "samples/filter.h"

/* What the first lines of a text look like. */
struct survey {
    size_t script_lines, folded_lines;
    bool has_times, has_heads;
};

struct call_text {
    struct span line, source;
};

struct parser {
    const perch_input *input;
    unsigned detail;
    struct profile *profile;
    struct survey survey;
    struct filter filter;
    struct pool texts; /* of calls, events and the names of threads */
    struct map frames; /* their ids plus one, by the text of a call */
    struct out label;
    struct line_tally tally;

    /* The sample that is being read. */
    bool is_open;
    struct script_head head;
    struct span head_source;
    VEC(struct call_text) calls; /* innermost first */
};

static void parser_free(struct parser *parser) {
    filter_free(&parser->filter);
    pool_free(&parser->texts);
    map_free(&parser->frames);
    out_free(&parser->label);
    vec_free(&parser->calls);
}

static bool ends_in_weight(struct span line) {
    size_t at = line.length;
    while (at && strchr("0123456789.", line.start[at - 1]))
        at--;
    return at && at < line.length && strchr(" \t", line.start[at - 1]);
}

static struct survey survey_text(struct cursor text) {
    enum { SURVEYED_LINES = 2000 };
    struct survey survey = {0};
    struct span line;
    for (size_t i = 0; i < SURVEYED_LINES && text_next_line(&text, &line); i++) {
        if (!line.length || text_is_comment(line) || script_is_remark(line))
            continue;
        struct script_head head = script_read_head(line);
        bool is_call = script_is_in_chain(line), has_who = head.comm.length || head.tid >= 0;
        bool is_timed = head.has_time && (has_who || head.event.length);
        survey.has_times |= head.has_time;
        survey.has_heads |=
            !is_call && (head.has_time || head.event.length || line.start[0] != ' ');
        if (is_timed || ((is_call || head.call.length) && !memchr(line.start, ';', line.length)))
            survey.script_lines++;
        else
            survey.folded_lines += ends_in_weight(line);
    }
    return survey;
}

bool text_is_from_script(struct cursor text) {
    struct survey survey = survey_text(text);
    return survey.script_lines > survey.folded_lines;
}

/* Frames */

static bool is_in_kernel(const struct script_call *call, const char *binary) {
    if (!binary || text_equal(binary, "[unknown]"))
        return call->ip >> 63 && !binary;
    return text_starts_with(binary, "[kernel.") || strstr(binary, "vmlinux") ||
           (call->ip >> 63 && !text_equal(binary, "[vsyscall]")) || text_ends_with(binary, ".ko");
}

static bool is_generated(const char *binary) {
    const char *name = binary ? path_name(binary) : "";
    return (text_starts_with(name, "perf-") && text_ends_with(name, ".map")) ||
           text_starts_with(name, "jitted-");
}

static const char *label_of(struct parser *parser, const struct script_call *call,
                            const struct frame_key *key) {
    struct out *label = &parser->label;
    label->size = 0;
    if (!(key->flags & FRAME_UNNAMED))
        out_bytes(label, call->symbol.start, call->symbol.length);
    else if (key->binary && !(key->flags & (FRAME_KERNEL | FRAME_JIT)))
        out_format(label, "%s+0x%" PRIx64, key->binary_name, call->ip);
    else if (!call->symbol.length && !call->binary.length)
        out_format(label, "0x%" PRIx64, call->ip);
    else
        out_text(label, "[unknown]");
    return out_string(label);
}

/* NULL for an empty text, and when memory runs out. */
static const char *keep(struct parser *parser, struct span text) {
    return text.length ? pool_intern(&parser->texts, text.start, text.length) : NULL;
}

static bool is_inlined(struct call_text text) {
    return span_strip_end(&text.line, " (inlined)") || span_strip_end(&text.source, " (inlined)");
}

/* Inlined code names no binary, so it takes that of the frame `outer`. */
static uint32_t read_frame(struct parser *parser, struct call_text text, uint32_t outer) {
    struct script_call call;
    script_read_call(text.line, &call);
    struct frame_key key = {.binary = keep(parser, call.binary)};
    struct span file = {0};
    if (parser->detail & PROFILE_LINES && script_read_source(text.source, &file, &key.line))
        key.file = keep(parser, file);
    if ((call.binary.length && !key.binary) || (file.length && !key.file))
        return NO_ID;
    if (is_inlined(text) && !key.binary && outer != NO_ID)
        key.binary = parser->profile->frames.items[outer].key.binary;

    bool is_named = call.symbol.length && !span_equals(call.symbol, "[unknown]");
    key.flags = (is_inlined(text) ? FRAME_INLINE : 0) | (is_named ? 0 : FRAME_UNNAMED) |
                (is_in_kernel(&call, key.binary) ? FRAME_KERNEL : 0) |
                (is_generated(key.binary) ? FRAME_JIT : 0);
    if (key.binary && text_equal(key.binary, "[unknown]"))
        key.binary = NULL;
    key.binary_name = key.binary ? path_name(key.binary) : NULL;
    key.offset = parser->detail & PROFILE_ADDRESSES ? call.ip : 0;
    key.label = label_of(parser, &call, &key);
    return key.label ? profile_add_frame(parser->profile, (struct profile_frame){key}) : NO_ID;
}

/* Most lines come again and again, and mean the same each time. */
static uint32_t frame_of(struct parser *parser, struct call_text text, uint32_t outer) {
    if (is_inlined(text) || (text.source.length && parser->detail & PROFILE_LINES))
        return read_frame(parser, text, outer);
    const char *line = keep(parser, text.line);
    uint32_t id = line ? (uint32_t)map_get(&parser->frames, pool_id(line)) - 1 : NO_ID;
    if (id != NO_ID || !line)
        return id;
    id = read_frame(parser, text, outer);
    return id != NO_ID && map_put(&parser->frames, pool_id(line), id + UINT64_C(1)) ? id : NO_ID;
}

/* Samples */

/* A chain has the sampled address too. */
static bool list_calls(struct parser *parser) {
    static const char nothing[] = "0 [unknown]";
    struct call_text only = {parser->head.call, parser->head_source};
    if (!only.line.length)
        only.line = (struct span){nothing, strlen(nothing)};
    return parser->calls.count || vec_push(&parser->calls, only);
}

/* How many calls stand for the sampled address: inlined code, and the function that holds it. */
static size_t count_leaf_calls(const struct parser *parser) {
    size_t count = 1;
    while (count < parser->calls.count && is_inlined(parser->calls.items[count - 1]))
        count++;
    return count;
}

static uint32_t add_stack(struct parser *parser) {
    const perch_input *input = parser->input;
    uint32_t node = NO_ID, frame = NO_ID;
    for (size_t i = input->no_stacks ? count_leaf_calls(parser) : parser->calls.count; i--;) {
        if (input->no_inline && node != NO_ID && is_inlined(parser->calls.items[i]))
            continue;
        frame = frame_of(parser, parser->calls.items[i], frame);
        if ((node = profile_add_node(parser->profile, node, frame)) == NO_ID)
            break;
    }
    return node;
}

static bool passes_code(const struct parser *parser, uint32_t node) {
    for (const struct profile *profile = parser->profile; node != NO_ID;
         node = profile->nodes.items[node].key.parent) {
        const struct frame_key *key = profile_frame_of(profile, node);
        perch_frame frame = {key->label, .binary = key->binary, .binary_name = key->binary_name};
        if (filter_passes_code(&parser->filter, &frame, 1))
            return true;
        if (!(key->flags & FRAME_INLINE))
            break;
    }
    return false;
}

static bool passes_head(struct parser *parser, const char *event, const char *comm) {
    const struct script_head *head = &parser->head;
    perch_record record = {.pid = head->pid,
                           .tid = head->tid,
                           .time = head->time,
                           .cpu = (uint32_t)head->cpu,
                           .known = head->cpu < 0 ? 0 : PERF_SAMPLE_CPU};
    if (parser->filter.awaits_origin)
        filter_set_origin(&parser->filter, head->time);
    return filter_passes_event(&parser->filter, &(perch_event){.name = (char *)event}) &&
           filter_passes_task(&parser->filter, &record) &&
           filter_passes_moment(&parser->filter, &record, comm ? comm : "");
}

static bool weighs_periods(const struct parser *parser) {
    const char *weight = parser->input->weight;
    return parser->head.has_period && (!weight || text_equal(weight, "period"));
}

static uint32_t add_context(struct parser *parser, const char *event, const char *comm) {
    const struct script_head *head = &parser->head;
    bool is_time = text_starts_with(event, "cpu-clock") || text_starts_with(event, "task-clock") ||
                   text_starts_with(event, "offcpu-time");
    const char *unit = !weighs_periods(parser) ? "samples" : is_time ? "nanoseconds" : "count";
    struct context_key key = {
        .comm = comm,
        .pid = parser->detail & PROFILE_THREADS ? head->pid : -1,
        .tid = parser->detail & PROFILE_THREADS ? head->tid : -1,
        .cpu = parser->detail & PROFILE_CPUS ? head->cpu : -1,
        .wait = parser->detail & PROFILE_WAITS ? WAIT_RUNNING : 0,
        .event = profile_add_event(parser->profile, (struct profile_event){event, unit}),
    };
    return profile_add_context(parser->profile, key);
}

static bool add_time(struct parser *parser, struct profile_tick tick) {
    struct profile_origin *origin = &parser->profile->origins.items[0];
    origin->first_time = origin->last_time ? MIN(origin->first_time, tick.time) : tick.time;
    origin->last_time = MAX(origin->last_time, tick.time);
    return !(parser->detail & PROFILE_TIMELINE) || vec_push(&parser->profile->timeline, tick);
}

static bool add_sample(struct parser *parser) {
    const struct script_head *head = &parser->head;
    const char *event = head->event.length ? keep(parser, head->event) : "samples";
    const char *comm = keep(parser, head->comm);
    if (!event || (head->comm.length && !comm) || !list_calls(parser))
        return false;
    if (!passes_head(parser, event, comm))
        return true;
    struct row_key key = {add_stack(parser)};
    if (key.node != NO_ID && !passes_code(parser, key.node))
        return true;
    key.context = add_context(parser, event, comm);
    struct profile_tick tick = {head->time, weighs_periods(parser) ? head->period : 1};
    tick.row = profile_add_samples(parser->profile, key, 1, tick.weight);
    return tick.row != NO_ID && (!head->has_time || add_time(parser, tick));
}

static bool end_sample(struct parser *parser) {
    bool ok = !parser->is_open || add_sample(parser);
    parser->is_open = false;
    parser->head = (struct script_head){.pid = -1, .tid = -1, .cpu = -1};
    parser->head_source = (struct span){0};
    parser->calls.count = 0;
    return ok;
}

/* Lines */

/* Where the heads have times, a call needs no indentation to be told from one. */
static bool is_call(const struct parser *parser, struct span line) {
    return script_is_in_chain(line) ||
           (parser->survey.has_times && script_read_call(line, &(struct script_call){0}) &&
            !script_read_head(line).has_time);
}

static bool add_call(struct parser *parser, struct span line) {
    if (!parser->is_open && parser->survey.has_heads) {
        tally_bad_line(&parser->tally); /* its head was cut off */
        return true;
    }
    parser->tally.good++;
    parser->is_open = true;
    return vec_push(&parser->calls, (struct call_text){line});
}

static bool add_head(struct parser *parser, struct span line) {
    struct script_head head = script_read_head(line);
    if (parser->survey.has_times && !head.has_time) {
        tally_bad_line(&parser->tally);
        return true;
    }
    parser->tally.good++;
    bool ok = end_sample(parser);
    parser->is_open = true;
    parser->head = head;
    return ok;
}

static bool add_line(struct parser *parser, struct span line) {
    if (!line.length)
        return parser->survey.has_heads || !parser->calls.count || end_sample(parser);
    if (is_call(parser, line))
        return add_call(parser, line);
    if (text_is_comment(line) || script_is_remark(line))
        return true;
    if (!parser->is_open || !script_read_source(line, &(struct span){0}, &(uint32_t){0}) ||
        script_read_head(line).has_time)
        return add_head(parser, line);
    *(parser->calls.count ? &vec_last(&parser->calls)->source : &parser->head_source) = line;
    return true;
}

static bool count_unnamed(struct profile *profile) {
    static const char advice[] = "the text has no names for them; run perf script with the field "
                                 "sym where the binaries are, or read the recording itself";
    struct quality *quality = &profile->quality;
    vec_each (row, &profile->rows) {
        quality->samples += row->samples;
        for (uint32_t node = row->key.node; node != NO_ID;
             node = profile->nodes.items[node].key.parent) {
            const struct frame_key *frame = profile_frame_of(profile, node);
            quality->frames += frame->flags & FRAME_INLINE ? 0 : row->samples;
            if (frame->flags & FRAME_UNNAMED &&
                !quality_add_unnamed(quality, frame->binary_name, row->samples,
                                     node == row->key.node ? row->samples : 0, advice))
                return false;
        }
    }
    return true;
}

static int parse(struct parser *parser, struct cursor text, perch_error *error) {
    struct profile *profile = parser->profile;
    bool ok = profile_add_origin(profile, &(struct profile_origin){parser->input->path}) != NO_ID;
    for (struct span line; ok && text_next_line(&text, &line);) {
        parser->tally.line++;
        ok = add_line(parser, line);
    }
    if (!ok || !end_sample(parser) || !profile_filter(profile, &parser->filter.patterns) ||
        !count_unnamed(profile))
        return fail_memory(error);
    return tally_judge(&parser->tally, parser->input, "is no part of a sample of perf script",
                       error);
}

int profile_read_script(const perch_input *input, const struct profile_options *options,
                        struct cursor text, struct profile *profile, perch_error *error) {
    const char *weight = input->weight ? input->weight : "period";
    if (input->where || input->wall || input->labels ||
        !(text_equal(weight, "period") || text_equal(weight, "samples")))
        return fail(error, PERCH_UNSUPPORTED,
                    "%s: --where, --wall, --label and weights other than period and samples need "
                    "the recording, not the text of perf script",
                    input->path);
    CLEANUP(parser_free)
    struct parser parser = {input, options->detail, profile, survey_text(text),
                            .label = out_to_memory()};
    int status = filter_init(&parser.filter, input, error);
    return status < 0 ? status : parse(&parser, text, error);
}

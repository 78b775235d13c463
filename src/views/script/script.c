/* `script` works in batches: while this thread reads the next, others turn the last into text.
 * A batch holds copies of all that its text needs, so they share nothing that changes. */
#include "base/error.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/text.h"
#include "base/threads.h"
#include "tracepoint/print.h"
#include "views/script/text.h"

enum { BATCH_LINES = 16384, BATCH_CALLS = 49152, BATCH_BYTES = 1 << 20, PIECES = 16 };

/* How an event's samples are shown. */
struct style {
    unsigned fields;
    const perch_format *late_format; /* prints the raw data, if that needs nothing else */
    struct span name;                /* padded */
    VEC(const struct span *) texts;  /* by location; NULL until a batch needs it */
};

struct line {
    struct line_start start;
    struct style *style; /* NULL for a line that is all in `before` */
    uint64_t period, ip;
    /* Where its parts end in the batch's bytes and calls. Each starts where the last one ended. */
    uint32_t raw_end, before_end, after_end, calls_end;
};

struct batch {
    VEC(struct line) lines;
    struct out bytes;
    VEC(uint32_t) calls;            /* locations */
    VEC(const struct span *) texts; /* one for each call */
};

struct script {
    perch_script_options options;
    struct field_choice choice;
    perch_samples *samples;
    bool is_pipe, shows_stacks;
    struct arena arena;
    struct map styles; /* by the event's index */
    struct out scratch;
    uint64_t time_origin;

    struct batch batches[2], *reading, *writing;
    struct out pieces[PIECES];
    int status; /* of reading: 1 while there is more */
    perch_error *error;
};

static void script_free(struct script *script) {
    perch_samples_close(script->samples);
    size_t position = 0;
    for (struct style *style; (style = map_next_pointer(&script->styles, &position));)
        vec_free(&style->texts);
    map_free(&script->styles);
    arena_free(&script->arena);
    out_free(&script->scratch);
    for (struct batch *batch = script->batches; batch < script->batches + 2; batch++) {
        vec_free(&batch->lines);
        out_free(&batch->bytes);
        vec_free(&batch->calls);
        vec_free(&batch->texts);
    }
    for (size_t i = 0; i < PIECES; i++)
        out_free(&script->pieces[i]);
}

/* Moves what is in the scratch buffer to the arena. */
static struct span *keep_scratch(struct script *script) {
    struct out *scratch = &script->scratch;
    struct span *span = arena_alloc(&script->arena, 1, sizeof *span + scratch->size);
    if (!span || !out_string(scratch))
        return NULL;
    *span = (struct span){memcpy(span + 1, scratch->bytes, scratch->size), scratch->size};
    scratch->size = 0;
    return span;
}

static struct style *style_of(struct script *script, const perch_event *event) {
    struct style *style = map_get_pointer(&script->styles, event->index);
    if (style)
        return style;
    size_t width = 0;
    vec_each (other, &perch_samples_header(script->samples)->events.all)
        width = MAX(width, plain_width((*other)->name));
    out_plain_right(&script->scratch, event->name, width);
    out_text(&script->scratch, ": ");
    const struct span *name = keep_scratch(script);
    style = arena_new(&script->arena, struct style, 1);
    if (!name || !style || !map_put_pointer(&script->styles, event->index, style))
        return NULL;
    style->name = *name;
    style->fields = fields_of_event(&script->choice, event, script->shows_stacks);
    if (style->fields & SHOW_TRACE && !tracepoint_needs_symbols(event->format)) {
        style->late_format = event->format;
        style->fields &= ~SHOW_TRACE;
    }
    if (script->options.nanoseconds)
        style->fields |= SHOW_NANOSECONDS;
    return style;
}

/* perf's layout has no place for the mark at the root of a cut stack. */
static bool add_calls(struct script *script, unsigned fields) {
    struct batch *batch = script->reading;
    size_t count = fields & SHOW_STACK ? samples_count_calls(script->samples) : 1;
    if (script->options.max_stack)
        count = MIN(count, script->options.max_stack);
    if (!vec_reserve(&batch->calls, batch->calls.count + count) ||
        !samples_locate_calls(script->samples, count, batch->calls.items + batch->calls.count))
        return false;
    batch->calls.count += count;
    return true;
}

static bool add_line(struct script *script, const perch_sample *sample, const perch_event *event,
                     uint64_t period) {
    struct batch *batch = script->reading;
    const perch_record *record = sample->record;
    struct style *style = style_of(script, event);
    if (!style || !vec_reserve(&batch->lines, batch->lines.count + 1))
        return false;
    if (!style->fields && !style->late_format)
        return true;
    struct line *line = &batch->lines.items[batch->lines.count++];
    uint64_t time = shown_time(record->time, &script->options, style->fields, &script->time_origin);
    line->start = (struct line_start){sample->comm, time,        record->pid,
                                      record->tid,  record->cpu, record->misc};
    line->style = style;
    line->period = period;
    line->ip = record->sample->ip;
    if (style->late_format)
        out_bytes(&batch->bytes, record->sample->raw, record->sample->raw_size);
    line->raw_end = (uint32_t)batch->bytes.size;
    if (style->fields & SHOWN_BEFORE_IP)
        write_before_ip(&batch->bytes, script->samples, sample,
                        event == sample->event ? style->fields : style->fields & ~SHOW_TRACE);
    line->before_end = (uint32_t)batch->bytes.size;
    if (style->fields & SHOWN_AFTER_IP)
        write_after_ip(&batch->bytes, script->samples, sample, style->fields);
    line->after_end = (uint32_t)batch->bytes.size;
    bool ok = !(style->fields & SHOW_IP) || add_calls(script, style->fields);
    line->calls_end = (uint32_t)batch->calls.count;
    return ok;
}

/* As in perf, a sampled group gives a line for each counter that has risen. */
static bool add_sample(struct script *script, const perch_sample *sample) {
    for (size_t i = 0; i < sample->counter_count; i++) {
        const perch_sample_counter *counter = &sample->counters[i];
        if (counter->change && samples_want_event(script->samples, counter->event) &&
            !add_line(script, sample, counter->event, counter->change))
            return false;
    }
    return sample->counter_count || add_line(script, sample, sample->event, sample->period);
}

static bool add_other_record(struct script *script, const perch_record *record) {
    struct batch *batch = script->reading;
    const perch_event *event = record->event
                                   ? record->event
                                   : perch_header_event(perch_samples_header(script->samples), 0);
    if (!event)
        return true;
    const struct style *style = style_of(script, event);
    uint32_t start = (uint32_t)batch->bytes.size;
    if (style)
        write_other_record(&batch->bytes, script->samples, record, &script->options, style->fields,
                           &script->time_origin);
    uint32_t end = (uint32_t)batch->bytes.size;
    struct line line = {.raw_end = start,
                        .before_end = end,
                        .after_end = end,
                        .calls_end = (uint32_t)batch->calls.count};
    return style && (start == end || vec_push(&batch->lines, line));
}

static int read_batch(struct script *script) {
    struct batch *batch = script->reading;
    batch->lines.count = batch->calls.count = batch->bytes.size = 0;
    while (batch->lines.count < BATCH_LINES && batch->calls.count < BATCH_CALLS &&
           batch->bytes.size < BATCH_BYTES) {
        const perch_record *record;
        const perch_sample *sample;
        int status = perch_samples_next_record(script->samples, &record, &sample, script->error);
        if (status <= 0)
            return status;
        if (!(sample ? add_sample(script, sample) : add_other_record(script, record)) ||
            batch->bytes.status < 0) {
            batch->lines.count = 0;
            return fail_memory(script->error);
        }
        /* The next round of a live recording may be long in coming. */
        if (script->is_pipe && record->type == PERCH_RECORD_FINISHED_ROUND)
            break;
    }
    return 1;
}

static const struct span *text_of_call(struct script *script, struct style *style, uint32_t id) {
    while (style->texts.count <= id)
        if (!vec_push(&style->texts, NULL))
            return NULL;
    if (!style->texts.items[id]) {
        const struct location *location = samples_location(script->samples, id);
        if (!location)
            return NULL;
        (style->fields & SHOW_STACK ? write_call : write_code)(&script->scratch, location,
                                                               style->fields);
        style->texts.items[id] = keep_scratch(script);
    }
    return style->texts.items[id];
}

static bool name_calls(struct script *script, struct batch *batch) {
    if (!vec_reserve(&batch->texts, batch->calls.count))
        return false;
    size_t i = 0;
    vec_each (line, &batch->lines)
        for (; i < line->calls_end; i++)
            if (!(batch->texts.items[i] = text_of_call(script, line->style, batch->calls.items[i])))
                return false;
    return true;
}

static void write_span(struct out *out, const struct span *span) {
    out_bytes(out, span->start, span->length);
}

static void write_part(struct out *out, const struct batch *batch, uint32_t start, uint32_t end) {
    if (start < end)
        out_bytes(out, batch->bytes.bytes + start, end - start);
}

/* Writes what follows the time. `previous` is the line before, which says where its parts start. */
static void write_body(struct out *out, const struct batch *batch, const struct line *previous,
                       const struct line *line) {
    const struct style *style = line->style;
    if (style->fields & SHOW_PERIOD) {
        out_decimal_padded(out, line->period, 10, ' ');
        out_char(out, ' ');
    }
    if (style->fields & SHOW_EVENT)
        write_span(out, &style->name);
    if (style->late_format && previous->after_end < line->raw_end)
        tracepoint_print(style->late_format,
                         (const uint8_t *)batch->bytes.bytes + previous->after_end,
                         line->raw_end - previous->after_end, NULL, out);
    write_part(out, batch, line->raw_end, line->before_end);
    if (style->fields & SHOW_STACK) {
        out_char(out, '\n');
    } else if (style->fields & SHOW_IP) {
        out_char(out, ' ');
        out_hex_padded(out, line->ip, 16, ' ');
    }
    for (uint32_t i = previous->calls_end; i < line->calls_end; i++)
        write_span(out, batch->texts.items[i]);
    write_part(out, batch, line->before_end, line->after_end);
    out_char(out, '\n');
}

static bool has_same_who(const struct line *a, const struct line *b) {
    return a->style && a->style->fields == b->style->fields && a->start.comm == b->start.comm &&
           a->start.tid == b->start.tid && a->start.pid == b->start.pid &&
           a->start.cpu == b->start.cpu && a->start.misc == b->start.misc;
}

static void write_piece(const struct batch *batch, size_t piece, struct out *out) {
    static const struct line nothing;
    AUTO_OUT struct out who = out_to_memory();
    size_t first = batch->lines.count * piece / PIECES,
           end = batch->lines.count * (piece + 1) / PIECES;
    for (size_t i = first; i < end; i++) {
        const struct line *line = &batch->lines.items[i], *previous = i ? line - 1 : &nothing;
        if (!line->style) {
            write_part(out, batch, line->raw_end, line->before_end);
            continue;
        }
        if (i == first || !has_same_who(previous, line)) {
            who.size = 0;
            write_who(&who, &line->start, line->style->fields);
        }
        out_bytes(out, who.bytes, who.size);
        write_time(out, line->start.time, line->style->fields);
        write_body(out, batch, previous, line);
    }
    out->status = MIN(out->status, who.status);
}

static void work(void *context, size_t task) {
    struct script *script = context;
    if (task > 0) {
        /* Copies, because neighbours in these arrays share a cache line. */
        struct batch batch = *script->writing;
        struct out piece = script->pieces[task - 1];
        write_piece(&batch, task - 1, &piece);
        script->pieces[task - 1] = piece;
    } else if (script->status > 0 && !script->is_pipe) {
        script->status = read_batch(script);
    }
}

static int write_pieces(struct script *script, int fd, perch_error *error) {
    for (struct out *piece = script->pieces; piece < script->pieces + PIECES; piece++) {
        int status =
            piece->status < 0 ? piece->status : file_write_all(fd, piece->bytes, piece->size);
        if (status < 0)
            return fail_errno(error, status, "cannot write the output");
        piece->size = 0;
    }
    return 0;
}

static int run_batches(struct script *script, int fd, perch_error *error) {
    unsigned jobs = threads_wanted(samples_input(script->samples)->jobs);
    script->reading = &script->batches[0];
    script->writing = &script->batches[1];
    script->status = read_batch(script);
    if (script->options.header)
        write_header(&script->pieces[0], perch_samples_header(script->samples));
    for (bool is_last = false; !is_last;) {
        struct batch *full = script->reading;
        script->reading = script->writing;
        script->writing = full;
        is_last = script->status <= 0;
        if (!name_calls(script, full))
            return fail_memory(error);
        parallel_for(jobs, 1 + PIECES, work, script);
        int status = write_pieces(script, fd, error);
        if (status < 0)
            return status;
        if (!is_last && script->is_pipe)
            script->status = read_batch(script);
    }
    return script->status;
}

static size_t count_stackless_events(const struct script *script) {
    size_t count = 0;
    vec_each (event, &perch_samples_header(script->samples)->events.all) {
        if (fields_of_event(&script->choice, *event, script->shows_stacks) & SHOW_IP)
            return 0;
        count++;
    }
    return count;
}

int perch_script(const perch_input *given, const perch_script_options *options, int fd,
                 perch_error *error) {
    CLEANUP(script_free) struct script script = {.error = error};
    perch_input input;
    int status = load_options(&input, given, error);
    if (status == 0)
        status = load_options(&script.options, options, error);
    if (status == 0)
        status = field_choice_parse(script.options.fields, &script.choice, error);
    if (status == 0 && script.options.times > PERCH_TIMES_DELTA)
        status = fail(error, PERCH_INVALID, "there is no such way to show times");
    if (status == 0 && script.options.times == PERCH_TIMES_RELATIVE && input.time &&
        !(input.time = arena_format(&script.arena, "+%s", input.time)))
        status = fail_memory(error);
    input.no_lines = !field_choice_adds(&script.choice, SHOW_LINE);
    if (status == 0)
        status = perch_samples_open(&input, &script.samples, error);
    if (status < 0)
        return status;
    script.is_pipe = input.path && text_equal(input.path, "-");
    script.shows_stacks = !input.no_stacks;
    samples_skip_stacks(script.samples, count_stackless_events(&script));
    samples_give_calls_only(script.samples);
    samples_ignore_stack_copies(script.samples);
    samples_work_ahead(script.samples);
    return run_batches(&script, fd, error);
}

/* `script`: from samples and other records to the lines that the printer takes. */
#include "base/error.h"
#include "base/escape.h"
#include "base/text.h"
#include "tracepoint/print.h"
#include "views/script/printer.h"

struct script {
    perch_script_options options;
    struct field_choice choice;
    perch_samples *samples;
    bool is_pipe, shows_stacks;
    struct arena arena;
    VEC(const struct style *) styles; /* by the event's index; NULL until it is needed */
    uint64_t time_origin;
    struct printer *printer;
    struct line_batch *batch; /* being filled */
};

static void script_free(struct script *script) {
    printer_free(script->printer);
    perch_samples_close(script->samples);
    vec_free(&script->styles);
    arena_free(&script->arena);
}

static const struct style *make_style(struct script *script, const perch_event *event) {
    size_t width = 0;
    vec_each (other, &perch_samples_header(script->samples)->events.all)
        width = MAX(width, plain_width((*other)->name));
    AUTO_OUT struct out name = out_to_memory();
    out_plain_right(&name, event->name, width);
    out_text(&name, ": ");
    struct style style = {fields_of_event(&script->choice, event, script->shows_stacks),
                          .name = {arena_copy(&script->arena, name.bytes, name.size), name.size}};
    if (style.fields & SHOW_TRACE && !tracepoint_needs_symbols(event->format)) {
        style.late_format = event->format;
        style.fields &= ~SHOW_TRACE;
    }
    if (script->options.nanoseconds)
        style.fields |= SHOW_NANOSECONDS;
    return name.status == 0 && style.name.start ? arena_copy(&script->arena, &style, sizeof style)
                                                : NULL;
}

static inline const struct style *style_of(struct script *script, const perch_event *event) {
    while (script->styles.count <= event->index)
        if (!vec_push(&script->styles, NULL))
            return NULL;
    const struct style **style = &script->styles.items[event->index];
    return *style ? *style : (*style = make_style(script, event));
}

/* perf's layout has no place for the mark at the root of a cut stack. */
static bool add_calls(struct script *script, unsigned fields) {
    struct line_batch *batch = script->batch;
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
    struct line_batch *batch = script->batch;
    const perch_record *record = sample->record;
    const struct style *style = style_of(script, event);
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
    struct line_batch *batch = script->batch;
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

/* Returns 1 if there may be more. */
static int fill_batch(struct script *script, perch_error *error) {
    struct line_batch *batch = script->batch = printer_batch(script->printer);
    while (!printer_has_enough(script->printer, batch)) {
        const perch_record *record;
        const perch_sample *sample;
        int status = perch_samples_next_record(script->samples, &record, &sample, error);
        if (status <= 0)
            return status;
        if (!(sample ? add_sample(script, sample) : add_other_record(script, record)) ||
            batch->bytes.status < 0) {
            batch->lines.count = batch->calls.count = 0;
            return fail_memory(error);
        }
        /* The next round of a live recording may be long in coming. */
        if (script->is_pipe && record->type == PERCH_RECORD_FINISHED_ROUND)
            break;
    }
    return 1;
}

static int print_header(const struct script *script, int fd, perch_error *error) {
    AUTO_OUT struct out out = out_to_fd(fd);
    write_header(&out, perch_samples_header(script->samples));
    return out_flush(&out, error);
}

/* The lines before a failure are printed all the same. A pipe's header comes among its records. */
static int print_all(struct script *script, int fd, perch_error *error) {
    int reading = fill_batch(script, error);
    int printing = script->options.header ? print_header(script, fd, error) : 0;
    while (printing == 0 && (printing = printer_send(script->printer, error)) == 0 && reading > 0)
        reading = fill_batch(script, error);
    if (printing == 0)
        printing = printer_flush(script->printer, error);
    return printing < 0 ? printing : reading;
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
    CLEANUP(script_free) struct script script = {0};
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
    script.printer = printer_new(script.samples, fd);
    return script.printer ? print_all(&script, fd, error) : fail_memory(error);
}

/* Chrome's trace events, as Perfetto reads them. The stacks of the first sampled event become
 * slices that nest, calls get their real intervals, other samples become instants, and a group's
 * counters become counter tracks. */
#include <inttypes.h>

#include "analysis/calls.h"
#include "analysis/intervals.h"
#include "base/error.h"
#include "base/json.h"
#include "base/table.h"
#include "base/text.h"
#include "export/formats.h"
#include "export/render.h"
#include "records/hybrid.h"
#include "samples/samples.h"

enum {
    NS_PER_MICROSECOND = 1000,
    MOST_EVENTS = 2000000, /* about 200 MB */
};

struct track {
    struct track_key {
        int32_t pid, tid;
    } key;
    const char *comm;
    VEC(const char *) open; /* the labels of the slices that have begun, outermost first */
    uint64_t start;         /* of the last sample */
    uint64_t end;           /* of the slices, unless another sample continues them */
    uint64_t patience;      /* how late that sample may be */
};

struct tracer {
    perch_samples *samples;
    const perch_event *sliced; /* the event whose stacks become slices */
    struct intervals intervals;
    TABLE(struct track) tracks;
    struct json json;
    uint64_t event_count;
    bool has_slices;
    struct calls calls; /* written at the end; a probe's tag is a place in `notes` */
    VEC(size_t) notes;  /* where the arguments of a hit start in `note_text` */
    struct out note_text;
};

static void tracer_free(struct tracer *tracer) {
    vec_each (track, &tracer->tracks)
        vec_free(&track->open);
    table_free(&tracer->tracks);
    intervals_free(&tracer->intervals);
    calls_free(&tracer->calls);
    vec_free(&tracer->notes);
    out_free(&tracer->note_text);
    perch_samples_close(tracer->samples);
}

static void write_microseconds(struct json *json, const char *key, uint64_t ns) {
    json_unsigned(json, key, ns / NS_PER_MICROSECOND);
    out_char(json->out, '.');
    out_decimal_padded(json->out, ns % NS_PER_MICROSECOND, 3, '0');
}

/* The caller adds what else the event has, and ends the object. */
static void begin_event(struct json *json, const char *phase, const char *name,
                        const struct track *track, uint64_t time) {
    json_begin_object(json, NULL);
    json_string(json, "ph", phase);
    json_string(json, "name", name);
    json_signed(json, "pid", track->key.pid);
    json_signed(json, "tid", track->key.tid);
    write_microseconds(json, "ts", time);
}

static void write_name(struct json *json, const char *kind, const struct track *track) {
    begin_event(json, "M", kind, track, 0);
    json_begin_object(json, "args");
    json_string(json, "name", track->comm);
    json_end_object(json);
    json_end_object(json);
}

static void end_slices(struct json *json, struct track *track, size_t kept, uint64_t time) {
    while (track->open.count > kept) {
        begin_event(json, "E", track->open.items[--track->open.count], track, time);
        json_end_object(json);
    }
}

static int write_slices(struct tracer *tracer, struct track *track, const perch_sample *sample,
                        perch_error *error) {
    const perch_frame *const *frames;
    int count = perch_samples_frames(tracer->samples, sample->stack, &frames, error);
    if (count < 0)
        return count;
    /* A wait is recorded when it ends. */
    bool is_wait = is_off_cpu_event(sample->event);
    uint64_t time = sample->record->time, interval;
    if (!intervals_measure(&tracer->intervals, sample->record, &interval))
        return fail_memory(error);
    uint64_t end = is_wait ? time : time + interval;
    time = MAX(track->start, end - MIN(interval, end));
    if (time > track->end + track->patience)
        end_slices(&tracer->json, track, 0, track->end);
    size_t kept = 0;
    for (; count > 0 && kept < track->open.count; count--, kept++)
        if (!text_equal(frames[count - 1]->label, track->open.items[kept]))
            break;
    end_slices(&tracer->json, track, kept, time);
    tracer->event_count += 2 * (uint64_t)count;
    while (count--) {
        if (!vec_push(&track->open, frames[count]->label))
            return fail_memory(error);
        begin_event(&tracer->json, "B", frames[count]->label, track, time);
        json_string(&tracer->json, "cat", frames[count]->binary_name);
        json_end_object(&tracer->json);
    }
    track->start = time;
    track->end = MAX(time, end);
    track->patience = is_wait ? 0 : usual_interval(sample->record);
    return 0;
}

static int write_instant(struct tracer *tracer, const struct track *track,
                         const perch_sample *sample, perch_error *error) {
    const perch_frame *const *frames;
    bool has_fields = sample->event->format && sample->record->sample->raw_size;
    int status =
        has_fields ? 0 : perch_samples_frames(tracer->samples, sample->stack, &frames, error);
    if (status < 0)
        return status;
    struct json *json = &tracer->json;
    begin_event(json, "i", sample->event->name, track, sample->record->time);
    json_string(json, "s", "t");
    if (has_fields) {
        const struct renderer renderer = {.style = PERCH_STYLE_JSON | PERCH_STYLE_HEX_AS_NUMBER};
        json_key(json, "args");
        render_record(&renderer, sample->record, PERCH_RENDER_FIELDS, json->out);
    } else {
        json_begin_object(json, "args");
        json_string(json, "function", frames[0]->label);
        json_unsigned(json, "period", sample->period);
        json_end_object(json);
    }
    json_end_object(json);
    return 0;
}

/* Keeps a probe's fields, without the brace that ends them, until its call is known. */
static bool keep_note(struct tracer *tracer, const perch_record *record) {
    const struct renderer renderer = {.style = PERCH_STYLE_JSON | PERCH_STYLE_HEX_AS_NUMBER};
    struct out *text = &tracer->note_text;
    if (!vec_push(&tracer->notes, text->size))
        return false;
    if (record->event->format && record->sample->raw_size)
        render_record(&renderer, record, PERCH_RENDER_FIELDS, text);
    else
        out_text(text, "{}");
    if (text->status == 0)
        text->bytes[text->size - 1] = '\0';
    return text->status == 0;
}

static void write_arguments(struct tracer *tracer, const struct timed_call *call) {
    struct json *json = &tracer->json;
    const char *note =
        call->tag == NO_ID ? "{" : tracer->note_text.bytes + tracer->notes.items[call->tag];
    json_key(json, "args");
    out_text(json->out, note);
    json->needs_comma = note[1];
    if (call->outcome == CALL_WHOLE && call->has_result)
        json_signed(json, "retval", call->result);
    json_end_object(json);
    json_end_object(json);
}

/* A call does not nest in slices that were guessed from samples, so beside those it gets a track of
 * its own. The hits of a system call have been written as any tracepoint's. */
static void write_call(struct tracer *tracer, const struct timed_call *call) {
    struct json *json = &tracer->json;
    const struct callee_key *callee = &calls_callee(&tracer->calls, call)->key;
    const struct track track = {{call->pid, call->tid}};
    bool is_whole = call->outcome == CALL_WHOLE;
    if (!is_whole && !callee->binary)
        return;
    tracer->event_count++;
    begin_event(json,
                !is_whole            ? "i"
                : tracer->has_slices ? "b"
                                     : "X",
                callee->name, &track, call->start);
    if (!is_whole) {
        json_string(json, "s", "t");
    } else if (!tracer->has_slices) {
        json_string(json, "cat", callee->binary ? path_name(callee->binary) : "syscall");
        write_microseconds(json, "dur", call->end - call->start);
    } else {
        json_string(json, "cat", "call");
        json_signed(json, "id", call->tid);
    }
    write_arguments(tracer, call);
    if (is_whole && tracer->has_slices) {
        begin_event(json, "e", callee->name, &track, call->end);
        json_string(json, "cat", "call");
        json_signed(json, "id", call->tid);
        json_end_object(json);
    }
}

/* Counter tracks belong to a process, so the id tells its threads apart. */
static void write_counters(struct json *json, const struct track *track,
                           const perch_sample *sample) {
    for (size_t i = 0; i < sample->counter_count; i++) {
        begin_event(json, "C", sample->counters[i].event->name, track, sample->record->time);
        json_signed(json, "id", track->key.tid);
        json_begin_object(json, "args");
        json_unsigned(json, "change", sample->counters[i].change);
        json_end_object(json);
        json_end_object(json);
    }
}

/* A hit stands for no stretch of time, as a sample of a counter does. */
static bool marks_a_moment(const perch_event *event) {
    return event->attr.type == PERF_TYPE_TRACEPOINT || event->attr.type == PERF_TYPE_BREAKPOINT ||
           is_probe_event(event);
}

static int write_sample(struct tracer *tracer, const perch_sample *sample, bool is_held,
                        perch_error *error) {
    if (!(sample->record->known & PERF_SAMPLE_TIME))
        return fail(error, PERCH_UNSUPPORTED,
                    "the samples of %s have no times, which a trace needs; try -f speedscope",
                    sample->event->name);
    struct track_key key = {sample->record->pid, sample->record->tid};
    bool is_first = !tracer->tracks.count;
    uint32_t id = table_intern(&tracer->tracks, &key);
    if (id == NO_ID)
        return fail_memory(error);
    if (is_first) {
        json_begin_object(&tracer->json, NULL);
        json_begin_array(&tracer->json, "traceEvents");
    }
    struct track *track = &tracer->tracks.items[id];
    if (track->comm != sample->comm) {
        track->comm = sample->comm;
        write_name(&tracer->json, "thread_name", track);
        if (key.pid == key.tid)
            write_name(&tracer->json, "process_name", track);
    }
    write_counters(&tracer->json, track, sample);
    if (is_held)
        return 0;
    bool is_wait = is_off_cpu_event(sample->event);
    if (!tracer->sliced && !is_wait && !marks_a_moment(sample->event))
        tracer->sliced = sample->event;
    bool is_sliced = is_wait || (tracer->sliced && same_whole_event(sample->event, tracer->sliced));
    tracer->event_count += sample->counter_count + !is_sliced;
    tracer->has_slices |= is_sliced;
    return is_sliced ? write_slices(tracer, track, sample, error)
                     : write_instant(tracer, track, sample, error);
}

static int add_record(struct tracer *tracer, const perch_record *record, const perch_sample *sample,
                      perch_error *error) {
    enum call_role role = ROLE_NONE;
    if (sample && !calls_role(&tracer->calls, sample->event, &role))
        return fail_memory(error);
    bool is_held = role >= ROLE_ENTRY;
    uint32_t tag = is_held ? (uint32_t)tracer->notes.count : NO_ID;
    if ((is_held && !keep_note(tracer, record)) || !calls_add(&tracer->calls, record, sample, tag))
        return fail_memory(error);
    return sample ? write_sample(tracer, sample, is_held, error) : 0;
}

static int write_records(struct tracer *tracer, perch_error *error) {
    tracer->calls.header = perch_samples_header(tracer->samples);
    tracer->calls.returns_choose = samples_input(tracer->samples)->where;
    tracer->calls.jobs = samples_input(tracer->samples)->jobs;
    const perch_record *record;
    const perch_sample *sample;
    int status = 0;
    while (status == 0 && !tracer->json.out->status &&
           (status = perch_samples_next_record(tracer->samples, &record, &sample, error)) > 0)
        status = add_record(tracer, record, sample, error);
    if (status < 0 || !tracer->tracks.count)
        return status;
    if (!calls_finish(&tracer->calls))
        return fail_memory(error);
    vec_each (call, &tracer->calls.all)
        write_call(tracer, call);
    return 0;
}

int export_trace(const perch_input *input, const perch_export_options *options, struct out *out,
                 perch_error *error) {
    (void)options;
    CLEANUP(tracer_free) struct tracer tracer = {.json = {out}, .note_text = out_to_memory()};
    perch_input lean = *input;
    lean.no_lines = true;
    int status = perch_samples_open(&lean, &tracer.samples, error);
    if (status == 0)
        status = write_records(&tracer, error);
    if (!tracer.tracks.count)
        return status < 0 ? status : fail(error, PERCH_NO_SAMPLES, "there are no samples to trace");
    vec_each (track, &tracer.tracks)
        end_slices(&tracer.json, track, 0, track->end);
    json_end_array(&tracer.json);
    json_end_object(&tracer.json);
    json_end_line(&tracer.json);
    /* Any slice can be zoomed in on, so none is too thin to keep. */
    if (tracer.event_count > MOST_EVENTS)
        notify(input->listener,
               "the trace has %" PRIu64 " events, which a viewer may not open; export a part with "
               "--time +0,10s or --tid, or use -f html",
               tracer.event_count);
    return status;
}

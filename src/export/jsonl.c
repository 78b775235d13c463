/* JSON Lines: one object for each sample. What is not known is left out. */
#include "base/error.h"
#include "export/formats.h"
#include "profile/inputs.h"
#include "samples/samples.h"
#include "tracepoint/members.h"

/* A recording has few distinct frames, threads and events, and each comes back many times. */
struct renderings {
    struct map by_address; /* a pooled string, by the address of what it shows */
    struct pool pool;
    struct out scratch;
};

struct writer {
    perch_samples *samples;
    struct renderings renderings;
    struct out *out;
};

static void writer_close(struct writer *writer) {
    map_free(&writer->renderings.by_address);
    pool_free(&writer->renderings.pool);
    out_free(&writer->renderings.scratch);
}

static void render_text(struct json *json, const void *text) {
    json_string(json, NULL, text);
}

static void render_event(struct json *json, const void *event) {
    json_string(json, NULL, perch_event_name(event));
}

static void render_frame(struct json *json, const void *address) {
    const perch_frame *frame = address;
    json_begin_object(json, NULL);
    json_string(json, "function", frame->function);
    json_string(json, "binary", frame->binary);
    json_string(json, "file", frame->file);
    if (frame->line)
        json_unsigned(json, "line", frame->line);
    json_bool(json, "inline", frame->is_inline);
    json_end_object(json);
}

/* `thing` lasts, unchanged, as long as the samples' handle. */
static void write_once_rendered(struct writer *writer, const void *thing,
                                void (*render)(struct json *, const void *)) {
    struct renderings *renderings = &writer->renderings;
    const char *text = map_get_pointer(&renderings->by_address, (uintptr_t)thing);
    if (!text) {
        renderings->scratch.size = 0;
        render(&(struct json){&renderings->scratch}, thing);
        text = out_string(&renderings->scratch);
        text = text ? pool_text(&renderings->pool, text) : NULL;
        if (!text || !map_put_pointer(&renderings->by_address, (uintptr_t)thing, text)) {
            writer->out->status = fail_memory(NULL);
            return;
        }
    }
    out_bytes(writer->out, text, pool_length(text));
}

/* Each of these members is followed by a comma, because "event" always comes after them. */
static void write_moment(struct writer *writer, const perch_sample *sample) {
    const perch_record *record = sample->record;
    struct out *out = writer->out;
    if (record->known & PERF_SAMPLE_TIME) {
        out_text(out, "\"time\":");
        out_decimal(out, record->time);
        out_char(out, ',');
    }
    if (record->known & PERF_SAMPLE_TID) {
        out_text(out, "\"pid\":");
        out_signed(out, record->pid);
        out_text(out, ",\"tid\":");
        out_signed(out, record->tid);
        out_char(out, ',');
    }
    if (record->known & PERF_SAMPLE_CPU) {
        out_text(out, "\"cpu\":");
        out_decimal(out, record->cpu);
        out_char(out, ',');
    }
    if (sample->comm) {
        out_text(out, "\"comm\":");
        write_once_rendered(writer, sample->comm, render_text);
        out_char(out, ',');
    }
}

static int write_stack(struct writer *writer, const perch_sample *sample, perch_error *error) {
    if (!(sample->record->sample->fields & (PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN)))
        return 0;
    const perch_frame *const *frames;
    int count = perch_samples_frames(writer->samples, sample->stack, &frames, error);
    if (count < 0)
        return count;
    out_text(writer->out, ",\"stack\":");
    for (int i = 0; i < count; i++) {
        out_char(writer->out, i ? ',' : '[');
        write_once_rendered(writer, frames[i], render_frame);
    }
    out_char(writer->out, ']');
    if (sample->state >= PERCH_STACK_CUT)
        out_text(writer->out, ",\"truncated\":true");
    return 0;
}

static void write_fields(struct out *out, const perch_sample *sample) {
    const perch_record_sample *body = sample->record->sample;
    if (!sample->event->format || !(body->fields & PERF_SAMPLE_RAW))
        return;
    out_text(out, ",\"fields\":{");
    struct members fields = {out, PERCH_STYLE_JSON};
    members_add_fields(&fields, sample->event->format, body->raw, body->raw_size);
    out_char(out, '}');
}

static void write_counters(struct writer *writer, const perch_sample *sample) {
    if (!sample->counter_count)
        return;
    out_text(writer->out, ",\"counters\":");
    for (size_t i = 0; i < sample->counter_count; i++) {
        out_char(writer->out, i ? ',' : '{');
        write_once_rendered(writer, sample->counters[i].event, render_event);
        out_char(writer->out, ':');
        out_decimal(writer->out, sample->counters[i].change);
    }
    out_char(writer->out, '}');
}

static int write_sample(struct writer *writer, const perch_sample *sample, perch_error *error) {
    struct out *out = writer->out;
    out_char(out, '{');
    write_moment(writer, sample);
    out_text(out, "\"event\":");
    write_once_rendered(writer, sample->event, render_event);
    out_text(out, ",\"period\":");
    out_decimal(out, sample->period);
    int status = write_stack(writer, sample, error);
    write_fields(out, sample);
    write_counters(writer, sample);
    out_text(out, "}\n");
    return status;
}

static int write_file(void *context, const char *path, perch_samples *samples, perch_error *error) {
    (void)path;
    struct out *out = context;
    CLEANUP(writer_close)
    struct writer writer = {.samples = samples, .renderings.scratch = out_to_memory(), .out = out};
    int status = 0;
    const perch_sample *sample;
    while (status >= 0 && !out->status &&
           (status = perch_samples_next(writer.samples, &sample, error)) > 0)
        status = write_sample(&writer, sample, error);
    return status;
}

int export_jsonl(const perch_input *input, const perch_export_options *options, struct out *out,
                 perch_error *error) {
    (void)options;
    return inputs_visit(input, write_file, out, error);
}

#include "base/json.h"

#include "views/latency/view.h"

static void begin_row(struct json *json, const struct latency_row *row) {
    json_begin_object(json, NULL);
    json_string(json, "name", row->name);
    json_string(json, "kind", row->binary ? "function" : "syscall");
    json_string(json, "binary", row->binary);
}

static void write_histogram(struct json *json, const struct latency_row *row) {
    json_begin_array(json, "histogram");
    for (unsigned i = 0; i < LATENCY_BUCKETS; i++) {
        if (!row->histogram[i])
            continue;
        json_begin_object(json, NULL);
        json_unsigned(json, "from_ns", i ? UINT64_C(1) << i : 0);
        json_unsigned(json, "calls", row->histogram[i]);
        json_end_object(json);
    }
    json_end_array(json);
}

static int write_stack(struct json *json, perch_samples *samples, uint32_t stack,
                       perch_error *error) {
    const perch_frame *const *frames;
    int count = perch_samples_frames(samples, stack, &frames, error);
    json_begin_array(json, "stack");
    for (int i = 0; i < count; i++) {
        json_begin_object(json, NULL);
        json_string(json, "function", frames[i]->label);
        json_string(json, "binary", frames[i]->binary);
        json_string(json, "file", frames[i]->file);
        if (frames[i]->line)
            json_unsigned(json, "line", frames[i]->line);
        json_bool(json, "inline", frames[i]->is_inline);
        json_end_object(json);
    }
    json_end_array(json);
    if (count > 0 && stack_is_cut(samples, stack))
        json_bool(json, "truncated", true);
    return MIN(count, 0);
}

static int write_slowest(struct json *json, perch_samples *samples, const struct latency_row *row,
                         perch_error *error) {
    int status = 0;
    json_begin_array(json, "slowest");
    for (size_t i = 0; status == 0 && i < LATENCY_SLOWEST && row->slowest[i]; i++) {
        const struct timed_call *call = row->slowest[i];
        json_begin_object(json, NULL);
        json_unsigned(json, "duration_ns", call->end - call->start);
        json_unsigned(json, "time", call->start);
        json_signed(json, "pid", call->pid);
        json_signed(json, "tid", call->tid);
        if (call->has_result)
            json_signed(json, "result", call->result);
        if (call->tag != NO_ID)
            status = write_stack(json, samples, call->tag, error);
        json_end_object(json);
    }
    json_end_array(json);
    return status;
}

static void write_apart(struct json *json, const struct latency *latency) {
    json_begin_array(json, "apart");
    vec_each (row, &latency->rows) {
        if (!count_apart(row))
            continue;
        begin_row(json, row);
        json_unsigned(json, "no_return", row->outcomes[CALL_NO_RETURN]);
        json_unsigned(json, "no_entry", row->outcomes[CALL_NO_ENTRY]);
        json_unsigned(json, "in_doubt", row->outcomes[CALL_IN_DOUBT]);
        json_end_object(json);
    }
    json_end_array(json);
}

int latency_write_json(struct latency_view *view, perch_error *error) {
    struct json *json = &(struct json){&view->out};
    json_begin_object(json, NULL);
    json_begin_array(json, "rows");
    vec_each (row, &view->latency.rows) {
        if (!row->outcomes[CALL_WHOLE])
            continue;
        begin_row(json, row);
        json_unsigned(json, "calls", row->outcomes[CALL_WHOLE]);
        json_unsigned(json, "errors", row->errors);
        json_unsigned(json, "total_ns", row->total_ns);
        json_unsigned(json, "p50_ns", row->p50_ns);
        json_unsigned(json, "p99_ns", row->p99_ns);
        json_unsigned(json, "max_ns", row->max_ns);
        write_histogram(json, row);
        int status = view->options.stacks ? write_slowest(json, view->samples, row, error) : 0;
        if (status < 0)
            return status;
        json_end_object(json);
    }
    json_end_array(json);
    write_apart(json, &view->latency);
    json_unsigned(json, "lost", perch_samples_lost(view->samples));
    json_end_object(json);
    json_end_line(json);
    return 0;
}

#include <inttypes.h>

#include "base/error.h"
#include "samples/samples.h"
#include "views/latency/view.h"

static void view_free(struct latency_view *view) {
    latency_free(&view->latency);
    calls_free(&view->calls);
    perch_samples_close(view->samples);
    out_free(&view->out);
}

static uint32_t stack_of(const struct latency_view *view, const perch_sample *sample) {
    const uint64_t stack_fields = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER;
    bool has_stack =
        view->options.stacks && sample && sample->record->sample->fields & stack_fields;
    return has_stack ? sample->stack : NO_ID;
}

static int read_calls(struct latency_view *view, const perch_input *input, perch_error *error) {
    int status = perch_samples_open(input, &view->samples, error);
    if (status < 0)
        return status;
    bool wants_all = !input_has_filter(samples_input(view->samples));
    if (!view->options.stacks && wants_all)
        samples_give_records_only(view->samples);
    else if (!view->options.stacks)
        samples_skip_stacks(view->samples, SIZE_MAX);
    samples_ignore_stack_copies(view->samples);
    samples_work_ahead(view->samples);
    view->calls.header = perch_samples_header(view->samples);
    view->calls.returns_choose = samples_input(view->samples)->where;
    view->calls.jobs = samples_input(view->samples)->jobs;
    const perch_record *record;
    const perch_sample *sample;
    while ((status = perch_samples_next_record(view->samples, &record, &sample, error)) > 0)
        if (!calls_add(&view->calls, record, wants_all || sample, stack_of(view, sample)))
            return fail_memory(error);
    if (status == 0 &&
        (!calls_finish(&view->calls) || !latency_build(&view->latency, &view->calls)))
        return fail_memory(error);
    return status;
}

static void keep_named_rows(struct latency *latency, const char *names) {
    size_t kept = 0;
    vec_each (row, &latency->rows)
        if (text_equal(names, row->name) || text_list_has(names, row->name))
            latency->rows.items[kept++] = *row;
    latency->rows.count = kept;
}

static int explain_no_calls(const struct latency_view *view, perch_error *error) {
    const perch_event *event;
    for (size_t i = 0; (event = perch_header_event(view->calls.header, i)); i++) {
        if (!call_event_of(view->calls.header, event).role)
            continue;
        if (view->options.calls || input_has_filter(samples_input(view->samples)))
            return fail(error, PERCH_NO_SAMPLES, "no call passes the filters");
        return fail(error, PERCH_NO_SAMPLES,
                    "no call was recorded; a function that was inlined has none of its own");
    }
    return fail(error, PERCH_NO_SAMPLES,
                "the recording does not have every entry and return of any call; record with "
                "--syscalls or --function BINARY:NAME");
}

static void tell_of_limits(const struct latency_view *view) {
    const perch_listener *listener = samples_input(view->samples)->listener;
    uint64_t lost = perch_samples_lost(view->samples), in_doubt = 0;
    bool lacks_stacks = false;
    vec_each (row, &view->latency.rows) {
        in_doubt += row->outcomes[CALL_IN_DOUBT];
        lacks_stacks |=
            row->slowest[1] && row->slowest[0]->tag == NO_ID && row->slowest[1]->tag == NO_ID;
    }
    if (lost)
        notify(listener,
               "%" PRIu64 " records were lost, so calls are missing, and those that were under way "
               "then are in doubt; record with a larger -m",
               lost);
    else if (in_doubt && !view->calls.gaps.all.count)
        notify(listener, "these probes have no stack pointer, so a call inside one that never "
                         "returned is in doubt; --function records it");
    if (view->options.stacks && lacks_stacks)
        notify(listener, "calls were recorded without stacks; add -g to `perch record`");
}

int perch_latency(const perch_input *input, const perch_latency_options *options, int fd,
                  perch_error *error) {
    CLEANUP(view_free) struct latency_view view = {.out = out_to_fd(fd)};
    int status = load_options(&view.options, options, error);
    if (status == 0)
        status = read_calls(&view, input, error);
    if (status < 0)
        return status;
    if (view.options.calls)
        keep_named_rows(&view.latency, view.options.calls);
    if (!view.latency.rows.count)
        return explain_no_calls(&view, error);
    status = (view.options.json ? latency_write_json : latency_write_text)(&view, error);
    if (status == 0)
        status = out_flush(&view.out, error);
    tell_of_limits(&view);
    return status;
}

#include "export/page/latency.h"

#include "base/error.h"
#include "base/file.h"
#include "profile/text_file.h"

static bool can_read_again(const struct profile *profile) {
    const char *path = profile->origins.items[0].path;
    if (profile->origins.count > 1 || !path || text_equal(path, "-"))
        return false;
    AUTO_CLOSE int fd = file_open_regular(path);
    return fd >= 0 && content_of(fd) != CONTENT_TEXT;
}

static bool has_calls(const perch_header *header) {
    vec_each (event, &header->events.all)
        if (call_event_of(header, *event).role)
            return true;
    return false;
}

int page_latency_gather(struct page_latency *page, const perch_input *input,
                        const struct profile *profile, perch_error *error) {
    if (!can_read_again(profile))
        return 0;
    page->input = *input;
    page->input.path = profile->origins.items[0].path;
    page->input.more_paths = NULL;
    /* These choose what is drawn, and would leave out the events of calls. */
    page->input.events = page->input.weight = NULL;
    page->input.wall = false;
    int status = perch_samples_open(&page->input, &page->samples, error);
    if (status < 0 || !has_calls(perch_samples_header(page->samples)))
        return status;
    samples_skip_stacks(page->samples, SIZE_MAX);
    page->calls.header = perch_samples_header(page->samples);
    page->calls.returns_choose = input->where;
    page->calls.jobs = input->jobs;
    const perch_record *record;
    const perch_sample *sample;
    while ((status = perch_samples_next_record(page->samples, &record, &sample, error)) > 0)
        if (!calls_add(&page->calls, record, sample, NO_ID))
            return fail_memory(error);
    if (status == 0 && !(calls_finish(&page->calls) && latency_build(&page->latency, &page->calls)))
        return fail_memory(error);
    return status;
}

void page_latency_free(struct page_latency *page) {
    latency_free(&page->latency);
    calls_free(&page->calls);
    perch_samples_close(page->samples);
}

static void write_row(const struct latency_row *row, struct json *json) {
    json_begin_object(json, NULL);
    json_string(json, "name", row->name);
    json_unsigned(json, "calls", row->outcomes[CALL_WHOLE]);
    json_unsigned(json, "unpaired",
                  row->outcomes[CALL_NO_RETURN] + row->outcomes[CALL_NO_ENTRY] +
                      row->outcomes[CALL_IN_DOUBT]);
    json_unsigned(json, "errors", row->errors);
    json_unsigned(json, "total", row->total_ns);
    json_unsigned(json, "median", row->p50_ns);
    json_unsigned(json, "p99", row->p99_ns);
    json_unsigned(json, "longest", row->max_ns);
    json_begin_array(json, "histogram");
    for (size_t i = 0; i < LATENCY_BUCKETS && row->max_ns >> i; i++)
        json_unsigned(json, NULL, row->histogram[i]);
    json_end_array(json);
    json_end_object(json);
}

void page_latency_write(const struct page_latency *page, struct json *json) {
    json_begin_array(json, "latencies");
    vec_each (row, &page->latency.rows)
        write_row(row, json);
    json_end_array(json);
}

/* The JSON of LinuxTracepoints' perf-decode: an object with one array of samples for each file. */
#include "base/json.h"
#include "export/formats.h"
#include "export/render.h"

static int write_samples(struct renderer *renderer, perch_samples *samples, struct out *out,
                         perch_error *error) {
    renderer->header = perch_samples_header(samples);
    int status = 0;
    const perch_sample *sample;
    for (const char *separator = "\n ";
         !out->status && (status = perch_samples_next(samples, &sample, error)) > 0;
         separator = ",\n ") {
        out_text(out, separator);
        render_record(renderer, sample->record, PERCH_RENDER_ALL, out);
    }
    return status;
}

/* Nothing is written for a file that does not open. */
static int write_file(struct renderer *renderer, const perch_input *input, struct json *json,
                      perch_error *error) {
    perch_samples *samples;
    int status = perch_samples_open(input, &samples, error);
    if (status < 0)
        return status;
    if (!json->needs_comma)
        json_begin_object(json, NULL);
    json_begin_array(json, input->path ? input->path : "perf.data");
    status = write_samples(renderer, samples, json->out, error);
    out_char(json->out, '\n');
    json_end_array(json);
    perch_samples_close(samples);
    return status;
}

int export_perf_decode(const perch_input *input, const perch_export_options *options,
                       struct out *out, perch_error *error) {
    struct renderer renderer = {.style = PERCH_STYLE_JSON |
                                         (options->omit_same_tid ? PERCH_STYLE_OMIT_SAME_TID : 0)};
    int status = renderer_choose_meta(&renderer, options->meta, error);
    if (status < 0)
        return status;

    perch_input one = *input;
    one.more_paths = NULL;
    one.no_stacks = true;
    struct json json = {out};
    status = write_file(&renderer, &one, &json, error);
    for (const char *const *more = input->more_paths; status >= 0 && more && *more; more++) {
        one.path = *more;
        status = write_file(&renderer, &one, &json, error);
    }
    /* Even after a failure, what was written is a whole document. */
    if (json.needs_comma) {
        json_end_object(&json);
        json_end_line(&json);
    }
    return status;
}

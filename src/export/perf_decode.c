/* The JSON of LinuxTracepoints' perf-decode: an object with one array of samples for each file. */
#include "base/json.h"
#include "export/formats.h"
#include "export/render.h"
#include "profile/inputs.h"

struct document {
    struct renderer renderer;
    struct json json;
};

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
static int write_file(void *context, const char *path, perch_samples *samples, perch_error *error) {
    struct document *document = context;
    struct json *json = &document->json;
    if (!json->needs_comma)
        json_begin_object(json, NULL);
    json_begin_array(json, path);
    int status = write_samples(&document->renderer, samples, json->out, error);
    out_char(json->out, '\n');
    json_end_array(json);
    return status;
}

int export_perf_decode(const perch_input *input, const perch_export_options *options,
                       struct out *out, perch_error *error) {
    unsigned style = PERCH_STYLE_JSON | (options->omit_same_tid ? PERCH_STYLE_OMIT_SAME_TID : 0);
    struct document document = {{.style = style}, {out}};
    int status = renderer_choose_meta(&document.renderer, options->meta, error);
    if (status < 0)
        return status;

    perch_input stackless = *input;
    stackless.no_stacks = true;
    status = inputs_visit(&stackless, write_file, &document, error);
    /* Even after a failure, what was written is a whole document. */
    if (document.json.needs_comma) {
        json_end_object(&document.json);
        json_end_line(&document.json);
    }
    return status;
}

/* The viewer as one page. web/page/profile.js describes the data that is put into it. */
#include "base/error.h"
#include "base/escape.h"
#include "export/formats.h"
#include "export/packed.h"
#include "export/page/cells.h"
#include "export/page/latency.h"
#include "export/page/sites.h"
#include "export/picture.h"
#include "export/title.h"
#include "export/web.h"
#include "profile/interpreters.h"

/* What the page holds besides the picture's own profile. */
struct page_data {
    struct image_cache *cache;
    struct profile loaded, numbered;
    struct page_code code;
    struct sites sites;
    struct cells cells;
    struct page_latency latency;
    bool shows_interpreter;
};

static void data_free(struct page_data *data) {
    page_latency_free(&data->latency);
    cells_free(&data->cells);
    sites_free(&data->sites);
    page_code_free(&data->code);
    profile_free(&data->numbered);
    profile_free(&data->loaded);
    image_cache_free(data->cache);
}

/* A parent is mostly the node before, so its distance is short. NO_ID counts as -1. */
static void write_stacks(struct json *json, const struct profile *profile) {
    json_begin_object(json, "nodes");
    PACK_COLUMN(json, "distance", &profile->nodes,
                (uint32_t)(item - profile->nodes.items) - item->key.parent);
    PACK_COLUMN(json, "site", &profile->nodes, item->key.frame);
    json_end_object(json);

    json_begin_object(json, "rows");
    PACK_COLUMN(json, "node", &profile->rows, item->key.node);
    PACK_COLUMN(json, "context", &profile->rows, item->key.context);
    PACK_COLUMN(json, "samples", &profile->rows, item->samples);
    PACK_COLUMN(json, "weight", &profile->rows, item->weight);
    json_end_object(json);
}

static void write_contexts(struct json *json, const struct profile *profile) {
    json_begin_array(json, "contexts");
    vec_each (context, &profile->contexts) {
        json_begin_object(json, NULL);
        json_string(json, "name", context->key.comm);
        json_signed(json, "tid", context->key.tid);
        json_unsigned(json, "origin", context->key.origin);
        json_unsigned(json, "event", context->key.event);
        if (is_waiting(&context->key))
            json_string(json, "wait", wait_reason_name(context->key.wait));
        json_string(json, "lock", context->key.lock);
        json_string(json, "waker", context->key.waker);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_events(struct json *json, const struct profile *profile) {
    json_begin_array(json, "events");
    vec_each (event, &profile->events)
        write_event_json(json, event);
    json_end_array(json);
}

static void write_origins(struct json *json, const struct profile *profile) {
    json_begin_array(json, "origins");
    vec_each (origin, &profile->origins) {
        json_begin_object(json, NULL);
        json_string(json, "path", path_name(origin->path));
        json_string(json, "host", origin->hostname);
        json_string(json, "command", origin->command_line);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_qualities(struct json *json, const struct picture *picture) {
    json_begin_array(json, "qualities");
    if (picture->comparison) {
        quality_write_json(&picture->comparison->qualities[OLD], json, NULL);
        quality_write_json(&picture->comparison->qualities[NEW], json, NULL);
    } else {
        quality_write_json(&picture->profile->quality, json, NULL);
    }
    json_end_array(json);
}

static void write_comparison(struct json *json, const struct comparison *comparison) {
    enum { DECIMALS = 6 };
    const struct noise_test *test = &comparison->test;
    json_begin_object(json, "comparison");
    json_begin_array(json, "grain");
    json_fixed(json, NULL, test->grain[OLD], DECIMALS);
    json_fixed(json, NULL, test->grain[NEW], DECIMALS);
    json_end_array(json);
    json_fixed(json, "false_alarm_rate", test->false_alarm_rate, DECIMALS);
    json_bool(json, "by_share", test->by_share);
    json_bool(json, "children", comparison->children);
    json_end_object(json);
}

static void write_data(struct json *json, const struct picture *picture, struct span title,
                       struct page_data *data) {
    const struct profile *profile = picture->profile;
    json_begin_object(json, NULL);
    json_text(json, "title", title.start, title.length);
    write_origins(json, profile);
    write_events(json, profile);
    write_contexts(json, profile);
    sites_write(&data->sites, json);
    page_code_write(&data->code, json);
    write_stacks(json, profile);
    cells_write(&data->cells, json);
    page_latency_write(&data->latency, json);
    json_bool(json, "shows_interpreter", data->shows_interpreter);
    write_qualities(json, picture);
    if (picture->comparison)
        write_comparison(json, picture->comparison);
    json_end_object(json);
}

static int write_page(const struct picture *picture, struct page_data *data, struct out *out,
                      perch_error *error) {
    if (!cells_gather(&data->cells, picture->profile) ||
        !sites_gather(&data->sites, picture->profile, &data->code))
        return fail_memory(error);
    struct span title = title_of(picture->title, picture->profile, true);
    out_text(out, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'; "
                  "worker-src blob:\">\n<link rel=\"icon\" href=\"data:,\">\n<title>");
    escape_xml(out, title.start, title.length);
    out_format(out, " · perch</title>\n<style>\n%s</style>\n%s", web_page_style, web_page_body);
    out_text(out, "<script id=\"data\" type=\"application/json\">");
    write_data(&(struct json){out}, picture, title, data);
    out_format(out, "</script>\n<script type=\"module\">\n%s</script>\n</html>\n", web_page_script);
    return 0;
}

int picture_write_html(const struct picture *picture, struct out *out, perch_error *error) {
    CLEANUP(data_free) struct page_data data = {0};
    return write_page(picture, &data, out, error);
}

static int add_code(struct page_data *data, const perch_input *quiet, const char *source_dirs,
                    perch_error *error) {
    struct page_code *code = &data->code;
    code->sources = (struct sources){source_dirs, &data->loaded};
    code->binaries = disassembly_new_binaries(quiet, data->cache);
    int status = code->binaries ? page_code_gather(code, &data->loaded, error) : fail_memory(error);
    if (status == 0 && !page_code_number_frames(code, &data->loaded, &data->numbered))
        status = fail_memory(error);
    return status;
}

static int load(struct page_data *data, const perch_input *input, bool with_code,
                perch_error *error) {
    unsigned detail = PROFILE_THREADS | PROFILE_TIMELINE | PROFILE_ALL_EVENTS | PROFILE_LINES |
                      PROFILE_WAITS | PROFILE_BOTH_SIDES | (with_code ? PROFILE_CODE : 0);
    if (!(data->cache = image_cache_new()))
        return fail_memory(error);
    struct profile_options options = {detail, .cache = data->cache};
    data->shows_interpreter = input->interpreter_frames;
    int status = profile_load_with(input, &options, &data->loaded, error);
    return status < 0 || profile_mark_interpreters(&data->loaded) ? status : fail_memory(error);
}

int export_html(const perch_input *input, const perch_export_options *options, struct out *out,
                perch_error *error) {
    CLEANUP(data_free) struct page_data data = {0};
    /* What is wrong with a file is said once, as the profile is loaded. */
    perch_input quiet = *input;
    quiet.listener = NULL;
    int status = load(&data, input, !options->no_source, error);
    if (status == 0 && profile_is_comparison(&data.loaded))
        return picture_draw(input, &data.loaded, options->title, picture_write_html, out, error);
    if (status == 0)
        status = page_latency_gather(&data.latency, &quiet, &data.loaded, error);
    bool has_code = data.loaded.codes.count;
    if (status == 0 && has_code)
        status = add_code(&data, &quiet, options->source_dirs, error);
    if (status < 0)
        return status;
    size_t files = data.code.text_file_count;
    if (files)
        notify(input->listener,
               "the page holds lines of %zu source file%s; --no-source leaves them out", files,
               plural(files));
    struct picture picture = {has_code ? &data.numbered : &data.loaded, options->title};
    return write_page(&picture, &data, out, error);
}

/* Choosing a format, and compressing it. */
#include <libdeflate.h>

#include "base/error.h"
#include "base/text.h"
#include "export/formats.h"

enum { GZIP_LEVEL = 6 };

/* Of the endings that fit a file's name, the first counts. */
static const struct format {
    const char *name;
    export_function *write;
    const char *endings;
    bool is_always_compressed;
} formats[] = {
    {"folded", export_folded, ".folded,.collapsed,.txt"},
    {"svg", export_svg, ".svg"},
    {"html", export_html, ".html,.htm"},
    {"pprof", export_pprof, ".pprof,.pb,.prof", true},
    {"speedscope", export_speedscope, ".speedscope.json,.speedscope"},
    {"trace", export_trace, ".trace.json,.trace"},
    {"stacks", export_stacks, ".stacks.jsonl,.stacks"},
    {"jsonl", export_jsonl, ".jsonl,.ndjson"},
    {"perf-decode", export_perf_decode, ""},
};

const char *perch_export_format_of(const char *path) {
    size_t length = strlen(path) - (text_ends_with(path, ".gz") ? strlen(".gz") : 0);
    for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++) {
        const char *endings = format->endings;
        for (struct span ending; text_next_item(&endings, ',', &ending);)
            if (length >= ending.length &&
                strncasecmp(path + length - ending.length, ending.start, ending.length) == 0)
                return format->name;
    }
    return NULL;
}

static int find_format(const char *name, const struct format **found, perch_error *error) {
    AUTO_OUT struct out names = out_to_memory();
    for (*found = formats; *found < formats + COUNT_OF(formats); ++*found) {
        if (text_equal(name, (*found)->name))
            return 0;
        out_format(&names, "%s%s", names.size ? ", " : "", (*found)->name);
    }
    const char *list = out_string(&names);
    return list ? fail(error, PERCH_INVALID, "there is no format '%s'; choose from %s", name, list)
                : fail_memory(error);
}

static int write_gzip(const struct out *plain, struct out *out, perch_error *error) {
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
    size_t bound = libdeflate_gzip_compress_bound(NULL, plain->size);
    char *room = compressor && plain->status == 0 ? out_room(out, bound) : NULL;
    if (room)
        out->size += libdeflate_gzip_compress(compressor, plain->bytes, plain->size, room, bound);
    libdeflate_free_compressor(compressor);
    return room ? 0 : fail_memory(error);
}

int perch_export(const perch_input *given_input, const perch_export_options *given_options, int fd,
                 perch_error *error) {
    perch_input input;
    perch_export_options options;
    const struct format *format = NULL;
    int status = load_options(&input, given_input, error);
    if (status == 0)
        status = load_options(&options, given_options, error);
    if (status == 0)
        status = find_format(options.format ? options.format : "folded", &format, error);
    if (status < 0)
        return status;

    AUTO_OUT struct out out = out_to_fd(fd);
    AUTO_OUT struct out plain = out_to_memory();
    bool compressed = options.gzip || format->is_always_compressed;
    status = format->write(&input, &options, compressed ? &plain : &out, error);
    if (status >= 0 && compressed)
        status = write_gzip(&plain, &out, error);
    /* What was written before a failure is whole samples, so it is delivered. */
    int flushed = out_flush(&out, status < 0 ? NULL : error);
    return status < 0 ? status : flushed;
}

#include <perch/export.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

static int run(int argc, char **argv) {
    struct reading reading;
    reading_start(&reading);
    perch_export_options options = {.size = sizeof options};
    const char *path = NULL, **folders = NULL;
    const struct flag flags[] = {
        {'o', "output", "FILE", FLAG_TEXT, &path, "write here; its ending chooses the format"},
        {'f', "format", "FORMAT", FLAG_TEXT, &options.format,
         "folded, svg, html, pprof, speedscope, trace, jsonl, perf-decode or stacks"},
        {'z', "gzip", NULL, FLAG_ON, &options.gzip, "compress, as an ending of .gz does too"},
        {0, "title", "TEXT", FLAG_TEXT, &options.title, "the heading of a flame graph or page"},
        {0, "no-source", NULL, FLAG_ON, &options.no_source,
         "for html: leave out the source text and instructions of hot functions"},
        {0, "source-dir", "FOLDER", FLAG_MANY, &folders,
         "for html: look for source files here first"},
        {0, "meta", "LIST", FLAG_LIST, &options.meta,
         "for perf-decode: time, cpu, pid, tid, provider, event"},
        {0, "omit-same-tid", NULL, FLAG_ON, &options.omit_same_tid,
         "for perf-decode: leave out a tid that equals the pid"},
        {.kind = FLAG_GROUP, .target = reading.flags},
        {0},
    };
    parse_flags(&export_command, flags, false, argc, argv);
    reading_finish(&reading);
    options.source_dirs = join_paths(folders);

    const char *ending = path ? strrchr(basename(path), '.') : NULL;
    options.gzip |= ending && strcmp(ending, ".gz") == 0;
    if (ending && !options.format && !(options.format = perch_export_format_of(path)))
        wrong_call(&export_command, "the name %s implies no format; choose one with -f", path);
    bool is_binary = options.gzip || (options.format && strcmp(options.format, "pprof") == 0);
    if (!path && is_binary && isatty(STDOUT_FILENO))
        wrong_call(&export_command, "this output is not text; name a file with -o");
    protect_inputs(&export_command, path, &reading.input);

    perch_error error;
    struct output output = output_open(path);
    return output_close(&output, perch_export(&reading.input, &options, output.fd, &error), &error);
}

const struct command export_command = {
    "export", NULL, "Write a flame graph, a page, or a format that other tools read", run};

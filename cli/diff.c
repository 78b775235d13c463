#include <perch/diff.h>
#include <perch/export.h>
#include <string.h>
#include <strings.h>

#include "cli.h"

#define USUAL_LEAST_SHARE 0.5

static const char *format_of(const char *path) {
    const char *ending = path ? strrchr(basename(path), '.') : NULL;
    if (!ending)
        return "text";
    if (strcasecmp(ending, ".json") == 0)
        return "json";
    const char *format = perch_export_format_of(path);
    bool is_picture = format && (strcmp(format, "svg") == 0 || strcmp(format, "html") == 0);
    return is_picture ? format : "text";
}

static const char *const *choose_paths(const char *const *given) {
    static const char *const usual[] = {"perf.data.old", "perf.data", NULL};
    const char *const *paths = given ? given : usual;
    if (paths[1] && paths[2])
        wrong_call(&diff_command, "name two profiles, the old and the new; a folder counts as one");
    return paths;
}

static int run(int argc, char **argv) {
    struct reading reading;
    reading_start(&reading);
    perch_diff_options options = {
        .size = sizeof options, .threshold = -1, .least_share = USUAL_LEAST_SHARE};
    const char *path = NULL;
    bool json = false;
    const struct flag flags[] = {
        {'o', "output", "FILE", FLAG_TEXT, &path, "write here; its ending chooses the format"},
        {'f', "format", "FORMAT", FLAG_TEXT, &options.format, "text, json, svg or html"},
        {0, "json", NULL, FLAG_ON, &json, "the same as -f json"},
        {0, "title", "TEXT", FLAG_TEXT, &options.title, "the heading of a flame graph or page"},
        {0, "children", NULL, FLAG_ON, &options.children, "count callees in a function's cost"},
        {0, "by-share", NULL, FLAG_ON, &options.by_share,
         "judge shares, for runs that differ in length or load"},
        {0, "fail-above", "PERCENT", FLAG_NUMBER, &options.threshold,
         "exit with 3 if a function or the total grew by more"},
        {0, "least-share", "PERCENT", FLAG_NUMBER, &options.least_share,
         "but not for a function with less of the total (0.5)"},
        {.kind = FLAG_GROUP, .target = reading.flags},
        {0},
    };
    parse_flags(&diff_command, flags, false, argc, argv);
    const char *const *paths = choose_paths(reading.paths);
    reading.paths = NULL;
    reading_finish(&reading);
    perch_input old_input = reading.input, new_input = reading.input;
    old_input.path = paths[0];
    options.two_counts = !paths[1];
    new_input.path = paths[1] ? paths[1] : paths[0];
    if (path && strlen(path) > strlen(".gz") && strcmp(strchr(path, 0) - strlen(".gz"), ".gz") == 0)
        wrong_call(&diff_command, "a comparison is not compressed; leave out the .gz");
    if (!options.format)
        options.format = json ? "json" : format_of(path);
    options.find_regressions = options.threshold >= 0;
    protect_inputs(&diff_command, path, &old_input);
    protect_inputs(&diff_command, path, &new_input);

    perch_error error;
    struct output output = output_open(path);
    options.color = wants_color(output.fd);
    int regressions = perch_diff(&old_input, &new_input, &options, output.fd, &error);
    int status = output_close(&output, regressions, &error);
    return status == 0 && regressions > 0 ? EXIT_THRESHOLD : status;
}

const struct command diff_command = {"diff", "[OLD NEW | BOTH]",
                                     "Compare two profiles, and tell real changes from noise", run};

#include <perch/annotate.h>
#include <unistd.h>

#include "cli.h"

static int run(int argc, char **argv) {
    struct reading reading;
    reading_start(&reading);
    const char **folders = NULL;
    const struct flag flags[] = {
        {0, "source-dir", "FOLDER", FLAG_MANY, &folders, "look for source files here first"},
        {0, "stdio", NULL, FLAG_IGNORED},
        {.kind = FLAG_GROUP, .target = reading.flags},
        {0},
    };
    int first = parse_flags(&annotate_command, flags, false, argc, argv);
    if (first + 1 != argc)
        wrong_call(&annotate_command, "name one function, as `perch report` shows it");
    reading_finish(&reading);
    perch_annotate_options options = {sizeof options, argv[first], join_paths(folders)};
    perch_error error;
    return exit_status(perch_annotate(&reading.input, &options, STDOUT_FILENO, &error), &error);
}

const struct command annotate_command = {"annotate", "FUNCTION",
                                         "Show a function's source with the cost of each line", run,
                                         .own_words = 1};

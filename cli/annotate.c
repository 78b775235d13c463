#include <perch/annotate.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

/* A program and its function often share a plain name, such as `main`. */
static bool is_recording(const char *word) {
    return strpbrk(word, "./") && access(word, F_OK) == 0;
}

static int run(int argc, char **argv) {
    struct reading reading;
    reading_start(&reading);
    const char **folders = NULL;
    perch_annotate_options options = {.size = sizeof options};
    const struct flag flags[] = {
        {0, "asm", NULL, FLAG_ON, &options.instructions,
         "disassemble, and show the cost of each instruction"},
        {0, "source-dir", "FOLDER", FLAG_MANY, &folders, "look for source files here first"},
        {0, "stdio", NULL, FLAG_IGNORED},
        {.kind = FLAG_GROUP, .target = reading.flags},
        {0},
    };
    int first = parse_flags(&annotate_command, flags, false, argc, argv);
    if (first + 1 < argc)
        wrong_call(&annotate_command, "name one function, as `perch report` shows it");
    if (first < argc && !reading.paths && is_recording(argv[first]))
        reading.input.path = argv[first++];
    reading_finish(&reading);
    options.function = first < argc ? argv[first] : NULL;
    options.source_dirs = join_paths(folders);
    perch_error error;
    return exit_status(perch_annotate(&reading.input, &options, STDOUT_FILENO, &error), &error);
}

const struct command annotate_command = {"annotate", "[FUNCTION]",
                                         "Show the cost of a function's lines or instructions", run,
                                         .own_words = 1};

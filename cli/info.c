#include <perch/info.h>
#include <unistd.h>

#include "cli.h"

static int run(int argc, char **argv) {
    struct reading reading;
    reading_start(&reading);
    perch_info_options options = {.size = sizeof options};
    const struct flag flags[] = {
        {0, "json", NULL, FLAG_ON, &options.json, "write one JSON object"},
        {.kind = FLAG_GROUP, .target = reading.flags},
        {0},
    };
    parse_flags(&info_command, flags, false, argc, argv);
    reading_finish(&reading);
    perch_error error;
    return exit_status(perch_info(&reading.input, &options, STDOUT_FILENO, &error), &error);
}

const struct command info_command = {"info", NULL, "Show what a recording holds", run};

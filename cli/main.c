#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

static const struct command *const commands[] = {
    &record_command,  &report_command, &export_command, &annotate_command,
    &latency_command, &diff_command,   &top_command,    &stacks_command,
    &script_command,  &info_command,   &dump_command,   &rewrite_command,
    &stat_command,    &list_command,   &run_command,    &doctor_command,
};
enum { COMMAND_COUNT = sizeof commands / sizeof commands[0] };

static void print_usage(FILE *stream) {
    fputs("usage: perch COMMAND [FLAGS] [ARGUMENTS]\n\n", stream);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        fprintf(stream, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\n`perch COMMAND --help` lists a command's flags.\n", stream);
}

static int dispatch(int argc, char **argv) {
    if (argc > 0 && strcmp(basename(argv[0]), perf_to_profile_command.name) == 0)
        return perf_to_profile_command.run(argc, argv);
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    const char *word = argv[1];
    if (strcmp(word, "--version") == 0 || strcmp(word, "version") == 0) {
        printf("perch %s\n", perch_version());
        return EXIT_SUCCESS;
    }
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        if (argc > 2)
            return dispatch(3, (char *[]){argv[0], argv[2], "--help", NULL});
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(word, commands[i]->name) == 0)
            return commands[i]->run(argc - 1, argv + 1);
    const char *way = way_for_perf_command(word);
    if (way)
        say("there is no command '%s', which is perf's; %s", word, way);
    else
        say("there is no command '%s'; `perch --help` lists them", word);
    return EXIT_USAGE;
}

int main(int argc, char **argv) {
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        say("cannot write the output: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    return status;
}

/* What perch does when it is called by the name perf_to_profile, which pprof runs on a recording.
 */
#include <perch/export.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cli.h"

static int run(int argc, char **argv) {
    perch_input input = {.size = sizeof input, .listener = &terminal_listener};
    const char *path = NULL;
    bool overwrite = false;
    const struct flag flags[] = {
        {'i', NULL, "FILE", FLAG_TEXT, &input.path, "the recording"},
        {'o', NULL, "FILE", FLAG_TEXT, &path, "the profile to write"},
        {'f', NULL, NULL, FLAG_ON, &overwrite, "replace that file if it exists"},
        {'j', NULL, NULL, FLAG_IGNORED}, /* allows unaligned JIT mappings, as perch always does */
        {0},
    };
    parse_flags(&perf_to_profile_command, flags, false, argc, argv);
    if (!input.path || !path)
        wrong_call(&perf_to_profile_command, "both -i and -o are needed");
    struct stat old;
    if (!overwrite && lstat(path, &old) == 0 && S_ISREG(old.st_mode)) {
        say("%s exists; -f replaces it", path);
        return EXIT_FAILURE;
    }

    const perch_export_options options = {.size = sizeof options, .format = "pprof"};
    perch_error error;
    struct output output = output_open(path);
    return output_close(&output, perch_export(&input, &options, output.fd, &error), &error);
}

const struct command perf_to_profile_command = {"perf_to_profile", NULL,
                                                "Convert a recording for pprof", run};

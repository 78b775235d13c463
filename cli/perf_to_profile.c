/* What perch does when it is called perf_to_profile, the tool that pprof runs on a recording. */
#include <errno.h>
#include <fcntl.h>
#include <perch/export.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"

static int cannot_write(const char *path) {
    say("cannot write %s: %s", path, strerror(errno));
    return EXIT_FAILURE;
}

/* pprof opens the file before it runs us, so the file is written in place. An export writes nothing
 * unless it succeeds, so the old content is cut off only afterwards. */
static int convert(const perch_input *input, const char *path, bool overwrite) {
    struct stat old;
    bool exists = lstat(path, &old) == 0;
    if (exists && S_ISREG(old.st_mode) && !overwrite) {
        say("%s exists; -f replaces it", path);
        return EXIT_FAILURE;
    }
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0)
        return cannot_write(path);
    const perch_export_options options = {.size = sizeof options, .format = "pprof"};
    perch_error error;
    int status = exit_status(perch_export(input, &options, fd, &error), &error);
    bool is_file = fstat(fd, &old) == 0 && S_ISREG(old.st_mode);
    if (status == 0 && is_file && ftruncate(fd, lseek(fd, 0, SEEK_CUR)) < 0)
        status = cannot_write(path);
    if (close(fd) < 0 && status == 0)
        status = cannot_write(path);
    if (status != 0 && !exists)
        unlink(path);
    return status;
}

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
    return convert(&input, path, overwrite);
}

const struct command perf_to_profile_command = {"perf_to_profile", NULL,
                                                "Convert a recording for pprof", run};

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"

static mode_t mode_for_new_files(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static void protect(const struct command *command, const char *path, const char *input_path) {
    struct stat output, input;
    if (stat(path, &output) == 0 && stat(input_path, &input) == 0 && S_ISREG(input.st_mode) &&
        output.st_dev == input.st_dev && output.st_ino == input.st_ino)
        wrong_call(command, "%s is an input, and would be lost; name another file with -o", path);
}

void protect_inputs(const struct command *command, const char *path, const perch_input *input) {
    if (!path)
        return;
    protect(command, path, input->path ? input->path : "perf.data");
    for (const char *const *more = input->more_paths; more && *more; more++)
        protect(command, path, *more);
}

struct output output_open(const char *path) {
    if (!path || strcmp(path, "-") == 0)
        return (struct output){STDOUT_FILENO};
    struct output output = {.path = path};
    struct stat old;
    bool exists = lstat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        /* A rename would replace the device, FIFO or link instead of writing through it. */
        output.fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    } else {
        output.temporary = join_text(path, '.', "XXXXXX");
        output.fd = mkostemp(output.temporary, O_CLOEXEC);
        if (output.fd >= 0)
            fchmod(output.fd, exists ? old.st_mode & 0777 : mode_for_new_files());
    }
    if (output.fd < 0) {
        say("cannot write %s: %s", path, strerror(errno));
        exit(EXIT_FAILURE);
    }
    return output;
}

int output_close(struct output *output, int status, const perch_error *error) {
    int result = exit_status(status, error);
    if (!output->path)
        return result;
    bool kept = close(output->fd) == 0 && status >= 0 &&
                (!output->temporary || rename(output->temporary, output->path) == 0);
    if (!kept && status >= 0) {
        say("cannot write %s: %s", output->path, strerror(errno));
        result = EXIT_FAILURE;
    }
    if (!kept && output->temporary)
        unlink(output->temporary);
    return result;
}

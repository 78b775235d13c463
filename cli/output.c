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

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <perch/export.h>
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

bool is_same_file(const char *path, const char *input_path) {
    struct stat output, input;
    int status = input_path && strcmp(input_path, "-") == 0
                     ? fstat(STDIN_FILENO, &input)
                     : stat(input_path ? input_path : "perf.data", &input);
    return status == 0 && stat(path, &output) == 0 && S_ISREG(input.st_mode) &&
           output.st_dev == input.st_dev && output.st_ino == input.st_ino;
}

static bool lies_in(const char *path, const char *folder) {
    char file[PATH_MAX], root[PATH_MAX];
    return folder && realpath(path, file) && realpath(folder, root) &&
           strncmp(file, root, strlen(root)) == 0 && file[strlen(root)] == '/';
}

/* An earlier picture or page may lie in a folder of inputs, and may be replaced. */
static void protect(const struct command *command, const char *path, const char *input_path) {
    const char *format = perch_export_format_of(path);
    bool may_be_read = !format || strcmp(format, "folded") == 0;
    if (is_same_file(path, input_path) || (may_be_read && lies_in(path, input_path)))
        wrong_call(command, "%s is an input, and would be lost; name another file with -o", path);
}

void protect_inputs(const struct command *command, const char *path, const perch_input *input) {
    if (!path)
        return;
    protect(command, path, input->path);
    for (const char *const *more = input->more_paths; more && *more; more++)
        protect(command, path, *more);
}

/* Hidden, so that it is no input if it lies in a folder of them. */
static char *temporary_beside(const char *path) {
    const char *name = basename(path);
    char *temporary = allocate(strlen(path) + sizeof "..XXXXXX");
    sprintf(temporary, "%.*s.%s.XXXXXX", (int)(name - path), path, name);
    return temporary;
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
        output.temporary = temporary_beside(path);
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

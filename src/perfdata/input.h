/* Where a recording's bytes come from: a mapped file, the caller's memory, or a pipe. */
#pragma once

#include "perfdata/format.h"

struct input {
    const uint8_t *bytes; /* all of the recording; of a pipe, only its first bytes */
    size_t size;
    bool is_mapped, is_copy; /* a copy is in a temporary file */
    int pipe;                /* where the rest comes from, or -1 */
    int owned_fd;            /* of the pipe or the mapped file, or -1 */
    uint8_t pipe_header[PIPE_HEADER_SIZE];
};

/* These undo gzip. A file-mode recording that comes through a pipe goes to a temporary file, as its
 * features lie at its end. An input must not move, and is closed even if opening it failed. */
int input_open_path(struct input *input, int folder, const char *path, perch_error *error);
int input_open_fd(struct input *input, int fd, perch_error *error);
int input_open_memory(struct input *input, const void *bytes, size_t size, perch_error *error);
void input_close(struct input *input);

/* Copies a few bytes of a mapped file without faulting its pages in. Returns false if it cannot. */
bool input_peek(const struct input *input, uint64_t offset, void *bytes, size_t size);

/* Gives back the memory of a range of a mapped file. It can still be read, more slowly. */
void input_release(const struct input *input, uint64_t start, uint64_t end);

/* Returns false unless the bytes start like a recording. */
bool magic_byte_order(const uint8_t *bytes, size_t size, bool *big_endian);
int fail_not_a_recording(const uint8_t *bytes, size_t size, perch_error *error);

/* Where a recording's bytes come from: a file, the caller's memory, or a pipe. A file is copied,
 * because a touch of a mapping raises SIGBUS once the file has been cut. */
#pragma once

#include <stdatomic.h>
#include <sys/stat.h>

#include "perfdata/format.h"

enum { INPUT_HEAD_SIZE = 256 };

struct input {
    const uint8_t *bytes; /* of a recording in memory, or NULL */
    uint64_t size;        /* as it was opened; of a pipe, that of its first bytes */
    int file;             /* or -1 */
    int pipe;             /* where the rest comes from, or -1 */
    int owned_pipe;       /* the same if it is to be closed, or -1 */
    uint8_t head[INPUT_HEAD_SIZE];
    size_t head_size;
    uid_t author; /* who owns the file, and so may have chosen the paths in it */

    struct stat status;          /* of the file, at the last look */
    bool is_unchecked;           /* it was read since then */
    struct file_section growing; /* the records of a file that may still be written to */
    uint64_t witness;            /* a hash of their first and last bytes */

    const uint8_t *mapping; /* of the file, for a caller who handles SIGBUS; or NULL */
    atomic_size_t touched;  /* bytes of it */
};

/* These undo gzip. A file-mode recording that comes through a pipe goes to a temporary file, as its
 * features lie at its end. An input must not move, and is closed even if opening it failed. */
int input_open_path(struct input *input, int folder, const char *path, perch_error *error);
int input_open_fd(struct input *input, int fd, perch_error *error);
int input_open_memory(struct input *input, const void *bytes, size_t size, perch_error *error);
void input_close(struct input *input);

/* Copies bytes of a file. Fails with -ESTALE if they are no longer there. */
int input_read(struct input *input, uint64_t offset, void *bytes, size_t size);

/* Maps the file, if it can. */
void input_map(struct input *input);

/* Lends a range of the mapping. The pages of earlier ones may be given back. It works on any
 * thread. */
const uint8_t *input_touch(struct input *input, uint64_t offset, size_t size);

/* A cursor for a range, which may lie in `copy`. It has failed if the range is not there, or if
 * `copy` has. */
struct cursor input_range(struct input *input, struct file_section range, bool big_endian,
                          struct out *copy);

/* From now on, a write counts as a change only if it alters these records. */
void input_let_grow(struct input *input, struct file_section records);

/* Whether all that was read is of the recording that was opened. */
bool input_is_unchanged(struct input *input);

/* Words a failure of input_read, or -ESTALE for a change. */
int fail_to_read(int status, perch_error *error);

/* Returns false unless the bytes start like a recording. */
bool magic_byte_order(const uint8_t *bytes, size_t size, bool *big_endian);
int fail_not_a_recording(const uint8_t *bytes, size_t size, perch_error *error);

/* Reading a recording record by record. For named call stacks, see <perch/samples.h>.
 * Threads: a reader is for one thread at a time. Hand other threads copies of its records. */
#ifndef PERCH_READER_H
#define PERCH_READER_H

#include <perch/header.h>

PERCH_BEGIN_DECLS

typedef struct perch_reader perch_reader;

typedef struct perch_reader_options {
    size_t size;
    const perch_listener *listener; /* must outlive the reader */
    bool file_order;                /* deliver records as stored, not by time */
    bool strict;                    /* damage is a failure, not a warning */
} perch_reader_options;

/* `path` is a file, a folder from `perf record --threads`, or "-" for standard input. */
PERCH_API int perch_reader_open(const char *path, const perch_reader_options *options,
                                perch_reader **reader, perch_error *error);

/* `fd` stays open. A file is read from its start, and anything else from where it stands. */
PERCH_API int perch_reader_open_fd(int fd, const perch_reader_options *options,
                                   perch_reader **reader, perch_error *error);

/* The bytes must outlive the reader. */
PERCH_API int perch_reader_open_memory(const void *bytes, size_t size,
                                       const perch_reader_options *options, perch_reader **reader,
                                       perch_error *error);
PERCH_API void perch_reader_close(perch_reader *reader);

/* Returns 1 and lends a record until the next call, or 0 at the end. Compressed and split records
 * come unpacked, and call chains that hiperf moved to a table come restored. In time order, so do
 * those that the kernel deferred. */
PERCH_API int perch_reader_next(perch_reader *reader, const perch_record **record,
                                perch_error *error);

/* It lasts as long as the reader. A pipe's header grows as its records are read. */
PERCH_API perch_header *perch_reader_header(perch_reader *reader);

/* Whether the recording is in perf's pipe mode, wherever it comes from. */
PERCH_API bool perch_reader_is_pipe(const perch_reader *reader);

/* False once the recording has proved to be cut short or damaged. */
PERCH_API bool perch_reader_is_complete(const perch_reader *reader);

PERCH_END_DECLS

#endif

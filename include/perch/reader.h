/* Reading a recording record by record. For named call stacks, see <perch/samples.h>. */
#ifndef PERCH_READER_H
#define PERCH_READER_H

#include <perch/record.h>

PERCH_BEGIN_DECLS

typedef struct perch_reader perch_reader;

/* All that a recording holds besides its records: events, features and build ids. */
typedef struct perch_header perch_header;

typedef struct perch_reader_options {
    size_t size;
    const perch_listener *listener; /* must outlive the reader */
    bool file_order;                /* deliver records as stored, not by time */
    bool strict;                    /* damage is a failure, not a warning */
} perch_reader_options;

/* `path` is a file, a folder from `perf record --threads`, or "-" for standard input. */
PERCH_API int perch_reader_open(const char *path, const perch_reader_options *options,
                                perch_reader **reader, perch_error *error);
PERCH_API void perch_reader_close(perch_reader *reader);

/* Returns 1 and lends a record until the next call, or 0 at the end. */
PERCH_API int perch_reader_next(perch_reader *reader, const perch_record **record,
                                perch_error *error);

/* It lasts as long as the reader. A pipe's header grows as its records are read. */
PERCH_API perch_header *perch_reader_header(perch_reader *reader);

PERCH_END_DECLS

#endif

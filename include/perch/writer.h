/* Writing a recording record by record.
 * Threads: a writer is for one thread at a time, and its header is not changed meanwhile. */
#ifndef PERCH_WRITER_H
#define PERCH_WRITER_H

#include <perch/header.h>

PERCH_BEGIN_DECLS

typedef struct perch_writer perch_writer;

typedef struct perch_writer_options {
    size_t size;
    const perch_listener *listener; /* must outlive the writer */
    bool pipe;                      /* perf's pipe mode, which never seeks */
    unsigned compression;           /* a zstd level from 1 to 22; 0 is none */
    perch_byte_order byte_order;
} perch_writer_options;

/* Each of these writes the header as it is now. It must outlive the writer, and may change until
 * perch_writer_finish, which writes it again. */

/* Replaces the file at `path`. A new one is readable by its owner alone. */
PERCH_API int perch_writer_open(const char *path, const perch_header *header,
                                const perch_writer_options *options, perch_writer **writer,
                                perch_error *error);

/* `fd` stays open. Unless options->pipe is set, it is an empty file that can seek. */
PERCH_API int perch_writer_open_fd(int fd, const perch_header *header,
                                   const perch_writer_options *options, perch_writer **writer,
                                   perch_error *error);

/* Past `capacity`, writing fails with -ENOSPC. With a NULL buffer nothing is stored, which is how
 * to learn a recording's size beforehand. */
PERCH_API int perch_writer_open_memory(void *buffer, size_t capacity, const perch_header *header,
                                       const perch_writer_options *options, perch_writer **writer,
                                       perch_error *error);

/* Does not finish. What was flushed stays readable, as a recording that was cut short. */
PERCH_API void perch_writer_close(perch_writer *writer);

/* Encodes a record from its typed members, for the header's event with the index of record->event.
 * Records that only carry a header through a pipe are passed over. After a failed write, as on a
 * full disk, the file keeps the whole records that fitted, and every later call fails. */
PERCH_API int perch_writer_write(perch_writer *writer, const perch_record *record,
                                 perch_error *error);

/* Promises that no later record is older than those before the previous round's end. A reader then
 * needs little memory to sort by time. */
PERCH_API int perch_writer_end_round(perch_writer *writer, perch_error *error);

/* Hands everything so far to the system. If the program is then killed, the file still opens. */
PERCH_API int perch_writer_flush(perch_writer *writer, perch_error *error);

/* Flushes, and stores the header with its build ids and names. Nothing may be written after it. */
PERCH_API int perch_writer_finish(perch_writer *writer, perch_error *error);

/* The bytes so far, with those that wait for a flush. After finishing, the recording's size. */
PERCH_API uint64_t perch_writer_size(const perch_writer *writer);

PERCH_END_DECLS

#endif

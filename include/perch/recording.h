/* A whole recording in memory, to look at in any order, edit and write again.
 * It takes about 500 bytes a record more than the file. A reader and a writer take none.
 * Threads: a recording, with all that it lends, is for one thread at a time. */
#ifndef PERCH_RECORDING_H
#define PERCH_RECORDING_H

#include <perch/reader.h>
#include <perch/writer.h>

PERCH_BEGIN_DECLS

typedef struct perch_recording perch_recording;

/* Reads all the records that are left. It takes over the reader, also when it fails. */
PERCH_API int perch_recording_load(perch_reader *reader, perch_recording **recording,
                                   perch_error *error);
PERCH_API void perch_recording_free(perch_recording *recording);

/* It lasts as long as the recording, and may be changed. */
PERCH_API perch_header *perch_recording_header(perch_recording *recording);

PERCH_API size_t perch_recording_count(const perch_recording *recording);

/* NULL past the last. The record lasts until it is removed, and its members may be changed. What
 * the caller makes them point to must last as long. */
PERCH_API perch_record *perch_recording_record(perch_recording *recording, size_t index);

/* Puts a copy before record `index`, or at the end if that is the count. */
PERCH_API int perch_recording_insert(perch_recording *recording, size_t index,
                                     const perch_record *record, perch_error *error);

/* Removes up to `count` records, from `index` on. */
PERCH_API void perch_recording_remove(perch_recording *recording, size_t index, size_t count);

/* Lends the paths that MMAP and MMAP2 records name, sorted and distinct, until the recording
 * changes or this is called again. Returns their number. */
PERCH_API int perch_recording_mapped_files(perch_recording *recording, const char *const **paths,
                                           perch_error *error);

/* Writes every record and finishes the writer, which was opened with the recording's header. */
PERCH_API int perch_recording_write(const perch_recording *recording, perch_writer *writer,
                                    perch_error *error);

/* The size that writing with these options gives. */
PERCH_API int perch_recording_size(const perch_recording *recording,
                                   const perch_writer_options *options, uint64_t *size,
                                   perch_error *error);

PERCH_END_DECLS

#endif

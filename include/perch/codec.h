/* Records and attrs to and from plain bytes, such as those saved from a ring buffer. For whole
 * recordings, see <perch/reader.h> and <perch/writer.h>.
 * Threads: a decoder, with its events and what it lends, is for one thread at a time. */
#ifndef PERCH_CODEC_H
#define PERCH_CODEC_H

#include <perch/record.h>

PERCH_BEGIN_DECLS

/* Knows the events, and so the layouts, of the records that it is given. */
typedef struct perch_decoder perch_decoder;

PERCH_API int perch_decoder_new(bool big_endian, perch_decoder **decoder, perch_error *error);
PERCH_API void perch_decoder_free(perch_decoder *decoder);

/* `attr` is a struct perf_event_attr of any age, with its `size` set. The ids tell several events
 * apart. `name` and `event` may be NULL. The event lasts as long as the decoder. */
PERCH_API int perch_decoder_add_event(perch_decoder *decoder, const char *name, const void *attr,
                                      const uint64_t *ids, size_t id_count,
                                      const perch_event **event, perch_error *error);

/* Decodes the record at *position, and moves that past it, also if its fields are damaged. Returns
 * 1 and lends the record until the next call, or 0 when no whole record is left. The record points
 * into `bytes`, and its members may be changed. */
PERCH_API int perch_decoder_next(perch_decoder *decoder, const void *bytes, size_t size,
                                 size_t *position, perch_record **record, perch_error *error);

/* Encodes a record and its payload from its members, as its event lays them out. An unknown type is
 * copied from its bytes. A record past 65,535 bytes is refused. *size is what it takes, also when
 * `capacity` is less than that and the call fails with -ENOSPC. */
PERCH_API int perch_record_encode(const perch_record *record, bool big_endian, void *buffer,
                                  size_t capacity, size_t *size, perch_error *error);

/* Converts a struct perf_event_attr to another size and byte order. Fields that the original lacks
 * are zero. Fails with PERCH_TOO_LARGE rather than cut off a field that is set. */
PERCH_API int perch_attr_convert(const void *from, size_t from_size, bool from_big_endian, void *to,
                                 size_t to_size, bool to_big_endian, perch_error *error);

PERCH_END_DECLS

#endif

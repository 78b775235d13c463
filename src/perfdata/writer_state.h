/* What the writer's files share. writer.c gathers records, and one of two modes stores them. */
#pragma once

#include <zstd.h>

#include "base/threads.h"
#include "perfdata/format.h"
#include "perfdata/output.h"
#include "perfdata/writer.h"

/* A part of the header as it was last stored, so that it is stored again only if it changes. */
struct stored_part {
    struct out bytes;
    uint64_t offset;
    bool is_stored;
};

struct perch_writer {
    perch_writer_options options;
    const struct writer_mode *mode;
    char *name;
    struct output output;
    bool owns_fd, big_endian, is_finished;
    perch_error failure; /* of a write, which sticks */

    const perch_header *header;
    struct attr_edit edit;
    struct event_list events; /* the header's, as they are stored */

    struct out records; /* that wait for a flush, in their stored form */
    struct out plain;   /* that wait to be compressed */
    ZSTD_CStream *zstd;
    uint64_t plain_total, packed_total;

    /* While the errand stores records, it has the output and what file mode keeps. */
    bool writes_behind;
    struct errand errand;
    struct out storing;
    uint64_t stored_size; /* of the output, once it is done */
    int storing_status;

    struct stored_part features[PERCH_FEATURE_LIMIT];

    /* File mode */
    struct stored_part attrs;
    uint64_t attr_entry_size;
    struct file_section attr_entries, data;
    struct feature_set feature_set;
    struct out table;
    struct out set_aside;
    VEC(struct file_section) auxtrace_index; /* offsets count from the start of the data */

    /* Pipe mode */
    size_t events_sent;
    VEC(perch_build_id) build_ids_sent;
};

/* Each function returns a negative errno on failure. */
struct writer_mode {
    int (*begin)(perch_writer *writer);
    int (*announce_events)(perch_writer *writer); /* before the first record of a new event */
    int (*store_records)(perch_writer *writer, struct out *records);
    int (*finish)(perch_writer *writer);
};

extern const struct writer_mode file_mode, pipe_mode;

static inline struct out writer_buffer(const perch_writer *writer) {
    return (struct out){.big_endian = writer->big_endian};
}

/* Appends a feature's section. Returns false if the recording is not to have it. */
bool writer_encode_feature(perch_writer *writer, unsigned number, struct out *out);

/* Takes over `bytes` as the part's content. Returns whether they have yet to be stored. */
bool stored_part_update(struct stored_part *part, struct out *bytes);

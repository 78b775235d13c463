/* A count of everything in one recording, which `info` shows. */
#pragma once

#include "base/table.h"
#include "samples/samples.h"

struct record_count {
    uint32_t key; /* the type */
    uint64_t count;
};

struct event_count {
    uint64_t samples, period;
};

struct mapped_file {
    struct mapped_file_key {
        const char *path,
            *build_id; /* pooled; the id is in hex, and empty if the record has none */
    } key;
};

struct stats {
    const char *path;
    perch_reader *reader;
    const perch_header *header;
    TABLE(struct record_count) records; /* by type */
    VEC(struct event_count) events;     /* one for each of the header's */
    TABLE(struct mapped_file) files;    /* by path */
    struct pool strings;
    uint64_t samples, chain_entries, branch_entries;
    uint64_t first_time, last_time; /* of samples; 0 if they have none */
    struct quality quality;
};

/* `stats` starts zeroed, and is freed even after a failure. Its tables end up sorted, so nothing
 * can be found in them by key. */
int stats_gather(struct stats *stats, const perch_input *input, perch_error *error);
void stats_free(struct stats *stats);

/* The id from the mapping itself or else from the header, as hex digits; NULL if neither has it. */
const char *stats_build_id(const struct stats *stats, const struct mapped_file *file,
                           char text[PERCH_BUILD_ID_TEXT_SIZE]);

enum { NUMBERED_NAME_SIZE = 24 };

/* Names that fall back on a number, which is written to `text`. */
const char *stats_record_name(uint32_t type, char text[NUMBERED_NAME_SIZE]);
const char *stats_feature_name(const perch_feature *feature, char text[NUMBERED_NAME_SIZE]);

void stats_write_json(const struct stats *stats, struct out *out);

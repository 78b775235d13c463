/* All that a recording holds besides its records. */
#pragma once

#include <perch/reader.h>

#include "binary/name_table.h"
#include "perfdata/cpu_time.h"
#include "records/event.h"
#include "tracepoint/tracing.h"

struct header_build_id {
    const char *path;
    perch_build_id id;
    int32_t pid;
    uint16_t misc;
};

struct header_label {
    const char *key, *value;
};

/* A table whose entries are still vaddrs, because only a mapping record says where they lie. */
struct unplaced_table {
    struct name_table *table;
    uint64_t first_vaddr; /* of the code that is mapped */
};

struct perch_header {
    struct arena arena; /* owns the strings and the features below */
    struct event_list events;
    uid_t author; /* who owns the file that it was read from; root if there is none */
    bool big_endian;
    const perch_feature *features[PERCH_FEATURE_LIMIT];

    /* These follow the features as they are set. */
    const char *arch, *hostname, *os_release, *command_line; /* NULL when not stored */
    bool has_wall_clock;
    int64_t wall_clock_offset; /* added to a record's time, gives nanoseconds since 1970 */
    struct tracing tracing;

    VEC(struct header_build_id) build_ids;      /* as stored, so a path may repeat */
    struct map build_id_by_path;                /* from a path's hash to an index plus one */
    VEC(struct name_table *) name_tables;       /* owned; from our sections or from a dialect's */
    VEC(struct unplaced_table) unplaced_tables; /* empty once a reader is open */
    VEC(struct header_label) labels;
    struct cpu_time cpu_time;
    const char *kallsyms; /* the text of the kernel's symbol list, if a dialect stores it */
};

/* NULL when memory runs out. */
perch_header *header_new(void);
void header_free(perch_header *header);

/* Those below that return a bool give false when memory runs out. */

/* Adds an event, with the ids that fill `ids`. NULL when memory runs out. */
perch_event *header_add_event(perch_header *header, const struct attr *attr, struct cursor ids);
bool header_add_ids(perch_header *header, perch_event *event, struct cursor ids);
bool header_name_event(perch_event *event, struct span name);

/* Gives each tracepoint its format, and the format's name if it has none. */
bool header_link_formats(perch_header *header);

/* Both copy the entry. Setting replaces the id of every entry for the same path, if there is one.
 */
bool header_add_build_id(perch_header *header, const struct header_build_id *entry);
bool header_set_build_id(perch_header *header, const struct header_build_id *entry);
const perch_build_id *header_find_build_id(const perch_header *header, const char *path);

/* Call it after changing or removing paths in `build_ids`. */
bool header_index_build_ids(perch_header *header);

/* Takes over a finished table, or frees it. */
bool header_add_name_table(perch_header *header, struct name_table *table);

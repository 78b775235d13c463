/* All that a recording holds besides its records. */
#pragma once

#include <perch/reader.h>

#include "binary/name_table.h"
#include "records/event.h"

struct header_build_id {
    const char *path;
    perch_build_id id;
    int32_t pid;
    uint16_t misc;
};

struct header_label {
    const char *key, *value;
};

struct perch_header {
    struct arena arena; /* owns the strings below */
    struct event_list events;
    bool big_endian;
    const char *arch, *hostname, *os_release, *command_line; /* NULL when not stored */
    bool has_wall_clock;
    int64_t wall_clock_offset; /* added to a record's time, gives nanoseconds since 1970 */
    VEC(struct header_build_id) build_ids;
    VEC(struct name_table *) name_tables; /* owned; from our sections or from a dialect's */
    VEC(struct header_label) labels;
    const char *kallsyms; /* the text of the kernel's symbol list, if a dialect stores it */
};

/* NULL when memory runs out. */
perch_header *header_new(void);
void header_free(perch_header *header);

/* Adds an entry, or replaces the one for the same path. Returns false when memory runs out. */
bool header_set_build_id(perch_header *header, const struct header_build_id *entry);
const perch_build_id *header_find_build_id(const perch_header *header, const char *path);

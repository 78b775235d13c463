/* All that a recording holds besides its records: events, features, build ids and labels.
 * What these functions lend lasts as long as the header.
 * Threads: any may read a header while none changes it. A pipe's reader does change it. */
#ifndef PERCH_HEADER_H
#define PERCH_HEADER_H

#include <perch/record.h>

PERCH_BEGIN_DECLS

typedef struct perch_header perch_header;

/* An empty header in the host's byte order, for a recording that the caller writes. */
PERCH_API int perch_header_new(perch_header **header, perch_error *error);

/* Only for a header from perch_header_new. */
PERCH_API void perch_header_free(perch_header *header);

/* Sets the features that describe this machine: its name, kernel, architecture, CPUs, memory and
 * PMUs. `argv` ends with NULL, and may be NULL. The wall clock is tied to the first event's clock,
 * so add the events first. */
PERCH_API int perch_header_set_host(perch_header *header, const char *const *argv,
                                    perch_error *error);

/* Events. The first two give NULL when there is no such event. */
PERCH_API const perch_event *perch_header_event(const perch_header *header, size_t index);
PERCH_API const perch_event *perch_header_find_event(const perch_header *header, uint64_t id);
PERCH_API size_t perch_header_event_count(const perch_header *header);

/* False when the recording names no events, so that their names are made up from their attrs. */
PERCH_API bool perch_header_has_event_names(const perch_header *header);

/* `attr` is a struct perf_event_attr of any age, with its `size` set. It and the ids are copied.
 * `name` and `event` may be NULL. */
PERCH_API int perch_header_add_event(perch_header *header, const char *name, const void *attr,
                                     const uint64_t *ids, size_t id_count,
                                     const perch_event **event, perch_error *error);

/* perf's numbers for the commonest features. Every number below 256 can be used. */
enum {
    PERCH_FEATURE_TRACING_DATA = 1,
    PERCH_FEATURE_HOSTNAME = 3,
    PERCH_FEATURE_OS_RELEASE = 4,
    PERCH_FEATURE_VERSION = 5,
    PERCH_FEATURE_ARCH = 6,
    PERCH_FEATURE_CPU_COUNTS = 7,
    PERCH_FEATURE_CPU_DESCRIPTION = 8,
    PERCH_FEATURE_CPU_ID = 9,
    PERCH_FEATURE_MEMORY = 10,
    PERCH_FEATURE_COMMAND_LINE = 11,
    PERCH_FEATURE_CPU_TOPOLOGY = 13,
    PERCH_FEATURE_NUMA_TOPOLOGY = 14,
    PERCH_FEATURE_PMUS = 16,
    PERCH_FEATURE_GROUPS = 17,
    PERCH_FEATURE_SAMPLE_TIMES = 21,
    PERCH_FEATURE_CLOCK_DATA = 29,
    PERCH_FEATURE_LIMIT = 256,
};

typedef enum perch_node_kind {
    PERCH_NODE_NUMBER,
    PERCH_NODE_TEXT,
    PERCH_NODE_BYTES, /* `number` bytes at `text` */
    PERCH_NODE_LIST,
    PERCH_NODE_STRUCT,
} perch_node_kind;

/* A feature's content, or a part of it. `perch info --json` shows each feature in this shape. */
typedef struct perch_node {
    perch_node_kind kind;
    const char *name; /* of a struct's member; otherwise NULL */
    uint64_t number;
    const char *text;
    const struct perch_node *first; /* a list's first item, or a struct's first member */
    const struct perch_node *next;
} perch_node; /* its layout is final */

/* NULL when `node` is NULL, or has no such member. */
PERCH_API const perch_node *perch_node_member(const perch_node *node, const char *name);

typedef struct perch_feature {
    unsigned number;
    const char *name;          /* such as "numa_topology"; NULL for an unknown feature */
    const perch_node *content; /* NULL when its layout is not known */
    const uint8_t *bytes;      /* as stored */
    size_t size;
} perch_feature;

/* NULL when the feature is absent. Event descriptions, build ids, labels and stored names are not
 * features here: a writer makes their sections from the header's lists. */
PERCH_API const perch_feature *perch_header_feature(const perch_header *header, unsigned number);

/* The text of a feature that is one string, such as the host's name, or NULL. */
PERCH_API const char *perch_header_text(const perch_header *header, unsigned number);

/* Each of these copies its argument, and replaces the feature. The members of a struct come in
 * their stored order. `bytes` are in the header's byte order. */
PERCH_API int perch_header_set_text(perch_header *header, unsigned number, const char *text,
                                    perch_error *error);
PERCH_API int perch_header_set_content(perch_header *header, unsigned number,
                                       const perch_node *content, perch_error *error);
PERCH_API int perch_header_set_bytes(perch_header *header, unsigned number, const void *bytes,
                                     size_t size, perch_error *error);
PERCH_API void perch_header_remove_feature(perch_header *header, unsigned number);

/* The byte order of the recording, and so of a feature's bytes. */
PERCH_API bool perch_header_is_big_endian(const perch_header *header);

/* Turns a record's time into nanoseconds since 1970. False when no clock data is stored. */
PERCH_API bool perch_header_wall_time(const perch_header *header, uint64_t time, int64_t *wall);

/* Lends the path and the id of entry `index`, or returns false past the last. */
PERCH_API bool perch_header_build_id(const perch_header *header, size_t index, const char **path,
                                     perch_build_id *id);
PERCH_API bool perch_header_find_build_id(const perch_header *header, const char *path,
                                          perch_build_id *id);

/* Adds or replaces the id for a path. */
PERCH_API int perch_header_set_build_id(perch_header *header, const char *path,
                                        const perch_build_id *id, perch_error *error);

/* Lends the key and the value of label `index`, or returns false past the last. */
PERCH_API bool perch_header_label(const perch_header *header, size_t index, const char **key,
                                  const char **value);

/* Adds or replaces the label with this key. */
PERCH_API int perch_header_set_label(perch_header *header, const char *key, const char *value,
                                     perch_error *error);

PERCH_END_DECLS

#endif

/* Feature sections into a header: either converted to its lists, or kept as features. */
#pragma once

#include "perfdata/format.h"
#include "perfdata/header.h"

/* After a failure, what came before the damage has been taken in. */
int section_read(perch_header *header, unsigned number, struct cursor bytes,
                 const perch_listener *listener, perch_error *error);

/* Whether reading this section yields something other than a feature. */
bool section_is_converted(unsigned number);

typedef int section_reader(perch_header *header, struct cursor bytes, perch_error *error);

/* A series of HEADER_BUILD_ID records, in a section or in a pipe. */
section_reader build_ids_read;
void build_id_write(const struct header_build_id *entry, uint32_t type, struct out *out);

/* A u64 config and a name, from the oldest recorders. Returns false when memory runs out. */
bool event_type_read(perch_header *header, struct cursor bytes);

void event_descriptions_write(const struct event_list *events, struct out *out);

/* The size at which all of these events' attrs are stored. */
uint32_t events_attr_size(const struct event_list *events);

/* The result of a parser that has come to its end. */
int section_status(const struct cursor *bytes, perch_error *error);

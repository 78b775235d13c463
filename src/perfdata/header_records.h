/* Records that carry a part of the header: a pipe's, and some of simpleperf's. */
#pragma once

#include "perfdata/format.h"
#include "perfdata/header.h"

/* Takes in what a record says about the header, if anything. */
int header_record_read(perch_header *header, const struct frame *frame,
                       const perch_listener *listener, perch_error *error);

/* Whether the header holds all that a record of this type says, once it is read. */
bool is_header_record(uint32_t type);

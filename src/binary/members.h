/* The libraries that a process maps from within an archive. Each is a binary of its own to whatever
 * reads it, but offsets, stored names and warnings are the archive's. */
#pragma once

#include "binary/binary.h"

/* The member that holds `*offset`, which then counts from its start. Any other binary is returned
 * as it is. It works on any thread, and lasts as long as the set. */
struct binary *binary_member(struct binary *binary, uint64_t *offset);

void binary_free_members(struct binary *binary);

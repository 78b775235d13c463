/* The kernel's own list of its symbols and those of its modules. */
#pragma once

#include "binary/private.h"

/* Reads the list that fits the recorded kernel. With none, the result is empty and the binary's
 * problem says why. NULL when memory runs out. */
struct kallsyms *kallsyms_read(struct binary *kernel);
void kallsyms_free(struct kallsyms *kallsyms);

/* The kernel takes some 50 ms to write out its list, so a recorder has it read on a thread from the
 * start. The set ends that thread before it frees anything. */
void kallsyms_read_ahead(struct binary *kernel);
void kallsyms_stop_reading(struct binary_set *set);

/* Both leave `lookup` alone when there is no such symbol. */
void kallsyms_name(struct kallsyms *kallsyms, uint64_t ip, struct lookup *lookup);
void kallsyms_name_in_module(struct kallsyms *kallsyms, const struct binary *module,
                             uint64_t offset, struct lookup *lookup);

/* The kernel's own list of its symbols and those of its modules. */
#pragma once

#include "binary/state.h"

/* Reads the list that fits the recorded kernel. With none, the result is empty and the binary's
 * problem says why. NULL when memory runs out. */
struct kallsyms *kallsyms_read(struct binary *kernel);
void kallsyms_free(struct kallsyms *kallsyms);

/* Both leave `lookup` alone when there is no such symbol. */
void kallsyms_name(struct kallsyms *kallsyms, uint64_t ip, struct lookup *lookup);
void kallsyms_name_in_module(struct kallsyms *kallsyms, const struct binary *module,
                             uint64_t offset, struct lookup *lookup);

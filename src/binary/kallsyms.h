/* The kernel's own list of its symbols and those of its modules. */
#pragma once

#include "binary/state.h"
#include "binary/symbols.h"

/* Reads the list that fits the recorded kernel. With none, the result is empty and the binary's
 * problem says why. NULL when memory runs out. */
struct kallsyms *kallsyms_read(struct binary *kernel);
void kallsyms_free(struct kallsyms *kallsyms);

/* `start` is counted as `ip` and `offset` are. Both return NULL when there is no such symbol. */
const char *kallsyms_find(const struct kallsyms *kallsyms, uint64_t ip, uint64_t *start);
const char *kallsyms_find_in_module(const struct kallsyms *kallsyms, const struct binary *module,
                                    uint64_t offset, uint64_t *start);

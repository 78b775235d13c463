/* The generated code of one process: from its jitdump, its perf map, or a stored table. */
#pragma once

#include "binary/private.h"

/* NULL when memory runs out. */
struct jit *jit_new(void);
void jit_free(struct jit *jit);

/* Looks at the process while it lives, and holds those of its files that exist by now. */
void jit_hold(struct binary *binary);

void jit_name(struct binary *binary, uint64_t ip, uint32_t version, struct lookup *lookup);

/* What follows returns false when memory runs out. */

/* Takes the versions from a stored table, in place of any file. */
bool jit_use_table(struct binary *binary, const struct name_table *table);

/* Adds to table->epochs every version that has been at `ip`, even those that it already has. */
bool jit_list_epochs(struct binary *binary, uint64_t ip, struct name_table *table);

/* The generated code of one process: from its jitdump, its perf map, or a stored table. */
#pragma once

#include "binary/machine_code.h"
#include "binary/private.h"

/* NULL when memory runs out. */
struct jit *jit_new(void);
void jit_free(struct jit *jit);

/* Looks at the process while it lives, and holds those of its files that exist by now. */
void jit_hold(struct binary *binary);

void jit_name(struct binary *binary, uint64_t ip, uint32_t version, struct lookup *lookup);

/* Fills in which jitdump announced this version of the code at origin->start, and when. */
void jit_describe(struct binary *binary, uint32_t version, struct code_origin *origin);

/* What follows returns false when memory runs out. */

/* Reads code->origin's bytes. They stay empty unless the jitdump has that very announcement. */
bool jit_read_code(struct machine_code *code);

/* Takes the versions from a stored table, in place of any file. */
bool jit_use_table(struct binary *binary, const struct name_table *table);

/* Adds to table->epochs every version that has been at `ip`, even those that it already has. */
bool jit_list_epochs(struct binary *binary, uint64_t ip, struct name_table *table);

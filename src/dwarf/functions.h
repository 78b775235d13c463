/* The functions of a unit, and the calls that were inlined into them. */
#pragma once

#include "dwarf/die.h"

/* A function that has code of its own, or a call that was inlined into one. */
struct inline_call {
    uint64_t die_offset;
    const char *name;    /* NULL until it is asked for, and empty if it has none */
    uint32_t caller;     /* how many places before this one it stands; 0 for the function itself */
    uint32_t file, line; /* of the call, in its caller */
};

/* Reads the namespace, type or function that directly holds an entry, if one does. */
bool unit_find_scope(const struct die *die, struct die *scope);

struct code_place {
    uint64_t vaddr;
    struct linked_symbol symbol; /* only for a unit that has an index of names */
};

/* The innermost call at a place, or NULL. It lasts as long as the unit. `start` is
 * where the function, or this part of it, begins. */
struct inline_call *unit_find_call(struct unit *unit, struct code_place place, uint64_t *start);

static inline struct inline_call *call_caller(struct inline_call *call) {
    return call->caller ? call - call->caller : NULL;
}

void functions_free(struct functions *functions);

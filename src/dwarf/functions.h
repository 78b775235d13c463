/* The functions of a unit, and the calls that were inlined into them. */
#pragma once

#include "dwarf/unit.h"

/* A function that has code of its own, or a call that was inlined into one. */
struct inline_call {
    uint64_t die_offset;
    size_t caller;       /* how many places before this one it stands; 0 for the function itself */
    uint32_t file, line; /* of the call, in its caller */
};

/* The innermost call at `vaddr`, or NULL. It lasts until the next search in this unit. `start` is
 * where the function, or this part of it, begins. */
const struct inline_call *unit_find_call(struct unit *unit, uint64_t vaddr, uint64_t *start);

static inline const struct inline_call *call_caller(const struct inline_call *call) {
    return call->caller ? call - call->caller : NULL;
}

void functions_free(struct functions *functions);

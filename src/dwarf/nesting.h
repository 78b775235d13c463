/* Which namespace, type or function an entry lies in. Entries do not point to their parents, so
 * each such scope is kept as the range of offsets that it spans. */
#pragma once

#include "dwarf/die.h"

/* The scopes that one walk meets. */
struct scopes {
    VEC(struct scope) all; /* by offset */
    size_t innermost;      /* of those that are open, plus one; or 0 */
};

/* A unit's. A zeroed one is empty. */
struct nesting {
    struct scopes outer;
    struct scopes growing; /* those within a skipped one, before they are copied to the arena */
    struct arena arena;
};

void nesting_free(struct nesting *nesting);

/* Whether names in its language are qualified by their scopes. */
bool unit_has_scopes(const struct unit *unit);

/* Takes each stop of the walk. What lies in an entry that `is_skipped` is read when it is needed.
 */
void nesting_add(struct scopes *scopes, const struct die *die, bool is_skipped);

/* Reads the scope that directly holds an entry of the unit that was walked, if one does. */
bool nesting_find(struct nesting *nesting, const struct die *die, struct die *holder);

/* Which namespace, type or function an entry lies in. Entries do not point to their parents, so
 * each such scope is kept as the range of offsets that it spans. */
#pragma once

#include "dwarf/die.h"

/* Gathers the scopes that one walk meets. A zeroed one is empty. */
struct nesting {
    VEC(struct scope) scopes;
    size_t innermost; /* of those that the walk is in, plus one */
};

void nesting_free(struct nesting *nesting);

/* Whether names in its language are qualified by their scopes. */
bool unit_has_scopes(const struct unit *unit);

/* Takes each stop of the walk. What lies in an entry that `is_skipped` is read when it is needed.
 */
void nesting_add(struct nesting *nesting, const struct die *die, bool is_skipped);

/* Reads the scope that directly holds an entry of the unit that was walked, if one does. */
bool nesting_find(struct nesting *nesting, const struct die *die, struct die *holder);

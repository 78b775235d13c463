/* Debugging information entries, with those attributes that names and addresses depend on. */
#pragma once

#include "dwarf/unit.h"

enum attribute {
    AT_UNUSED,
    AT_SIBLING,
    AT_NAME,
    AT_LINKAGE_NAME,
    AT_ORIGIN, /* the abstract entry or the declaration that this one completes */
    AT_LOW_PC,
    AT_HIGH_PC,
    AT_RANGES,
    AT_CALL_FILE,
    AT_CALL_LINE,
    /* Only a unit's root has these. */
    AT_LANGUAGE,
    AT_FOLDER,
    AT_LINES,
    AT_ADDR_BASE,
    AT_STR_OFFSETS_BASE,
    AT_RNGLISTS_BASE,
    AT_SPLIT_NAME,
    AT_SPLIT_ID,
    AT_SPLIT_RANGES_BASE,
    AT_COUNT,
};

/* An attribute as it is stored: a constant, an index or an offset, as its DW_FORM_* says. */
struct value {
    uint64_t form, number;
};

struct die {
    struct unit *unit;
    uint64_t offset;
    uint32_t tag, present; /* a bit for each attribute */
    bool has_children;
    size_t depth; /* below the first entry of its walk */
    struct value values[AT_COUNT];
};

static inline bool die_has(const struct die *die, enum attribute attribute) {
    return die->present >> attribute & 1;
}

/* An attribute that the entry lacks gives 0, or "". */
static inline uint64_t die_number(const struct die *die, enum attribute attribute) {
    return die_has(die, attribute) ? die->values[attribute].number : 0;
}
uint64_t die_address(const struct die *die, enum attribute attribute);
const char *die_string(const struct die *die, enum attribute attribute);

bool die_read(struct unit *unit, uint64_t offset, struct die *die);

/* The same for an offset that may be wrong, so that a failure is no sign of damage. */
bool die_try(struct unit *unit, uint64_t offset, struct die *die);

/* The same for the first entry. As a rule, it leaves the rest of the unit in the file. */
bool die_read_root(struct unit *unit, struct die *die);

/* Finds the unit and offset that a reference leads to. The unit is NULL if there is none. */
struct unit *die_reference(const struct die *die, enum attribute attribute, uint64_t *offset);

/* Whether the names of a unit's entries can be found without any other unit or file. */
bool unit_is_self_contained(struct unit *unit);

/* Adds the ranges of the entry's code under `id`. Returns whether it has any. */
bool die_add_ranges(const struct die *die, struct ranges *ranges, size_t id);

/* Visits an entry and those below it, in the order of the file. Of the entries that have no
 * children, it stops only at functions and inlined calls. */
struct walk {
    struct unit *unit;
    struct cursor entries;
    size_t depth, prefetched;
    bool has_begun;
};

struct walk walk_from(struct unit *unit, uint64_t offset);
bool walk_next(struct walk *walk, struct die *die);

/* `die` is the entry that walk_next gave last. */
void walk_skip_children(struct walk *walk, const struct die *die);

/* What follows also serves the header of a line table. */

/* For a string in place, the number is its offset under the cursor. */
struct value value_read(const struct unit *unit, struct cursor *cursor, uint64_t form);
const char *value_string(const struct unit *unit, enum dwarf_section home, struct value value);

/* The size of a form's values in this unit, or SIZE_VARIES. */
enum { SIZE_VARIES = -1 };
int form_size(const struct unit *unit, uint64_t form);

void abbreviations_free(struct abbreviations *abbreviations);

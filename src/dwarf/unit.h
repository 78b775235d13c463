/* The files and units of a binary's DWARF.
 *
 * Damage and a lack of memory are noted in the `dwarf`. The function that met them goes on as if
 * the data had ended, so what was sound is kept.
 */
#pragma once

#include <dwarf.h>
#include <pthread.h>
#include <stdatomic.h>

#include "dwarf/dwarf.h"
#include "dwarf/ranges.h"

enum dwarf_section {
    DEBUG_INFO,
    DEBUG_ABBREV,
    DEBUG_STR,
    DEBUG_STR_OFFSETS,
    DEBUG_LINE,
    DEBUG_LINE_STR,
    DEBUG_ADDR,
    DEBUG_RANGES,
    DEBUG_RNGLISTS,
    DEBUG_ARANGES,
    DEBUG_SECTION_COUNT,
};

/* How the entries of a unit are laid out. It is read only as far as the codes that were met. */
struct abbreviations {
    VEC(struct abbreviation) all;
    VEC(struct field) fields;
    uint64_t next_offset;  /* in .debug_abbrev */
    bool may_lead_outside; /* a name or an origin, to another unit or file */
};

struct unit {
    struct dwarf_file *file;
    uint64_t start, first_die, end, abbrev_offset; /* all but the last are in .debug_info */
    uint8_t version, type, address_size, offset_size;
    bool is_loaded;
    bool is_in_aranges, has_own_ranges;
    struct ranges own_ranges;            /* to check a hint */
    const struct name_index *name_index; /* or NULL */
    uint32_t number_in_index;
    struct abbreviations abbreviations;

    /* What the root entry says. */
    bool has_read_root, has_lines;
    uint64_t base_address, addr_base, str_offsets_base, rnglists_base, line_offset, language;

    /* A skeleton has the addresses and lines, and its split unit the entries. */
    uint64_t split_id;
    uint64_t split_ranges_base; /* before DWARF 5 */
    bool has_sought_split;
    struct unit *split, *skeleton;

    struct functions *functions;
    struct lines *lines;
    struct map names; /* of functions, by the offsets of their entries */
};

/* The binary's debug file, dwz's shared one, a .dwo file, or one unit's part of a .dwp package. */
struct dwarf_file {
    struct dwarf *dwarf;
    const struct image *image;
    bool is_split;
    struct cursor sections[DEBUG_SECTION_COUNT]; /* `bytes` is NULL until the first use */
    bool has_units;
    VEC(struct unit) units;
};

struct dwarf {
    struct dwarf_finder finder; /* of the lookup that is under way */
    VEC(struct dwarf_file *) files;
    struct dwarf_file *main, *shared;
    const struct image *package;
    bool has_sought_shared, has_sought_package;

    uint64_t code_start;         /* a linker points what it discards at addresses below this */
    struct ranges hinted_ranges; /* of units, by .gdb_index */
    struct ranges unit_ranges;   /* whole and sorted only once the units have been asked */
    bool has_asked_units;
    struct arena name_indexes;
    struct pool *strings;
    pthread_mutex_t strings_lock; /* for names, which several units may be given at once */
    atomic_bool is_damaged, out_of_memory;
};

/* Passes on whether an allocation worked, and notes it if not. */
static inline bool dwarf_allocated(struct dwarf *dwarf, bool ok) {
    if (!ok)
        dwarf->out_of_memory = true;
    return ok;
}

/* A split unit was never relocated, so its addresses are kept with its skeleton. */
static inline const struct unit *linked_unit(const struct unit *unit) {
    return unit->skeleton ? unit->skeleton : unit;
}

/* The file belongs to the `dwarf`. NULL for a NULL image. */
struct dwarf_file *dwarf_add_file(struct dwarf *dwarf, const struct image *image, bool is_split);

/* What dwz moved out of the main file, or NULL. */
struct dwarf_file *dwarf_shared_file(struct dwarf *dwarf);

/* A cursor for the whole section that stands at `offset`. Pieces of .debug_info, .debug_str and
 * .debug_line go through image_load before they are read. */
struct cursor file_section(struct dwarf_file *file, enum dwarf_section section, uint64_t offset);

/* Fills file->units with what their headers say, unless that is done. */
void file_list_units(struct dwarf_file *file);

/* The unit that holds this offset of .debug_info, or NULL. The second has its root read. */
struct unit *file_find_unit(struct dwarf_file *file, uint64_t offset);
struct unit *file_unit_at(struct dwarf_file *file, uint64_t offset);

/* Reads the length with which a unit or a table begins, and ends the cursor after that much. */
uint8_t dwarf_enter_table(struct cursor *cursor);

struct die;

/* Reads the unit's first entry, and keeps what the others depend on. */
bool unit_read_root(struct unit *unit, struct die *root);

/* The unit with the entries for this one's code: its split unit if that is found, or itself. */
struct unit *unit_with_entries(struct unit *unit);

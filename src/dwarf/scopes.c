#include "dwarf/scopes.h"

#include "base/out.h"
#include "dwarf/die.h"
#include "elf/spellings.h"

/* Damaged references can go round in circles. */
enum { MAX_ORIGINS = 8, MAX_NESTING = 32 };

/* Entries do not point to their parents. Here each scope is a range of offsets in .debug_info,
 * which starts just after its own. */
struct scopes {
    struct ranges ranges;
};

static bool is_scope(const struct die *die) {
    switch (die->tag) {
    case DW_TAG_namespace:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
    case DW_TAG_subprogram:
        return true;
    default:
        return false;
    }
}

/* The walk stops at every function, so a scope may be taken to end at the next stop outside it. */
static bool index_scopes(struct unit *unit, struct ranges *ranges) {
    struct open_scope {
        size_t depth, index;
    };
    AUTO_VEC VEC(struct open_scope) open = {0};
    struct walk walk = walk_from(unit, unit->first_die);
    for (struct die die; walk_next(&walk, &die);) {
        for (; open.count && vec_last(&open)->depth >= die.depth; open.count--)
            ranges->all.items[vec_last(&open)->index].end = die.offset;
        if (!die.has_children || !is_scope(&die) || die.offset + 1 >= unit->end)
            continue;
        if (!vec_push(&open, (struct open_scope){die.depth, ranges->all.count}) ||
            !ranges_add(ranges, die.offset + 1, unit->end, 0))
            return false;
    }
    ranges_sort(ranges);
    return true;
}

void scopes_free(struct scopes *scopes) {
    if (scopes)
        vec_free(&scopes->ranges.all);
    free(scopes);
}

static bool has_scopes(uint64_t language) {
    return language != DW_LANG_C89 && language != DW_LANG_C && language != DW_LANG_C99 &&
           language != DW_LANG_C11 && language != DW_LANG_Go && language != DW_LANG_Mips_Assembler;
}

static bool find_scope(const struct die *die, struct die *scope) {
    struct unit *unit = die->unit;
    if (!has_scopes(unit->language))
        return false;
    if (!unit->scopes) {
        unit->scopes = calloc(1, sizeof *unit->scopes);
        if (!dwarf_allocated(unit->file->dwarf,
                             unit->scopes && index_scopes(unit, &unit->scopes->ranges)))
            return false;
    }
    const struct range *range = ranges_find(&unit->scopes->ranges, die->offset);
    return range && die_read(unit, range->start - 1, scope);
}

/* Moves `die` to the declaration that it completes, and gives the first names on the way. */
static void follow_origins(struct die *die, const char **name, const char **linkage_name) {
    *name = *linkage_name = "";
    for (int i = 0; i < MAX_ORIGINS; i++) {
        *name = **name ? *name : die_string(die, AT_NAME);
        *linkage_name = **linkage_name ? *linkage_name : die_string(die, AT_LINKAGE_NAME);
        uint64_t offset;
        struct unit *unit = die_reference(die, AT_ORIGIN, &offset);
        struct die origin;
        if (!unit || !die_read(unit, offset, &origin))
            return;
        *die = origin;
    }
}

/* In C, a linkage name is only an alias for the assembler, and the plain name is better. */
static bool write_demangled(struct out *out, const char *linkage_name) {
    struct demangled buffer;
    const char *name = demangle(linkage_name, &buffer);
    if (name != linkage_name)
        out_text(out, name);
    return name != linkage_name;
}

static void write_respelled(struct out *out, const char *ada_name) {
    struct demangled buffer;
    out_text(out, respell_as(DIALECT_ADA, ada_name, &buffer));
}

static const char *stand_in_name(const struct die *scope, const char *member) {
    if (scope->tag == DW_TAG_namespace)
        return "(anonymous namespace)";
    return text_starts_with(member, "operator()") ? "{lambda}" : "{unnamed type}";
}

/* `member` is the name that follows, or NULL for the function itself. Compilers give no linkage
 * name to what cannot be linked to, so then the name is built from its scopes. */
static void write_name(struct out *out, struct die *die, const char *member, int nesting) {
    const char *name, *linkage_name;
    follow_origins(die, &name, &linkage_name);
    if (die->tag == DW_TAG_subprogram && write_demangled(out, linkage_name))
        return;
    /* GNAT puts the scopes into the name. */
    if (die->unit->language == DW_LANG_Ada95 || die->unit->language == DW_LANG_Ada83) {
        write_respelled(out, name);
        return;
    }
    if (!*name)
        name = member ? stand_in_name(die, member) : linkage_name;
    struct die scope;
    if (*name && nesting < MAX_NESTING && find_scope(die, &scope)) {
        write_name(out, &scope, name, nesting + 1);
        out_text(out, "::");
    }
    out_text(out, name);
}

static const char *build_name(struct dwarf *dwarf, struct die *die) {
    AUTO_OUT struct out out = out_to_memory();
    write_name(&out, die, NULL, 0);
    const char *text = out_string(&out), *name = text ? pool_text(dwarf->strings, text) : NULL;
    return dwarf_allocated(dwarf, name) ? name : "";
}

const char *unit_function_name(struct unit *unit, uint64_t die_offset) {
    struct dwarf *dwarf = unit->file->dwarf;
    struct die die;
    if (!die_read(unit, die_offset, &die))
        return NULL;
    /* The many inlined calls of one function share the name of their origin. */
    if (die.tag == DW_TAG_inlined_subroutine && die_has(&die, AT_ORIGIN))
        unit = die_reference(&die, AT_ORIGIN, &die_offset);
    if (!unit || die_offset >= unit->end)
        return NULL;

    uintptr_t key = (uintptr_t)file_section(unit->file, DEBUG_INFO, 0).bytes + die_offset;
    const char *name = map_get_pointer(&dwarf->names, key);
    if (!name) {
        name = build_name(dwarf, &die);
        dwarf_allocated(dwarf, map_put_pointer(&dwarf->names, key, name));
    }
    return *name ? name : NULL;
}

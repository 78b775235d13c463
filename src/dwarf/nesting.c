#include "dwarf/nesting.h"

/* A unit may have millions, so they are small. */
struct scope {
    uint32_t start, end; /* from the start of the unit */
    uint32_t outer;      /* plus one, or 0 */
    uint32_t depth : 31, is_skipped : 1;
    const struct scopes *inner; /* of a skipped one, once it has been read */
};

void nesting_free(struct nesting *nesting) {
    vec_free(&nesting->outer.all);
    vec_free(&nesting->growing.all);
    arena_free(&nesting->arena);
}

static bool is_scope(const struct die *die) {
    switch (die->tag) {
    case DW_TAG_namespace:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
    case DW_TAG_subprogram:
        return die->has_children;
    default:
        return false;
    }
}

bool unit_has_scopes(const struct unit *unit) {
    uint64_t language = unit->language;
    return language != DW_LANG_C89 && language != DW_LANG_C && language != DW_LANG_C99 &&
           language != DW_LANG_C11 && language != DW_LANG_Go &&
           language != DW_LANG_Mips_Assembler && unit->end - unit->start < INT32_MAX;
}

/* The walk stops at every function, so a scope may be taken to end at the next stop outside it. */
void nesting_add(struct scopes *scopes, const struct die *die, bool is_skipped) {
    uint32_t offset = (uint32_t)(die->offset - die->unit->start);
    for (struct scope *open; scopes->innermost; scopes->innermost = open->outer) {
        open = &scopes->all.items[scopes->innermost - 1];
        if (open->depth < die->depth)
            break;
        open->end = offset;
    }
    struct scope scope = {offset, UINT32_MAX, (uint32_t)scopes->innermost, (uint32_t)die->depth,
                          is_skipped};
    if (is_scope(die) && unit_has_scopes(die->unit) &&
        dwarf_allocated(die->unit->file->dwarf, vec_push(&scopes->all, scope)))
        scopes->innermost = scopes->all.count;
}

static struct scope *scope_around(const struct scopes *among, uint64_t offset) {
    struct scope *scopes = among->all.items;
    size_t low = 0, high = among->all.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (scopes[middle].start < offset)
            low = middle + 1;
        else
            high = middle;
    }
    while (low && scopes[low - 1].end <= offset)
        low = scopes[low - 1].outer;
    return low ? &scopes[low - 1] : NULL;
}

static bool read_inner(struct nesting *nesting, struct unit *unit, struct scope *scope) {
    struct scopes *growing = &nesting->growing;
    growing->all.count = growing->innermost = 0;
    struct walk walk = walk_from(unit, unit->start + scope->start);
    for (struct die die; walk_next(&walk, &die);)
        nesting_add(growing, &die, false);
    struct scopes *inner = arena_copy(&nesting->arena, growing, sizeof *growing);
    if (inner && arena_keep(&nesting->arena, &inner->all))
        scope->inner = inner;
    return dwarf_allocated(unit->file->dwarf, scope->inner);
}

bool nesting_find(struct nesting *nesting, const struct die *die, struct die *holder) {
    struct unit *unit = die->unit;
    struct scope *scope = scope_around(&nesting->outer, die->offset - unit->start);
    if (scope && scope->is_skipped && (scope->inner || read_inner(nesting, unit, scope)))
        scope = scope_around(scope->inner, die->offset - unit->start);
    return scope && die_read(unit, unit->start + scope->start, holder);
}

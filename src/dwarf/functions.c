#include "dwarf/functions.h"

#include "dwarf/name_index.h"
#include "dwarf/nesting.h"

/* A function itself first, and then each call that was inlined into it, after its caller. */
struct calls {
    VEC(struct inline_call) all;
    struct ranges ranges; /* of the inlined ones */
};

struct function {
    uint64_t die_offset;
    const struct calls *calls; /* NULL until they are needed */
};

/* A list of functions with their ranges. */
struct function_index {
    bool is_built;
    VEC(struct function) all;
    struct ranges ranges;
};

/* Most of a unit lies inside functions and types, and a first walk skips that. But GCC puts lambdas
 * and nested functions there, so an address that is not found calls for a second one. */
struct functions {
    struct function_index outer, inner;
    struct nesting nesting; /* as the first walk saw it */
    struct map listed;      /* by their starts, the functions that were sought in .debug_names */

    /* A function's calls grow here, and are then copied, so that threads seldom meet in malloc. */
    struct calls growing;
    VEC(size_t) owners; /* for the entries down to the current one, the call that each is in */
    struct arena arena;
};

static bool may_hold_functions(const struct die *die) {
    return die->depth == 0 || die->tag == DW_TAG_namespace || die->tag == DW_TAG_module;
}

static void index_functions(struct unit *unit, struct function_index *index) {
    bool is_first = index == &unit->functions->outer;
    struct walk walk = walk_from(unit, unit->first_die);
    for (struct die die; walk_next(&walk, &die);) {
        if (die.tag == DW_TAG_subprogram) {
            if (!dwarf_allocated(unit->file->dwarf, vec_reserve(&index->all, index->all.count + 1)))
                break;
            if (die_add_ranges(&die, &index->ranges, index->all.count))
                index->all.items[index->all.count++] = (struct function){die.offset};
        }
        /* Without a pointer to the sibling, skipping would cost as much as looking. */
        bool skips = is_first && die_has(&die, AT_SIBLING) && !may_hold_functions(&die);
        if (is_first)
            nesting_add(&unit->functions->nesting.outer, &die, skips);
        if (skips)
            walk_skip_children(&walk, &die);
    }
    dwarf_allocated(unit->file->dwarf, ranges_sort(&index->ranges));
    index->is_built = true;
}

static bool unit_has_functions(struct unit *unit) {
    if (!unit->functions)
        unit->functions = calloc(1, sizeof *unit->functions);
    return dwarf_allocated(unit->file->dwarf, unit->functions);
}

bool unit_find_scope(const struct die *die, struct die *scope) {
    struct unit *unit = die->unit;
    if (!unit_has_scopes(unit) || !unit_has_functions(unit))
        return false;
    if (!unit->functions->outer.is_built)
        index_functions(unit, &unit->functions->outer);
    return nesting_find(&unit->functions->nesting, die, scope);
}

/* The bytes at a wrong offset may well look like a function, but not with just these bounds. */
static bool describes(struct unit *unit, uint64_t die_offset, const struct linked_symbol *symbol) {
    struct ranges *ranges = &unit->functions->growing.ranges;
    ranges->all.count = 0;
    struct die die;
    if (die_try(unit, die_offset, &die) && die.tag == DW_TAG_subprogram)
        die_add_ranges(&die, ranges, 0);
    vec_each (range, &ranges->all)
        if (range->start == symbol->start && range->end == symbol->end)
            return true;
    return false;
}

/* 0 if the index of names does not lead to it. */
static uint64_t listed_offset(struct unit *unit, const struct linked_symbol *symbol) {
    enum { MOST_NAMESAKES = 8 };
    uint64_t offsets[MOST_NAMESAKES];
    size_t count = name_index_find(linked_unit(unit), symbol->name, offsets, COUNT_OF(offsets));
    for (size_t i = 0; i < count; i++)
        if (offsets[i] < unit->end - unit->start &&
            describes(unit, unit->start + offsets[i], symbol))
            return unit->start + offsets[i];
    return 0;
}

static struct function *find_listed(struct unit *unit, const struct linked_symbol *symbol,
                                    uint64_t *start) {
    struct functions *functions = unit->functions;
    struct function *function = map_get_pointer(&functions->listed, symbol->start);
    if (!function) {
        function = arena_new(&functions->arena, struct function, 1);
        bool ok = function && map_put_pointer(&functions->listed, symbol->start, function);
        if (!dwarf_allocated(unit->file->dwarf, ok))
            return NULL;
        function->die_offset = listed_offset(unit, symbol);
    }
    if (!function->die_offset)
        return NULL;
    *start = symbol->start;
    return function;
}

static struct function *find_function(struct unit *unit, struct function_index *index,
                                      uint64_t vaddr, uint64_t *start) {
    if (!index->is_built)
        index_functions(unit, index);
    const struct range *range = ranges_find(&index->ranges, vaddr);
    if (!range)
        return NULL;
    *start = range->start;
    return &index->all.items[range->id];
}

static bool add_call(struct functions *functions, const struct die *die) {
    struct calls *calls = &functions->growing;
    functions->owners.count = die->depth;
    size_t owner = die->depth ? *vec_last(&functions->owners) : 0, index = calls->all.count;
    if (die->depth && die->tag != DW_TAG_inlined_subroutine)
        return vec_push(&functions->owners, owner);

    struct inline_call call = {die->offset, NULL, (uint32_t)(index - owner),
                               (uint32_t)die_number(die, AT_CALL_FILE),
                               (uint32_t)die_number(die, AT_CALL_LINE)};
    if (!vec_push(&calls->all, call))
        return false;
    if (die->depth)
        die_add_ranges(die, &calls->ranges, index);
    return vec_push(&functions->owners, index);
}

/* NULL when memory runs out. */
static const struct calls *read_calls(struct unit *unit, uint64_t die_offset) {
    struct functions *functions = unit->functions;
    struct calls *growing = &functions->growing;
    growing->all.count = growing->ranges.all.count = 0;
    struct walk walk = walk_from(unit, die_offset);
    for (struct die die; walk_next(&walk, &die);) {
        if (die.depth && die.tag == DW_TAG_subprogram)
            walk_skip_children(&walk, &die);
        else if (!add_call(functions, &die))
            return NULL;
    }
    struct calls *calls = ranges_sort(&growing->ranges)
                              ? arena_copy(&functions->arena, growing, sizeof *growing)
                              : NULL;
    return calls && arena_keep(&functions->arena, &calls->all) &&
                   arena_keep(&functions->arena, &calls->ranges.all)
               ? calls
               : NULL;
}

struct inline_call *unit_find_call(struct unit *unit, struct code_place place, uint64_t *start) {
    if (!unit_has_functions(unit))
        return NULL;
    struct function *function = place.symbol.name ? find_listed(unit, &place.symbol, start) : NULL;
    if (!function)
        function = find_function(unit, &unit->functions->outer, place.vaddr, start);
    if (!function && !(function = find_function(unit, &unit->functions->inner, place.vaddr, start)))
        return NULL;
    if (!function->calls)
        function->calls = read_calls(unit, function->die_offset);
    if (!dwarf_allocated(unit->file->dwarf, function->calls) || !function->calls->all.count)
        return NULL;
    const struct range *range = ranges_find(&function->calls->ranges, place.vaddr);
    return &function->calls->all.items[range ? range->id : 0];
}

static void free_index(struct function_index *index) {
    vec_free(&index->all);
    vec_free(&index->ranges.all);
}

void functions_free(struct functions *functions) {
    if (!functions)
        return;
    free_index(&functions->outer);
    free_index(&functions->inner);
    nesting_free(&functions->nesting);
    map_free(&functions->listed);
    vec_free(&functions->growing.all);
    vec_free(&functions->growing.ranges.all);
    vec_free(&functions->owners);
    arena_free(&functions->arena);
    free(functions);
}

#include "dwarf/functions.h"

#include "dwarf/nesting.h"

struct function {
    uint64_t die_offset;
    bool has_calls;
    VEC(struct inline_call) calls; /* the function itself first, and each call after its caller */
    struct ranges ranges;          /* of the inlined calls */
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
            nesting_add(&unit->functions->nesting, &die, skips);
        if (skips)
            walk_skip_children(&walk, &die);
    }
    ranges_sort(&index->ranges);
    index->is_built = true;
}

bool unit_index(struct unit *unit) {
    if (unit->functions)
        return true;
    unit->functions = calloc(1, sizeof *unit->functions);
    if (!dwarf_allocated(unit->file->dwarf, unit->functions))
        return false;
    index_functions(unit, &unit->functions->outer);
    return true;
}

bool unit_find_scope(const struct die *die, struct die *scope) {
    return unit_has_scopes(die->unit) && unit_index(die->unit) &&
           nesting_find(&die->unit->functions->nesting, die, scope);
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

/* For the entries on the way down to the current one, which call each belongs to. */
struct owners {
    VEC(size_t) by_depth;
};

static bool add_call(struct function *function, const struct die *die, struct owners *owners) {
    owners->by_depth.count = die->depth;
    size_t owner = die->depth ? *vec_last(&owners->by_depth) : 0, index = function->calls.count;
    if (die->depth && die->tag != DW_TAG_inlined_subroutine)
        return vec_push(&owners->by_depth, owner);

    struct inline_call call = {die->offset, index - owner, (uint32_t)die_number(die, AT_CALL_FILE),
                               (uint32_t)die_number(die, AT_CALL_LINE)};
    if (!vec_push(&function->calls, call))
        return false;
    if (die->depth)
        die_add_ranges(die, &function->ranges, index);
    return vec_push(&owners->by_depth, index);
}

static void read_calls(struct unit *unit, struct function *function) {
    struct owners owners = {0};
    struct walk walk = walk_from(unit, function->die_offset);
    for (struct die die; walk_next(&walk, &die);) {
        if (die.depth && die.tag == DW_TAG_subprogram)
            walk_skip_children(&walk, &die);
        else if (!dwarf_allocated(unit->file->dwarf, add_call(function, &die, &owners)))
            break;
    }
    vec_free(&owners.by_depth);
    ranges_sort(&function->ranges);
    function->has_calls = true;
}

const struct inline_call *unit_find_call(struct unit *unit, uint64_t vaddr, uint64_t *start) {
    if (!unit_index(unit))
        return NULL;
    struct function *function = find_function(unit, &unit->functions->outer, vaddr, start);
    if (!function && !(function = find_function(unit, &unit->functions->inner, vaddr, start)))
        return NULL;
    if (!function->has_calls)
        read_calls(unit, function);
    const struct range *range = ranges_find(&function->ranges, vaddr);
    return range ? &function->calls.items[range->id] : function->calls.items;
}

static void free_index(struct function_index *index) {
    vec_each (function, &index->all) {
        vec_free(&function->calls);
        vec_free(&function->ranges.all);
    }
    vec_free(&index->all);
    vec_free(&index->ranges.all);
}

void functions_free(struct functions *functions) {
    if (!functions)
        return;
    free_index(&functions->outer);
    free_index(&functions->inner);
    nesting_free(&functions->nesting);
    free(functions);
}

#include "dwarf/dwarf.h"

#include <elf.h>

#include "base/sort.h"
#include "base/threads.h"
#include "dwarf/functions.h"
#include "dwarf/lines.h"
#include "dwarf/name_index.h"
#include "dwarf/scopes.h"
#include "dwarf/unit_ranges.h"

static uint64_t find_code_start(const struct image *image) {
    uint64_t start = UINT64_MAX;
    vec_each (section, &image->sections)
        if (section->flags & SHF_EXECINSTR && section->vaddr)
            start = MIN(start, section->vaddr);
    return start;
}

struct dwarf *dwarf_new(const struct image *image) {
    struct dwarf *dwarf = malloc(sizeof *dwarf);
    if (!dwarf)
        return NULL;
    *dwarf = (struct dwarf){.code_start = find_code_start(image),
                            .strings_lock = PTHREAD_MUTEX_INITIALIZER};
    dwarf->main = dwarf_add_file(dwarf, image, false);
    if (!dwarf->main) {
        dwarf_free(dwarf);
        return NULL;
    }
    dwarf_index_units(dwarf);
    dwarf_find_name_indexes(dwarf);
    return dwarf;
}

void dwarf_free(struct dwarf *dwarf) {
    if (!dwarf)
        return;
    vec_each (file, &dwarf->files) {
        vec_each (unit, &(*file)->units) {
            abbreviations_free(&unit->abbreviations);
            map_free(&unit->names);
            vec_free(&unit->own_ranges.all);
            functions_free(unit->functions);
            lines_free(unit->lines);
        }
        vec_free(&(*file)->units);
        free(*file);
    }
    vec_free(&dwarf->files);
    vec_free(&dwarf->hinted_ranges.all);
    vec_free(&dwarf->unit_ranges.all);
    arena_free(&dwarf->name_indexes);
    free(dwarf);
}

static struct code_place place_in(const struct unit *unit, uint64_t vaddr) {
    const struct dwarf_finder *finder = &unit->file->dwarf->finder;
    struct code_place place = {vaddr};
    if (unit->name_index && finder->symbol)
        place.symbol = finder->symbol(finder->context, vaddr);
    return place;
}

/* The innermost frame is at the instruction's line, and each other at the call that it makes. */
static void add_frames(struct unit *unit, uint64_t vaddr, struct lookup *lookup) {
    bool wants_lines = lookup->wants & NAME_LINES;
    struct name_frame frame = {0};
    uint32_t file;
    if (wants_lines && unit_find_line(unit, vaddr, &file, &frame.line))
        frame.file = unit_file_path(unit, file);

    struct unit *entries = unit_with_entries(unit);
    struct inline_call *call =
        unit_find_call(entries, place_in(unit, vaddr), &lookup->function_start);
    lookup->has_start = call;
    for (; call; call = call_caller(call)) {
        frame.function = unit_call_name(entries, call);
        if (!call->caller)
            break;
        if (frame.function)
            lookup_add_frame(lookup, frame);
        if (wants_lines)
            frame = (struct name_frame){NULL, unit_file_path(unit, call->file), call->line};
    }
    lookup_add_frame(lookup, frame);
}

void dwarf_name(struct dwarf *dwarf, uint64_t vaddr, struct dwarf_finder finder,
                struct lookup *lookup) {
    dwarf->finder = finder;
    dwarf->strings = lookup->strings;
    struct unit *unit = dwarf_unit_of(dwarf, vaddr);
    if (unit)
        add_frames(unit, vaddr, lookup);
    lookup->out_of_memory |= dwarf->out_of_memory;
}

struct unit_hit {
    struct unit *unit; /* which has the entries */
    struct code_place place;
};

struct preparation {
    VEC(struct unit_hit) hits; /* by unit */
    VEC(size_t) starts;        /* of each unit's in those */
};

static inline bool is_by_unit(const void *left, const void *right) {
    return (uintptr_t)((const struct unit_hit *)left)->unit <=
           (uintptr_t)((const struct unit_hit *)right)->unit;
}

/* It changes nothing but the unit and the strings. */
static void prepare_unit(void *context, size_t i) {
    const struct preparation *all = context;
    const struct unit_hit *hit = &all->hits.items[all->starts.items[i]];
    struct unit *unit = hit->unit;
    bool may_name = unit_is_self_contained(unit);
    for (uint64_t start; hit <= vec_last(&all->hits) && hit->unit == unit; hit++)
        for (struct inline_call *call = unit_find_call(unit, hit->place, &start); may_name && call;
             call = call_caller(call))
            unit_call_name(unit, call);
}

/* A file finds each section on its first use, which must not be on another thread. */
static void ask_for_sections(const struct unit *unit) {
    if (unit->skeleton)
        ask_for_sections(unit->skeleton);
    const enum dwarf_section needed[] = {DEBUG_ADDR,
                                         unit->version >= 5 ? DEBUG_RNGLISTS : DEBUG_RANGES,
                                         DEBUG_STR, DEBUG_STR_OFFSETS, DEBUG_LINE_STR};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        file_section(unit->file, needed[i], 0);
}

static bool plan(struct dwarf *dwarf, const uint64_t *vaddrs, size_t count,
                 struct preparation *all) {
    for (size_t i = 0; i < count; i++) {
        struct unit *unit = dwarf_unit_of(dwarf, vaddrs[i]);
        if (unit && !vec_push(&all->hits, (struct unit_hit){unit_with_entries(unit),
                                                            place_in(unit, vaddrs[i])}))
            return false;
    }
    if (!vec_merge_sort(&all->hits, is_by_unit))
        return false;
    for (size_t i = 0; i < all->hits.count; i++)
        if ((!i || all->hits.items[i - 1].unit != all->hits.items[i].unit) &&
            !vec_push(&all->starts, i))
            return false;
    return true;
}

static size_t threads_worth_starting(const struct preparation *all) {
    enum { BYTES_PER_THREAD = 1 << 20, HITS_PER_THREAD = 512 };
    uint64_t unread = 0;
    vec_each (start, &all->starts) {
        const struct unit *unit = all->hits.items[*start].unit;
        unread += unit->functions ? 0 : unit->end - unit->start;
    }
    return 1 + (size_t)(unread / BYTES_PER_THREAD) + all->hits.count / HITS_PER_THREAD;
}

void dwarf_prepare(struct dwarf *dwarf, const uint64_t *vaddrs, size_t count,
                   struct dwarf_finder finder, struct pool *strings, unsigned jobs) {
    dwarf->finder = finder;
    dwarf->strings = strings;
    struct preparation all = {0};
    if (jobs > 1 && plan(dwarf, vaddrs, count, &all) &&
        (jobs = (unsigned)MIN(jobs, threads_worth_starting(&all))) > 1) {
        vec_each (start, &all.starts)
            ask_for_sections(all.hits.items[*start].unit);
        parallel_for(jobs, all.starts.count, prepare_unit, &all);
    }
    vec_free(&all.hits);
    vec_free(&all.starts);
}

bool dwarf_is_damaged(const struct dwarf *dwarf) {
    return dwarf->is_damaged;
}

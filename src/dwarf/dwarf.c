#include "dwarf/dwarf.h"

#include <elf.h>

#include "base/sort.h"
#include "base/threads.h"
#include "dwarf/functions.h"
#include "dwarf/lines.h"
#include "dwarf/scopes.h"

static uint64_t find_code_start(const struct image *image) {
    uint64_t start = UINT64_MAX;
    vec_each (section, &image->sections)
        if (section->flags & SHF_EXECINSTR && section->vaddr)
            start = MIN(start, section->vaddr);
    return start;
}

/* Where a linker has merged the copies of a function, the first unit describes it, so ids count
 * down. */
static size_t id_of(const struct unit *unit) {
    return (size_t)(vec_last(&unit->file->units) - unit);
}

static bool has_code(const struct unit *unit) {
    return unit->type == DW_UT_compile || unit->type == DW_UT_skeleton;
}

/* Reads one unit's table in .debug_aranges. If that is odd in any way, the unit itself is asked. */
static void add_listed_ranges(struct dwarf *dwarf, struct cursor table, size_t start,
                              uint8_t offset_size) {
    uint16_t version = cursor_u16(&table);
    uint64_t offset = cursor_unsigned(&table, offset_size);
    uint8_t address_size = cursor_u8(&table), segment_size = cursor_u8(&table);
    struct unit *unit = file_find_unit(dwarf->main, offset);
    if (version != 2 || segment_size || !unit || unit->start != offset || !has_code(unit) ||
        address_size != unit->address_size)
        return;
    cursor_seek(&table, start + align_up(table.at - start, 2 * (size_t)address_size));
    /* A pair of zeros may be discarded code as well as the end, so the length decides. */
    while (cursor_left(&table)) {
        uint64_t vaddr = cursor_unsigned(&table, address_size);
        uint64_t size = cursor_unsigned(&table, address_size);
        if (vaddr >= dwarf->code_start && size)
            unit->has_ranges = dwarf_allocated(
                dwarf, ranges_add(&dwarf->unit_ranges, vaddr, vaddr + size, id_of(unit)));
    }
}

/* clang leaves its units out of .debug_aranges, so the others are asked one by one. */
static void index_units(struct dwarf *dwarf) {
    file_list_units(dwarf->main);
    for (struct cursor all = file_section(dwarf->main, DEBUG_ARANGES, 0); cursor_left(&all);) {
        struct cursor table = all;
        uint8_t offset_size = dwarf_enter_table(&table);
        add_listed_ranges(dwarf, table, all.at, offset_size);
        cursor_seek(&all, table.size);
    }
    vec_each (unit, &dwarf->main->units) {
        struct die root;
        if (!unit->has_ranges && has_code(unit) && unit_read_root(unit, &root))
            die_add_ranges(&root, &dwarf->unit_ranges, id_of(unit));
        abbreviations_free(&unit->abbreviations);
    }
    dwarf_allocated(dwarf, ranges_sort(&dwarf->unit_ranges));
}

static struct unit *unit_of(struct dwarf *dwarf, uint64_t vaddr) {
    const struct range *range = ranges_find(&dwarf->unit_ranges, vaddr);
    struct unit *unit = range ? vec_last(&dwarf->main->units) - range->id : NULL;
    struct die root;
    return unit && (unit->has_read_root || unit_read_root(unit, &root)) ? unit : NULL;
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
    index_units(dwarf);
    return dwarf;
}

void dwarf_free(struct dwarf *dwarf) {
    if (!dwarf)
        return;
    vec_each (file, &dwarf->files) {
        vec_each (unit, &(*file)->units) {
            abbreviations_free(&unit->abbreviations);
            map_free(&unit->names);
            functions_free(unit->functions);
            lines_free(unit->lines);
        }
        vec_free(&(*file)->units);
        free(*file);
    }
    vec_free(&dwarf->files);
    vec_free(&dwarf->unit_ranges.all);
    free(dwarf);
}

/* The innermost frame is at the instruction's line, and each other at the call that it makes. */
static void add_frames(struct unit *unit, uint64_t vaddr, struct lookup *lookup) {
    bool wants_lines = lookup->wants & NAME_LINES;
    struct name_frame frame = {0};
    uint32_t file;
    if (wants_lines && unit_find_line(unit, vaddr, &file, &frame.line))
        frame.file = unit_file_path(unit, file);

    struct unit *entries = unit_with_entries(unit);
    struct inline_call *call = unit_find_call(entries, vaddr, &lookup->function_start);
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
    struct unit *unit = unit_of(dwarf, vaddr);
    if (unit)
        add_frames(unit, vaddr, lookup);
    lookup->out_of_memory |= dwarf->out_of_memory;
}

struct unit_hit {
    struct unit *unit; /* which has the entries */
    uint64_t vaddr;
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
        for (struct inline_call *call = unit_find_call(unit, hit->vaddr, &start); may_name && call;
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
        struct unit *unit = unit_of(dwarf, vaddrs[i]);
        if (unit && !vec_push(&all->hits, (struct unit_hit){unit_with_entries(unit), vaddrs[i]}))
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

#include "dwarf/dwarf.h"

#include <elf.h>

#include "dwarf/die.h"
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

/* .debug_aranges would be quicker to read, but clang leaves its units out of it. Where a linker has
 * merged the copies of a function, the first unit describes it, so ids count down. */
static void index_units(struct dwarf *dwarf) {
    file_list_units(dwarf->main);
    size_t id = dwarf->main->units.count;
    vec_each (unit, &dwarf->main->units) {
        struct die root;
        id--;
        if ((unit->type == DW_UT_compile || unit->type == DW_UT_skeleton) &&
            unit_read_root(unit, &root))
            die_add_ranges(&root, &dwarf->unit_ranges, id);
        abbreviations_free(&unit->abbreviations);
    }
    ranges_sort(&dwarf->unit_ranges);
}

struct dwarf *dwarf_new(const struct image *image) {
    struct dwarf *dwarf = malloc(sizeof *dwarf);
    if (!dwarf)
        return NULL;
    *dwarf = (struct dwarf){.code_start = find_code_start(image)};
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
            functions_free(unit->functions);
            scopes_free(unit->scopes);
            lines_free(unit->lines);
        }
        vec_free(&(*file)->units);
        free(*file);
    }
    vec_free(&dwarf->files);
    vec_free(&dwarf->unit_ranges.all);
    map_free(&dwarf->names);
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
    const struct inline_call *call = unit_find_call(entries, vaddr, &lookup->function_start);
    lookup->has_start = call;
    for (; call; call = call_caller(call)) {
        frame.function = unit_function_name(entries, call->die_offset);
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
    const struct range *range = ranges_find(&dwarf->unit_ranges, vaddr);
    if (range)
        add_frames(vec_last(&dwarf->main->units) - range->id, vaddr, lookup);
    lookup->out_of_memory |= dwarf->out_of_memory;
}

bool dwarf_is_damaged(const struct dwarf *dwarf) {
    return dwarf->is_damaged;
}

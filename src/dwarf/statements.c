#include "dwarf/statements.h"

#include "dwarf/functions.h"
#include "dwarf/lines.h"

struct unit_search {
    struct line_search *search;
    struct unit *unit;
    size_t first; /* of this unit's among those found */
    uint32_t last_file;
    bool last_matches;
};

void line_search_free(struct line_search *search) {
    vec_free(&search->found);
    pool_free(&search->strings);
}

static bool path_matches(const char *path, const char *wanted) {
    while (text_starts_with(wanted, "./"))
        wanted += strlen("./");
    if (!path || !text_ends_with(path, wanted))
        return false;
    size_t before = strlen(path) - strlen(wanted);
    return !before || path[before - 1] == '/';
}

/* Units reach one header by different ways, so paths with "." or ".." cannot be told apart. */
static bool are_different_files(const char *a, const char *b) {
    return a != b && !strstr(a, "./") && !strstr(b, "./");
}

static bool file_matches(struct unit_search *in, uint32_t file) {
    if (file == in->last_file)
        return in->last_matches;
    struct line_search *search = in->search;
    const char *path = unit_file_path(in->unit, file);
    in->last_file = file;
    in->last_matches = path_matches(path, search->file);
    if (in->last_matches && !search->path)
        search->path = path;
    else if (in->last_matches && are_different_files(path, search->path))
        search->rival = path;
    return in->last_matches;
}

/* A line may begin with the code of a call that it makes, or that the next line makes. */
static uint64_t function_at(struct unit_search *in, uint64_t vaddr) {
    uint64_t start;
    struct inline_call *call =
        unit_find_call(unit_with_entries(in->unit), (struct code_place){vaddr}, &start);
    uint64_t function = call ? call->die_offset : 0;
    for (; call && call->caller; call = call_caller(call))
        if (call->line == in->search->line && file_matches(in, call->file))
            function = call_caller(call)->die_offset;
    return function;
}

static void visit(void *context, uint64_t vaddr, uint32_t file, uint32_t line) {
    struct unit_search *in = context;
    struct line_search *search = in->search;
    if (!file_matches(in, file) || line < search->line)
        return;
    if (line > search->line) {
        search->next_line = search->next_line ? MIN(search->next_line, line) : line;
        return;
    }
    const struct line_start start = {vaddr, function_at(in, vaddr)};
    for (size_t i = in->first; i < search->found.count; i++)
        if (search->found.items[i].function == start.function)
            return;
    dwarf_allocated(in->unit->file->dwarf, vec_push(&search->found, start));
}

bool dwarf_find_line(const struct image *image, struct dwarf_finder finder,
                     struct line_search *search) {
    struct dwarf *dwarf = dwarf_new(image);
    if (!dwarf)
        return false;
    dwarf->finder = finder;
    dwarf->strings = &search->strings;
    vec_each (unit, &dwarf->main->units)
        if (unit->type == DW_UT_compile || unit->type == DW_UT_skeleton)
            unit_each_statement(
                unit, visit, &(struct unit_search){search, unit, search->found.count, UINT32_MAX});
    bool ok = !dwarf->out_of_memory;
    dwarf_free(dwarf);
    return ok;
}

#include "events/function.h"

#include <elf.h>

#include "base/error.h"
#include "dwarf/statements.h"
#include "elf/demangle.h"
#include "elf/symtab.h"
#include "events/nearest.h"

enum { VERSION_IS_HIDDEN = 0x8000 };

struct search {
    const char *name;
    vaddr_list *starts;
    bool is_indirect, out_of_memory;
    struct nearest nearest;
};

static bool add_once(vaddr_list *list, uint64_t vaddr) {
    vec_each (known, list)
        if (*known == vaddr)
            return true;
    return vec_push(list, vaddr);
}

/* A library keeps old versions of a function for old programs. New ones call the default, which
 * .symtab marks with "@@" and .dynsym in a table beside it. */
static bool has_name(const char *symbol, const char *name) {
    if (!text_starts_with(symbol, name))
        return false;
    const char *version = symbol + strlen(name);
    return !*version || text_starts_with(version, "@@");
}

/* "sort" stands for "sort<int>" too, but not for "sort<int>::helper<char>". */
static bool is_overload(const char *plain, const char *name) {
    if (!text_starts_with(plain, name))
        return false;
    const char *rest = plain + strlen(name);
    if (*rest != '<' || text_ends_with(name, "operator") || text_ends_with(name, "<"))
        return !*rest;
    size_t depth = 0;
    do
        depth += (size_t)((*rest == '<') - (*rest == '>'));
    while (*++rest && depth);
    return !*rest;
}

/* These demangle as the function does, but are entered from its middle. */
static bool is_fragment(const char *symbol) {
    return strstr(symbol, ".cold") || strstr(symbol, ".part.");
}

static void search_table(struct search *search, const struct image *image, const char *name,
                         struct cursor versions) {
    const struct elf_table table = elf_table_open(image, name);
    for (size_t i = 0; i < table.count; i++) {
        const struct elf_symbol symbol = elf_table_get(&table, i);
        bool is_code = symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC;
        if (cursor_u16(&versions) & VERSION_IS_HIDDEN || !is_code || symbol.section == SHN_UNDEF)
            continue;
        struct demangled buffer;
        const char *plain = demangle(symbol.name, &buffer);
        if (has_name(symbol.name, search->name) ||
            (is_overload(plain, search->name) && !is_fragment(symbol.name))) {
            search->is_indirect |= symbol.type == STT_GNU_IFUNC;
            search->out_of_memory |= !add_once(search->starts, symbol.value);
        } else if (!search->starts->count) {
            nearest_offer(&search->nearest, plain);
        }
    }
}

int find_functions(struct binary *binary, const char *name, vaddr_list *starts,
                   perch_error *error) {
    const char *path = binary->key.path;
    const struct image *image = binary_image(binary), *debug;
    const struct cursor no_versions = cursor_over(NULL, 0, false);
    struct search search = {name, starts, .nearest.wanted = name};
    search_table(&search, image, ".dynsym", image_section(image, ".gnu.version", NULL));
    search_table(&search, image, ".symtab", no_versions);
    if (!starts->count && (debug = binary_debug_image(binary)) && debug != image)
        search_table(&search, debug, ".symtab", no_versions);

    if (search.out_of_memory)
        return fail_memory(error);
    if (!starts->count)
        return fail(error, PERCH_NOT_FOUND, "%s has no function '%s'%s", path, name,
                    nearest_advice(&search.nearest));
    if (search.is_indirect)
        return fail(error, PERCH_INVALID,
                    "%s in %s only chooses among versions for different CPUs; probe one of those",
                    name, path);
    return 0;
}

static int explain_no_line(const char *path, const struct line_search *search, perch_error *error) {
    if (!search->path)
        return fail(error, PERCH_NOT_FOUND, "%s has no code from a file '%s'", path, search->file);
    if (!search->next_line)
        return fail(error, PERCH_NOT_FOUND, "%s has no code from line %u of %s, or a later one",
                    path, search->line, search->path);
    return fail(error, PERCH_NOT_FOUND, "%s has no code from line %u of %s; the next is line %u",
                path, search->line, search->path, search->next_line);
}

int find_line(struct binary *binary, const char *file, uint32_t line, vaddr_list *starts,
              perch_error *error) {
    const char *path = binary->key.path;
    const struct image *debug = binary_debug_image(binary);
    if (!debug || !image_find_section(debug, ".debug_line"))
        return fail(error, PERCH_NOT_FOUND,
                    "%s has no line table; build it with -g, or install its debug package", path);
    CLEANUP(line_search_free) struct line_search search = {file, line};
    if (!dwarf_find_line(debug, binary_dwarf_finder(binary), &search))
        return fail_memory(error);
    if (search.rival)
        return fail(error, PERCH_INVALID, "%s may be %s or %s; give more of its path", file,
                    search.path, search.rival);
    vec_each (found, &search.found)
        if (!add_once(starts, found->vaddr))
            return fail_memory(error);
    return starts->count ? 0 : explain_no_line(path, &search, error);
}

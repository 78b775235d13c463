#include "events/function.h"

#include <elf.h>

#include "base/error.h"
#include "binary/files.h"
#include "elf/demangle.h"
#include "elf/symtab.h"
#include "events/nearest.h"

enum { VERSION_IS_HIDDEN = 0x8000 };

struct search {
    const char *name;
    bool found;
    struct elf_symbol symbol;
    struct nearest nearest;
};

/* A library keeps old versions of a function for old programs. New ones call the default, which
 * .symtab marks with "@@" and .dynsym in a table beside it. */
static bool has_name(const char *symbol, const char *name) {
    if (!text_starts_with(symbol, name))
        return false;
    const char *version = symbol + strlen(name);
    return !*version || text_starts_with(version, "@@");
}

static void search_table(struct search *search, const struct image *image, const char *name,
                         struct cursor versions) {
    const struct elf_table table = elf_table_open(image, name);
    for (size_t i = 0; !search->found && i < table.count; i++) {
        const struct elf_symbol symbol = elf_table_get(&table, i);
        bool is_code = symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC;
        if (cursor_u16(&versions) & VERSION_IS_HIDDEN || !is_code || symbol.section == SHN_UNDEF)
            continue;
        struct demangled buffer;
        const char *plain = demangle(symbol.name, &buffer);
        search->symbol = symbol;
        search->found = has_name(symbol.name, search->name) || text_equal(plain, search->name);
        nearest_offer(&search->nearest, plain);
    }
}

static int find_in(struct binary *binary, const char *name, uint64_t *offset, perch_error *error) {
    const char *path = binary->key.path;
    const struct image *image = binary_image(binary), *debug;
    if (!image)
        return fail(error, PERCH_INVALID, "%s is not an ELF file that can be read", path);
    const struct cursor no_versions = cursor_over(NULL, 0, false);
    struct search search = {.name = name, .nearest.wanted = name};
    search_table(&search, image, ".dynsym", image_section(image, ".gnu.version", NULL));
    search_table(&search, image, ".symtab", no_versions);
    if (!search.found && (debug = binary_debug_image(binary)) && debug != image)
        search_table(&search, debug, ".symtab", no_versions);

    if (!search.found || !image_vaddr_to_offset(image, search.symbol.value, offset))
        return fail(error, PERCH_NOT_FOUND, "%s has no function '%s'%s", path, name,
                    nearest_advice(&search.nearest));
    if (search.symbol.type == STT_GNU_IFUNC)
        return fail(error, PERCH_INVALID,
                    "%s in %s only chooses among versions for different CPUs; probe one of those",
                    name, path);
    return 0;
}

int function_offset(const char *path, const char *name, uint64_t *offset, perch_error *error) {
    struct binary_set *set = binary_set_new(&(struct binary_search){0});
    const struct binary_key key = {.kind = BINARY_FILE, .path = path};
    struct binary *binary = set ? binary_set_intern(set, &key) : NULL;
    int status = binary ? find_in(binary, name, offset, error) : fail_memory(error);
    binary_set_free(set);
    return status;
}

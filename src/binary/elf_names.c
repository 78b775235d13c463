#include "binary/elf_names.h"

#include <elf.h>
#include <stdio.h>

#include "binary/files.h"
#include "dwarf/dwarf.h"
#include "elf/demangle.h"
#include "elf/golang.h"
#include "elf/labels.h"
#include "elf/plt.h"
#include "elf/symtab.h"

struct elf_names {
    const struct image *image, *debug; /* either may be NULL */
    struct symbols functions;
    uint64_t slide; /* of a vmlinux: what KASLR added */

    bool has_stubs;
    struct symbols stubs;
    struct dwarf *dwarf;
};

static size_t count_symbols(const struct image *image, const char *table) {
    return image ? elf_table_open(image, table).count : 0;
}

/* .symtab as a rule has all that .dynsym does, but strip can leave just a part of it. */
static bool read_functions(struct binary *binary, struct elf_names *names) {
    const struct image *image = names->image;
    const struct image *full = count_symbols(names->debug, ".symtab") ? names->debug : image;
    if (binary->key.kind == BINARY_MODULE)
        return !full || elf_add_module_symbols(&names->functions, full);

    size_t count = count_symbols(full, ".symtab");
    if (!count && image)
        full = binary_mini_debug_image(binary, image);
    if (full && !elf_add_symbols(&names->functions, full, ".symtab"))
        return false;
    return count >= count_symbols(image, ".dynsym") ||
           elf_add_symbols(&names->functions, image, ".dynsym");
}

static uint64_t find_slide(const struct binary_key *key, const struct image *vmlinux) {
    struct elf_table table = elf_table_open(vmlinux, ".symtab");
    for (size_t i = 0; key->anchor && i < table.count; i++) {
        struct elf_symbol symbol = elf_table_get(&table, i);
        if (text_equal(symbol.name, key->anchor))
            return key->anchor_ip - symbol.value;
    }
    return 0;
}

static struct elf_names *elf_names_new(struct binary *binary) {
    struct elf_names *names = calloc(1, sizeof *names);
    if (!names)
        return NULL;
    names->image = binary_image(binary);
    names->debug = binary_debug_image(binary);
    if (binary->key.kind == BINARY_KERNEL && names->debug)
        names->slide = find_slide(&binary->key, names->debug);
    if (!read_functions(binary, names) || !symbols_sort(&names->functions)) {
        elf_names_free(names);
        return NULL;
    }
    symbols_drop_covered_labels(&names->functions);
    return names;
}

void elf_names_free(struct elf_names *names) {
    if (!names)
        return;
    symbols_free(&names->functions);
    symbols_free(&names->stubs);
    dwarf_free(names->dwarf);
    free(names);
}

static bool find_vaddr(const struct binary *binary, const struct elf_names *names, uint64_t offset,
                       uint64_t *vaddr) {
    if (binary->key.kind == BINARY_KERNEL || binary->key.kind == BINARY_MODULE) {
        *vaddr = offset - names->slide;
        return true;
    }
    if (names->image)
        return image_offset_to_vaddr(names->image, offset, vaddr);
    return names->debug && image_original_vaddr(names->debug, offset, vaddr);
}

bool elf_vaddr(struct binary *binary, uint64_t offset, uint64_t *vaddr) {
    LOCKED(&binary->cached->names_lock);
    struct elf_names **names = &binary->cached->elf;
    if (!*names && !(*names = elf_names_new(binary)))
        binary->cached->out_of_memory = true;
    return *names && find_vaddr(binary, *names, offset, vaddr);
}

static void name_stub(struct elf_names *names, uint64_t vaddr, struct lookup *lookup) {
    if (!names->has_stubs)
        lookup->out_of_memory |= !plt_read(names->image, &names->functions, &names->stubs);
    names->has_stubs = true;
    const struct symbol *stub = symbols_find(&names->stubs, vaddr);
    lookup->out_of_memory |= stub && !stub->name;
    if (!stub || !stub->name || !stub->name[0])
        return;
    char name[MAX_DEMANGLED_SIZE];
    snprintf(name, sizeof name, "%.*s@plt", (int)strcspn(stub->name, "@"), stub->name);
    lookup_add_function(lookup, pool_text(lookup->strings, name), stub->start);
}

/* Of functions that a linker has folded, the symbol may be another's than the lines are. */
static struct linked_symbol linked_symbol_at(void *binary, uint64_t vaddr) {
    struct elf_names *names = ((struct binary *)binary)->cached->elf;
    const struct symbol *symbol = symbols_find(&names->functions, vaddr);
    if (!symbol || symbol_has_alias(&names->functions, symbol))
        return (struct linked_symbol){0};
    return (struct linked_symbol){symbol_linked_name(symbol), symbol->start,
                                  symbol->start + symbol->size};
}

static struct dwarf_finder finder_for(struct binary *binary) {
    struct dwarf_finder finder = binary_dwarf_finder(binary);
    finder.symbol = linked_symbol_at;
    return finder;
}

static void name_by_dwarf(struct binary *binary, uint64_t vaddr, struct lookup *lookup) {
    struct elf_names *names = binary->cached->elf;
    if (!names->dwarf && !(names->dwarf = dwarf_new(names->debug))) {
        lookup->out_of_memory = true;
        return;
    }
    dwarf_name(names->dwarf, vaddr, finder_for(binary), lookup);
    if (!binary_has_lost_file(binary) && dwarf_is_damaged(names->dwarf))
        binary_warn(binary, BINARY_DAMAGED,
                    "%s has damaged debug information, so some inline frames and lines are lost",
                    names->debug->path);
}

static bool is_inner(const struct elf_names *names, const struct symbol *label,
                     const struct symbol *before) {
    /* NASM names a local label after its function, as in "copy.loop". */
    size_t length = strcspn(before->name, ".");
    return (strncmp(label->name, before->name, length) == 0 && label->name[length] == '.') ||
           (names->image && label_is_inner(names->image, label->start));
}

/* The function of a label that may be only a place within one. */
static const struct symbol *function_of_label(struct elf_names *names, struct symbol *label) {
    enum { MAX_INNER_LABELS = 1024 };
    for (size_t i = 0; label->role != ROLE_FUNCTION && i < MAX_INNER_LABELS; i++) {
        struct symbol *before = symbols_find(&names->functions, label->start - 1);
        if (!before || !before->is_label || !before->name || !label->name)
            break;
        if (label->role == ROLE_UNDECIDED)
            label->role = is_inner(names, label, before) ? ROLE_INNER : ROLE_FUNCTION;
        if (label->role == ROLE_INNER)
            label = before;
    }
    return label;
}

/* A label has no size, so unwind tables know better where its function begins and ends. */
static const struct symbol *find_symbol(struct binary *binary, uint64_t vaddr) {
    struct elf_names *names = binary->cached->elf;
    struct symbol *symbol = symbols_find(&names->functions, vaddr);
    struct cfi_function bounds;
    if (!symbol || !symbol->is_label)
        return symbol;
    if (!binary_find_cfi(binary, vaddr, &bounds))
        return function_of_label(names, symbol);
    if (bounds.start > symbol->start)
        return NULL;
    const struct symbol *first = symbols_find(&names->functions, bounds.start);
    /* One entry may also cover several functions, if none of them moves the stack. */
    if (symbol->role == ROLE_FUNCTION || !first || first->start != bounds.start)
        return symbol;
    const struct symbol *function = function_of_label(names, symbol);
    return function->start < first->start ? first : function;
}

/* The outermost frame takes its symbol's name, so that it is the same with and without DWARF. A
 * mere label stands back for a function that DWARF knows. */
static void name_function(struct binary *binary, uint64_t vaddr, struct lookup *lookup) {
    const struct symbol *symbol = find_symbol(binary, vaddr);
    bool is_function = symbol && !symbol->is_label;
    /* A module's DWARF would first have to be relocated. */
    bool has_dwarf = binary->cached->elf->debug && binary->key.kind != BINARY_MODULE;
    if (has_dwarf && (lookup->wants & ~NAME_MANGLED || !is_function))
        name_by_dwarf(binary, vaddr, lookup);
    bool is_named = lookup->frames.count && vec_last(&lookup->frames)->function;
    if (is_function || (symbol && !is_named)) {
        lookup_add_function(lookup, symbol->name, symbol->start);
        lookup->mangled = symbol_mangled_name(symbol);
    }
    if (lookup->frames.count && !vec_last(&lookup->frames)->function)
        lookup->frames.count = 0;
}

static void name_go_function(struct binary *binary, uint64_t vaddr, struct lookup *lookup) {
    struct go_frame go;
    if (!binary_go_frame(binary, vaddr, &go) || !go.function[0])
        return;
    const char *file = go.file[0] ? pool_text(lookup->strings, go.file) : NULL;
    lookup->out_of_memory |= go.file[0] && !file;
    lookup_add_frame(lookup, (struct name_frame){NULL, file, go.line});
    lookup_add_function(lookup, pool_text(lookup->strings, go.function), go.start);
}

/* Gives function_start as a vaddr. */
static void name_vaddr(struct binary *binary, uint64_t vaddr, struct lookup *lookup) {
    struct elf_names *names = binary->cached->elf;
    if (names->image && plt_contains(names->image, vaddr))
        name_stub(names, vaddr, lookup);
    if (!lookup->frames.count)
        name_function(binary, vaddr, lookup);
    if (!lookup->frames.count)
        name_go_function(binary, vaddr, lookup);
    struct cfi_function bounds;
    if (!lookup->has_start && binary_find_cfi(binary, vaddr, &bounds))
        lookup_add_function(lookup, "", bounds.start);
}

static void warn_if_damaged(struct binary *binary, const struct image *image) {
    if (image && image_lacked_memory(image))
        binary->cached->out_of_memory = true;
    else if (image && image_is_damaged(image))
        binary_warn(binary, BINARY_DAMAGED, "%s is damaged, so some of its names are lost",
                    image->path);
}

void elf_name(struct binary *binary, uint64_t offset, struct lookup *lookup) {
    binary_check_file(binary, binary_image(binary));
    if (binary_has_lost_file(binary))
        return;
    struct elf_names **names = &binary->cached->elf;
    if (!*names && !(*names = elf_names_new(binary))) {
        lookup->out_of_memory = true;
        return;
    }
    uint64_t vaddr;
    if (find_vaddr(binary, *names, offset, &vaddr)) {
        name_vaddr(binary, vaddr, lookup);
        lookup->function_start += offset - vaddr;
    }
    /* With a part of the tables missing, what was found may be wrong. */
    if (binary_has_lost_file(binary)) {
        lookup->frames.count = 0;
        lookup->has_start = false;
        lookup->mangled = NULL;
    }
    warn_if_damaged(binary, (*names)->image);
    warn_if_damaged(binary, (*names)->debug);
}

/* What fails here fails again, and is told, when an address is named. */
void elf_prepare(struct binary *binary, const uint64_t *offsets, size_t count, unsigned jobs) {
    const struct image *image = binary_image(binary);
    struct elf_names *names = binary->cached->elf;
    if (binary_has_lost_file(binary) || (image && image->members.count) ||
        (!names && !(names = binary->cached->elf = elf_names_new(binary))) || !names->debug ||
        (!names->dwarf && !(names->dwarf = dwarf_new(names->debug))))
        return;
    AUTO_VEC VEC(uint64_t) vaddrs = {0};
    uint64_t vaddr;
    for (size_t i = 0; i < count; i++)
        if (find_vaddr(binary, names, offsets[i], &vaddr) && !vec_push(&vaddrs, vaddr))
            return;
    dwarf_prepare(names->dwarf, vaddrs.items, vaddrs.count, finder_for(binary),
                  &binary->cached->strings, jobs);
}

static bool is_loaded(const struct image *image, uint64_t vaddr) {
    vec_each (segment, &image->segments)
        if (segment->type == PT_LOAD && vaddr - segment->vaddr < segment->memory_size)
            return true;
    return false;
}

/* Few addresses are ever asked for, so the table is searched as it lies. */
static bool find_variable(const struct image *image, const char *name, uint64_t vaddr,
                          struct elf_symbol *symbol) {
    struct elf_table table = image ? elf_table_open(image, name) : (struct elf_table){0};
    for (size_t i = 0; i < table.count; i++) {
        *symbol = elf_table_get(&table, i);
        if (symbol->type == STT_OBJECT && vaddr - symbol->value < symbol->size)
            return true;
    }
    return false;
}

void elf_name_variable(struct binary *binary, uint64_t offset, struct lookup *lookup) {
    const struct image *image = binary_image(binary);
    const struct section *code = image ? image_find_section(image, ".text") : NULL;
    uint64_t vaddr = code ? offset - code->offset + code->vaddr : 0;
    if (!code || !is_loaded(image, vaddr) || binary_has_lost_file(binary))
        return;
    struct elf_symbol symbol;
    struct demangled buffer;
    if (find_variable(image, ".symtab", vaddr, &symbol) ||
        find_variable(binary_debug_image(binary), ".symtab", vaddr, &symbol) ||
        find_variable(image, ".dynsym", vaddr, &symbol))
        lookup_add_function(lookup, pool_text(lookup->strings, demangle(symbol.name, &buffer)),
                            offset - (vaddr - symbol.value));
}

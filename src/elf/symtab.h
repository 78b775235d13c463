/* The symbols of an ELF file. Each function returns false when memory runs out. */
#pragma once

#include "elf/image.h"
#include "elf/symbols.h"

/* Adds those symbols of a table, such as ".symtab", that lie in code. */
bool elf_add_symbols(struct symbols *symbols, const struct image *image, const char *table);

/* The same for a kernel module, whose symbols count from the start of its loaded code. */
bool elf_add_module_symbols(struct symbols *symbols, const struct image *image);

/* One of an ELF file's symbol tables. */
struct elf_table {
    const struct image *image;
    struct cursor entries, names;
    size_t count;
};

struct elf_symbol {
    const char *name;
    uint64_t value, size;
    uint8_t type, binding; /* STT_* and STB_* */
    uint16_t section;
};

/* The table is empty when the image has none of this name. */
struct elf_table elf_table_open(const struct image *image, const char *name);

/* A symbol that the table lacks has the name "". */
struct elf_symbol elf_table_get(const struct elf_table *table, uint64_t index);

/* The symbol that an image defines under this name in a table, or else one that is all zero. */
struct elf_symbol elf_find_symbol(const struct image *image, const char *table, const char *name);

/* The same for the dynamic symbols, but quickly. */
struct elf_symbol elf_find_export(const struct image *image, const char *name);

/* A table of symbols, sorted by address. Names are not looked at until an address is. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"

/* In rising order of preference among aliases. */
enum binding { BINDING_WEAK, BINDING_LOCAL, BINDING_GLOBAL };

struct symbol {
    uint64_t start;
    const char *name; /* mangled at first, and lent to the table */
    uint32_t size;
    uint8_t binding;
    bool is_label : 1; /* its size is only a limit, and the next symbol ends it too */
    bool is_typed : 1; /* as a function */
    bool is_demangled : 1;
    /* A local label without a type may be a function, or only a place within one. */
    enum __attribute__((packed)) { ROLE_FUNCTION, ROLE_UNDECIDED, ROLE_INNER } role;
};

struct symbols {
    VEC(struct symbol) all;
    struct arena demangled;
    uint8_t dialects_sought, dialects_found; /* a bit for each */
};

void symbols_free(struct symbols *symbols);

/* Keeps the order of symbols that start together. Returns false when memory runs out. */
bool symbols_sort(struct symbols *symbols);

/* Takes out of a sorted table the labels that lie within a symbol that has a size. */
void symbols_drop_covered_labels(struct symbols *symbols);

/* Of aliases, it gives the one that perf shows. NULL when no symbol covers the address.
 * Its name is demangled and lasts as long as the table, or is NULL when memory ran out. */
struct symbol *symbols_find(struct symbols *symbols, uint64_t address);

/* For a symbol that symbols_find gave: the name in the file, or NULL if it was not mangled. */
const char *symbol_mangled_name(const struct symbol *symbol);

/* The name in the file, mangled or not. */
const char *symbol_linked_name(const struct symbol *symbol);

/* Whether another symbol of the sorted table starts where this one does. */
bool symbol_has_alias(const struct symbols *symbols, const struct symbol *symbol);

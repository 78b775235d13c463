/* A table of symbols, sorted by address. Names are not looked at until an address is. */
#pragma once

#include "base/vec.h"

/* In rising order of preference among aliases. */
enum binding { BINDING_WEAK, BINDING_LOCAL, BINDING_GLOBAL };

struct symbol {
    uint64_t start;
    const char *name; /* mangled; it outlives the table */
    uint32_t size;
    uint8_t binding;
    bool is_label; /* its size is only a limit, and the next symbol ends it too */
};

struct symbols {
    VEC(struct symbol) all;
};

/* Keeps the order of symbols that start together. Returns false when memory runs out. */
bool symbols_sort(struct symbols *symbols);

/* Of aliases, it gives the one that perf shows. NULL when no symbol covers the address. */
const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address);

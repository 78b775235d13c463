#include "elf/symbols.h"

#include "elf/spellings.h"

enum { DIGIT_BITS = 11, DIGIT_VALUES = 1 << DIGIT_BITS };

/* How many inner symbols may lie between an address and the start of its function. */
enum { MAX_LOOK_BACK = 32 };

/* Names lie in another order than their symbols, so a pass over them waits for memory. */
enum { NAMES_AHEAD = 16 };

void symbols_free(struct symbols *symbols) {
    vec_free(&symbols->all);
    arena_free(&symbols->demangled);
}

static void sort_by_digit(const struct symbol *from, struct symbol *to, size_t count,
                          unsigned shift) {
    size_t places[DIGIT_VALUES + 1] = {0};
    for (size_t i = 0; i < count; i++)
        places[(from[i].start >> shift) % DIGIT_VALUES + 1]++;
    for (size_t digit = 0; digit < DIGIT_VALUES; digit++)
        places[digit + 1] += places[digit];
    for (size_t i = 0; i < count; i++)
        to[places[(from[i].start >> shift) % DIGIT_VALUES]++] = from[i];
}

/* A radix sort, over the bits in which the addresses differ. */
bool symbols_sort(struct symbols *symbols) {
    struct symbol *items = symbols->all.items;
    size_t count = symbols->all.count;
    uint64_t differing = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        differing |= items[i].start ^ items[0].start;
        is_sorted &= items[i - 1].start <= items[i].start;
    }
    if (is_sorted)
        return true;

    struct symbol *spare = malloc(count * sizeof *spare);
    if (!spare)
        return false;
    for (unsigned shift = 0; shift < 64 && differing >> shift; shift += DIGIT_BITS) {
        struct symbol *sorted = spare;
        sort_by_digit(items, sorted, count, shift);
        spare = items;
        items = sorted;
    }
    free(spare);
    symbols->all.items = items;
    symbols->all.capacity = count;
    return true;
}

void symbols_drop_covered_labels(struct symbols *symbols) {
    size_t kept = 0;
    uint64_t covered_end = 0;
    vec_each (symbol, &symbols->all) {
        if (!symbol->is_label)
            covered_end = MAX(covered_end, symbol->start + symbol->size);
        if (!symbol->is_label || symbol->start >= covered_end)
            symbols->all.items[kept++] = *symbol;
    }
    symbols->all.count = kept;
}

/* The mangled name is kept here, so that the many symbols that are never hit stay small. */
struct both_names {
    const char *mangled;
    char text[];
};

const char *symbol_linked_name(const struct symbol *symbol) {
    const char *mangled = symbol->is_demangled ? symbol_mangled_name(symbol) : NULL;
    return mangled ? mangled : symbol->name ? symbol->name : "";
}

static bool has_dialect(struct symbols *symbols, enum dialect dialect) {
    unsigned bit = 1u << dialect;
    const struct symbol *all = symbols->all.items;
    size_t count = symbols->dialects_sought & bit ? 0 : symbols->all.count;
    for (size_t i = 0; i < count && !(symbols->dialects_found & bit); i++) {
        prefetch(all[MIN(i + NAMES_AHEAD, count - 1)].name);
        if (dialect_is_shown_by(dialect, symbol_linked_name(&all[i])))
            symbols->dialects_found |= bit;
    }
    symbols->dialects_sought |= bit;
    return symbols->dialects_found & bit;
}

static const char *demangle_among(struct symbols *symbols, const char *name,
                                  struct demangled *buffer) {
    const char *plain = demangle(name, buffer);
    enum dialect dialect = plain == name ? dialect_possible(name) : DIALECT_NONE;
    return dialect && has_dialect(symbols, dialect) ? respell_as(dialect, name, buffer) : plain;
}

static const char *demangled_name(struct symbols *symbols, struct symbol *symbol) {
    if (!symbol->is_demangled) {
        struct demangled buffer;
        const char *name = demangle_among(symbols, symbol->name, &buffer);
        size_t length = strlen(name);
        struct both_names *both = arena_alloc(&symbols->demangled, 1, sizeof *both + length + 1);
        /* The table may be a view of its file, and a result must not change with that. */
        if (both && name != symbol->name &&
            !(both->mangled = arena_text(&symbols->demangled, symbol->name, strlen(symbol->name))))
            both = NULL;
        symbol->name = both ? memcpy(both->text, name, length) : NULL;
        symbol->is_demangled = true;
    }
    return symbol->name ? symbol->name : "";
}

const char *symbol_mangled_name(const struct symbol *symbol) {
    return symbol->name ? ((const struct both_names *)symbol->name - 1)->mangled : NULL;
}

static bool is_better_name(const char *name, const char *rival) {
    size_t underscores = strspn(name, "_"), rival_underscores = strspn(rival, "_");
    if (underscores != rival_underscores)
        return underscores < rival_underscores;
    return strlen(name) >= strlen(rival);
}

/* `earlier` and `later` stand in this order in the table. They start together, or one is a label.
 */
static bool is_preferred(struct symbols *symbols, struct symbol *earlier, struct symbol *later) {
    if (earlier->is_label && later->is_label)
        return earlier->is_typed && !later->is_typed;
    if (earlier->is_label || later->is_label)
        return !earlier->is_label;
    if (earlier->binding != later->binding)
        return earlier->binding > later->binding;
    return is_better_name(demangled_name(symbols, earlier), demangled_name(symbols, later));
}

static size_t count_up_to(const struct symbols *symbols, uint64_t address) {
    size_t low = 0, high = symbols->all.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (symbols->all.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct symbol *symbols_find(struct symbols *symbols, uint64_t address) {
    struct symbol *items = symbols->all.items, *best = NULL;
    size_t end = count_up_to(symbols, address);
    for (size_t i = end; i--;) {
        struct symbol *symbol = &items[i];
        bool has_function = best && !best->is_label;
        if (has_function ? symbol->start != best->start : end - i > MAX_LOOK_BACK)
            break;
        bool is_cut_off = symbol->is_label && symbol->start != items[end - 1].start;
        if (!is_cut_off && address - symbol->start < symbol->size &&
            (!best || is_preferred(symbols, symbol, best)))
            best = symbol;
    }
    if (best)
        demangled_name(symbols, best);
    return best;
}

bool symbol_has_alias(const struct symbols *symbols, const struct symbol *symbol) {
    return (symbol > symbols->all.items && symbol[-1].start == symbol->start) ||
           (symbol < vec_last(&symbols->all) && symbol[1].start == symbol->start);
}

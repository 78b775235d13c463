/* The set: one binary for each key, with its stored table and its warnings. */
#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "binary/jit.h"
#include "binary/kallsyms.h"
#include "binary/members.h"

struct binary_set *binary_set_new(const struct binary_search *search) {
    struct binary_set *set = calloc(1, sizeof *set);
    if (!set)
        return NULL;
    set->search = *search;
    set->thread = pthread_self();
    return set;
}

void binary_set_free(struct binary_set *set) {
    if (!set)
        return;
    kallsyms_stop_reading(set);
    vec_each (binary, &set->binaries) {
        binary_free_members(*binary);
        arena_free(&(*binary)->own->frames);
        codes_free(&(*binary)->own->ksymbols);
        cache_release((*binary)->cached);
    }
    vec_free(&set->binaries);
    vec_free(&set->tables);
    map_free(&set->by_key);
    arena_free(&set->arena);
    free(set);
}

size_t binary_set_count(const struct binary_set *set) {
    return set->binaries.count;
}

static bool offer_table(struct binary *binary, const struct name_table *table) {
    if (binary->own->stored || !binary_key_fits(&table->key, &binary->key))
        return true;
    binary->own->stored = table;
    return binary->key.kind != BINARY_JIT || jit_use_table(binary, table);
}

bool binary_set_add_table(struct binary_set *set, const struct name_table *table) {
    vec_each (binary, &set->binaries)
        if (!offer_table(*binary, table))
            return false;
    return vec_push(&set->tables, table);
}

/* "/lib/modules/6.1/snd-hda.ko.xz" is "[snd_hda]". */
static const char *module_name(struct arena *arena, const char *path) {
    const char *file = path_name(path), *suffix = strstr(file, ".ko");
    if (!suffix)
        return file;
    char *name = arena_format(arena, "[%.*s]", (int)(suffix - file), file);
    for (char *dash = name; dash && (dash = strchr(dash, '-'));)
        *dash = '_';
    return name;
}

static const char *short_name(struct arena *arena, const struct binary_key *key) {
    if (key->kind == BINARY_JIT)
        return arena_format(arena, "[JIT] tid %d", key->pid);
    return key->kind == BINARY_MODULE ? module_name(arena, key->path) : path_name(key->path);
}

static struct binary *new_binary(struct binary_set *set, const struct binary_key *key) {
    struct arena *arena = &set->arena;
    struct binary *binary = arena_new(arena, struct binary, 1);
    struct binary_own *own = arena_new(arena, struct binary_own, 1);
    const char *path = arena_format(arena, "%s", key->path);
    const char *anchor = key->anchor ? arena_format(arena, "%s", key->anchor) : NULL;
    if (!binary || !own || !path || (key->anchor && !anchor))
        return NULL;

    *binary = (struct binary){(uint32_t)set->binaries.count, *key, .own = own};
    binary->key.path = path;
    binary->key.anchor = anchor;
    binary->name = short_name(arena, &binary->key);
    own->set = set;
    if (!binary->name || !vec_reserve(&set->binaries, set->binaries.count + 1) ||
        !(binary->cached = cache_acquire(key, &set->search)))
        return NULL;
    return set->binaries.items[set->binaries.count++] = binary;
}

struct binary *binary_set_intern(struct binary_set *set, const struct binary_key *key) {
    uint64_t hash = binary_key_hash(key);
    /* Different keys with one hash take consecutive places. */
    for (struct binary *known; (known = map_get_pointer(&set->by_key, hash)); hash++)
        if (binary_key_equal(&known->key, key))
            return known;

    struct binary *binary = new_binary(set, key);
    if (!binary || !map_put_pointer(&set->by_key, hash, binary))
        return NULL;
    vec_each (table, &set->tables)
        if (!offer_table(binary, *table))
            return NULL;
    if (key->kind == BINARY_KERNEL)
        set->kernel = binary;
    if (key->kind == BINARY_KERNEL && key->anchor_ip && set->search.live)
        kallsyms_read_ahead(binary);
    return binary;
}

void binary_set_expect_kernel(struct binary_set *set) {
    if (set->kernel && !set->tables.count && !set->search.kallsyms && !set->search.vmlinux)
        kallsyms_read_ahead(set->kernel);
}

static void keep_warning(struct binary *binary, enum binary_problem problem, bool is_of_search,
                         const char *text) {
    binary->own->needed_files = true;
    size_t size = strlen(text) + 1;
    struct warning *none = NULL, *warning = malloc(sizeof *warning + size);
    if (!warning) {
        binary->cached->out_of_memory = true;
        return;
    }
    *warning = (struct warning){problem, is_of_search};
    memcpy(warning->text, text, size);
    if (!atomic_compare_exchange_strong(&binary->cached->warning, &none, warning))
        free(warning);
}

void binary_warn(struct binary *binary, enum binary_problem problem, const char *format, ...) {
    if (binary->cached->warning) {
        binary->own->needed_files = true;
        return;
    }
    char text[sizeof(perch_error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    keep_warning(binary, problem, false, text);
}

void binary_warn_of_search(struct binary *binary, enum binary_problem problem, const char *reason) {
    char text[sizeof(perch_error)];
    snprintf(text, sizeof text, "%s, so it gives no names", reason);
    keep_warning(binary, problem, true, text);
}

/* The entry's, unless it does not concern this set. */
static const struct warning *warning_of(const struct binary *binary) {
    const struct warning *warning = binary->own->needed_files ? binary->cached->warning : NULL;
    /* A recording that stores its names loses nothing by a rebuild. */
    bool is_harmless = warning && warning->is_of_search && warning->problem == BINARY_OTHER_BUILD &&
                       binary->own->stored;
    return is_harmless ? NULL : warning;
}

static int compare_texts(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void binary_set_flush_warnings(struct binary_set *set) {
    AUTO_VEC VEC(const char *) texts = {0};
    vec_each (binary, &set->binaries) {
        const struct warning *warning = warning_of(*binary);
        if (warning && !(*binary)->own->has_warned && !vec_push(&texts, warning->text))
            notify(set->search.listener, "%s", warning->text);
        (*binary)->own->has_warned |= warning != NULL;
    }
    vec_sort(&texts, compare_texts);
    vec_each (text, &texts)
        notify(set->search.listener, "%s", *text);
}

enum binary_problem binary_problem(struct binary *binary) {
    const struct name_table *stored = binary->own->stored;
    const struct warning *warning = warning_of(binary);
    enum binary_problem problem = warning                     ? warning->problem
                                  : binary->own->needed_files ? binary->cached->problem
                                                              : BINARY_FINE;
    bool was_found = problem == BINARY_FINE || (stored && stored->entries.count);
    return was_found && binary->key.kind == BINARY_FILE ? BINARY_STRIPPED : problem;
}

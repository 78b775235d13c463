/* The set: one binary for each key, with its stored table and its warnings. */
#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "binary/elf_names.h"
#include "binary/jit.h"
#include "binary/kallsyms.h"

struct binary_set *binary_set_new(const struct binary_search *search) {
    struct binary_set *set = calloc(1, sizeof *set);
    if (!set)
        return NULL;
    set->search = *search;
    set->thread = pthread_self();
    pthread_mutex_init(&set->warnings_lock, NULL);
    return set;
}

static void free_state(struct binary_state *state) {
    pool_free(&state->strings);
    arena_free(&state->frames);
    elf_names_free(state->elf);
    kallsyms_free(state->kallsyms);
    jit_free(state->jit);
    codes_free(&state->ksymbols);
    free(state->go_table);
    for (size_t i = 0; i < COUNT_OF(state->cfi); i++)
        cfi_free(state->cfi[i]);
    vec_each (image, &state->opened)
        image_free(*image);
    vec_free(&state->opened);
    pthread_mutex_destroy(&state->names_lock);
    pthread_mutex_destroy(&state->codes_lock);
    pthread_mutex_destroy(&state->files_lock);
}

void binary_set_free(struct binary_set *set) {
    if (!set)
        return;
    kallsyms_stop_reading(set);
    vec_each (binary, &set->binaries)
        free_state((*binary)->state);
    vec_each (warning, &set->warnings)
        free(warning->text);
    vec_free(&set->warnings);
    vec_free(&set->binaries);
    vec_free(&set->tables);
    map_free(&set->by_key);
    arena_free(&set->arena);
    pthread_mutex_destroy(&set->warnings_lock);
    free(set);
}

static bool same_inode(const struct binary_key *a, const struct binary_key *b) {
    return a->inode == b->inode && a->major == b->major && a->minor == b->minor;
}

static bool same_place(const struct binary_key *a, const struct binary_key *b) {
    return a->kind == b->kind && a->pid == b->pid && a->generation == b->generation &&
           a->is_32_bit == b->is_32_bit && text_equal(a->path, b->path);
}

static bool same_key(const struct binary_key *a, const struct binary_key *b) {
    return same_place(a, b) && perch_build_id_equal(&a->build_id, &b->build_id) &&
           a->anchor_ip == b->anchor_ip && (a->build_id.size || same_inode(a, b));
}

/* A table and a mapping record may each know parts of a binary's identity that the other lacks. */
static bool table_fits(const struct binary_key *table, const struct binary_key *key) {
    bool both_kernels = table->kind == BINARY_KERNEL && key->kind == BINARY_KERNEL;
    if (!both_kernels && !same_place(table, key))
        return false;
    if (both_kernels && table->anchor_ip && key->anchor_ip && table->anchor_ip != key->anchor_ip)
        return false;
    if (table->build_id.size && key->build_id.size)
        return perch_build_id_equal(&table->build_id, &key->build_id);
    return !table->inode || !key->inode || same_inode(table, key);
}

static bool offer_table(struct binary *binary, const struct name_table *table) {
    if (binary->state->stored || !table_fits(&table->key, &binary->key))
        return true;
    binary->state->stored = table;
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
    struct binary_state *state = arena_new(arena, struct binary_state, 1);
    const char *path = arena_format(arena, "%s", key->path);
    const char *anchor = key->anchor ? arena_format(arena, "%s", key->anchor) : NULL;
    if (!binary || !state || !path || (key->anchor && !anchor))
        return NULL;

    *binary = (struct binary){(uint32_t)set->binaries.count, *key, .state = state};
    binary->key.path = path;
    binary->key.anchor = anchor;
    binary->name = short_name(arena, &binary->key);
    state->set = set;
    pthread_mutex_init(&state->names_lock, NULL);
    pthread_mutex_init(&state->codes_lock, NULL);
    pthread_mutex_init(&state->files_lock, NULL);
    if (!binary->name || !vec_push(&set->binaries, binary))
        return NULL;
    return key->kind != BINARY_JIT || (state->jit = jit_new()) ? binary : NULL;
}

struct binary *binary_set_intern(struct binary_set *set, const struct binary_key *key) {
    uint64_t hash = hash_word(hash_bytes(key->path, strlen(key->path)), key->generation);
    /* Different keys with one hash take consecutive places. */
    for (struct binary *known; (known = map_get_pointer(&set->by_key, hash)); hash++)
        if (same_key(&known->key, key))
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

void binary_warn(struct binary *binary, enum binary_problem problem, const char *format, ...) {
    if (atomic_exchange(&binary->state->has_warned, true))
        return;
    binary->state->problem = problem;

    struct warning warning = {binary->index};
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&warning.text, format, arguments);
    va_end(arguments);

    struct binary_set *set = binary->state->set;
    LOCKED(&set->warnings_lock);
    if (length >= 0 && !vec_push(&set->warnings, warning))
        free(warning.text);
}

static int compare_warnings(const void *left, const void *right) {
    const struct warning *a = left, *b = right;
    return COMPARE(a->binary_index, b->binary_index);
}

void binary_set_flush_warnings(struct binary_set *set) {
    LOCKED(&set->warnings_lock);
    vec_sort(&set->warnings, compare_warnings);
    vec_each (warning, &set->warnings) {
        notify(set->search.listener, "%s", warning->text);
        free(warning->text);
    }
    set->warnings.count = 0;
}

enum binary_problem binary_problem(struct binary *binary) {
    const struct name_table *stored = binary->state->stored;
    bool was_found = binary->state->problem == BINARY_FINE || (stored && stored->entries.count);
    return was_found && binary->key.kind == BINARY_FILE ? BINARY_STRIPPED : binary->state->problem;
}

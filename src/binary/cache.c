#include "base/file.h"
#include "binary/elf_names.h"
#include "binary/jit.h"
#include "binary/kallsyms.h"

enum { MAX_MODULE_LIST_SIZE = 1 << 20 };

struct image_cache {
    pthread_mutex_t lock; /* guards the cache, and its own members of each entry */
    struct map chains;    /* from the hash of a key to the newest entry that has it */
    VEC(struct cached_binary *) all;
    uint64_t round;
};

struct image_cache *image_cache_new(void) {
    struct image_cache *cache = malloc(sizeof *cache);
    if (cache)
        *cache = (struct image_cache){PTHREAD_MUTEX_INITIALIZER};
    return cache;
}

static void entry_free(struct cached_binary *entry) {
    pool_free(&entry->strings);
    elf_names_free(entry->elf);
    kallsyms_free(entry->kallsyms);
    jit_free(entry->jit);
    free(entry->go_table);
    for (size_t i = 0; i < COUNT_OF(entry->cfi); i++)
        cfi_free(entry->cfi[i]);
    vec_each (image, &entry->opened)
        image_free(*image);
    vec_free(&entry->opened);
    origin_free(&entry->origin);
    free(entry->warning);
    pthread_mutex_destroy(&entry->names_lock);
    pthread_mutex_destroy(&entry->codes_lock);
    pthread_mutex_destroy(&entry->files_lock);
    free(entry);
}

static struct cached_binary *entry_new(const struct binary_key *key,
                                       const struct binary_search *search) {
    size_t path_size = strlen(key->path) + 1;
    struct cached_binary *entry = calloc(1, sizeof *entry + path_size);
    if (!entry)
        return NULL;
    entry->key = *key;
    entry->key.path = memcpy(entry->path, key->path, path_size);
    entry->key.anchor = NULL;
    entry->search = *search;
    entry->users = 1;
    pthread_mutex_init(&entry->names_lock, NULL);
    pthread_mutex_init(&entry->codes_lock, NULL);
    pthread_mutex_init(&entry->files_lock, NULL);
    if (key->kind != BINARY_JIT || (entry->jit = jit_new()))
        return entry;
    entry_free(entry);
    return NULL;
}

void image_cache_free(struct image_cache *cache) {
    if (!cache)
        return;
    vec_each (entry, &cache->all)
        entry_free(*entry);
    vec_free(&cache->all);
    map_free(&cache->chains);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

/* What is read for the other binaries depends on more of a recording than their keys. */
static bool can_be_shared(const struct binary_key *key, const struct binary_search *search) {
    if (key->kind == BINARY_NONE)
        return false;
    return search->live || key->kind == BINARY_FILE ||
           (key->kind == BINARY_KERNEL && key->build_id.size && !search->kallsyms_text);
}

/* The running kernel's symbols change with its modules. A line has the name first and the address
 * last, and between them a count of users that is of no interest. */
static uint64_t hash_of_modules(void) {
    AUTO_OUT struct out list = out_to_memory();
    file_read("/proc/modules", MAX_MODULE_LIST_SIZE, &list);
    struct cursor lines = cursor_over(list.bytes, list.size, false);
    uint64_t hash = 0;
    for (struct span line; cursor_line(&lines, &line);) {
        const char *first = memchr(line.start, ' ', line.length);
        const char *last = memmem(line.start, line.length, " 0x", strlen(" 0x"));
        if (first && last)
            hash = hash_word(hash ^ hash_bytes(line.start, (size_t)(first - line.start)),
                             hash_bytes(last, (size_t)(line.start + line.length - last)));
    }
    return hash;
}

/* A key without what means something only within one recording. */
static struct binary_key identity_of(const struct binary_key *key) {
    struct binary_key identity = *key;
    identity.generation = 0;
    return identity;
}

static bool same_text(const char *a, const char *b) {
    return a && b ? text_equal(a, b) : a == b;
}

static bool same_places(const struct binary_search *a, const struct binary_search *b) {
    return a->live == b->live && a->may_map == b->may_map && a->author == b->author &&
           a->debuginfod == b->debuginfod && same_text(a->symfs, b->symfs) &&
           same_text(a->kallsyms, b->kallsyms) && same_text(a->vmlinux, b->vmlinux) &&
           same_text(a->debug_dirs, b->debug_dirs);
}

/* A file that was missing may be there by now, and one that was overwritten may be back. */
static bool is_worth_sharing(struct cached_binary *entry) {
    LOCKED(&entry->files_lock);
    if (entry->out_of_memory || entry->lost)
        return false;
    if (entry->key.kind != BINARY_FILE || !entry->mapped.was_sought)
        return true;
    vec_each (image, &entry->opened)
        if (!image_is_intact(*image))
            return false;
    return entry->mapped.image || entry->debug.image;
}

static struct cached_binary *take_entry(struct image_cache *cache, const struct binary_key *key,
                                        const struct binary_search *search) {
    LOCKED(&cache->lock);
    uint64_t hash = binary_key_hash(key);
    struct cached_binary *newest = map_get_pointer(&cache->chains, hash), *entry;
    for (entry = newest; entry; entry = entry->next) {
        if (!entry->is_retired && binary_key_equal(&entry->key, key) &&
            same_places(&entry->search, search)) {
            entry->users++;
            return entry;
        }
    }
    if (!vec_reserve(&cache->all, cache->all.count + 1) || !(entry = entry_new(key, search)))
        return NULL;
    if (!map_put_pointer(&cache->chains, hash, entry)) {
        entry_free(entry);
        return NULL;
    }
    entry->cache = cache;
    entry->next = newest;
    return cache->all.items[cache->all.count++] = entry;
}

static void give_back(struct cached_binary *entry, bool retire) {
    LOCKED(&entry->cache->lock);
    entry->users--;
    entry->last_round = entry->cache->round;
    entry->is_retired |= retire;
}

struct cached_binary *cache_acquire(const struct binary_key *key,
                                    const struct binary_search *search) {
    if (!search->cache || !can_be_shared(key, search))
        return entry_new(key, search);
    struct binary_key identity = identity_of(key);
    if (key->kind == BINARY_KERNEL && search->live)
        identity.birth = hash_of_modules();
    struct cached_binary *entry = take_entry(search->cache, &identity, search);
    if (!entry || is_worth_sharing(entry))
        return entry;
    give_back(entry, true);
    return take_entry(search->cache, &identity, search);
}

static void close_descriptors(struct cached_binary *entry) {
    LOCKED(&entry->files_lock);
    vec_each (image, &entry->opened)
        image_rest(*image);
}

void cache_release(struct cached_binary *entry) {
    if (!entry->cache) {
        entry_free(entry);
        return;
    }
    close_descriptors(entry);
    give_back(entry, false);
}

static void unlink_entry(struct image_cache *cache, const struct cached_binary *entry) {
    uint64_t hash = binary_key_hash(&entry->key);
    struct cached_binary *before = map_get_pointer(&cache->chains, hash);
    if (before != entry) {
        while (before->next != entry)
            before = before->next;
        before->next = entry->next;
    } else if (entry->next) {
        map_probe(&cache->chains, hash)->value = (uintptr_t)entry->next;
    } else {
        map_remove(&cache->chains, hash);
    }
}

/* The tables that are built from an image are smaller than what they are built from. */
static size_t bytes_of(const struct cached_binary *entry) {
    size_t bytes = 0;
    vec_each (image, &entry->opened)
        bytes += image_footprint(*image);
    return bytes;
}

/* An entry that has loaded nothing would only take the place of one that has. One that holds a
 * deleted or replaced file would keep its room on the disk. */
static bool is_worth_keeping(const struct cached_binary *entry) {
    if (entry->is_retired || entry->lost ||
        !(entry->elf || entry->kallsyms || entry->cfi[CFI_EH_FRAME]))
        return false;
    vec_each (image, &entry->opened)
        if (entry->search.live && !image_is_in_place(*image))
            return false;
    return true;
}

static int newest_first(const void *left, const void *right) {
    const struct cached_binary *a = *(struct cached_binary *const *)left,
                               *b = *(struct cached_binary *const *)right;
    return COMPARE(b->last_round, a->last_round);
}

void image_cache_trim(struct image_cache *cache) {
    LOCKED(&cache->lock);
    vec_sort(&cache->all, newest_first);
    size_t kept = 0, idle_count = 0, idle_bytes = 0;
    vec_each (slot, &cache->all) {
        struct cached_binary *entry = *slot;
        if (!entry->users) {
            if (!is_worth_keeping(entry) || idle_count == MAX_IDLE_ENTRIES ||
                cache->round - entry->last_round >= MAX_IDLE_ROUNDS ||
                bytes_of(entry) > MAX_IDLE_BYTES - idle_bytes) {
                unlink_entry(cache, entry);
                entry_free(entry);
                continue;
            }
            idle_count++;
            idle_bytes += bytes_of(entry);
        }
        cache->all.items[kept++] = entry;
    }
    cache->all.count = kept;
    cache->round++;
}

size_t image_cache_count(struct image_cache *cache) {
    LOCKED(&cache->lock);
    return cache->all.count;
}

#include "binary/managed.h"

#include "base/table.h"
#include "base/text.h"
#include "base/threads.h"

#define FIRST_START (UINT64_C(1) << 48)

/* An address lies in the middle of its slot, so that it can also pass for a return address. */
enum { SLOT_SIZE = 8, MAX_FRAMES = MANAGED_MAPPING_SIZE / SLOT_SIZE, UNREAD_ID = 0 };

static const char *const PATHS[LANGUAGE_COUNT] = {"[python]", "[java]", "[javascript]"};

struct managed_frame {
    struct managed_key {
        const char *function, *file;
        uint32_t line, outer; /* an id, or NO_ID */
    } key;
};

struct managed_names {
    pthread_mutex_t lock;
    struct pool strings;
    TABLE(struct managed_frame) frames;
};

const char *managed_path(enum language language) {
    return PATHS[language];
}

uint64_t managed_start(enum language language) {
    return FIRST_START + (uint64_t)language * MANAGED_MAPPING_SIZE;
}

bool is_managed_path(const char *path) {
    for (size_t i = 0; path && path[0] == '[' && i < LANGUAGE_COUNT; i++)
        if (text_equal(path, PATHS[i]))
            return true;
    return false;
}

bool is_managed_ip(uint64_t ip) {
    return ip >= FIRST_START && ip < managed_start(LANGUAGE_COUNT);
}

static uint64_t ip_of(enum language language, uint32_t id) {
    return managed_start(language) + (uint64_t)id * SLOT_SIZE + SLOT_SIZE / 2;
}

static uint32_t id_of(uint64_t ip) {
    return ip % MANAGED_MAPPING_SIZE / SLOT_SIZE;
}

uint64_t managed_unread_ip(enum language language) {
    return ip_of(language, UNREAD_ID);
}

struct managed_names *managed_names_new(void) {
    struct managed_names *names = malloc(sizeof *names);
    if (!names)
        return NULL;
    *names = (struct managed_names){PTHREAD_MUTEX_INITIALIZER};
    struct managed_key unread = {MANAGED_UNREAD, .outer = NO_ID};
    if (table_intern(&names->frames, &unread) == UNREAD_ID)
        return names;
    managed_names_free(names);
    return NULL;
}

void managed_names_free(struct managed_names *names) {
    if (!names)
        return;
    pool_free(&names->strings);
    table_free(&names->frames);
    pthread_mutex_destroy(&names->lock);
    free(names);
}

uint64_t managed_ip(struct managed_names *names, enum language language, struct name_frame frame,
                    uint64_t outer) {
    LOCKED(&names->lock);
    if (!frame.function || names->frames.count == MAX_FRAMES ||
        (outer && id_of(outer) == UNREAD_ID))
        return managed_unread_ip(language);
    bool has_file = frame.file && *frame.file;
    struct managed_key key = {pool_text(&names->strings, frame.function),
                              has_file ? pool_text(&names->strings, frame.file) : NULL,
                              has_file ? frame.line : 0, outer ? id_of(outer) : NO_ID};
    bool is_copied = key.function && (key.file || !has_file);
    uint32_t id = is_copied ? table_intern(&names->frames, &key) : NO_ID;
    return ip_of(language, id == NO_ID ? UNREAD_ID : id);
}

void managed_name(struct managed_names *names, uint64_t ip, struct lookup *lookup) {
    LOCKED(&names->lock);
    lookup->has_start = true;
    lookup->function_start = ip - ip % SLOT_SIZE;
    for (uint32_t id = id_of(ip); id < names->frames.count;) {
        const struct managed_key *key = &names->frames.items[id].key;
        lookup_add_frame(lookup, (struct name_frame){key->function, key->file, key->line});
        id = key->outer;
    }
}

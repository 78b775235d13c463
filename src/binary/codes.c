#include "binary/codes.h"

enum { BLOCK_SIZE = 2048, MAX_BLOCKS = 64 };

/* Codes that span more than MAX_BLOCKS share one chain, which every search walks. */
#define LARGE_CODES UINT64_MAX

static bool link_newest(struct codes *codes, uint64_t chain) {
    struct code_link link = {(uint32_t)codes->all.count - 1,
                             (uint32_t)map_get(&codes->chains, chain)};
    return vec_push(&codes->links, link) && map_put(&codes->chains, chain, codes->links.count);
}

static bool repeats_newest(const struct codes *codes, struct name_epoch epoch, struct span name) {
    const struct code *newest = codes->all.count ? vec_last(&codes->all) : NULL;
    return newest && newest->epoch.start == epoch.start && newest->epoch.end == epoch.end &&
           newest->epoch.time == epoch.time && !epoch.version && span_equals(name, newest->name);
}

bool codes_add(struct codes *codes, struct name_epoch epoch, struct span name) {
    if (epoch.end <= epoch.start || repeats_newest(codes, epoch, name))
        return true;
    if (!epoch.version)
        epoch.version = (uint32_t)codes->all.count + 1;
    struct code code = {epoch, arena_text(&codes->names, name.start, name.length)};
    if (!code.name || !vec_push(&codes->all, code))
        return false;

    uint64_t first = epoch.start / BLOCK_SIZE, last = (epoch.end - 1) / BLOCK_SIZE;
    if (last - first >= MAX_BLOCKS)
        return link_newest(codes, LARGE_CODES);
    for (uint64_t block = first; block <= last; block++)
        if (!link_newest(codes, block))
            return false;
    return true;
}

void codes_free(struct codes *codes) {
    vec_free(&codes->all);
    vec_free(&codes->links);
    map_free(&codes->chains);
    arena_free(&codes->names);
}

const struct code *codes_next_at(const struct codes *codes, uint64_t ip, struct code_walk *walk) {
    const uint64_t chains[] = {ip / BLOCK_SIZE, LARGE_CODES};
    while (walk->link || walk->chains_begun < COUNT_OF(chains)) {
        if (!walk->link) {
            walk->link = (uint32_t)map_get(&codes->chains, chains[walk->chains_begun++]);
            continue;
        }
        struct code_link link = codes->links.items[walk->link - 1];
        const struct code *code = &codes->all.items[link.code];
        walk->link = link.next;
        if (code->epoch.start <= ip && ip < code->epoch.end)
            return code;
    }
    return NULL;
}

static bool is_later(const struct name_epoch *a, const struct name_epoch *b) {
    return a->time != b->time ? a->time > b->time : a->version > b->version;
}

const struct code *codes_find(const struct codes *codes, uint64_t ip, uint64_t time) {
    const struct code *current = NULL, *first = NULL;
    struct code_walk walk = {0};
    for (const struct code *code; (code = codes_next_at(codes, ip, &walk));) {
        if (code->epoch.time <= time && (!current || is_later(&code->epoch, &current->epoch)))
            current = code;
        if (!first || is_later(&first->epoch, &code->epoch))
            first = code;
    }
    /* Runtimes may run code a moment before they announce it. */
    return current ? current : first;
}

/* The rule at an ip, found once for each address of a binary. */
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "base/table.h"
#include "unwind/rule.h"
#include "unwind/unwind.h"

enum { RECENT_RULE_BITS = 14, RULE_SHARDS = 32 };

struct recent_rule {
    uint64_t key; /* the ip, with the top bit flipped if it is exact */
    uint32_t space_id;
    struct rule rule;
};

_Static_assert(sizeof(struct recent_rule) <= 32, "two of them fit a cache line");

struct known_rule {
    struct known_rule_key {
        uint64_t offset;
        uint32_t binary_index;
        uint16_t machine, is_exact;
    } key;
    struct rule rule;
};

/* Most addresses are met once, but share their rule with most of a block of code around them. */
struct block_rule {
    struct known_rule_key key; /* of the block's start */
    struct rule rule;
    uint16_t start, end; /* within the block */
};

/* What has been learned at an address of generated code that may keep no frame record. */
struct generated_site {
    struct known_rule_key key;
    struct rule rule;
    bool has_rule, has_voted, is_listed;
    uint32_t version;
    uint64_t next_look, next_listing; /* by the clock of the samples */
};

/* What the files of one set say, by binary, and so for every process. Any thread may use it. */
struct file_rules {
    struct rule_shard {
        pthread_mutex_t lock;
        TABLE(struct block_rule) blocks;
        TABLE(struct known_rule) known; /* the rest */
        char apart[CACHE_LINE];
    } shards[RULE_SHARDS];
};

void file_rules_init(struct file_rules *rules);
void file_rules_free(struct file_rules *rules);

/* One thread's. But for `files`, a zeroed one is empty. */
struct rule_cache {
    struct recent_rule recent[1 << RECENT_RULE_BITS]; /* by ip; a newer one takes the place */
    struct file_rules *files;

    /* What earlier stacks have shown. */
    TABLE(struct { struct known_rule_key key; }) confirmed;
    TABLE(struct generated_site) generated;
    struct map votes; /* by binary: how many more addresses keep a frame record than keep none */
};

void rule_cache_free(struct rule_cache *cache);

/* Returns false unless the frame's code is in a file that is at hand. */
bool site_of_frame(const struct arch *arch, const struct space *space,
                   const struct unwind_frame *frame, struct site *site);

/* Fills in the entry of a frame that is not among the recent ones. */
void rule_cache_fill(struct rule_cache *cache, const struct arch *arch, const struct space *space,
                     const struct unwind_frame *frame, struct recent_rule *recent);

/* Whether no call returns to a frame. */
bool rule_cache_is_implausible(struct rule_cache *cache, const struct arch *arch,
                               const struct space *space, const struct unwind_frame *frame);

/* Lends the entry until the next call. NULL when memory runs out. */
struct generated_site *rule_cache_site(struct rule_cache *cache, const struct arch *arch,
                                       const struct mapping *mapping,
                                       const struct unwind_frame *frame);

/* Notes that the frame record which was assumed for a frame is really its own. */
void rule_cache_confirm(struct rule_cache *cache, const struct arch *arch,
                        const struct space *space, const struct unwind_frame *frame);

static inline int64_t rule_cache_votes(const struct rule_cache *cache,
                                       const struct binary *binary) {
    return (int64_t)map_get(&cache->votes, binary->index) >> 1;
}

/* The lowest bit keeps a tie from being 0, which a map cannot hold. Without memory, it is lost. */
static inline void rule_cache_vote(struct rule_cache *cache, const struct binary *binary,
                                   int vote) {
    map_put(&cache->votes, binary->index,
            (uint64_t)(rule_cache_votes(cache, binary) + vote) << 1 | 1);
}

static inline uint64_t recent_key(const struct unwind_frame *frame) {
    return frame->ip ^ (uint64_t)frame->is_exact << 63;
}

static inline struct recent_rule *recent_place(struct rule_cache *cache, const struct space *space,
                                               uint64_t key) {
    uint64_t hash = (key + space->id) * UINT64_C(0x9e3779b97f4a7c15);
    return &cache->recent[hash >> (64 - RECENT_RULE_BITS)];
}

/* The rule is lent until the next call. */
static inline const struct rule *rule_of_frame(struct rule_cache *cache, const struct arch *arch,
                                               const struct space *space,
                                               const struct unwind_frame *frame) {
    uint64_t key = recent_key(frame);
    struct recent_rule *recent = recent_place(cache, space, key);
    if (__builtin_expect(recent->key != key || recent->space_id != space->id, 0)) {
        recent->key = key;
        rule_cache_fill(cache, arch, space, frame, recent);
    }
    return &recent->rule;
}

/* The rule at an ip, found once for each address of a binary. */
#pragma once

#include "base/table.h"
#include "unwind/rule.h"
#include "unwind/unwind.h"

enum { RECENT_RULE_BITS = 15 };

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

/* A zeroed cache is empty. It serves the binaries of one set. */
struct rule_cache {
    struct recent_rule recent[1 << RECENT_RULE_BITS]; /* by ip; a newer one takes the place */
    TABLE(struct known_rule) known;                   /* by binary, so for every process */
};

void rule_cache_free(struct rule_cache *cache);

/* Returns false unless the frame's code is in a file that is at hand. */
bool site_of_frame(const struct arch *arch, const struct space *space,
                   const struct unwind_frame *frame, struct site *site);

/* Fills in the entry of a frame that is not among the recent ones. */
void rule_cache_fill(struct rule_cache *cache, const struct arch *arch, const struct space *space,
                     const struct unwind_frame *frame, struct recent_rule *recent);

/* The rule is lent until the next call. */
static inline const struct rule *rule_of_frame(struct rule_cache *cache, const struct arch *arch,
                                               const struct space *space,
                                               const struct unwind_frame *frame) {
    uint64_t key = frame->ip ^ (uint64_t)frame->is_exact << 63;
    uint64_t hash = (key + space->id) * UINT64_C(0x9e3779b97f4a7c15);
    struct recent_rule *recent = &cache->recent[hash >> (64 - RECENT_RULE_BITS)];
    if (__builtin_expect(recent->key != key || recent->space_id != space->id, 0)) {
        recent->key = key;
        rule_cache_fill(cache, arch, space, frame, recent);
    }
    return &recent->rule;
}

#include "unwind/rule_cache.h"

#include "base/threads.h"
#include "binary/members.h"

enum { BLOCK_SIZE = 256 };

void file_rules_init(struct file_rules *rules) {
    for (size_t i = 0; i < RULE_SHARDS; i++)
        rules->shards[i] = (struct rule_shard){PTHREAD_MUTEX_INITIALIZER};
}

void file_rules_free(struct file_rules *rules) {
    for (size_t i = 0; i < RULE_SHARDS; i++) {
        table_free(&rules->shards[i].blocks);
        table_free(&rules->shards[i].known);
    }
}

void rule_cache_free(struct rule_cache *cache) {
    table_free(&cache->confirmed);
    table_free(&cache->generated);
    map_free(&cache->votes);
}

static const struct mapping *mapping_of_frame(const struct space *space,
                                              const struct unwind_frame *frame) {
    return space_find(space, frame->ip - !frame->is_exact);
}

static bool is_file(const struct binary *binary) {
    return binary->key.kind == BINARY_FILE || binary->key.kind == BINARY_VDSO;
}

bool site_of_frame(const struct arch *arch, const struct space *space,
                   const struct unwind_frame *frame, struct site *site) {
    const struct mapping *mapping = mapping_of_frame(space, frame);
    if (!mapping || !is_file(mapping->binary))
        return false;
    /* A return address may lie just past its segment. */
    uint64_t back = !frame->is_exact, offset = mapping_offset(mapping, frame->ip - back);
    *site = (struct site){arch, mapping->binary, binary_image(mapping->binary),
                          .is_exact = frame->is_exact};
    if (site->image && site->image->members.count) {
        site->binary = binary_member(mapping->binary, &offset);
        site->image = binary_image(site->binary);
    }
    if (!site->image || site->image->machine != arch->machine ||
        !image_offset_to_vaddr(site->image, offset, &site->vaddr))
        return false;
    site->vaddr += back;
    return true;
}

static struct known_rule_key key_of(const struct arch *arch, const struct mapping *mapping,
                                    const struct unwind_frame *frame) {
    return (struct known_rule_key){mapping_offset(mapping, frame->ip), mapping->binary->index,
                                   arch->machine, frame->is_exact};
}

/* A return address goes by the call before it. */
static uint64_t instruction_of(const struct known_rule_key *key) {
    return key->offset - !key->is_exact;
}

static struct known_rule_key block_of(const struct known_rule_key *key) {
    return (struct known_rule_key){instruction_of(key) / BLOCK_SIZE * BLOCK_SIZE, key->binary_index,
                                   key->machine};
}

static bool recall_rule(struct rule_shard *shard, const struct known_rule_key *key,
                        struct rule *rule) {
    struct known_rule_key block_key = block_of(key);
    uint64_t at = instruction_of(key) % BLOCK_SIZE;
    LOCKED(&shard->lock);
    uint32_t id = table_find(&shard->blocks, &block_key);
    const struct block_rule *block = id == NO_ID ? NULL : &shard->blocks.items[id];
    if (block && block->start <= at && at < block->end) {
        *rule = block->rule;
        rule->is_unchecked = !key->is_exact;
        return true;
    }
    if ((id = table_find(&shard->known, key)) != NO_ID)
        *rule = shard->known.items[id].rule;
    return id != NO_ID;
}

/* A block keeps the rule that covers most of it. Without memory, one is merely found again. */
static void keep_rule(struct rule_shard *shard, const struct known_rule_key *key, struct rule rule,
                      struct reach reach) {
    uint64_t at = instruction_of(key) % BLOCK_SIZE;
    struct block_rule block = {block_of(key), rule, (uint16_t)(at - MIN(reach.before, at)),
                               (uint16_t)(at + MIN(reach.after, BLOCK_SIZE - at))};
    LOCKED(&shard->lock);
    uint32_t id = reach.after ? table_intern(&shard->blocks, &block.key) : NO_ID;
    struct block_rule *old = id == NO_ID ? NULL : &shard->blocks.items[id];
    if (old && old->end - old->start < block.end - block.start)
        *old = block;
    else if ((id = table_intern(&shard->known, key)) != NO_ID)
        shard->known.items[id].rule = rule;
}

static struct rule rule_in_file(struct file_rules *rules, const struct arch *arch,
                                const struct space *space, const struct mapping *mapping,
                                const struct unwind_frame *frame) {
    struct known_rule_key key = key_of(arch, mapping, frame);
    struct rule_shard *shard = &rules->shards[hash_word(0, block_of(&key).offset) % RULE_SHARDS];
    struct rule rule;
    if (recall_rule(shard, &key, &rule))
        return rule;

    /* Without the file, following frame pointers could leave out callers unnoticed. */
    struct site site;
    if (!site_of_frame(arch, space, frame, &site))
        return (struct rule){.kind = RULE_NO_BINARY};
    struct reach reach = {0};
    rule = rule_at(&site, &reach);
    keep_rule(shard, &key, rule, reach);
    return rule;
}

void rule_cache_fill(struct rule_cache *cache, const struct arch *arch, const struct space *space,
                     const struct unwind_frame *frame, struct recent_rule *recent) {
    const struct mapping *mapping = mapping_of_frame(space, frame);
    struct rule *rule = &recent->rule;
    if (!mapping || !mapping->executable)
        *rule = (struct rule){.kind = RULE_NOT_CODE};
    else if (is_file(mapping->binary))
        *rule = rule_in_file(cache->files, arch, space, mapping, frame);
    else
        *rule = rule_of_assumed_record(arch);
    if (rule->is_assumed) {
        struct known_rule_key key = key_of(arch, mapping, frame);
        rule->is_confirmed = table_find(&cache->confirmed, &key) != NO_ID;
        rule->is_assumed = !rule->is_confirmed;
    }
    /* A space may gain mappings and keep its id, and another may confirm what is assumed. No result
     * may depend on what happens to be cached, for that differs with the number of threads. */
    recent->space_id = mapping && !rule->is_assumed ? space->id : 0;
}

bool rule_cache_is_implausible(struct rule_cache *cache, const struct arch *arch,
                               const struct space *space, const struct unwind_frame *frame) {
    rule_of_frame(cache, arch, space, frame);
    struct rule *rule = &recent_place(cache, space, recent_key(frame))->rule;
    struct site site;
    if (rule->is_unchecked && site_of_frame(arch, space, frame, &site))
        rule->is_implausible = !arch->follows_call(site.image, site.vaddr);
    rule->is_unchecked = false;
    return rule->is_implausible;
}

struct generated_site *rule_cache_site(struct rule_cache *cache, const struct arch *arch,
                                       const struct mapping *mapping,
                                       const struct unwind_frame *frame) {
    struct known_rule_key key = key_of(arch, mapping, frame);
    uint32_t id = table_intern(&cache->generated, &key);
    return id == NO_ID ? NULL : &cache->generated.items[id];
}

void rule_cache_confirm(struct rule_cache *cache, const struct arch *arch,
                        const struct space *space, const struct unwind_frame *frame) {
    if (!rule_of_frame(cache, arch, space, frame)->is_assumed)
        return;
    const struct mapping *mapping = mapping_of_frame(space, frame);
    struct known_rule_key key = key_of(arch, mapping, frame);
    if (table_intern(&cache->confirmed, &key) != NO_ID)
        rule_cache_vote(cache, mapping->binary, 1);
}

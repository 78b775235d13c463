#include "unwind/rule_cache.h"

#include "binary/members.h"

void rule_cache_free(struct rule_cache *cache) {
    table_free(&cache->known);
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

static struct rule rule_in_file(struct rule_cache *cache, const struct arch *arch,
                                const struct space *space, const struct mapping *mapping,
                                const struct unwind_frame *frame) {
    struct known_rule_key key = key_of(arch, mapping, frame);
    uint32_t id = table_find(&cache->known, &key);
    if (id != NO_ID)
        return cache->known.items[id].rule;

    /* Without the file, following frame pointers could leave out callers unnoticed. */
    struct site site;
    if (!site_of_frame(arch, space, frame, &site))
        return (struct rule){.kind = RULE_NO_BINARY};
    struct rule rule = rule_at(&site);
    id = table_intern(&cache->known, &key);
    if (id != NO_ID) /* without memory it is merely found again */
        cache->known.items[id].rule = rule;
    return rule;
}

static struct rule rule_in_memory(const struct rule_cache *cache, const struct arch *arch,
                                  const struct mapping *mapping, const struct unwind_frame *frame) {
    struct known_rule_key key = key_of(arch, mapping, frame);
    uint32_t id = frame->is_exact ? NO_ID : table_find(&cache->known, &key);
    return id == NO_ID ? rule_of_assumed_record(arch) : cache->known.items[id].rule;
}

void rule_cache_fill(struct rule_cache *cache, const struct arch *arch, const struct space *space,
                     const struct unwind_frame *frame, struct recent_rule *recent) {
    const struct mapping *mapping = mapping_of_frame(space, frame);
    recent->space_id = mapping ? space->id : 0; /* a space may gain mappings and keep its id */
    if (!mapping || !mapping->executable)
        recent->rule = (struct rule){.kind = RULE_NOT_CODE};
    else if (is_file(mapping->binary))
        recent->rule = rule_in_file(cache, arch, space, mapping, frame);
    else
        recent->rule = rule_in_memory(cache, arch, mapping, frame);
}

struct generated_site *rule_cache_site(struct rule_cache *cache, const struct arch *arch,
                                       const struct mapping *mapping,
                                       const struct unwind_frame *frame) {
    struct known_rule_key key = key_of(arch, mapping, frame);
    uint32_t id = table_intern(&cache->generated, &key);
    return id == NO_ID ? NULL : &cache->generated.items[id];
}

void rule_cache_confirm(struct rule_cache *cache, const struct arch *arch,
                        const struct space *space, const struct mapping *mapping,
                        const struct unwind_frame *frame) {
    if (!rule_of_frame(cache, arch, space, frame)->is_assumed)
        return;
    struct rule *rule = &recent_place(cache, space, recent_key(frame))->rule;
    rule->is_assumed = false;
    rule_cache_vote(cache, mapping->binary, 1);
    /* Sampled addresses are mostly new, and would only fill the table. */
    struct known_rule_key key = key_of(arch, mapping, frame);
    uint32_t id = frame->is_exact ? NO_ID : table_intern(&cache->known, &key);
    if (id != NO_ID)
        cache->known.items[id].rule = *rule;
}

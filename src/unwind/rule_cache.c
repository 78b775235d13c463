#include "unwind/rule_cache.h"

void rule_cache_free(struct rule_cache *cache) {
    table_free(&cache->known);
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
    *site = (struct site){.arch = arch,
                          .binary = mapping->binary,
                          .image = binary_image(mapping->binary),
                          .is_exact = frame->is_exact};
    /* A return address may lie just past its segment. */
    uint64_t back = !frame->is_exact;
    if (!site->image || site->image->machine != arch->machine ||
        !image_offset_to_vaddr(site->image, mapping_offset(mapping, frame->ip - back),
                               &site->vaddr))
        return false;
    site->vaddr += back;
    return true;
}

static struct rule rule_in_file(struct rule_cache *cache, const struct arch *arch,
                                const struct space *space, const struct mapping *mapping,
                                const struct unwind_frame *frame) {
    struct known_rule_key key = {mapping_offset(mapping, frame->ip), mapping->binary->index,
                                 arch->machine, frame->is_exact};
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

void rule_cache_fill(struct rule_cache *cache, const struct arch *arch, const struct space *space,
                     const struct unwind_frame *frame, struct recent_rule *recent) {
    const struct mapping *mapping = mapping_of_frame(space, frame);
    recent->space_id = mapping ? space->id : 0; /* a space may gain mappings and keep its id */
    if (!mapping || !mapping->executable)
        recent->rule = (struct rule){.kind = RULE_NOT_CODE};
    else if (is_file(mapping->binary))
        recent->rule = rule_in_file(cache, arch, space, mapping, frame);
    else
        recent->rule = rule_of_frame_record(arch);
}

#include "binary/members.h"

#include "binary/private.h"

struct member {
    struct binary binary;
    struct binary_own own;
};

static struct member *member_new(struct binary *archive, const struct image *image) {
    struct member *member = malloc(sizeof *member);
    if (!member)
        return NULL;
    *member = (struct member){*archive, {archive->own->set}};
    member->binary.own = &member->own;
    member->binary.key.build_id = image->build_id;
    /* Its entry is in no cache, because its image belongs to the archive's. */
    struct binary_search search = archive->own->set->search;
    search.cache = NULL;
    if (!(member->binary.cached = cache_acquire(&member->binary.key, &search))) {
        free(member);
        return NULL;
    }
    member->binary.cached->mapped = (struct sought_image){true, image};
    return member;
}

static void member_free(struct member *member) {
    if (!member)
        return;
    arena_free(&member->own.frames);
    cache_release(member->binary.cached);
    free(member);
}

struct binary *binary_member(struct binary *binary, uint64_t *offset) {
    const struct image *archive = binary->key.kind == BINARY_FILE ? binary_image(binary) : NULL;
    const struct image *image = archive ? image_member_at(archive, *offset) : NULL;
    if (!image)
        return binary;
    LOCKED(&binary->cached->files_lock);
    struct member *member = map_get_pointer(&binary->own->members, image->start);
    if (!member && (!(member = member_new(binary, image)) ||
                    !map_put_pointer(&binary->own->members, image->start, member))) {
        member_free(member);
        binary->cached->out_of_memory = true;
        return binary;
    }
    *offset -= image->start;
    return &member->binary;
}

void binary_free_members(struct binary *binary) {
    struct member *member;
    for (size_t at = 0; (member = map_next_pointer(&binary->own->members, &at));)
        member_free(member);
    map_free(&binary->own->members);
}

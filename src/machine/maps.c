#include "machine/maps.h"

struct maps *maps_new(uint32_t *last_id) {
    struct maps *maps = calloc(1, sizeof *maps);
    if (maps)
        *maps = (struct maps){.space.id = ++*last_id, .users = 1};
    return maps;
}

void maps_release(struct maps *maps) {
    if (!maps || --maps->users)
        return;
    vec_free(&maps->space.mappings);
    free(maps);
}

static bool unshare_maps(struct maps **maps, uint32_t *last_id) {
    if ((*maps)->users == 1)
        return true;
    const struct space *old = &(*maps)->space;
    struct maps *copy = maps_new(last_id);
    if (!copy || !vec_append(&copy->space.mappings, old->mappings.items, old->mappings.count)) {
        maps_release(copy);
        return false;
    }
    maps_release(*maps);
    *maps = copy;
    return true;
}

static bool agree(const struct mapping *a, const struct mapping *b) {
    return a->binary == b->binary && a->offset - a->start == b->offset - b->start &&
           a->executable == b->executable;
}

bool maps_insert(struct maps **maps, const struct mapping *added, uint32_t *last_id) {
    if (added->start >= added->end)
        return true;
    if (!unshare_maps(maps, last_id))
        return false;
    struct space *space = &(*maps)->space;
    if (!vec_reserve(&space->mappings, space->mappings.count + 2))
        return false;

    struct mapping *all = space->mappings.items;
    size_t first = space_search(space, added->start), end = first;
    bool changes_meaning = false;
    for (; end < space->mappings.count && all[end].start < added->end; end++)
        changes_meaning |= !agree(&all[end], added);
    if (changes_meaning)
        space->id = ++*last_id;

    /* What is left of the first and the last of the overlapped mappings stays. */
    struct mapping pieces[3];
    size_t count = 0;
    if (first < end && all[first].start < added->start) {
        pieces[count] = all[first];
        pieces[count++].end = added->start;
    }
    pieces[count++] = *added;
    if (first < end && all[end - 1].end > added->end) {
        pieces[count] = all[end - 1];
        pieces[count].offset = mapping_offset(&all[end - 1], added->end);
        pieces[count++].start = added->end;
    }
    memmove(all + first + count, all + end, (space->mappings.count - end) * sizeof *all);
    memcpy(all + first, pieces, count * sizeof *all);
    space->mappings.count += count - (end - first);
    return true;
}

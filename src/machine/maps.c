#include "machine/maps.h"

#include "base/hash.h"

/* It is all that a copy gets, for that is often frozen before it has grown. */
enum { LEAST_MARGIN = 4 };

struct maps *maps_new(uint32_t *last_id) {
    struct maps *maps = calloc(1, sizeof *maps);
    if (maps)
        *maps = (struct maps){.space.id = ++*last_id, .users = 1};
    return maps;
}

static void free_if_unused(struct maps *maps) {
    if (maps->users || maps->readers)
        return;
    free(maps->block);
    free(maps);
}

void maps_release(struct maps *maps) {
    if (!maps)
        return;
    maps->users--;
    free_if_unused(maps);
}

struct maps *maps_freeze(struct maps *maps) {
    maps->readers++;
    return maps;
}

void maps_thaw(struct maps *maps) {
    maps->readers--;
    free_if_unused(maps);
}

/* Moves the mappings to the middle of a new block. Addresses are handed out downwards as often as
 * upwards, so there is room at both ends. */
static bool move_to_new_block(struct maps *maps, const struct mapping *mappings, size_t count,
                              size_t margin) {
    struct mapping *block = reallocarray(NULL, count + 2 * margin, sizeof *block);
    if (!block)
        return false;
    if (count)
        memcpy(block + margin, mappings, count * sizeof *block);
    free(maps->block);
    maps->block = block;
    maps->space.mappings.items = block + margin;
    maps->space.mappings.count = count;
    maps->space.mappings.capacity = count + margin;
    return true;
}

/* One insertion adds at most two mappings. */
static bool make_room(struct maps *maps) {
    const struct space *space = &maps->space;
    bool has_room = space->mappings.count + 2 <= space->mappings.capacity &&
                    space->mappings.items - maps->block >= 2;
    return has_room || move_to_new_block(maps, space->mappings.items, space->mappings.count,
                                         space->mappings.count / 2 + LEAST_MARGIN);
}

/* Puts `count` pieces in place of the mappings from `first` up to `end`, and moves the shorter side
 * for it. */
static void replace_run(struct space *space, size_t first, size_t end, const struct mapping *pieces,
                        size_t count) {
    struct mapping *all = space->mappings.items;
    ptrdiff_t growth = (ptrdiff_t)count - (ptrdiff_t)(end - first);
    if (first < space->mappings.count - end) {
        all = space->mappings.items = memmove(all - growth, all, first * sizeof *all);
        space->mappings.capacity += (size_t)growth;
    } else {
        memmove(all + first + count, all + end, (space->mappings.count - end) * sizeof *all);
    }
    memcpy(all + first, pieces, count * sizeof *all);
    space->mappings.count += (size_t)growth;
}

static bool unshare_maps(struct maps **maps, uint32_t *last_id) {
    if ((*maps)->users == 1 && !(*maps)->readers)
        return true;
    const struct space *old = &(*maps)->space;
    struct maps *copy = maps_new(last_id);
    if (!copy || !move_to_new_block(copy, old->mappings.items, old->mappings.count, LEAST_MARGIN)) {
        maps_release(copy);
        return false;
    }
    /* The frozen one will never change, so it goes on agreeing with this one. */
    if ((*maps)->users == 1)
        copy->space.id = old->id;
    copy->code_digest = (*maps)->code_digest;
    maps_release(*maps);
    *maps = copy;
    return true;
}

static bool agree(const struct mapping *a, const struct mapping *b) {
    return a->executable == b->executable &&
           (!a->executable ||
            (a->binary == b->binary && a->offset - a->start == b->offset - b->start));
}

static uint64_t digest_of(const struct mapping *mappings, size_t count) {
    uint64_t sum = 0;
    for (const struct mapping *at = mappings; at < mappings + count; at++)
        if (at->executable)
            sum += hash_word(hash_word(hash_word(hash_word(0, at->start), at->end), at->offset),
                             (uintptr_t)at->binary);
    return sum;
}

bool maps_insert(struct maps **maps, const struct mapping *added, uint32_t *last_id) {
    if (added->start >= added->end)
        return true;
    if (!unshare_maps(maps, last_id) || !make_room(*maps))
        return false;
    struct space *space = &(*maps)->space;
    const struct mapping *all = space->mappings.items;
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
    (*maps)->code_digest += digest_of(pieces, count) - digest_of(all + first, end - first);
    replace_run(space, first, end, pieces, count);
    return true;
}

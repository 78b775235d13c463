#include "samples/stacks.h"

_Static_assert((int)CALL_KERNEL == LOCATION_KERNEL && (int)CALL_RETURN == LOCATION_RETURN,
               "a call's flags pass into its location");

enum { GROUP_SIZE = 16 };

void stacks_note_mapping(struct stacks *stacks, bool in_place) {
    stacks->map_count++;
    if (!in_place)
        return;
    stacks->era++;
    if (stacks->locations->all.count)
        memset(stacks->known, 0, sizeof stacks->known);
}

/* Whether the code at an address may change while its mapping stays. */
static bool varies(const struct stacks *stacks, const struct stack_origin *origin,
                   const struct binary *binary) {
    return (origin->has_jitdump || stacks->locations->live) && binary->key.kind == BINARY_JIT;
}

static uint32_t locate_in_kernel(struct stacks *stacks, struct call call) {
    const struct maps *modules = stacks->machine->modules;
    const struct mapping *module = modules ? space_find(&modules->space, call.ip) : NULL;
    struct binary *binary = module ? module->binary : machine_kernel(stacks->machine);
    uint64_t offset = module ? mapping_offset(module, call.ip) : call.ip;
    return binary ? locations_intern(stacks->locations, binary, offset, 0, call.flags) : NO_ID;
}

/* `lasts` says whether the ip will mean the same for as long as its space has the same id. */
static uint32_t locate(struct stacks *stacks, const struct stack_origin *origin, struct call call,
                       bool *lasts) {
    *lasts = call.flags & CALL_KERNEL;
    if (call.flags & CALL_KERNEL)
        return locate_in_kernel(stacks, call);
    const struct mapping *mapping =
        call.flags & (CALL_FOREIGN | LOCATION_MARK) ? NULL : space_find(origin->space, call.ip);
    if (!mapping)
        return locations_intern(stacks->locations, NULL, call.ip, 0, call.flags & LOCATION_MARK);
    struct binary *binary = mapping->binary;
    uint64_t offset = mapping_offset(mapping, call.ip);
    uint32_t version = 0;
    if (varies(stacks, origin, binary))
        version = binary_version(binary, offset - !!(call.flags & CALL_RETURN), origin->time);
    else
        *lasts = mapping->executable;
    return locations_intern(stacks->locations, binary, offset, version, call.flags);
}

struct location *stacks_locate(struct stacks *stacks, const struct stack_origin *origin,
                               struct call call) {
    uint32_t id = locate(stacks, origin, call, &(bool){false});
    return id == NO_ID ? NULL : locations_get(stacks->locations, id);
}

static inline uint64_t key_of(struct call call) {
    return call.ip << 1 | !!(call.flags & CALL_RETURN);
}

static inline struct known_ip *place_of(struct stacks *stacks, struct call call) {
    return &stacks->known[hash_word(0, key_of(call)) % KNOWN_IPS];
}

/* Clears `lasts` if the ip may mean something else after a mapping that leaves the space its id. */
static ALWAYS_INLINE uint32_t find_location(struct stacks *stacks,
                                            const struct stack_origin *origin, struct call call,
                                            bool *lasts) {
    /* The kernel is the same in every process, and no space has the id UINT32_MAX. */
    uint32_t space_id = call.flags & CALL_KERNEL ? UINT32_MAX : origin->space->id;
    bool fits_key = call.flags < LOCATION_MARK && call.ip >> 63 == (call.flags & CALL_KERNEL);
    struct known_ip *known = place_of(stacks, call);
    if (known->ip_and_flags == key_of(call) && known->space_id == space_id && fits_key)
        return known->location;

    bool is_lasting;
    uint32_t location = locate(stacks, origin, call, &is_lasting);
    if (location != NO_ID && fits_key && is_lasting)
        *known = (struct known_ip){key_of(call), space_id, location};
    else if (call.flags < LOCATION_MARK)
        *lasts = false;
    return location;
}

/* Locations are numbered from the root, as they are for a stack. */
bool stacks_locate_calls(struct stacks *stacks, const struct stack_origin *origin,
                         const struct call *calls, size_t count, uint32_t *locations) {
    prefetch(place_of(stacks, calls[0]));
    while (count--)
        if ((locations[count] = find_location(stacks, origin, calls[count], &(bool){true})) ==
            NO_ID)
            return false;
    return true;
}

static inline uint32_t intern_node(struct stacks *stacks, struct stack_key key) {
    return table_intern_child(&stacks->nodes, &key);
}

uint32_t stacks_add_call(struct stacks *stacks, uint32_t parent, uint32_t location) {
    return intern_node(stacks, (struct stack_key){parent, location});
}

/* How many calls, from the root, the thread's last stack has in common with this one. */
static size_t common_root(const struct stacks *stacks, const struct recent_stack *recent,
                          const struct stack_origin *origin, const struct call *calls,
                          size_t count) {
    if (recent->space_id != origin->space->id || recent->era != stacks->era)
        return 0;
    bool all_hold = recent->map_count == origin->map_count && !origin->has_jitdump;
    size_t depth = 0, limit = MIN(count, all_hold ? recent->calls.count : recent->lasting_count);
    while (depth < limit && recent->calls.items[depth].ip == calls[count - 1 - depth].ip &&
           recent->calls.items[depth].flags == calls[count - 1 - depth].flags)
        depth++;
    return depth;
}

static uint32_t intern_calls(struct stacks *stacks, const struct stack_origin *origin,
                             const struct call *calls, size_t count, bool *lasts) {
    struct recent_stack *recent = &stacks->recent[(uint32_t)origin->tid % RECENT_STACKS];
    size_t depth = common_root(stacks, recent, origin, calls, count);
    *lasts = depth <= recent->lasting_count;
    recent->space_id = origin->space->id;
    recent->map_count = origin->map_count;
    recent->era = stacks->era;
    recent->lasting_count = MIN(recent->lasting_count, depth);
    recent->calls.count = depth;
    if (!vec_reserve(&recent->calls, count))
        return NO_ID;

    for (size_t i = 0; i < count - depth; i++)
        prefetch(place_of(stacks, calls[i]));
    uint32_t node = depth ? recent->calls.items[depth - 1].node : NO_ID;
    for (; depth < count; recent->calls.count = ++depth) {
        struct call call = calls[count - 1 - depth];
        struct stack_key key = {node, find_location(stacks, origin, call, lasts)};
        if (key.location == NO_ID || (node = intern_node(stacks, key)) == NO_ID)
            return NO_ID;
        recent->calls.items[depth] = (struct recent_call){call.ip, (uint32_t)call.flags, node};
        recent->lasting_count += *lasts;
    }
    return node;
}

/* The two sums do not wait for each other. */
static uint64_t hash_calls(uint64_t seed, const struct call *calls, size_t count) {
    uint64_t even = hash_word(0, seed), odd = count, flags = 0;
    for (size_t i = 0; i < count; i += 2) {
        const struct call *other = &calls[MIN(i + 1, count - 1)];
        even = hash_word(even, calls[i].ip);
        odd = hash_word(odd, other->ip);
        flags = flags * UINT64_C(0x9e3779b97f4a7c15) + (calls[i].flags << 8 | other->flags);
    }
    return hash_word(hash_word(hash_word(0, flags), odd), even);
}

static uint64_t hash_callers(const struct stacks *stacks, const struct stack_origin *origin,
                             const struct call *calls, size_t count) {
    return hash_calls(stacks->era << 32 | origin->space->id, calls + 1, count - 1);
}

static uint32_t intern_callers(struct stacks *stacks, const struct stack_origin *origin,
                               const struct call *calls, size_t count, uint64_t hash) {
    struct known_callers *known = &stacks->callers[hash % KNOWN_CALLERS];
    uint32_t map_count = (uint32_t)origin->map_count + 1;
    if (known->hash == hash && (!known->map_count || known->map_count == map_count))
        return known->node;
    bool lasts;
    uint32_t node = intern_calls(stacks, origin, calls + 1, count - 1, &lasts);
    if (node != NO_ID && (lasts || !origin->has_jitdump))
        *known = (struct known_callers){hash, node, lasts ? 0 : map_count};
    return node;
}

/* Interns all of a stack but its last node. The location is NO_ID when memory runs out. */
static struct stack_key key_of_stack(struct stacks *stacks, const struct stack_origin *origin,
                                     const struct call *calls, size_t count, uint64_t hash) {
    struct stack_key key = {NO_ID, NO_ID};
    if (count == 1 || (key.parent = intern_callers(stacks, origin, calls, count, hash)) != NO_ID)
        key.location = find_location(stacks, origin, calls[0], &(bool){true});
    return key;
}

uint32_t stacks_intern(struct stacks *stacks, const struct stack_origin *origin,
                       const struct call *calls, size_t count) {
    struct stack_key key =
        key_of_stack(stacks, origin, calls, count, hash_callers(stacks, origin, calls, count));
    return key.location == NO_ID ? NO_ID : intern_node(stacks, key);
}

/* Each pass asks for the memory that the next will look at. */
static bool intern_group(struct stacks *stacks, const struct call *calls, struct raw_stack *group,
                         size_t count) {
    uint64_t hashes[GROUP_SIZE];
    struct stack_key keys[GROUP_SIZE];
    for (size_t i = 0; i < count; i++) {
        const struct call *own = &calls[group[i].first_call];
        hashes[i] = hash_callers(stacks, &group[i].origin, own, group[i].call_count);
        prefetch(&stacks->callers[hashes[i] % KNOWN_CALLERS]);
        prefetch(place_of(stacks, *own));
    }
    for (size_t i = 0; i < count; i++) {
        keys[i] = key_of_stack(stacks, &group[i].origin, &calls[group[i].first_call],
                               group[i].call_count, hashes[i]);
        if (keys[i].location == NO_ID)
            return false;
        bool is_first_child = keys[i].parent + 1 == stacks->nodes.count;
        group[i].node = is_first_child ? intern_node(stacks, keys[i]) : NO_ID;
        if (!is_first_child)
            table_prefetch_child(&stacks->nodes, &keys[i]);
    }
    for (size_t i = 0; i < count; i++)
        table_prefetch_item(&stacks->nodes, &keys[i]);
    for (size_t i = 0; i < count; i++)
        if (group[i].node == NO_ID && (group[i].node = intern_node(stacks, keys[i])) == NO_ID)
            return false;
    return true;
}

bool stacks_intern_many(struct stacks *stacks, const struct call *calls, struct raw_stack *many,
                        size_t count) {
    for (size_t at = 0; at < count; at += GROUP_SIZE)
        if (!intern_group(stacks, calls, many + at, MIN(count - at, GROUP_SIZE)))
            return false;
    return true;
}

bool stacks_filter(struct stacks *stacks, uint32_t stack, struct filtered_stack *result) {
    while (stacks->filtered.count <= stack) {
        struct stack_key key = stacks->nodes.items[stacks->filtered.count].key;
        struct location *location = locations_get(stacks->locations, key.location);
        struct filtered_stack next = key.parent == NO_ID ? (struct filtered_stack){NO_ID}
                                                         : stacks->filtered.items[key.parent];
        if (!locations_frames(stacks->locations, location))
            return false;
        next.matches |= location->matches;
        if (!(location->matches & MATCHES_HIDE)) {
            next.stack = intern_node(stacks, (struct stack_key){next.stack, key.location});
            if (next.stack == NO_ID)
                return false;
        }
        if (!vec_push(&stacks->filtered, next))
            return false;
    }
    *result = stacks->filtered.items[stack];
    return true;
}

void stacks_free(struct stacks *stacks) {
    vec_free(&stacks->filtered);
    for (size_t i = 0; i < RECENT_STACKS; i++)
        vec_free(&stacks->recent[i].calls);
    table_free(&stacks->nodes);
}

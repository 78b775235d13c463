#include "samples/stacks.h"

_Static_assert((int)CALL_KERNEL == LOCATION_KERNEL && (int)CALL_RETURN == LOCATION_RETURN,
               "a call's flags pass into its location");

void stacks_note_mapping(struct stacks *stacks, bool in_place) {
    stacks->map_count++;
    stacks->era += in_place;
    if (in_place && stacks->nodes.count)
        memset(stacks->known, 0, sizeof stacks->known);
}

/* Whether the code at an address may change while its mapping stays. */
static bool varies(const struct stacks *stacks, const struct process *process,
                   const struct binary *binary) {
    return binary->key.kind == BINARY_JIT && (process->has_jitdump || stacks->machine->live);
}

static struct location *locate_in_kernel(struct stacks *stacks, struct call call) {
    const struct maps *modules = stacks->machine->modules;
    const struct mapping *module = modules ? space_find(&modules->space, call.ip) : NULL;
    struct binary *binary = module ? module->binary : machine_kernel(stacks->machine);
    uint64_t offset = module ? mapping_offset(module, call.ip) : call.ip;
    return binary ? locations_intern(stacks->locations, binary, offset, 0, call.flags) : NULL;
}

struct location *stacks_locate(struct stacks *stacks, const struct process *process, uint64_t time,
                               struct call call) {
    if (call.flags & CALL_KERNEL)
        return locate_in_kernel(stacks, call);
    const struct mapping *mapping = call.flags & (CALL_FOREIGN | LOCATION_MARK)
                                        ? NULL
                                        : space_find(&process->maps->space, call.ip);
    if (!mapping)
        return locations_intern(stacks->locations, NULL, call.ip, 0, call.flags & LOCATION_MARK);
    uint64_t offset = mapping_offset(mapping, call.ip);
    uint32_t version = 0;
    if (varies(stacks, process, mapping->binary))
        version = binary_version(mapping->binary, offset - !!(call.flags & CALL_RETURN), time);
    return locations_intern(stacks->locations, mapping->binary, offset, version, call.flags);
}

/* Clears `lasts` if the ip may mean something else after a mapping that leaves the space its id. */
static inline uint32_t find_location(struct stacks *stacks, const struct process *process,
                                     uint64_t time, struct call call, bool *lasts) {
    /* The kernel is the same in every process, and no space has the id UINT32_MAX. */
    uint32_t space_id = call.flags & CALL_KERNEL ? UINT32_MAX : process->maps->space.id;
    uint64_t key = call.ip << 1 | !!(call.flags & CALL_RETURN);
    bool fits_key = call.flags < LOCATION_MARK && call.ip >> 63 == (call.flags & CALL_KERNEL);
    struct known_ip *known = &stacks->known[hash_word(0, key) % KNOWN_IPS];
    if (known->ip_and_flags == key && known->space_id == space_id && fits_key)
        return known->location;

    const struct location *location = stacks_locate(stacks, process, time, call);
    if (!location)
        return NO_ID;
    const struct binary *binary = location->binary;
    if (fits_key && binary && !varies(stacks, process, binary))
        *known = (struct known_ip){key, space_id, location->id};
    else if (call.flags < LOCATION_MARK)
        *lasts = false;
    return location->id;
}

static uint32_t intern_node(struct stacks *stacks, struct stack_key key) {
    return table_intern_child(&stacks->nodes, &key);
}

uint32_t stacks_add_call(struct stacks *stacks, uint32_t parent, uint32_t location) {
    return intern_node(stacks, (struct stack_key){parent, location});
}

/* How many calls, from the root, the thread's last stack has in common with this one. */
static size_t common_root(const struct stacks *stacks, const struct recent_stack *recent,
                          const struct process *process, const struct call *calls, size_t count) {
    if (recent->space_id != process->maps->space.id || recent->era != stacks->era)
        return 0;
    bool all_hold = recent->map_count == stacks->map_count && !process->has_jitdump;
    size_t depth = 0, limit = MIN(count, all_hold ? recent->calls.count : recent->lasting_count);
    while (depth < limit && recent->calls.items[depth].ip == calls[count - 1 - depth].ip &&
           recent->calls.items[depth].flags == calls[count - 1 - depth].flags)
        depth++;
    return depth;
}

static uint32_t intern_calls(struct stacks *stacks, const struct thread *thread, uint64_t time,
                             const struct call *calls, size_t count, bool *lasts) {
    const struct process *process = thread->process;
    struct recent_stack *recent = &stacks->recent[(uint32_t)thread->tid % RECENT_STACKS];
    size_t depth = common_root(stacks, recent, process, calls, count);
    *lasts = depth <= recent->lasting_count;
    recent->space_id = process->maps->space.id;
    recent->map_count = stacks->map_count;
    recent->era = stacks->era;
    recent->lasting_count = MIN(recent->lasting_count, depth);
    recent->calls.count = depth;
    if (!vec_reserve(&recent->calls, count))
        return NO_ID;

    uint32_t node = depth ? recent->calls.items[depth - 1].node : NO_ID;
    for (; depth < count; recent->calls.count = ++depth) {
        struct call call = calls[count - 1 - depth];
        struct stack_key key = {node, find_location(stacks, process, time, call, lasts)};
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

static uint32_t intern_callers(struct stacks *stacks, const struct thread *thread, uint64_t time,
                               const struct call *calls, size_t count) {
    const struct process *process = thread->process;
    uint64_t hash = hash_calls(stacks->era << 32 | process->maps->space.id, calls, count);
    struct known_callers *known = &stacks->callers[hash % KNOWN_CALLERS];
    uint32_t map_count = (uint32_t)stacks->map_count + 1;
    if (known->hash == hash && (!known->map_count || known->map_count == map_count))
        return known->node;
    bool lasts;
    uint32_t node = intern_calls(stacks, thread, time, calls, count, &lasts);
    if (node != NO_ID && (lasts || !process->has_jitdump))
        *known = (struct known_callers){hash, node, lasts ? 0 : map_count};
    return node;
}

uint32_t stacks_intern(struct stacks *stacks, const struct thread *thread, uint64_t time,
                       const struct call *calls, size_t count) {
    uint32_t parent = NO_ID;
    if (count > 1 && (parent = intern_callers(stacks, thread, time, calls + 1, count - 1)) == NO_ID)
        return NO_ID;
    uint32_t leaf = find_location(stacks, thread->process, time, calls[0], &(bool){true});
    return leaf == NO_ID ? NO_ID : intern_node(stacks, (struct stack_key){parent, leaf});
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

#include "samples/stacks.h"

_Static_assert((int)CALL_KERNEL == LOCATION_KERNEL && (int)CALL_RETURN == LOCATION_RETURN,
               "a call's flags pass into its location");

void stacks_note_mapping(struct stacks *stacks, bool in_place) {
    stacks->map_count++;
    if (in_place)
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

static uint32_t find_location(struct stacks *stacks, const struct process *process, uint64_t time,
                              struct call call) {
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
    return location->id;
}

static uint32_t intern_node(struct stacks *stacks, struct stack_key key) {
    uint32_t next = key.parent + 1, count = (uint32_t)stacks->nodes.count;
    if (next < count && memcmp(&stacks->nodes.items[next].key, &key, sizeof key) == 0)
        return next;
    uint64_t packed = (uint64_t)key.parent << 32 | key.location;
    uint32_t id = next == count ? NO_ID : (uint32_t)map_get(&stacks->branches, packed) - 1;
    if (id != NO_ID)
        return id;
    bool added = count < NO_ID - 1 && vec_push(&stacks->nodes, (struct stack_node){key}) &&
                 (next == count || map_put(&stacks->branches, packed, count + UINT64_C(1)));
    return added ? count : NO_ID;
}

uint32_t stacks_add_call(struct stacks *stacks, uint32_t parent, uint32_t location) {
    return intern_node(stacks, (struct stack_key){parent, location});
}

/* How many calls, from the root, the thread's last stack has in common with this one. */
static size_t common_root(const struct recent_stack *recent, const struct call *calls,
                          size_t count) {
    size_t depth = 0, limit = MIN(count, recent->calls.count);
    while (depth < limit && recent->calls.items[depth].ip == calls[count - 1 - depth].ip &&
           recent->calls.items[depth].flags == calls[count - 1 - depth].flags)
        depth++;
    return depth;
}

uint32_t stacks_intern(struct stacks *stacks, const struct thread *thread, uint64_t time,
                       const struct call *calls, size_t count) {
    const struct process *process = thread->process;
    struct recent_stack *recent = &stacks->recent[(uint32_t)thread->tid % RECENT_STACKS];
    bool still_holds = recent->space_id == process->maps->space.id &&
                       recent->map_count == stacks->map_count && !process->has_jitdump;
    size_t depth = still_holds ? common_root(recent, calls, count) : 0;
    recent->space_id = process->maps->space.id;
    recent->map_count = stacks->map_count;
    recent->calls.count = depth;
    if (!vec_reserve(&recent->calls, count))
        return NO_ID;

    uint32_t node = depth ? recent->calls.items[depth - 1].node : NO_ID;
    for (; depth < count; recent->calls.count = ++depth) {
        struct call call = calls[count - 1 - depth];
        struct stack_key key = {node, find_location(stacks, process, time, call)};
        if (key.location == NO_ID || (node = intern_node(stacks, key)) == NO_ID)
            return NO_ID;
        recent->calls.items[depth] = (struct recent_call){call.ip, (uint32_t)call.flags, node};
    }
    return node;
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
    vec_free(&stacks->nodes);
    map_free(&stacks->branches);
}

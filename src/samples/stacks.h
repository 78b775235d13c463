/* Interned stacks of locations: per sample, there is only comparing and hashing. */
#pragma once

#include "samples/chain.h"
#include "samples/locations.h"

struct recent_call {
    uint64_t ip;
    uint32_t flags, node;
};

/* A thread's last stack, root first. Its next one mostly starts the same. */
struct recent_stack {
    uint32_t space_id;
    uint64_t map_count;
    VEC(struct recent_call) calls;
};

/* What the filters on whole stacks make of one. */
struct filtered_stack {
    uint32_t stack;   /* without its hidden locations; NO_ID if that leaves nothing */
    unsigned matches; /* of all its locations */
};

enum { RECENT_STACKS = 64, KNOWN_IPS = 32768 };

struct stacks {
    VEC(struct stack_node) nodes;
    /* Their ids plus one, by key. A node that directly follows its parent is not in here: new
     * stacks come as runs of such nodes, which then cost no hashing and are read in order. */
    struct map branches;
    VEC(struct filtered_stack) filtered; /* by stack, as far as they were asked for */
    struct machine *machine;
    struct locations *locations;
    uint64_t map_count;                        /* mapping records so far */
    struct recent_stack recent[RECENT_STACKS]; /* by tid */
    struct known_ip {
        uint64_t ip_and_flags;
        uint32_t space_id, location;
    } known[KNOWN_IPS]; /* by hash */
};

/* Call it after each mapping record. `in_place` says that a mapped ip may now mean something else
 * even though its space kept its id. */
void stacks_note_mapping(struct stacks *stacks, bool in_place);

/* Both fail when memory runs out. `calls` is leaf first, and not empty. */
uint32_t stacks_intern(struct stacks *stacks, const struct thread *thread, uint64_t time,
                       const struct call *calls, size_t count);
struct location *stacks_locate(struct stacks *stacks, const struct process *process, uint64_t time,
                               struct call call);

/* The stack in which `parent` calls a location, or NO_ID when memory runs out. */
uint32_t stacks_add_call(struct stacks *stacks, uint32_t parent, uint32_t location);

/* It names the stack's locations. Returns false when memory runs out. */
bool stacks_filter(struct stacks *stacks, uint32_t stack, struct filtered_stack *result);

void stacks_free(struct stacks *stacks);

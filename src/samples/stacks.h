/* Interned stacks of locations: per sample, there is only comparing and hashing. */
#pragma once

#include "samples/chain.h"
#include "samples/locations.h"

/* What the addresses of a stack meant when it was sampled. */
struct stack_origin {
    const struct space *space;
    uint64_t time, map_count;
    int32_t tid;
    bool has_jitdump;
};

/* One of many that are interned together. */
struct raw_stack {
    struct stack_origin origin;
    uint32_t first_call, call_count;
    perch_stack_state state;
    uint32_t node; /* the result */
};

struct recent_call {
    uint64_t ip;
    uint32_t flags, node;
};

/* A thread's last stack, root first. Its next one mostly starts the same. */
struct recent_stack {
    uint32_t space_id;
    uint64_t map_count, era;
    size_t lasting_count; /* of the calls whose meaning no new mapping can change */
    VEC(struct recent_call) calls;
};

/* What the filters on whole stacks make of one. */
struct filtered_stack {
    uint32_t stack;   /* without its hidden locations; NO_ID if that leaves nothing */
    unsigned matches; /* of all its locations */
};

enum { RECENT_STACKS = 64, KNOWN_IPS = 32768, KNOWN_CALLERS = 32768 };

struct stacks {
    TABLE(struct stack_node) nodes;
    VEC(struct filtered_stack) filtered; /* by stack, as far as they were asked for */
    struct machine *machine;
    struct locations *locations;
    uint64_t era;                              /* mapping records that changed addresses in place */
    struct recent_stack recent[RECENT_STACKS]; /* by tid */
    struct known_ip {
        uint64_t ip_and_flags;
        uint32_t space_id, location;
    } known[KNOWN_IPS]; /* by hash */
    /* A stack without its leaf has mostly been seen before, and then costs one probe. */
    struct known_callers {
        uint64_t hash; /* of their ips, their space and the era */
        uint32_t node;
        uint32_t map_count; /* at which it was found, or 0 if that does not matter */
    } callers[KNOWN_CALLERS];
    uint64_t map_count; /* all mapping records so far; only stacks_origin reads it */
};

/* Call it after each mapping record. `in_place` says that a mapped ip may now mean something else
 * even though its space kept its id. */
void stacks_note_mapping(struct stacks *stacks, bool in_place);

/* It holds until the next record, or for as long as the process's maps are frozen. */
static inline struct stack_origin stacks_origin(const struct stacks *stacks,
                                                const struct thread *thread, uint64_t time) {
    return (struct stack_origin){&thread->process->maps->space, time, stacks->map_count,
                                 thread->tid, thread->process->has_jitdump};
}

/* These fail when memory runs out. The calls of a stack are leaf first, and there is one at least.
 */
uint32_t stacks_intern(struct stacks *stacks, const struct stack_origin *origin,
                       const struct call *calls, size_t count);
bool stacks_intern_many(struct stacks *stacks, const struct call *calls, struct raw_stack *many,
                        size_t count);
struct location *stacks_locate(struct stacks *stacks, const struct stack_origin *origin,
                               struct call call);

/* Gives each call its location, and interns no stack. */
bool stacks_locate_calls(struct stacks *stacks, const struct stack_origin *origin,
                         const struct call *calls, size_t count, uint32_t *locations);

/* The stack in which `parent` calls a location, or NO_ID when memory runs out. */
uint32_t stacks_add_call(struct stacks *stacks, uint32_t parent, uint32_t location);

/* It names the stack's locations. Returns false when memory runs out. */
bool stacks_filter(struct stacks *stacks, uint32_t stack, struct filtered_stack *result);

void stacks_free(struct stacks *stacks);

/* A sample's addresses, from its stored call chain and from unwinding. */
#pragma once

#include <perch/sample_fields.h>

#include "machine/machine.h"
#include "runtimes/runtimes.h"

/* The two lowest bits equal LOCATION_KERNEL and LOCATION_RETURN. */
enum { CALL_KERNEL = 1, CALL_RETURN = 2, CALL_FOREIGN = 16 /* in a guest or the hypervisor */ };

struct call {
    uint64_t ip;
    uint64_t flags; /* CALL_*, or LOCATION_MARK */
};

struct chain {
    VEC(struct call) calls; /* leaf first */
    perch_stack_state state;
    const struct unwind_draft *draft; /* for the sample whose turn it is, or NULL */
    struct unwind_result unwound;     /* no frames unless the user part was unwound */
    bool drops_user_part;             /* the stored one was replaced, or meant nothing */
    struct runtimes *runtimes;        /* of a live source, or NULL */
    VEC(uint64_t) stored;
    size_t branch_depth;    /* how many calls the CPU keeps, or 0 if that is not known */
    bool has_used_branches; /* for any sample so far */
};

/* Whether its user part is to be unwound from registers and a copy of the stack. */
static inline bool needs_unwinding(const perch_record *record) {
    return record->sample->user_registers.abi && record->sample->fields & PERF_SAMPLE_STACK_USER &&
           perch_record_stack_state(record) == PERCH_STACK_UNCHECKED;
}

/* All return false when memory runs out. */

/* Only the sampled address. */
bool chain_of_leaf(struct chain *chain, const perch_record *record);

bool chain_of_sample(struct chain *chain, const perch_record *record, struct thread *thread,
                     struct unwinder *unwinder);

/* The sampled ip, or the managed frame that takes its place. */
uint64_t chain_ip(const struct chain *chain, const perch_record *record);

/* Fills chain->stored with the chain as a recording holds it, for the record that it came from. */
bool chain_store(struct chain *chain, const perch_record *record);

/* Fills chain->stored and the state, for a thread that was read while it slept. */
bool chain_of_sleeper(struct chain *chain, const perch_record *record, struct thread *thread,
                      struct unwinder *unwinder, bool lies_still);

void chain_free(struct chain *chain);

#include "samples/backlog.h"

#include "base/relay.h"
#include "samples/driver.h"

enum {
    BATCH_STACKS = 1024,
    BATCH_CALLS = 12 * 1024,
    /* A process that keeps changing a large space leaves a copy of it with each stack. */
    MOST_FROZEN_MAPPINGS = 1 << 15,
    STACKS_AHEAD = 8,
};

struct stack_batch {
    _Alignas(CACHE_LINE) VEC(struct raw_stack) stacks;
    VEC(struct call) calls;
    VEC(struct charge) charges; /* at first, `stack` is a place in `stacks` */
    VEC(struct maps *) frozen;
    size_t frozen_mappings;
};

struct backlog {
    struct stack_batch batches[RELAY_BATCHES];
    perch_samples *samples;
    struct charge_taker taker;
    size_t stacks_since_copy; /* of a large space */
    atomic_bool has_failed;
    struct relay relay;
};

static bool count_stacks(perch_samples *samples, const struct stack_batch *batch) {
    const struct raw_stack *stacks = batch->stacks.items;
    for (size_t i = 0, count = batch->stacks.count; i < count; i++) {
        prefetch(samples_node(samples, stacks[MIN(i + STACKS_AHEAD, count - 1)].node));
        samples->stacks.nodes.items[stacks[i].node].samples++;
        if (!quality_count_cut(samples, stacks[i].node, stacks[i].state))
            return false;
    }
    return true;
}

static bool finish_batch(const struct backlog *backlog, const struct stack_batch *batch) {
    if (!stacks_intern_many(&backlog->samples->stacks, batch->calls.items, batch->stacks.items,
                            batch->stacks.count) ||
        !count_stacks(backlog->samples, batch))
        return false;
    vec_each (charge, &batch->charges)
        charge->stack = batch->stacks.items[charge->stack].node;
    return !batch->charges.count ||
           backlog->taker.take(backlog->taker.context, batch->charges.items, batch->charges.count);
}

static void work(void *context, size_t number) {
    struct backlog *backlog = context;
    if (!backlog->has_failed && !finish_batch(backlog, &backlog->batches[number]))
        backlog->has_failed = true;
}

struct backlog *backlog_new(perch_samples *samples, struct charge_taker taker, bool wants_thread) {
    struct backlog *backlog = aligned_alloc(CACHE_LINE, sizeof *backlog);
    if (!backlog)
        return NULL;
    *backlog = (struct backlog){.samples = samples, .taker = taker};
    relay_init(&backlog->relay, work, backlog, wants_thread);
    return backlog;
}

static void empty_batch(struct stack_batch *batch) {
    while (batch->frozen.count)
        maps_thaw(batch->frozen.items[--batch->frozen.count]);
    batch->stacks.count = batch->calls.count = batch->charges.count = batch->frozen_mappings = 0;
}

void backlog_free(struct backlog *backlog) {
    if (!backlog)
        return;
    relay_free(&backlog->relay);
    for (struct stack_batch *batch = backlog->batches; batch < backlog->batches + RELAY_BATCHES;
         batch++) {
        empty_batch(batch);
        vec_free(&batch->stacks);
        vec_free(&batch->calls);
        vec_free(&batch->charges);
        vec_free(&batch->frozen);
    }
    free(backlog);
}

static struct stack_batch *open_batch(struct backlog *backlog) {
    return &backlog->batches[relay_batch(&backlog->relay)];
}

static bool is_full(const struct stack_batch *batch, size_t more_calls) {
    return batch->stacks.count == BATCH_STACKS || batch->frozen_mappings > MOST_FROZEN_MAPPINGS ||
           batch->calls.count + more_calls > BATCH_CALLS;
}

static bool keep_maps(struct stack_batch *batch, struct maps *maps) {
    if (batch->frozen.count && *vec_last(&batch->frozen) == maps)
        return true;
    if (!vec_push(&batch->frozen, maps))
        return false;
    batch->frozen_mappings += maps->readers ? 0 : maps->space.mappings.count;
    return maps_freeze(maps);
}

/* The machine makes the kernel's binary when it is first needed, which must be on this thread. */
static bool has_binaries_for(struct machine *machine, const struct chain *chain) {
    for (size_t i = 0; !machine->kernel && i < chain->calls.count; i++)
        if (chain->calls.items[i].flags & CALL_KERNEL)
            return machine_kernel(machine);
    return true;
}

bool backlog_pass(struct backlog *backlog) {
    if (open_batch(backlog)->stacks.count) {
        relay_pass(&backlog->relay);
        empty_batch(open_batch(backlog));
    }
    return !backlog->has_failed;
}

bool backlog_add_stack(struct backlog *backlog, const struct thread *thread, uint64_t time,
                       const struct chain *chain) {
    if (!has_binaries_for(&backlog->samples->machine, chain) ||
        (is_full(open_batch(backlog), chain->calls.count) && !backlog_pass(backlog)))
        return false;
    backlog->stacks_since_copy++;
    struct stack_batch *batch = open_batch(backlog);
    struct raw_stack stack = {stacks_origin(&backlog->samples->stacks, thread, time),
                              (uint32_t)batch->calls.count, (uint32_t)chain->calls.count,
                              chain->state};
    return keep_maps(batch, thread->process->maps) &&
           vec_append(&batch->calls, chain->calls.items, chain->calls.count) &&
           vec_push(&batch->stacks, stack);
}

bool backlog_add_charge(struct backlog *backlog, struct charge charge) {
    struct stack_batch *batch = open_batch(backlog);
    charge.stack = (uint32_t)batch->stacks.count - 1;
    return vec_push(&batch->charges, charge);
}

/* The last batch is done here, so a short recording starts no thread. */
bool backlog_settle(struct backlog *backlog) {
    relay_wait(&backlog->relay);
    work(backlog, relay_batch(&backlog->relay));
    for (size_t i = 0; i < RELAY_BATCHES; i++)
        empty_batch(&backlog->batches[i]);
    return !backlog->has_failed;
}

/* Data mappings pile up, for their ends leave no record. Where a large space keeps changing, its
 * copies would cost more than the interning that they let another thread do. */
bool backlog_allow_change(struct backlog *backlog, const struct maps *maps) {
    enum { LARGE = 512, COPIED_PER_STACK = 16 };
    if (!maps->readers || maps->space.mappings.count < LARGE)
        return true;
    bool is_worth_a_copy =
        maps->space.mappings.count / COPIED_PER_STACK < backlog->stacks_since_copy;
    backlog->stacks_since_copy = 0;
    return is_worth_a_copy || backlog_settle(backlog);
}

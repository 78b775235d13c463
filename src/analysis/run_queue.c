#include "analysis/run_queue.h"

#include "base/vec.h"

#define UNKNOWN_DELAY UINT64_MAX

/* A thread is given a CPU. */
struct turn {
    uint64_t time, delay;
};

struct run_queue {
    VEC(struct run_queue_reading) readings;
    VEC(struct turn) turns;
    size_t first_reading, first_turn; /* those before are used up */
    uint64_t queued_at;               /* or 0 */
    bool is_running;
    uint64_t last_turn; /* the time of the one before first_turn */

    /* Of the stretch between two readings that is being shared out. */
    uint64_t stretch_end, unshared, unknown_turns;
};

static struct run_queue *need_queue(struct run_queues *queues, int32_t tid) {
    struct run_queue *queue = map_get_pointer(&queues->by_tid, (uint32_t)tid);
    if (queue)
        return queue;
    queue = calloc(1, sizeof *queue);
    if (queue && map_put_pointer(&queues->by_tid, (uint32_t)tid, queue))
        return queue;
    free(queue);
    return NULL;
}

/* Moves the items from `*first` on to the front, once they are the fewer. */
static void drop_used(void *items, size_t item_size, size_t *first, size_t *count) {
    if (*first <= *count / 2)
        return;
    *count -= *first;
    memmove(items, (char *)items + *first * item_size, *count * item_size);
    *first = 0;
}

bool run_queues_add_reading(struct run_queues *queues, int32_t tid,
                            struct run_queue_reading reading) {
    struct run_queue *queue = need_queue(queues, tid);
    if (!queue)
        return false;
    drop_used(queue->readings.items, sizeof reading, &queue->first_reading, &queue->readings.count);
    return vec_push(&queue->readings, reading);
}

static bool add_turn(struct run_queue *queue, uint64_t time) {
    if (queue->is_running)
        return true; /* a record that two events have made */
    struct turn turn = {time,
                        queue->queued_at ? time - MIN(time, queue->queued_at) : UNKNOWN_DELAY};
    queue->is_running = true;
    drop_used(queue->turns.items, sizeof turn, &queue->first_turn, &queue->turns.count);
    return vec_push(&queue->turns, turn);
}

bool run_queues_add_event(struct run_queues *queues, struct run_queue_event event) {
    /* The woken thread may be anybody's. */
    struct run_queue *queue = event.kind == IS_WOKEN
                                  ? map_get_pointer(&queues->by_tid, (uint32_t)event.tid)
                                  : need_queue(queues, event.tid);
    if (!queue)
        return event.kind == IS_WOKEN;
    if (event.kind == GETS_CPU)
        return add_turn(queue, event.time);
    if (event.kind != IS_WOKEN) {
        queue->is_running = false;
        queue->queued_at = event.kind == IS_PREEMPTED ? event.time : 0;
    } else if (!queue->queued_at) {
        queue->queued_at = event.time;
    }
    return true;
}

/* The readings count the turns between them. If the records disagree, some are lost. */
static void begin_stretch(struct run_queue *queue, const struct run_queue_reading *from,
                          const struct run_queue_reading *to) {
    const struct turn *turns = queue->turns.items + queue->first_turn;
    size_t count = to->turns - from->turns, known = queue->turns.count - queue->first_turn;
    if (!count || count > known || turns[count - 1].time > to->ended ||
        (count < known && turns[count].time < to->began))
        return;
    queue->stretch_end = turns[count - 1].time;
    queue->unshared = to->delay - MIN(to->delay, from->delay);
    queue->unknown_turns = 0;
    for (size_t i = 0; i < count; i++) {
        if (turns[i].delay == UNKNOWN_DELAY)
            queue->unknown_turns++;
        else
            queue->unshared -= MIN(queue->unshared, turns[i].delay);
    }
}

/* A stretch begins with the first turn after a reading, and ends at the next that has more. */
static void find_stretch(struct run_queue *queue, uint64_t time) {
    const struct run_queue_reading *readings = queue->readings.items;
    size_t from = queue->first_reading, count = queue->readings.count;
    while (from + 1 < count &&
           (readings[from + 1].ended < time || readings[from + 1].turns == readings[from].turns))
        from++;
    queue->first_reading = from;
    queue->unknown_turns = 0;
    if (from + 1 < count && readings[from].began < time && readings[from].ended > queue->last_turn)
        begin_stretch(queue, &readings[from], &readings[from + 1]);
}

uint64_t run_queues_estimate(struct run_queues *queues, int32_t tid, uint64_t time,
                             uint64_t length) {
    struct run_queue *queue = map_get_pointer(&queues->by_tid, (uint32_t)tid);
    if (!queue)
        return 0;
    const struct turn *turns = queue->turns.items;
    while (queue->first_turn < queue->turns.count && turns[queue->first_turn].time < time)
        queue->last_turn = turns[queue->first_turn++].time;
    if (queue->first_turn == queue->turns.count || turns[queue->first_turn].time != time)
        return 0;
    if (time > queue->stretch_end)
        find_stretch(queue, time);
    if (turns[queue->first_turn].delay != UNKNOWN_DELAY || !queue->unknown_turns)
        return 0;
    uint64_t delay = queue->unshared / queue->unknown_turns--;
    queue->unshared -= MIN(delay, length);
    return MIN(delay, length);
}

static void free_queue(struct run_queue *queue) {
    if (!queue)
        return;
    vec_free(&queue->readings);
    vec_free(&queue->turns);
    free(queue);
}

void run_queues_forget(struct run_queues *queues, int32_t tid) {
    free_queue(map_get_pointer(&queues->by_tid, (uint32_t)tid));
    map_remove(&queues->by_tid, (uint32_t)tid);
}

void run_queues_free(struct run_queues *queues) {
    size_t position = 0;
    for (struct run_queue *queue; (queue = map_next_pointer(&queues->by_tid, &position));)
        free_queue(queue);
    map_free(&queues->by_tid);
}

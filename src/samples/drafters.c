#include "samples/drafters.h"

#include "base/threads.h"

enum {
    BATCH_JOBS = 32,
    BATCHES_PER_THREAD = 12,
    MOST_DRAFTERS = 32,
    FEW_DRAFTERS = 4,
    /* A process that keeps changing a large space leaves a copy of it with each job. */
    MOST_FROZEN_MAPPINGS = 1 << 18,
};

struct job_batch {
    struct draft_job jobs[BATCH_JOBS];
    size_t count;
    size_t frozen_mappings;
    VEC(struct unwind_frame) frames;
    atomic_bool is_done;
};

struct drafter {
    struct drafters *all;
    pthread_t thread;
    struct unwinder *unwinder; /* NULL until it has work, or without the memory */
    struct out stack;
};

struct drafters {
    struct unwinder *main;
    struct job_batch *batches; /* used in turn */
    size_t batch_count;

    /* The caller's. */
    uint64_t oldest; /* a batch */
    size_t next_job; /* in that */
    size_t frozen_mappings;
    unsigned wanted_count, count;

    pthread_mutex_t lock; /* guards changes to what follows */
    pthread_cond_t has_work, has_result;
    uint64_t sent, begun;            /* batches so far */
    const struct job_batch *awaited; /* by the caller */
    unsigned sleeper_count;
    bool is_stopping;

    struct drafter each[MOST_DRAFTERS]; /* the first is the caller */
};

static struct job_batch *batch_at(const struct drafters *drafters, uint64_t number) {
    return &drafters->batches[number % drafters->batch_count];
}

/* Whatever fails here leaves no draft, and fails again in the sample's turn. */
static void draft(struct drafter *drafter, struct job_batch *batch, struct draft_job *job) {
    perch_record_sample sample = {
        .user_registers = job->registers, .stack = job->stack, .stack_size = job->stack_size};
    if (job->hollow && hollow_give_stack(job->hollow, &drafter->stack, &sample) < 0)
        return;
    struct unwind_input input = {&job->maps->space, &sample, job->big_endian};
    job->draft = unwind_make_draft(drafter->unwinder, &input);
    if (!vec_append(&batch->frames, job->draft.frames, job->draft.count))
        job->draft.count = 0;
}

/* The record of the job after next, and the copy that the next one's record leads to. */
static void prefetch_jobs(const struct job_batch *batch, size_t current) {
    const struct draft_job *next = &batch->jobs[MIN(current + 1, batch->count - 1)];
    const struct draft_job *later = &batch->jobs[MIN(current + 2, batch->count - 1)];
    prefetch(later->hollow);
    prefetch_range(later->registers.values, 3 * CACHE_LINE);
    if (next->hollow)
        hollow_prefetch(next->hollow);
}

static void draft_batch(struct drafter *drafter, struct job_batch *batch) {
    if (!drafter->unwinder && !(drafter->unwinder = unwinder_new_drafter(drafter->all->main)))
        return;
    batch->frames.count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        prefetch_jobs(batch, i);
        draft(drafter, batch, &batch->jobs[i]);
    }
    /* The frames may have moved as they grew. */
    for (size_t i = 0, at = 0; at < batch->frames.count; at += batch->jobs[i++].draft.count)
        batch->jobs[i].draft.frames = batch->frames.items + at;
}

/* Returns false if no batch waits. It is called, and returns, with the lock held. */
static bool work_once(struct drafter *drafter) {
    struct drafters *all = drafter->all;
    if (all->begun == all->sent)
        return false;
    struct job_batch *batch = batch_at(all, all->begun++);
    pthread_mutex_unlock(&all->lock);
    draft_batch(drafter, batch);
    pthread_mutex_lock(&all->lock);
    batch->is_done = true;
    if (batch == all->awaited)
        pthread_cond_signal(&all->has_result);
    return true;
}

static void *run(void *argument) {
    struct drafter *drafter = argument;
    struct drafters *all = drafter->all;
    LOCKED(&all->lock);
    while (!all->is_stopping) {
        if (work_once(drafter))
            continue;
        all->sleeper_count++;
        pthread_cond_wait(&all->has_work, &all->lock);
        all->sleeper_count--;
    }
    return NULL;
}

struct drafters *drafters_new(struct unwinder *main, unsigned count) {
    count = MIN(count, MOST_DRAFTERS);
    size_t batch_count = (size_t)count * BATCHES_PER_THREAD;
    struct drafters *drafters = malloc(sizeof *drafters);
    struct job_batch *batches = calloc(batch_count, sizeof *batches);
    if (!drafters || !batches) {
        free(drafters);
        free(batches);
        return NULL;
    }
    *drafters = (struct drafters){main,
                                  batches,
                                  batch_count,
                                  .wanted_count = count,
                                  .count = 1,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .each = {{drafters}}};
    pthread_cond_init(&drafters->has_work, NULL);
    pthread_cond_init(&drafters->has_result, NULL);
    return drafters;
}

static void empty_batch(struct drafters *drafters, struct job_batch *batch) {
    while (batch->count)
        maps_thaw(batch->jobs[--batch->count].maps);
    drafters->frozen_mappings -= batch->frozen_mappings;
    batch->frozen_mappings = 0;
    batch->is_done = false;
}

void drafters_free(struct drafters *drafters) {
    if (!drafters)
        return;
    pthread_mutex_lock(&drafters->lock);
    drafters->is_stopping = true;
    pthread_cond_broadcast(&drafters->has_work);
    pthread_mutex_unlock(&drafters->lock);
    for (unsigned i = 0; i < drafters->count; i++) {
        if (i)
            pthread_join(drafters->each[i].thread, NULL);
        unwinder_free(drafters->each[i].unwinder);
        out_free(&drafters->each[i].stack);
    }
    for (size_t i = 0; i < drafters->batch_count; i++) {
        empty_batch(drafters, &drafters->batches[i]);
        vec_free(&drafters->batches[i].frames);
    }
    pthread_cond_destroy(&drafters->has_work);
    pthread_cond_destroy(&drafters->has_result);
    free(drafters->batches);
    free(drafters);
}

bool drafters_have_room(const struct drafters *drafters) {
    bool has_one = drafters->sent > drafters->oldest + 1; /* besides that which is lent */
    return drafters->sent - drafters->oldest < drafters->batch_count &&
           (drafters->frozen_mappings < MOST_FROZEN_MAPPINGS || !has_one);
}

/* Without another thread, there is more for those that run. */
static void start_another(struct drafters *drafters) {
    struct drafter *drafter = &drafters->each[drafters->count];
    drafter->all = drafters;
    if (thread_start(&drafter->thread, run, drafter) == 0)
        drafters->count++;
    else
        drafters->wanted_count = drafters->count;
}

static void rouse_one(struct drafters *drafters) {
    if (drafters->sleeper_count)
        pthread_cond_signal(&drafters->has_work);
    else if (drafters->count < drafters->wanted_count)
        start_another(drafters);
}

static void send_batch(struct drafters *drafters) {
    LOCKED(&drafters->lock);
    /* A batch for each thread that is awake, the caller included, is not worth another wake-up. */
    if (++drafters->sent - drafters->begun > drafters->count - drafters->sleeper_count)
        rouse_one(drafters);
}

void drafters_add(struct drafters *drafters, const struct draft_job *job) {
    struct job_batch *batch = batch_at(drafters, drafters->sent);
    size_t frozen = job->maps->readers ? 0 : job->maps->space.mappings.count;
    batch->frozen_mappings += frozen;
    drafters->frozen_mappings += frozen;
    batch->jobs[batch->count++] = *job;
    maps_freeze(job->maps);
    if (batch->count == BATCH_JOBS || batch->frozen_mappings >= MOST_FROZEN_MAPPINGS / 4)
        send_batch(drafters);
}

static bool is_oldest_used_up(const struct drafters *drafters) {
    return drafters->next_job && drafters->next_job == batch_at(drafters, drafters->oldest)->count;
}

uint64_t drafters_next_position(const struct drafters *drafters) {
    bool is_used_up = is_oldest_used_up(drafters);
    const struct job_batch *batch = batch_at(drafters, drafters->oldest + is_used_up);
    size_t index = is_used_up ? 0 : drafters->next_job;
    return index < batch->count ? batch->jobs[index].position : UINT64_MAX;
}

/* Among many, the caller would add little, and be late for the work that only it can do. */
static bool should_help(const struct drafters *drafters) {
    return drafters->wanted_count <= FEW_DRAFTERS || drafters->sent == drafters->oldest + 1;
}

static void await_oldest(struct drafters *drafters) {
    LOCKED(&drafters->lock);
    drafters->awaited = batch_at(drafters, drafters->oldest);
    while (!drafters->awaited->is_done) {
        if (drafters->begun == drafters->oldest && !should_help(drafters))
            rouse_one(drafters);
        if (!should_help(drafters) || !work_once(&drafters->each[0]))
            pthread_cond_wait(&drafters->has_result, &drafters->lock);
    }
}

const struct draft_job *drafters_take(struct drafters *drafters) {
    if (is_oldest_used_up(drafters)) {
        empty_batch(drafters, batch_at(drafters, drafters->oldest++));
        drafters->next_job = 0;
    }
    if (drafters->oldest == drafters->sent)
        send_batch(drafters);
    const struct job_batch *batch = batch_at(drafters, drafters->oldest);
    if (!batch->is_done)
        await_oldest(drafters);
    const struct draft_job *job = &batch->jobs[drafters->next_job++];
    /* Another core has written them. */
    if (drafters->next_job < batch->count)
        prefetch_range(job[1].draft.frames, job[1].draft.count * sizeof *job->draft.frames);
    return job;
}

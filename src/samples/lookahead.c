#include "samples/lookahead.h"

#include "samples/drafters.h"
#include "samples/driver.h"

enum { MANY_JOBS = 8 };

struct lookahead {
    perch_samples *samples;
    struct drafters *drafters;
    uint64_t seen; /* the position of the last record that was looked at */

    /* The code of each process, as it will be there. A live source goes by the driver's machine
     * instead: it drops and adds records as it goes, and is never more than a moment ahead. */
    struct machine scout;
    bool has_scout;
};

struct lookahead *lookahead_new(perch_samples *samples) {
    struct lookahead *ahead = malloc(sizeof *ahead);
    struct drafters *drafters =
        ahead ? drafters_new(samples->unwinder, samples->source.preview.jobs) : NULL;
    if (!drafters) {
        free(ahead);
        return NULL;
    }
    /* With fewer cores, the copying that this takes would only add to the work. */
    if (samples->source.preview.jobs >= MANY_JOBS)
        unwinder_remember_apart(samples->unwinder);
    *ahead =
        (struct lookahead){samples, drafters, .scout = {samples->binaries, .opens_no_files = true},
                           .has_scout = !samples->source.live};
    return ahead;
}

void lookahead_free(struct lookahead *ahead) {
    if (!ahead)
        return;
    drafters_free(ahead->drafters);
    machine_free(&ahead->scout);
    free(ahead);
}

static bool covers_a_mapping(const struct machine *machine, const perch_record *record) {
    const struct process *process = machine_find_process(machine, record->pid);
    const struct space *space = process ? &process->maps->space : NULL;
    size_t at = space ? space_search(space, record->mmap->start) : 0;
    return space && at < space->mappings.count &&
           space->mappings.items[at].start < record->mmap->start + record->mmap->length;
}

/* Most mappings are of data, which matters to a walk only where it takes the place of code. */
static bool changes_code(const struct machine *machine, const perch_record *record) {
    if (record->type != PERF_RECORD_MMAP && record->type != PERF_RECORD_MMAP2)
        return record->type != PERF_RECORD_KSYMBOL;
    return !is_kernel_mapping(record) &&
           (!(record->misc & PERF_RECORD_MISC_MMAP_DATA) || covers_a_mapping(machine, record));
}

/* A scout that has run out of memory only makes drafts that are refused. */
static void follow(struct lookahead *ahead, const perch_record *record) {
    if (ahead->has_scout && record->body && changes_code(&ahead->scout, record))
        machine_apply(&ahead->scout, record, samples_listed_id(ahead->samples, record));
}

/* Those in another byte order have been decoded into memory that does not last. */
static bool has_lasting_registers(const perch_record *record) {
    return (uintptr_t)record->sample->user_registers.values - (uintptr_t)record->bytes <
           record->size;
}

static bool has_runtime(const perch_samples *samples, const perch_record *record) {
    return samples->source.runtimes && runtimes_reads(samples->source.runtimes, record->pid);
}

static bool is_worth_a_draft(const perch_samples *samples, const perch_record *record) {
    return record->event && record->known & PERF_SAMPLE_TID && needs_unwinding(record) &&
           has_lasting_registers(record) && record->event->index >= samples->stackless_events &&
           !is_off_cpu_event(record->event) && !is_waker_event(record->event) &&
           filter_passes_task(&samples->filter, record) && !has_runtime(samples, record);
}

static void ask_for_draft(struct lookahead *ahead, const perch_record *record,
                          const struct hollow *hollow) {
    const struct machine *machine = ahead->has_scout ? &ahead->scout : &ahead->samples->machine;
    const struct process *process = machine_find_process(machine, record->pid);
    const perch_record_sample *sample = record->sample;
    if (process && is_worth_a_draft(ahead->samples, record))
        drafters_add(ahead->drafters,
                     &(struct draft_job){ahead->seen, process->maps, sample->user_registers,
                                         sample->stack, sample->stack_size, hollow,
                                         record->big_endian});
}

static void look_ahead(struct lookahead *ahead) {
    const struct preview *preview = &ahead->samples->source.preview;
    const perch_record *record;
    const struct hollow *hollow;
    while (drafters_have_room(ahead->drafters) &&
           preview->peek(preview->context, ahead->seen + 1, &record, &hollow)) {
        ahead->seen++;
        if (record && record->type == PERF_RECORD_SAMPLE)
            ask_for_draft(ahead, record, hollow);
        else if (record)
            follow(ahead, record);
    }
}

static bool is_job_for(const struct draft_job *job, const perch_record *record) {
    return record->type == PERF_RECORD_SAMPLE &&
           job->registers.values == record->sample->user_registers.values;
}

static const struct unwind_draft *accept(perch_samples *samples, const struct draft_job *job,
                                         const perch_record *record) {
    const struct thread *thread = machine_find_thread(&samples->machine, record->tid);
    if (!thread || thread->process->pid != record->pid ||
        thread->process->maps->code_digest != job->maps->code_digest ||
        has_runtime(samples, record))
        return NULL;
    struct unwind_input input = {&thread->process->maps->space, record->sample};
    return unwind_accept_draft(samples->unwinder, &input, &job->draft) ? &job->draft : NULL;
}

/* The source may reuse the bytes of all up to here, so no job for them is left running. */
static const struct unwind_draft *reach(struct lookahead *ahead, uint64_t position,
                                        const perch_record *record) {
    if (position > ahead->seen) {
        ahead->seen = position;
        if (record->type != PERF_RECORD_SAMPLE)
            follow(ahead, record);
    }
    look_ahead(ahead);
    const struct draft_job *job = NULL;
    while (drafters_next_position(ahead->drafters) <= position)
        job = drafters_take(ahead->drafters);
    return job && is_job_for(job, record) ? accept(ahead->samples, job, record) : NULL;
}

int lookahead_next(struct lookahead *ahead, const perch_record **record,
                   const struct unwind_draft **draft, perch_error *error) {
    const struct source *source = &ahead->samples->source;
    *draft = NULL;
    int status = source->next(source->context, record, error);
    if (status <= 0)
        return status;
    *draft = reach(ahead, *source->preview.position, *record);
    bool needs_copy = !*draft || (*draft)->state != PERCH_STACK_COMPLETE;
    return needs_copy && source->preview.give_stack
               ? source->preview.give_stack(source->preview.context, error)
               : 1;
}

/* Reading each thread, and passing its stack through the pipeline that names samples. */
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "capture/preamble.h"
#include "capture/procfs.h"
#include "runtimes/runtimes.h"
#include "stacks/still.h"
#include "stacks/stop.h"

enum { FIRST_COPY = 16 << 10, COPY_GROWTH = 8, LARGEST_COPY = 8 << 20, MOST_TRIES = 3 };

struct reader {
    struct still *still;
    bool may_stop;
    uint8_t *copy;       /* of LARGEST_COPY bytes, of which few are ever touched */
    struct map hopeless; /* the outermost ips of cut stacks that a stop has not mended */
    bool has_seen_sleep; /* so the process is not stopped */
};

static void reader_free(struct reader *reader) {
    free(reader->copy);
    map_free(&reader->hopeless);
}

void still_free(struct still *still) {
    perch_samples_close(still->samples);
    runtimes_free(still->runtimes);
    perch_header_free(still->header);
    vec_free(&still->threads);
    arena_free(&still->arena);
}

static int compare_tids(const void *left, const void *right) {
    const struct still_thread *a = left, *b = right;
    return COMPARE(a->tid, b->tid);
}

struct still_thread *still_find(const struct still *still, int32_t tid) {
    return bsearch(&(struct still_thread){tid}, still->threads.items, still->threads.count,
                   sizeof(struct still_thread), compare_tids);
}

static int next_record(void *context, const perch_record **record, perch_error *error) {
    (void)error;
    *record = ((struct still *)context)->next;
    return 1;
}

static int feed(struct still *still, const perch_record *record, const perch_sample **sample,
                perch_error *error) {
    still->next = record;
    return perch_samples_next_record(still->samples, &record, sample, error);
}

static int open_samples(struct still *still, const perch_input *given, struct image_cache *cache,
                        perch_error *error) {
    const struct attr attr = {PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY,
                              .sample_type =
                                  PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN};
    struct utsname *host = arena_new(&still->arena, struct utsname, 1);
    still->header = header_new();
    still->runtimes = runtimes_new(given->listener);
    if (!host || !still->header || !still->runtimes ||
        !event_list_add(&still->header->events, &attr, NULL))
        return fail_memory(error);
    uname(host);
    still->header->arch = host->machine;
    still->header->os_release = host->release;
    const perch_input input = {sizeof input,
                               .listener = given->listener,
                               .symfs = given->symfs,
                               .debug_dirs = given->debug_dirs,
                               .debuginfod = given->debuginfod,
                               .no_inline = given->no_inline,
                               .no_lines = given->no_lines,
                               .no_stitch = true,
                               .no_demangle = given->no_demangle};
    const struct source source = {still,
                                  next_record,
                                  still->header,
                                  .live = true,
                                  .fd = -1,
                                  still->runtimes,
                                  runtimes_names(still->runtimes)};
    return samples_open(&source, &input, cache, &still->samples, error);
}

static int map_runtime(struct still *still, int32_t tid, perch_error *error) {
    const struct process *process =
        machine_find_process(samples_machine(still->samples), still->pid);
    const struct space *space = process ? &process->maps->space : &(struct space){0};
    enum language language;
    vec_each (mapping, &space->mappings) {
        if (!runtimes_offer(still->runtimes, still->pid, mapping, &language))
            continue;
        perch_record_mmap made_up = {managed_start(language), MANAGED_MAPPING_SIZE,
                                     managed_start(language), managed_path(language),
                                     .protection = PROT_READ | PROT_EXEC};
        return feed(still,
                    &(perch_record){PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, .pid = still->pid,
                                    .tid = tid, .mmap = &made_up},
                    &(const perch_sample *){0}, error);
    }
    return 0;
}

/* The main thread may have ended, and then it shows no maps. */
static int map_code(struct still *still, perch_error *error) {
    CLEANUP(preamble_free) struct preamble preamble;
    struct announcer announcer = preamble_begin(&preamble, &still->header->events);
    if (!announcer.records)
        return fail_memory(error);
    const struct still_thread *thread = still->threads.items;
    while (!announce_maps(&announcer, still->pid, thread->tid, false) &&
           thread < vec_last(&still->threads))
        thread++;
    int status = announcer.records->status < 0 ? fail_memory(error) : 0;
    const perch_record *record;
    while (status >= 0 && (status = preamble_next(&preamble, &record, error)) > 0)
        status = feed(still, record, &(const perch_sample *){0}, error);
    return status < 0 ? status : map_runtime(still, thread->tid, error);
}

/* `sample` has the registers. The copy grows until it holds the whole stack. */
static bool unwind_thread(struct reader *reader, struct still_thread *thread,
                          perch_record_sample sample, uint64_t sp) {
    struct still *still = reader->still;
    size_t size = FIRST_COPY;
    for (bool wants_more = true; wants_more; size *= COPY_GROWTH) {
        thread->sample = sample;
        thread->sample.stack = reader->copy;
        thread->sample.stack_size = peek_memory(thread->tid, sp, reader->copy, size);
        if (!samples_unwind_sleeper(still->samples, still->pid, thread->tid, true, &thread->sample,
                                    &thread->stack_state))
            return false;
        wants_more = thread->stack_state == PERCH_STACK_CUT_BY_SIZE &&
                     thread->sample.stack_size == size && size < LARGEST_COPY;
    }
    size_t count = thread->sample.chain_count;
    uint64_t *chain = arena_new(&still->arena, uint64_t, count + 1);
    if (chain && count)
        memcpy(chain, thread->sample.chain, count * sizeof *chain);
    thread->sample = (perch_record_sample){
        .ip = count ? thread->sample.chain[1] : sample.ip, .chain = chain, .chain_count = count};
    return chain;
}

/* Returns 1 if the thread slept in one place all the while, 0 if not, or a negative errno. */
static int read_asleep(struct reader *reader, struct still_thread *thread) {
    int32_t pid = reader->still->pid;
    int status = peek_thread(pid, thread->tid, &thread->peek);
    if (status <= 0)
        return status;
    uint64_t registers[2];
    perch_record_sample sample = {0};
    peek_as_sample(&thread->peek, registers, &sample);
    if (!unwind_thread(reader, thread, sample, thread->peek.sp))
        return -ENOMEM;
    thread->reason = peek_reason(pid, thread->tid, &thread->peek);
    struct peek after;
    if (peek_thread(pid, thread->tid, &after) > 0 && !memcmp(&after, &thread->peek, sizeof after))
        return 1;
    thread->sample = (perch_record_sample){0};
    return 0;
}

static int read_stopped(struct reader *reader, struct still_thread *thread) {
    struct stop stop;
    int status = stop_begin(&stop, thread->tid);
    if (status < 0)
        return status;
    /* It may have moved on since it was read. */
    struct peek now;
    thread->is_asleep = thread->is_asleep &&
                        peek_thread(reader->still->pid, thread->tid, &now) > 0 &&
                        now.sp == thread->peek.sp && now.ip == thread->peek.ip;
    thread->was_stopped = true;
    bool ok = unwind_thread(reader, thread, (perch_record_sample){.user_registers = stop.registers},
                            stop.sp);
    stop_end(&stop);
    return ok ? 0 : -ENOMEM;
}

static bool needs_registers(const struct still_thread *thread) {
    return thread->stack_state == PERCH_STACK_CUT || thread->stack_state == PERCH_STACK_CUT_BY_SIZE;
}

static uint64_t outermost_ip(const struct still_thread *thread) {
    return thread->sample.chain_count ? thread->sample.chain[thread->sample.chain_count - 1] : 0;
}

/* A thread that a disk keeps waiting would not stop, and would keep us waiting too. */
static int stop_if_it_helps(struct reader *reader, struct still_thread *thread) {
    uint64_t cut_at = thread->is_asleep ? outermost_ip(thread) : 0;
    if (thread->is_asleep && (!needs_registers(thread) || map_get(&reader->hopeless, cut_at)))
        return 0;
    thread->problem = "it did not lie still, and was not stopped";
    if (!reader->may_stop || thread->state == 'D')
        return 0;
    int status = read_stopped(reader, thread);
    thread->problem = status == -EPERM ? "it cannot be stopped, as when a debugger is attached"
                                       : "it could not be read";
    bool was_in_vain = status == 0 && cut_at && cut_at == outermost_ip(thread);
    return status == -ENOMEM || (was_in_vain && !map_put(&reader->hopeless, cut_at, true)) ? -ENOMEM
                                                                                           : 0;
}

/* A stop comes to a whole process, so few threads need their state read. */
static int read_thread(struct reader *reader, struct still_thread *thread) {
    int status = 0;
    for (int i = 0; status == 0 && i < MOST_TRIES; i++)
        status = read_asleep(reader, thread);
    thread->is_asleep = status > 0;
    bool is_plain = thread->is_asleep && reader->has_seen_sleep && !needs_registers(thread);
    thread->state = is_plain ? 'S' : peek_state(reader->still->pid, thread->tid);
    reader->has_seen_sleep |= thread->state == 'S';
    if (status == -ESRCH || thread->state == 'Z' || thread->state == 'X') {
        thread->state = 'X';
        return 0;
    }
    return status < 0 ? status : stop_if_it_helps(reader, thread);
}

static bool name_file(struct still *still, struct still_thread *thread) {
    char link[64], path[PATH_MAX];
    int fd = peek_descriptor(&thread->peek);
    snprintf(link, sizeof link, "/proc/%d/task/%d/fd/%d", still->pid, thread->tid, fd);
    ssize_t length = fd < 0 ? -1 : readlink(link, path, sizeof path);
    return length < 0 ||
           (thread->object = arena_format(&still->arena, "%.*s (fd %d)", (int)length, path, fd));
}

static bool explain(struct still *still, struct still_thread *thread) {
    const struct wait_clues *clues = samples_wait_clues(still->samples);
    if (!clues)
        return false;
    bool is_stopped = thread->state == 'T' || thread->state == 't';
    thread->reason = is_stopped ? WAIT_STOPPED : wait_clues_reason(clues, thread->reason);
    uint64_t futex = peek_futex(&thread->peek).address;
    if (!futex || thread->reason == WAIT_CHILD)
        return name_file(still, thread);
    return (thread->object = samples_name_lock(still->samples, futex));
}

static int name_thread(struct still *still, struct still_thread *thread, perch_error *error) {
    thread->reason = thread->is_asleep ? thread->reason : WAIT_RUNNING;
    if (!thread->sample.ip)
        return 0;
    const perch_record record = {
        PERF_RECORD_SAMPLE,       misc_with_stack_state(PERF_RECORD_MISC_USER, thread->stack_state),
        HOST_BIG_ENDIAN,          still->header->events.all.items[0],
        .known = PERF_SAMPLE_TID, .pid = still->pid,
        .tid = thread->tid,       .sample = &thread->sample};
    const perch_sample *sample;
    int status = feed(still, &record, &sample, error);
    if (status < 0)
        return status;
    thread->stack = sample->stack;
    thread->problem = NULL;
    return !thread->is_asleep || explain(still, thread) ? 0 : fail_memory(error);
}

static int fail_to_read(const struct still *still, int status, perch_error *error) {
    if (status == -EPERM || status == -EACCES)
        return fail(error, PERCH_NOT_PERMITTED,
                    "no permission to read process %d; run with sudo, or as its user with "
                    "kernel.yama.ptrace_scope=0",
                    still->pid);
    return status == -ENOMEM ? fail_memory(error)
                             : fail_errno(error, status, "cannot read process %d", still->pid);
}

static int read_threads(struct still *still, bool may_stop, perch_error *error) {
    CLEANUP(reader_free) struct reader reader = {still, may_stop, malloc(LARGEST_COPY)};
    size_t kept = 0;
    vec_each (thread, &still->threads) {
        int status = reader.copy ? read_thread(&reader, thread) : -ENOMEM;
        if (status < 0)
            return fail_to_read(still, status, error);
        if (thread->state != 'X')
            still->threads.items[kept++] = *thread;
    }
    still->threads.count = kept;
    return 0;
}

/* Names take the longest, so they come last, and the threads are seen close together. */
int still_take(struct still *still, const struct places *places, const perch_input *input,
               bool may_stop, struct image_cache *cache, perch_error *error) {
    vec_each (place, &places->all) {
        struct still_thread thread = {place->tid, place->comm ? place->comm : "", .stack = NO_ID};
        if (place->pid == still->pid && !vec_push(&still->threads, thread))
            return fail_memory(error);
    }
    vec_sort(&still->threads, compare_tids);
    int status = open_samples(still, input, cache, error);
    if (status == 0)
        status = map_code(still, error);
    if (status >= 0)
        status = read_threads(still, may_stop, error);
    for (size_t i = 0; status == 0 && i < still->threads.count; i++)
        status = name_thread(still, &still->threads.items[i], error);
    return status < 0 || still_find_deadlocks(still) ? status : fail_memory(error);
}

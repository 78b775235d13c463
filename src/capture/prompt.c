#include "capture/prompt.h"

#include <fcntl.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "base/threads.h"
#include "records/codec.h"

/* How often a ring wakes its reader is settled when the event is opened, but a signal for every
 * sample can be asked for at any time. It goes to one of our threads, which keeps it blocked and
 * waits for it. Nothing else uses this one. */
#ifdef SIGSTKFLT
#define WAKE_SIGNAL SIGSTKFLT
#else
#define WAKE_SIGNAL SIGLOST
#endif

struct prompt_reader {
    const struct prompt *prompt;
    pthread_t thread;
    pid_t tid;
    sem_t has_started;
    bool is_awaited; /* so its tid is known */
    atomic_bool is_stopping;
    struct ring ring; /* with a tail of its own, which the kernel never hears of */
    struct decoder *decoder;
    struct memory memory;
    _Alignas(uint64_t) uint8_t spare[RECORD_MAX_SIZE];
};

/* The first version of the kernel's struct sched_attr. */
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
};

/* None of this need succeed, for each read is checked against its sample. */
static void get_ahead_on(int32_t cpu) {
    enum { SHORTEST_SLICE_NS = 100000 };
    AUTO_FREE cpu_set_t *set = CPU_ALLOC(cpu + 1);
    if (set) {
        CPU_ZERO_S(CPU_ALLOC_SIZE(cpu + 1), set);
        CPU_SET_S(cpu, CPU_ALLOC_SIZE(cpu + 1), set);
        sched_setaffinity(0, CPU_ALLOC_SIZE(cpu + 1), set);
    }
    /* From Linux 6.12, the thread with the shorter slice goes first. */
    struct scheduling brief = {sizeof brief, SCHED_OTHER, .nice = nice(0),
                               .runtime = SHORTEST_SLICE_NS};
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}) < 0)
        syscall(SYS_sched_setattr, 0, &brief, 0);
}

static void read_new_samples(struct prompt_reader *reader) {
    const struct prompt *prompt = reader->prompt;
    struct ring *ring = &reader->ring;
    size_t size;
    for (const uint8_t *bytes; (bytes = ring_peek(ring, reader->spare, &size));) {
        perch_record *record;
        if (record_decode(reader->decoder, bytes, size, &record, NULL) == 0 &&
            record->type == PERF_RECORD_SAMPLE && record->sample->stack_size)
            runtimes_snap(prompt->runtimes, &reader->memory, record,
                          setup_now(prompt->setup) - record->time);
    }
}

static void *run(void *argument) {
    struct prompt_reader *reader = argument;
    reader->tid = gettid();
    get_ahead_on(reader->ring.cpu);
    sem_post(&reader->has_started);
    sigset_t wake;
    sigemptyset(&wake);
    sigaddset(&wake, WAKE_SIGNAL);
    while (!reader->is_stopping) {
        read_new_samples(reader);
        sigwaitinfo(&wake, NULL);
    }
    return NULL;
}

static void reader_free(struct prompt_reader *reader) {
    decoder_free(reader->decoder);
    sem_destroy(&reader->has_started);
    free(reader);
}

static int add_reader(struct prompt *prompt, const struct ring *ring, perch_error *error) {
    struct prompt_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return fail_memory(error);
    reader->prompt = prompt;
    reader->ring = ring_view(ring);
    reader->decoder = decoder_new(prompt->events, HOST_BIG_ENDIAN);
    sem_init(&reader->has_started, 0, 0);
    int status = 0;
    if (!reader->decoder || !vec_reserve(&prompt->readers, prompt->readers.count + 1))
        status = fail_memory(error);
    else if ((status = thread_start(&reader->thread, run, reader)) < 0)
        status = fail_to_start_thread(status, error);
    if (status < 0) {
        reader_free(reader);
        return status;
    }
    /* On a crowded machine, a new thread can wait long for its first turn. */
    pthread_setschedparam(reader->thread, SCHED_FIFO, &(struct sched_param){1});
    prompt->readers.items[prompt->readers.count++] = reader;
    return 0;
}

/* Among all tasks, an event that counts what a reader does would wake it without end. */
static bool should_wake(const struct places *places, const struct attr *attr) {
    return attr->sample_type & PERF_SAMPLE_STACK_USER &&
           (places->kind != OF_ALL_TASKS || attr->flags & ATTR_FREQ || attr_is_clock(attr));
}

static void switch_reader(struct prompt_reader *reader, bool on) {
    while (!reader->is_awaited && sem_wait(&reader->has_started) < 0)
        continue;
    reader->is_awaited = true;
    const perch_counters *counters = reader->prompt->setup->counters;
    vec_each (counter, &counters->all) {
        for (size_t i = 0; i < counter->slots.count; i++) {
            int fd = counter->slots.items[i].fd;
            if (fd < 0 || counters->places.all.items[i].cpu != reader->ring.cpu ||
                !should_wake(&counters->places, &counter->attr))
                continue;
            fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, reader->tid});
            fcntl(fd, F_SETSIG, WAKE_SIGNAL);
            fcntl(fd, F_SETFL, on ? O_ASYNC : 0);
        }
    }
}

int prompt_switch(struct prompt *prompt, bool on, perch_error *error) {
    if (on == prompt->is_on)
        return 0;
    const struct rings *rings = &prompt->setup->rings;
    while (on && prompt->readers.count < rings->all.count) {
        int status = add_reader(prompt, &rings->all.items[prompt->readers.count], error);
        if (status < 0)
            return status;
    }
    vec_each (reader, &prompt->readers)
        switch_reader(*reader, on);
    prompt->is_on = on;
    return 0;
}

void prompt_free(struct prompt *prompt) {
    prompt_switch(prompt, false, NULL);
    vec_each (reader, &prompt->readers) {
        (*reader)->is_stopping = true;
        pthread_kill((*reader)->thread, WAKE_SIGNAL);
        pthread_join((*reader)->thread, NULL);
        reader_free(*reader);
    }
    vec_free(&prompt->readers);
}

/* Feeds the recorder from made-up rings of many CPUs, and prints each thread's CPU time as JSON.
 *
 *     replay CPUS SAMPLES_PER_CPU SLOWDOWN OUTPUT COMMAND...
 *
 * The samples are real ones of COMMAND, which is then stopped. Each CPU repeats them at 999 Hz, as
 * a thread of its own, on a clock that is slowed so that a few real CPUs can keep up. With a
 * SLOWDOWN of 0 there is no clock, and a CPU waits for room in its ring and in the queue. */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/threads.h"
#include "capture/capture.h"
#include "records/codec.h"

enum { MODELS = 500, RATE = 999, RING_SIZE = 1 << 20, FIRST_TID = 1 << 23, MOST_QUEUED = 32 << 20 };

/* How the samples of a capture of one event begin. */
struct sample_start {
    struct perf_event_header header;
    uint64_t id, ip;
    uint32_t pid, tid;
    uint64_t time;
};

struct model {
    uint8_t *bytes;
    size_t size, gap_start, gap_end; /* the kernel leaves the rest of a stack's room untouched */
};

static struct model models[MODELS];
static perch_capture *capture;
static perch_error error;
static unsigned long cpu_count, samples_per_cpu, slowdown;
static uint64_t overflowed;
static int wake_fd;
static double seconds_of_setup;

static void require(bool holds) {
    if (holds)
        return;
    fprintf(stderr, "replay: %s\n", error.message[0] ? error.message : strerror(errno));
    exit(1);
}

static bool keep_model(struct model *model, const uint8_t *bytes, size_t size) {
    perch_record *record;
    require(record_decode(capture->live.decoder, bytes, size, &record, &error) == 0);
    if (record->type != PERF_RECORD_SAMPLE || !record->sample->stack_size)
        return false;
    require(record->time == ((const struct sample_start *)bytes)->time);
    size_t start = (size_t)(record->sample->stack - bytes);
    *model = (struct model){malloc(size), size, start + record->sample->stack_size,
                            start + record->sample->stack_room};
    require(model->bytes);
    memcpy(model->bytes, bytes, size);
    return true;
}

static void take_models(void) {
    require(perch_counters_enable(capture->setup.counters, &error) == 0);
    for (size_t count = 0, size; count < MODELS; usleep(5000))
        vec_each (ring, &capture->setup.rings.all) {
            ring_refresh(ring);
            for (const uint8_t *bytes;
                 count < MODELS && (bytes = ring_take(ring, capture->drain.spare, &size));)
                count += keep_model(&models[count], bytes, size);
        }
}

/* What the real rings have lost while the models were taken is no part of the replay. */
static void stop_modelling(pid_t pid) {
    perch_reading reading;
    require(kill(pid, SIGSTOP) == 0 && waitpid(pid, NULL, WUNTRACED) == pid &&
            perch_counters_read(capture->setup.counters, &reading, 1, &error) >= 0);
    capture->drain.lost_by_kernel = reading.lost;
}

static void make_up_rings(struct rings *rings) {
    memset(&rings->all, 0, sizeof rings->all);
    for (size_t cpu = 0; cpu < cpu_count; cpu++) {
        struct ring ring = {calloc(1, sizeof *ring.page), malloc(RING_SIZE), .size = RING_SIZE};
        require(ring.page && ring.data);
        /* So they do not all pass their watermarks at once. */
        ring.page->data_head = ring.page->data_tail = ring.head = ring.tail = cpu * 4096;
        require(vec_push(&rings->all, ring));
        memset((void *)ring.data, 1, RING_SIZE);
    }
    wake_fd = eventfd(0, EFD_CLOEXEC);
    struct epoll_event wanted = {EPOLLIN | EPOLLET};
    require(epoll_ctl(rings->poll_fd, EPOLL_CTL_ADD, wake_fd, &wanted) == 0);
}

static void put(const struct ring *ring, uint64_t position, const void *bytes, size_t size) {
    size_t start = position % RING_SIZE, before_wrap = MIN(size, RING_SIZE - start);
    memcpy((uint8_t *)ring->data + start, bytes, before_wrap);
    memcpy((uint8_t *)ring->data, (const uint8_t *)bytes + before_wrap, size - before_wrap);
}

static bool write_sample(const struct ring *ring, const struct model *model, uint32_t tid) {
    uint64_t head = ring->page->data_head, end = head + model->size;
    if (end - __atomic_load_n(&ring->page->data_tail, __ATOMIC_ACQUIRE) > RING_SIZE)
        return false;
    struct sample_start start = *(const struct sample_start *)model->bytes;
    start.tid = tid;
    start.time = clock_ns(CLOCK_MONOTONIC);
    put(ring, head, model->bytes, model->gap_start);
    put(ring, head, &start, sizeof start);
    put(ring, head + model->gap_end, model->bytes + model->gap_end, model->size - model->gap_end);
    __atomic_store_n(&ring->page->data_head, end, __ATOMIC_RELEASE);
    uint32_t watermark = capture->setup.counters->all.items[0].attr.wakeup;
    if (head / watermark != end / watermark)
        eventfd_write(wake_fd, 1);
    return true;
}

static void tick(uint64_t number) {
    while (!slowdown && queue_bytes(&capture->queue) > MOST_QUEUED)
        usleep(1000);
    for (uint32_t cpu = 0; cpu < cpu_count; cpu++) {
        const struct ring *ring = &capture->setup.rings.all.items[cpu];
        const struct model *model = &models[(number + cpu * 7) % MODELS];
        bool has_room;
        while (!(has_room = write_sample(ring, model, FIRST_TID + cpu)) && !slowdown)
            usleep(1000);
        overflowed += !has_room;
    }
}

static double seconds_of_thread(const char *tid) {
    char path[PATH_MAX], line[128] = "";
    snprintf(path, sizeof path, "/proc/self/task/%s/schedstat", tid);
    FILE *file = fopen(path, "r");
    if (file && fgets(line, sizeof line, file))
        fclose(file);
    return strtod(line, NULL) / NS_PER_SECOND;
}

/* The first is the consumer, and the second drains. `all` also counts those that have ended. */
static void print_times(void) {
    DIR *tasks = opendir("/proc/self/task");
    require(tasks);
    const char *separator = "";
    printf("{\"threads\": [");
    for (const struct dirent *task; (task = readdir(tasks));) {
        if (task->d_name[0] == '.' || strtol(task->d_name, NULL, 10) == gettid())
            continue;
        printf("%s%f", separator,
               seconds_of_thread(task->d_name) - (*separator ? 0 : seconds_of_setup));
        separator = ", ";
    }
    closedir(tasks);
    uint64_t all = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - clock_ns(CLOCK_THREAD_CPUTIME_ID);
    printf("], \"all\": %f, ", (double)all / NS_PER_SECOND - seconds_of_setup);
}

static void *be_the_kernel(void *unused) {
    while (!capture->drain.is_listening)
        usleep(1000);
    uint64_t due = clock_ns(CLOCK_MONOTONIC);
    for (uint64_t number = 0; number < samples_per_cpu; number++) {
        tick(number);
        /* A tick that is late is not made up for, as no CPU would. */
        uint64_t now = clock_ns(CLOCK_MONOTONIC);
        due = MAX(due + slowdown * NS_PER_SECOND / RATE, now);
        usleep((useconds_t)((due - now) / 1000));
    }
    do
        usleep(300000);
    while (queue_bytes(&capture->queue));
    print_times();
    perch_capture_request(capture, PERCH_REQUEST_STOP);
    return unused;
}

static void open_capture(pid_t pid) {
    char pids[16];
    snprintf(pids, sizeof pids, "%d", pid);
    perch_events *events;
    perch_target target = {sizeof target, .pids = pids};
    perch_capture_options options = {sizeof options, .ring_size = RING_SIZE, .no_runtimes = true};
    require(perch_events_new(NULL, &events, &error) == 0 &&
            perch_events_parse(events, "cpu-clock", &error) == 0 &&
            perch_capture_open(events, &target, &options, &capture, &error) == 0);
    perch_events_free(events);
}

static void replay(const char *path) {
    struct rings real = capture->setup.rings;
    make_up_rings(&capture->setup.rings);
    seconds_of_setup = (double)clock_ns(CLOCK_THREAD_CPUTIME_ID) / NS_PER_SECOND;
    pthread_t kernel;
    const perch_capture_summary *summary;
    perch_capture_output output = {sizeof output, .path = path};
    require(thread_start(&kernel, be_the_kernel, NULL) == 0 &&
            perch_capture_record(capture, &output, &summary, &error) == 0);
    pthread_join(kernel, NULL);
    size_t filled = 0;
    for (size_t i = 0; i < MODELS; i++)
        filled += models[i].size - (models[i].gap_end - models[i].gap_start);
    printf("\"seconds\": %f, \"samples\": %" PRIu64 ", \"complete\": %" PRIu64
           ", \"lost\": %" PRIu64 ", \"bytes_per_sample\": %zu}\n",
           (double)samples_per_cpu / RATE, summary->samples, summary->complete_stacks,
           summary->lost + overflowed, filled / MODELS);
    vec_each (ring, &capture->setup.rings.all) {
        free(ring->page);
        free((void *)ring->data);
    }
    vec_free(&capture->setup.rings.all);
    capture->setup.rings = real;
}

int main(int argc, char **argv) {
    if (argc < 6) {
        fputs("usage: replay CPUS SAMPLES_PER_CPU SLOWDOWN OUTPUT COMMAND...\n", stderr);
        return 2;
    }
    cpu_count = strtoul(argv[1], NULL, 10);
    samples_per_cpu = strtoul(argv[2], NULL, 10);
    slowdown = strtoul(argv[3], NULL, 10);
    pid_t pid;
    require((errno = posix_spawn(&pid, argv[5], NULL, NULL, argv + 5, (char *[]){NULL})) == 0);
    usleep(500000); /* until it has loaded all its code */
    open_capture(pid);
    take_models();
    stop_modelling(pid);
    replay(argv[4]);
    perch_capture_close(capture);
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    return 0;
}

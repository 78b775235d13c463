/* What perch_counters_read costs beside a bare read(2) of the same descriptor.
 * The two take turns in short runs, and the fastest run of each counts. */
#include <perch/counter.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 1000, READS = 500, READ_WORDS = 3 };

static perch_error error;

static void check(int status) {
    if (status < 0) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static double time_bare(perch_counters *counters) {
    int fd = perch_counters_fd(counters, 0, 0);
    uint64_t words[READ_WORDS];
    double start = now();
    for (int i = 0; i < READS; i++)
        if (read(fd, words, sizeof words) != sizeof words)
            abort();
    return (now() - start) / READS;
}

static double time_perch(perch_counters *counters) {
    perch_reading reading;
    double start = now();
    for (int i = 0; i < READS; i++)
        check(perch_counters_read(counters, &reading, 1, &error));
    return (now() - start) / READS;
}

int main(int argc, char **argv) {
    perch_events *events;
    check(perch_events_new(NULL, &events, &error));
    check(perch_events_parse(events, argc > 1 ? argv[1] : "task-clock", &error));
    perch_counters *counters;
    check(perch_counters_open(events, NULL, NULL, &counters, &error));
    perch_events_free(events);
    check(perch_counters_enable(counters, &error));

    double bare = time_bare(counters), ours = time_perch(counters);
    for (int round = 0; round < ROUNDS; round++) {
        double next_bare = time_bare(counters), next_ours = time_perch(counters);
        bare = next_bare < bare ? next_bare : bare;
        ours = next_ours < ours ? next_ours : ours;
    }
    printf("reading %s: perch %.1f ns | read(2) %.1f ns = %+.1f%%\n",
           perch_counters_name(counters, 0), ours, bare, (ours / bare - 1) * 100);
    perch_counters_close(counters);
}

/* Samples the calling thread a thousand times a second, and prints where it was. */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <perch/sampler.h>
#include <stdio.h>
#include <stdlib.h>

static perch_error error;

static void check(int status) {
    if (status < 0) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

static void work(void) {
    for (volatile int i = 0; i < 50000000; i++)
        continue;
}

int main(void) {
    perch_events *events;
    check(perch_events_new(NULL, &events, &error));
    check(perch_events_parse(events, "cpu-clock:u", &error));
    perch_event_options sampling = {sizeof sampling, .start_enabled = true, .frequency = 1000,
                                    .sample_fields = PERF_SAMPLE_IP | PERF_SAMPLE_TIME};
    perch_sampler_options options = {sizeof options, &sampling};
    perch_sampler *sampler;
    check(perch_sampler_open(events, NULL, &options, &sampler, &error));
    perch_events_free(events);

    work();
    check(perch_counters_disable(perch_sampler_counters(sampler), &error));

    const perch_record *record;
    while (perch_sampler_next(sampler, &record, &error) > 0)
        if (record->type == PERF_RECORD_SAMPLE)
            printf("%" PRIu64 " ns at %#" PRIx64 "\n", record->time, record->sample->ip);
    perch_sampler_close(sampler);
}

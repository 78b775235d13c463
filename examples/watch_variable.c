/* Watches a variable with a hardware breakpoint, and prints the instruction after each write. */
#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <perch/sampler.h>
#include <stdio.h>
#include <stdlib.h>

static perch_error error;
static volatile int balance;

static void check(int status) {
    if (status < 0) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

int main(void) {
    perch_events *events;
    check(perch_events_new(NULL, &events, &error));
    perch_event_definition watch = {sizeof watch, PERCH_EVENT_BREAKPOINT,
                                    .address = (uintptr_t)&balance, .length = sizeof balance,
                                    .access = HW_BREAKPOINT_W};
    check(perch_events_add(events, &watch, &error));
    perch_event_options sampling = {sizeof sampling, .start_enabled = true, .period = 1,
                                    .sample_fields = PERF_SAMPLE_IP};
    perch_sampler_options options = {sizeof options, &sampling};
    perch_sampler *sampler;
    check(perch_sampler_open(events, NULL, &options, &sampler, &error));
    perch_events_free(events);

    balance = 100;
    balance -= 30;
    balance *= 2;

    const perch_record *record;
    while (perch_sampler_next(sampler, &record, &error) > 0)
        printf("written before %#" PRIx64 "\n", record->sample->ip);
    perch_sampler_close(sampler);
}

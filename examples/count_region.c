/* Counts what a region of code costs. Events that this machine lacks are left out. */
#include <inttypes.h>
#include <perch/counter.h>
#include <stdio.h>
#include <stdlib.h>

enum { EVENT_COUNT = 4, PAGES = 1000, PAGE_SIZE = 4096 };

static perch_error error;

static void check(int status) {
    if (status < 0) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

static void touch_pages(void) {
    static volatile char memory[PAGES][PAGE_SIZE];
    for (int page = 0; page < PAGES; page++)
        memory[page][0]++;
}

int main(void) {
    perch_events *events;
    check(perch_events_new(NULL, &events, &error));
    check(perch_events_parse(events, "task-clock,page-faults,{cycles,instructions}", &error));
    perch_counters_options options = {sizeof options, .skip_unavailable = true};
    perch_counters *counters;
    check(perch_counters_open(events, NULL, &options, &counters, &error));
    perch_events_free(events);

    check(perch_counters_enable(counters, &error));
    touch_pages();
    check(perch_counters_disable(counters, &error));

    perch_reading readings[EVENT_COUNT];
    check(perch_counters_read(counters, readings, EVENT_COUNT, &error));
    for (size_t i = 0; i < EVENT_COUNT; i++)
        if (readings[i].accuracy != PERCH_UNAVAILABLE)
            printf("%12" PRIu64 " %s%s\n", readings[i].value, perch_counters_name(counters, i),
                   readings[i].accuracy == PERCH_EXACT ? "" : " (an estimate)");
    perch_counters_close(counters);
}

#include "events/machine.h"

#include "fuzz/targets.h"

static void clean_up(void) {
    remove_machine(NULL);
}

void fuzz_events(struct cursor input) {
    if (!*root) {
        make_machine(intel_hybrid);
        write_files(amd);
        write_files(arm);
        atexit(clean_up);
    }
    AUTO_FREE char *text = fuzz_text(input);
    perch_events *events = parsed(NULL);
    perch_error error;
    perch_events_parse(events, text, &error);
    for (size_t i = 0; i < perch_events_count(events); i++) {
        struct perf_event_attr attr;
        perch_events_attr(events, i, 0, NULL, &attr, sizeof attr, &error);
    }
    perch_events_free(events);
}

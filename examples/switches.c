/* Prints the context switches of a recording: switches perf.data
 * Make one with: perch record -e sched:sched_switch -- COMMAND */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <perch/tracepoint.h>
#include <stdio.h>

static int print_switches(perch_reader *reader, perch_error *error) {
    const perch_event *event = NULL;
    const perch_field *next_pid = NULL, *next_comm = NULL;
    const perch_record *record;
    int status;
    while ((status = perch_reader_next(reader, &record, error)) > 0) {
        if (record->type != PERF_RECORD_SAMPLE)
            continue;
        if (record->event != event) {
            event = record->event;
            next_pid = perch_format_find_field(perch_event_format(event), "next_pid");
            next_comm = perch_format_find_field(perch_event_format(event), "next_comm");
        }
        const perch_record_sample *sample = record->sample;
        perch_field_value pid, comm;
        char name[64];
        if (perch_field_read(next_pid, sample->raw, sample->raw_size, &pid) &&
            perch_field_read(next_comm, sample->raw, sample->raw_size, &comm) &&
            perch_field_value_render(&comm, 0, name, sizeof name, NULL) >= 0)
            printf("%" PRId32 " -> %" PRIu64 " %s\n", record->tid, pid.number, name);
    }
    return status;
}

int main(int argc, char **argv) {
    perch_error error;
    perch_reader *reader = NULL;
    int status = perch_reader_open(argc > 1 ? argv[1] : "perf.data", NULL, &reader, &error);
    if (status == 0)
        status = print_switches(reader, &error);
    if (status < 0)
        fprintf(stderr, "%s\n", error.message);
    perch_reader_close(reader);
    return status < 0;
}

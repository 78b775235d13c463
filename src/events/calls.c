/* The pairs of events that time calls. */
#include "events/list.h"
#include "events/probes.h"

/* Each hit is needed, whatever rate the other events get. An entry's stack serves for both. */
static int end_pair(perch_events *events, size_t first, int status, perch_error *error) {
    for (size_t i = 0; status == 0 && i < 2; i++) {
        struct event_spec *part = &events->parts.items[events_first_part(events, first + i)];
        part->attr.period = 1;
        part->call_graph = i ? CALL_GRAPH_NONE : CALL_GRAPH_OPEN;
        status = events_make_group(events, first + i, first + i + 1, error);
    }
    if (status < 0)
        events_truncate(events, first);
    return status;
}

int perch_events_add_syscalls(perch_events *events, perch_error *error) {
    size_t first = events->names.count;
    int status = perch_events_parse(events, "raw_syscalls:sys_enter,raw_syscalls:sys_exit", error);
    return end_pair(events, first, status, error);
}

static int add_side(perch_events *events, const struct probed_file *file,
                    const perch_event_definition *probe, perch_error *error) {
    struct event_spec spec = spec_named(probe_name(&events->arena, probe));
    int status = spec.name ? uprobe_place(events, file, probe, &spec, error) : fail_memory(error);
    if (status == 0 && probe->on_return)
        status = uprobe_place_at_returns(events, file, probe->function, &spec, error);
    if (status >= 0)
        status = probe_encode_sites(events, file, probe->on_return && status == 0, &spec, error);
    if (status == 0)
        status = events_add_code(events, &spec, error);
    return status < 0 ? status : events_end_event(events, error);
}

int perch_events_add_function(perch_events *events, const char *binary, const char *function,
                              perch_error *error) {
    size_t first = events->names.count;
    perch_event_definition probe = {
        .kind = PERCH_EVENT_UPROBE, .path = binary, .function = function};
    CLEANUP(probed_file_close) struct probed_file file = {0};
    int status = probed_file_open(&file, binary, error);
    if (status == 0)
        status = add_side(events, &file, &probe, error);
    probe.on_return = true;
    if (status == 0)
        status = add_side(events, &file, &probe, error);
    return end_pair(events, first, status, error);
}

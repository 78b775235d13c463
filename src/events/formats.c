/* Tracepoint formats from tracefs: one at a time, or as the block that a recording stores. */
#include <limits.h>
#include <stdio.h>

#include "base/error.h"
#include "base/file.h"
#include "events/tracefs.h"
#include "tracepoint/tracing.h"

static int load_format(const char *tracefs, const char *tracepoint, perch_format **format,
                       perch_error *error) {
    AUTO_OUT struct out text = out_to_memory();
    int status = tracefs_read(tracefs, tracepoint, "format", &text, error);
    if (status < 0)
        return status;
    AUTO_FREE char *system = strndup(tracepoint, strcspn(tracepoint, ":"));
    if (!system)
        return fail_memory(error);
    const perch_format_options options = {sizeof options, .system = system};
    status = perch_format_parse(text.bytes, text.size, &options, format, error);
    return status < 0 ? fail_within(error, status, "%s", tracepoint) : 0;
}

int perch_format_load(const char *name, perch_format **format, perch_error *error) {
    perch_events here = {0};
    int status = events_need_tracefs(&here, error);
    return status < 0 ? status : load_format(here.tracefs, name, format, error);
}

static int add_part(struct tracing *tracing, perch_tracing_part part, const char *tracefs,
                    const char *file, perch_error *error) {
    enum { LIMIT = 64 << 20 };
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", tracefs, file);
    AUTO_OUT struct out text = out_to_memory();
    int status = file_read(path, LIMIT, &text);
    if (status == 0)
        return tracing_set_part(tracing, part, text.bytes, text.size, error);
    /* Without the kernel's strings, a few fields merely show as addresses. */
    return part == PERCH_TRACING_PRINTK ? 0 : fail_errno(error, status, "cannot read %s", path);
}

int make_tracing_data(const char *tracefs, const char *const *tracepoints, size_t count,
                      struct out *out, perch_error *error) {
    const char *root = tracefs ? tracefs : tracefs_mount_point();
    CLEANUP(tracing_free) struct tracing tracing = {0};
    int status = 0;
    for (size_t i = 0; status >= 0 && i < count; i++) {
        perch_format *format = NULL;
        status = load_format(root, tracepoints[i], &format, error);
        if (status == 0)
            status = tracing_add_format(&tracing, format, error);
    }
    if (status < 0 || !count)
        return status;

    status = add_part(&tracing, PERCH_TRACING_HEADER_PAGE, root, "events/header_page", error);
    if (status == 0)
        status = add_part(&tracing, PERCH_TRACING_HEADER_EVENT, root, "events/header_event", error);
    if (status == 0)
        status = add_part(&tracing, PERCH_TRACING_PRINTK, root, "printk_formats", error);
    if (status < 0)
        return status;
    tracing_write(&tracing, out);
    return out->status < 0 ? fail_errno(error, out->status, "cannot store the tracing data") : 0;
}

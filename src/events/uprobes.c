#include "events/uprobes.h"

#include "base/error.h"
#include "events/fields.h"
#include "events/function.h"
#include "events/locate.h"
#include "events/tracefs.h"

int probed_file_open(struct probed_file *file, const char *name, perch_error *error) {
    int status = locate_binary(name, file->path, error);
    if (status < 0)
        return status;
    const struct binary_key key = {.kind = BINARY_FILE, .path = file->path};
    file->set = binary_set_new(&(struct binary_search){0});
    file->binary = file->set ? binary_set_intern(file->set, &key) : NULL;
    if (!file->binary)
        return fail_memory(error);
    file->image = binary_image(file->binary);
    return 0;
}

void probed_file_close(struct probed_file *file) {
    binary_set_free(file->set);
}

int probed_file_need_image(const struct probed_file *file, perch_error *error) {
    return file->image
               ? 0
               : fail(error, PERCH_INVALID, "%s is not an ELF file that can be read", file->path);
}

static bool is_go_function(const struct probed_file *file, uint64_t vaddr) {
    struct go_frame frame;
    return binary_go_frame(file->binary, vaddr, &frame);
}

/* The C functions of a Go program run on a stack that stays. An old table cannot say which they
 * are. */
static int refuse_go(const struct probed_file *file, const vaddr_list *starts, perch_error *error) {
    AUTO_FREE struct go_table *table = go_table_new(file->image);
    bool is_go = !table && (image_find_section(file->image, ".note.go.buildid") ||
                            image_find_section(file->image, ".gopclntab"));
    vec_each (start, starts)
        is_go |= is_go_function(file, *start);
    if (!is_go)
        return 0;
    return fail(error, PERCH_UNSUPPORTED,
                "a return probe would crash %s: Go moves its stacks, and stops the program when it "
                "finds the probe's return address there; probe the entry alone, with -e uprobe:",
                file->path);
}

static int keep_sites(perch_events *events, const struct probed_file *file,
                      const vaddr_list *vaddrs, const char *fields, struct event_spec *spec,
                      perch_error *error) {
    if (vaddrs->count > MAX_PROBE_SITES)
        return fail(error, PERCH_TOO_LARGE,
                    "a probe has at most %d places, and this would have %zu", MAX_PROBE_SITES,
                    vaddrs->count);
    struct probe_site *sites = arena_new(&events->arena, struct probe_site, vaddrs->count);
    if (!sites)
        return fail_memory(error);
    for (size_t i = 0; i < vaddrs->count; i++) {
        sites[i].fields = fields;
        if (!image_vaddr_to_offset(file->image, vaddrs->items[i], &sites[i].offset))
            return fail(error, PERCH_NOT_FOUND, "%s does not hold that code", file->path);
    }
    spec->sites = sites;
    spec->site_count = (uint32_t)vaddrs->count;
    return 0;
}

/* Returns the length of FILE in FILE:LINE, and 0 for a function's name. */
static size_t split_line(const char *text, uint32_t *line) {
    const char *colon = strrchr(text, ':');
    uint64_t number;
    if (!colon || !span_to_number((struct span){colon + 1, strlen(colon + 1)}, &number))
        return 0;
    *line = (uint32_t)MIN(number, UINT32_MAX);
    return (size_t)(colon - text);
}

static int place_at_line(perch_events *events, const struct probed_file *file, struct span source,
                         uint32_t line, struct event_spec *spec, perch_error *error) {
    AUTO_FREE char *name = strndup(source.start, source.length);
    AUTO_VEC vaddr_list starts = {0};
    int status = name ? find_line(file->binary, name, line, &starts, error) : fail_memory(error);
    return status < 0 ? status : keep_sites(events, file, &starts, "", spec, error);
}

/* A bare offset is taken for the start of a function, which is how one probes a stripped file. */
static int find_starts(const struct probed_file *file, const perch_event_definition *probe,
                       vaddr_list *starts, perch_error *error) {
    uint64_t vaddr;
    if (!probe->function) {
        if (!image_offset_to_vaddr(file->image, probe->offset, &vaddr))
            return fail(error, PERCH_NOT_FOUND, "%s loads nothing from that offset", file->path);
        return vec_push(starts, vaddr) ? 0 : fail_memory(error);
    }
    int status = find_functions(file->binary, probe->function, starts, error);
    if (status == 0 && probe->offset && starts->count > 1)
        return fail(error, PERCH_INVALID,
                    "%zu functions are called %s; an offset needs one, so give its mangled name",
                    starts->count, probe->function);
    if (status == 0)
        starts->items[0] += probe->offset;
    return status;
}

int uprobe_place(perch_events *events, const struct probed_file *file,
                 const perch_event_definition *probe, struct event_spec *spec, perch_error *error) {
    uint32_t line;
    size_t length = probe->function ? split_line(probe->function, &line) : 0;
    if (length && (probe->on_return || probe->offset))
        return fail(error, PERCH_INVALID, "a line has no return and no offset; name its function");
    int status = probed_file_need_image(file, error);
    if (status == 0 && length)
        return place_at_line(events, file, (struct span){probe->function, length}, line, spec,
                             error);
    AUTO_VEC vaddr_list starts = {0};
    if (status == 0)
        status = find_starts(file, probe, &starts, error);
    if (status == 0 && probe->on_return)
        status = refuse_go(file, &starts, error);
    if (status < 0)
        return status;
    spec->stops_exceptions =
        probe->on_return && image_find_section(file->image, ".gcc_except_table");
    const char *fields = probe->on_return ? fields_at_return(file->image)
                         : probe->function && probe->offset
                             ? ""
                             : fields_at_entry(file->image, is_go_function(file, starts.items[0]));
    return keep_sites(events, file, &starts, fields, spec, error);
}

int uprobe_place_at_returns(perch_events *events, const struct probed_file *file,
                            const char *function, struct event_spec *spec, perch_error *error) {
    AUTO_VEC vaddr_list starts = {0};
    AUTO_VEC vaddr_list returns = {0};
    int status = find_functions(file->binary, function, &starts, error);
    if (status < 0)
        return status;
    status = 1;
    for (size_t i = 0; status > 0 && i < starts.count; i++)
        status = function_returns(file->binary, starts.items[i], &returns);
    if (status < 0)
        return fail_memory(error);
    if (status == 0 || !returns.count || returns.count > MAX_PROBE_SITES ||
        events_need_tracefs(events, NULL) < 0 ||
        (returns.count > 1 && !tracefs_joins_probes(events->tracefs)))
        return 0;
    spec->stops_exceptions = false;
    status = keep_sites(events, file, &returns, fields_at_return(file->image), spec, error);
    return status < 0 ? status : 1;
}

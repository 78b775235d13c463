/* Plans from JSON files, with the keys of Fuchsia's cpuperf. */
#include <errno.h>
#include <fcntl.h>
#include <json.h>
#include <limits.h>
#include <math.h>
#include <perch/units.h>
#include <strings.h>

#include "base/encoding.h"
#include "base/error.h"
#include "base/file.h"
#include "events/nearest.h"
#include "events/plan.h"
#include "events/pmu.h"

enum { MAX_FILE_SIZE = 1 << 20, MAX_BUFFER_MB = 1024, MAX_SECONDS = 366 * 24 * 3600 };

static void release_json(json_object **object) {
    json_object_put(*object);
}

static int fail_in_text(const char *text, size_t offset, const char *cause, perch_error *error) {
    size_t line = 1, column = 1;
    for (size_t i = 0; i < offset; i++) {
        line += text[i] == '\n';
        column = text[i] == '\n' ? 1 : column + 1;
    }
    return fail(error, PERCH_SYNTAX, "line %zu, column %zu: %s", line, column, cause);
}

/* json-c's lenient mode takes comments and trailing commas. */
static int parse_json(struct out *content, json_object **root, perch_error *error) {
    const char *encoding = wide_encoding(content->bytes, content->size);
    if (encoding)
        return fail(error, PERCH_SYNTAX, "it " WIDE_TEXT_ADVICE, encoding);
    out_char(content, '\n'); /* ends a comment on the last line */
    const char *text = out_string(content);
    if (!text)
        return fail_memory(error);
    if (strlen(text) < content->size)
        return fail(error, PERCH_SYNTAX, "it is not UTF-8 text, but holds NUL bytes");
    text += text_starts_with(text, UTF8_BOM) ? strlen(UTF8_BOM) : 0;

    json_tokener *tokener = json_tokener_new();
    if (!tokener)
        return fail_memory(error);
    *root = json_tokener_parse_ex(tokener, text, -1);
    enum json_tokener_error problem = json_tokener_get_error(tokener);
    size_t length = strlen(text), end = MIN(json_tokener_get_parse_end(tokener), length);
    json_tokener_free(tokener);
    if (problem != json_tokener_success)
        return fail_in_text(text, MIN(end, length - 1), json_tokener_error_desc(problem), error);
    return end < length ? fail_in_text(text, end, "more text follows the plan", error) : 0;
}

static const char *as_written(json_object *value) {
    return json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
}

/* An unknown key is most likely a misspelt one, whose value would be lost in silence. */
static int check_keys(json_object *object, const char *const *keys, size_t count,
                      perch_error *error) {
    if (!json_object_is_type(object, json_type_object))
        return fail(error, PERCH_SYNTAX, "expected an object in braces");
    struct json_object_iter member;
    json_object_object_foreachC(object, member) {
        struct nearest nearest = {.wanted = member.key};
        size_t i = 0;
        for (; i < count && !text_equal(keys[i], member.key); i++)
            nearest_offer(&nearest, keys[i]);
        if (i == count)
            return fail(error, PERCH_SYNTAX, "there is no key '%s'%s", member.key,
                        nearest_advice(&nearest));
    }
    return 0;
}

/* Each of the read functions leaves its result alone when the key is absent or null. */

static int read_text(json_object *object, const char *key, struct arena *arena, const char **text,
                     perch_error *error) {
    json_object *value = json_object_object_get(object, key);
    if (!value)
        return 0;
    if (!json_object_is_type(value, json_type_string) ||
        strlen(json_object_get_string(value)) != (size_t)json_object_get_string_len(value))
        return fail(error, PERCH_SYNTAX, "%s: expected text in quotes", key);
    const char *start = json_object_get_string(value);
    start += strspn(start, " ");
    size_t length = strlen(start);
    while (length && start[length - 1] == ' ')
        length--;
    if (!length)
        return 0;
    *text = arena_text(arena, start, length);
    return *text ? 0 : fail_memory(error);
}

static double number_of(json_object *value) {
    uint64_t number;
    if (json_object_is_type(value, json_type_int) || json_object_is_type(value, json_type_double))
        return json_object_get_double(value);
    const char *text = json_object_get_string(value);
    return text && span_to_number((struct span){text, strlen(text)}, &number) ? (double)number
                                                                              : NAN;
}

static int read_whole(json_object *object, const char *key, uint32_t least, uint32_t most,
                      uint32_t *number, perch_error *error) {
    json_object *value = json_object_object_get(object, key);
    if (!value)
        return 0;
    double real = number_of(value);
    if (!(real >= least && real <= most && real == floor(real)))
        return fail(error, PERCH_INVALID, "%s: expected a whole number from %u to %u, not %s", key,
                    least, most, as_written(value));
    *number = (uint32_t)real;
    return 0;
}

static const char *text_of(json_object *value) {
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

static int read_buffer_size(json_object *root, uint64_t *size, perch_error *error) {
    static const char key[] = "buffer_size_in_mb";
    uint64_t bytes;
    if (perch_size_parse(text_of(json_object_object_get(root, key)), 0, &bytes, NULL) == 0 &&
        bytes && bytes <= (uint64_t)MAX_BUFFER_MB << 20) {
        *size = bytes;
        return 0;
    }
    uint32_t megabytes = 0;
    int status = read_whole(root, key, 1, MAX_BUFFER_MB, &megabytes, error);
    *size = (uint64_t)megabytes << 20;
    return status;
}

static int read_duration(json_object *root, uint64_t *duration_ns, perch_error *error) {
    json_object *value = json_object_object_get(root, "duration");
    if (!value)
        return 0;
    double seconds = number_of(value);
    uint64_t ns;
    if (isnan(seconds) && perch_duration_parse(text_of(value), NS_PER_SECOND, &ns, NULL) == 0)
        seconds = (double)ns / NS_PER_SECOND;
    if (!(seconds > 0 && seconds <= MAX_SECONDS))
        return fail(error, PERCH_INVALID,
                    "duration: expected seconds, above 0 and up to a year, or a time such as "
                    "\"500ms\", not %s",
                    as_written(value));
    *duration_ns = (uint64_t)ceil(seconds * NS_PER_SECOND);
    return 0;
}

static int read_flag(json_object *value, unsigned *flags, perch_error *error) {
    const char *name = value ? json_object_get_string(value) : "null";
    for (unsigned bit = 0; name && bit < PLAN_FLAG_COUNT; bit++) {
        if (strcasecmp(name, plan_flag_names[bit]) == 0) {
            *flags |= 1U << bit;
            return 0;
        }
    }
    return fail(error, PERCH_SYNTAX, "flags: %s is none of os, user, pc, timebase and last_branch",
                as_written(value));
}

static int read_flags(json_object *event, unsigned *flags, perch_error *error) {
    json_object *list = json_object_object_get(event, "flags");
    if (!json_object_is_type(list, json_type_array))
        return list ? read_flag(list, flags, error) : 0;
    int status = 0;
    for (size_t i = 0; status == 0 && i < json_object_array_length(list); i++)
        status = read_flag(json_object_array_get_idx(list, i), flags, error);
    return status;
}

/* cpuperf's names for the events that every CPU has. */
static const char *generic_name(const char *name) {
    static const char *const names[][2] = {
        {"instructions_retired", "instructions"},
        {"unhalted_core_cycles", "cycles"},
        {"cycle_counter", "cycles"},
        {"unhalted_reference_cycles", "ref-cycles"},
        {"llc_references", "cache-references"},
        {"llc_misses", "cache-misses"},
        {"branch_instructions_retired", "branches"},
        {"branch_misses_retired", "branch-misses"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(name, names[i][0]))
            return names[i][1];
    return name;
}

static bool is_kind_of_event(const char *group) {
    static const char *const kinds[] = {"fixed",    "arch",     "model",      "misc",
                                        "hardware", "software", "cache",      "raw",
                                        "vendor",   "pmu",      "tracepoint", "breakpoint"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcasecmp(group, kinds[i]) == 0)
            return true;
    return false;
}

/* A group is a kind of event, which adds nothing to the name, a PMU, or a tracepoint's system. */
static const char *full_name(perch_events *events, const char *group, const char *name) {
    if (!group || is_kind_of_event(group))
        return generic_name(name);
    const struct pmu_set *pmus = events_pmus(events);
    if (!pmus)
        return NULL;
    /* Some names, such as msr and power, are those of both a PMU and a system. */
    const struct pmu *pmu = pmu_find(pmus, group);
    struct alias alias;
    bool is_pmu = pmu && (pmu->is_core || strchr(name, '=') || pmu_alias(pmu, name, &alias));
    return arena_format(&events->arena, is_pmu ? "%s/%s/" : "%s:%s", group, name);
}

static int read_event(perch_plan *plan, json_object *event, const perch_listener *listener,
                      perch_error *error) {
    static const char *const keys[] = {"group_name", "event_name", "rate", "flags"};
    struct arena *arena = &plan->events->arena;
    const char *group = NULL, *name = NULL;
    uint32_t rate = 0;
    unsigned flags = 0;
    int status = check_keys(event, keys, COUNT_OF(keys), error);
    if (status == 0)
        status = read_text(event, "group_name", arena, &group, error);
    if (status == 0)
        status = read_text(event, "event_name", arena, &name, error);
    if (status == 0)
        status = read_whole(event, "rate", 0, UINT32_MAX, &rate, error);
    if (status == 0)
        status = read_flags(event, &flags, error);
    if (status < 0)
        return status;
    if (!name)
        return fail(error, PERCH_SYNTAX, "event_name is missing");
    if (!(name = full_name(plan->events, group, name)))
        return fail_memory(error);

    size_t count = perch_plan_count(plan);
    status = perch_plan_add(plan, name, rate, flags, error);
    if (status < 0) {
        bool blames_flags = status == -EEXIST || (error && error->reason == PERCH_INVALID && !rate);
        return fail_within(error, status, blames_flags ? "flags" : "event_name");
    }
    if (perch_plan_count(plan) == count)
        notify(listener, "the plan has %s twice; only the first counts", name);
    return 0;
}

static int read_events(perch_plan *plan, json_object *root, const perch_listener *listener,
                       perch_error *error) {
    json_object *list = json_object_object_get(root, "events");
    size_t count = json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
    if (count == 0 || count > PERCH_PLAN_MAX_EVENTS)
        return fail(error, count ? PERCH_TOO_LARGE : PERCH_SYNTAX,
                    "events: expected a list of 1 to %d events in square brackets",
                    PERCH_PLAN_MAX_EVENTS);
    for (size_t i = 0; i < count; i++) {
        int status = read_event(plan, json_object_array_get_idx(list, i), listener, error);
        if (status < 0)
            return fail_within(error, status, "events[%zu]", i);
    }
    return 0;
}

static int read_settings(perch_plan *plan, json_object *root, perch_error *error) {
    static const char *const keys[] = {
        "events",   "config_name",    "model_name",         "buffer_size_in_mb",
        "duration", "num_iterations", "output_path_prefix", "session_result_spec_path",
    };
    struct plan_settings *settings = &plan->settings;
    struct arena *arena = &plan->events->arena;
    int status = check_keys(root, keys, COUNT_OF(keys), error);
    if (status == 0)
        status = read_text(root, "config_name", arena, &settings->name, error);
    if (status == 0)
        status = read_text(root, "model_name", arena, &settings->model, error);
    if (status == 0)
        status = read_text(root, "output_path_prefix", arena, &settings->prefix, error);
    if (status == 0)
        status =
            read_text(root, "session_result_spec_path", arena, &settings->manifest_path, error);
    if (status == 0)
        status = read_buffer_size(root, &settings->buffer_size, error);
    if (status == 0)
        status = read_whole(root, "num_iterations", 1, UINT32_MAX, &settings->iterations, error);
    return status < 0 ? status : read_duration(root, &settings->duration_ns, error);
}

static int read_plan(perch_plan *plan, const char *path, const perch_listener *listener,
                     perch_error *error) {
    AUTO_OUT struct out content = out_to_memory();
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC); /* it may be a pipe */
    int status = fd < 0 ? -errno : file_read_all(fd, MAX_FILE_SIZE, &content);
    if (status == -EFBIG)
        return fail(error, PERCH_TOO_LARGE, "a plan is at most 1 MiB");
    if (status < 0)
        return fail_errno(error, status, "cannot read the plan");

    CLEANUP(release_json) json_object *root = NULL;
    status = parse_json(&content, &root, error);
    if (status == 0)
        status = read_settings(plan, root, error);
    return status < 0 ? status : read_events(plan, root, listener, error);
}

int perch_plan_load(const char *path, const perch_listener *listener, perch_plan **plan,
                    perch_error *error) {
    perch_plan *loaded;
    int status = perch_plan_new(NULL, &loaded, error);
    if (status < 0)
        return status;
    status = read_plan(loaded, path, listener, error);
    if (status < 0) {
        perch_plan_free(loaded);
        return fail_within(error, status, "%s", path);
    }
    *plan = loaded;
    return 0;
}

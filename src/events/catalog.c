#include "events/catalog.h"

#include "base/error.h"
#include "base/text.h"
#include "events/folder.h"
#include "events/generic.h"
#include "events/pmu.h"
#include "events/tracefs.h"
#include "events/uprobes.h"
#include "events/vendor.h"

static bool keep(struct catalog *catalog, const char **text) {
    return !*text || (*text = arena_text(&catalog->arena, *text, strlen(*text)));
}

static bool add(struct catalog *catalog, struct catalog_entry entry) {
    return keep(catalog, &entry.name) && keep(catalog, &entry.alias) &&
           keep(catalog, &entry.description) && vec_push(&catalog->entries, entry);
}

static bool load_generic(struct catalog *catalog, enum catalog_kind kind, uint32_t type) {
    for (size_t i = 0; i < generic_event_count; i++) {
        const struct generic_event *event = &generic_events[i];
        if (event->type == type &&
            !add(catalog,
                 (struct catalog_entry){kind, event->name, event->alias, event->description}))
            return false;
    }
    return true;
}

static bool load_cache(struct catalog *catalog, unsigned cache) {
    for (unsigned operation = 0; operation < PERF_COUNT_HW_CACHE_OP_MAX; operation++) {
        for (unsigned result = 0; result < PERF_COUNT_HW_CACHE_RESULT_MAX; result++) {
            char name[CACHE_TEXT_SIZE], description[CACHE_TEXT_SIZE];
            if (cache_event_describe(PERCH_CACHE_CONFIG(cache, operation, result), name,
                                     description) &&
                !add(catalog, (struct catalog_entry){CATALOG_CACHE, name, NULL, description}))
                return false;
        }
    }
    return true;
}

static bool load_caches(struct catalog *catalog) {
    for (unsigned cache = 0; cache < PERF_COUNT_HW_CACHE_MAX; cache++)
        if (!load_cache(catalog, cache))
            return false;
    return true;
}

static bool load_aliases(struct catalog *catalog, const struct pmu *pmu) {
    AUTO_PATHS glob_t paths = {0};
    if (!find_paths(&paths, pmu->folder, "events/*"))
        return false;
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        const char *name = path_name(paths.gl_pathv[i]);
        struct alias alias;
        if (!pmu_alias(pmu, name, &alias))
            continue;
        const char *full_name = arena_format(&catalog->arena, "%s/%s/", pmu->name, name);
        if (!full_name ||
            !add(catalog, (struct catalog_entry){CATALOG_PMU, full_name, name, alias.terms}))
            return false;
    }
    return true;
}

static bool load_pmus(struct catalog *catalog, const struct pmu_set *pmus) {
    for (size_t i = 0; pmus && i < pmus->count; i++)
        if (!load_aliases(catalog, &pmus->items[i]))
            return false;
    return pmus;
}

static bool add_vendor_event(void *catalog, const char *name, const char *description) {
    return add(catalog, (struct catalog_entry){CATALOG_VENDOR, name, NULL, description});
}

static bool load_tracepoints(struct catalog *catalog, const char *tracefs) {
    struct tracepoint_names names;
    if (!tracefs_find(tracefs, "*", "*", &catalog->arena, &names))
        return false;
    for (size_t i = 0; i < names.count; i++)
        if (!vec_push(&catalog->entries,
                      (struct catalog_entry){CATALOG_TRACEPOINT, names.items[i]}))
            return false;
    return true;
}

bool catalog_load(struct catalog *catalog, perch_events *events, enum catalog_kind kind) {
    switch (kind) {
    case CATALOG_HARDWARE:
        return load_generic(catalog, kind, PERF_TYPE_HARDWARE);
    case CATALOG_SOFTWARE:
        return load_generic(catalog, kind, PERF_TYPE_SOFTWARE);
    case CATALOG_CACHE:
        return load_caches(catalog);
    case CATALOG_PMU:
        return load_pmus(catalog, events_pmus(events));
    case CATALOG_VENDOR:
        return !events->is_this_machine || vendor_each(add_vendor_event, catalog);
    case CATALOG_USDT:
        return true;
    default:
        return !events->tracefs || load_tracepoints(catalog, events->tracefs);
    }
}

/* "arg0=%di:s32 arg1=+8(%sp):u64" becomes "arg0:s32 arg1:u64". */
static void describe_fields(struct out *out, const char *fields) {
    for (struct span field; text_next_item(&fields, ' ', &field);) {
        const char *type = memrchr(field.start, ':', field.length);
        out_format(out, "%s%.*s%.*s", out->size ? " " : "", (int)strcspn(field.start, "="),
                   field.start, (int)(field.start + field.length - type), type);
    }
}

static int add_usdt(struct catalog *catalog, perch_events *events, const struct probed_file *file,
                    const char *binary, const char *name, perch_error *error) {
    const char *colon = strrchr(name, ':');
    const char *provider = arena_text(&catalog->arena, name, (size_t)(colon - name));
    struct event_spec spec = {arena_format(&catalog->arena, "usdt:%s:%s", binary, name)};
    int status = provider && spec.name ? usdt_place(events, file, provider, colon + 1, &spec, error)
                                       : fail_memory(error);
    if (status < 0)
        return status;
    AUTO_OUT struct out fields = out_to_memory();
    describe_fields(&fields, spec.sites[0].fields);
    const struct catalog_entry entry = {CATALOG_USDT, spec.name, NULL,
                                        fields.size ? out_string(&fields) : NULL};
    return !fields.status && add(catalog, entry) ? 0 : fail_memory(error);
}

int catalog_load_usdt(struct catalog *catalog, perch_events *events, const char *wanted,
                      perch_error *error) {
    const char *end = strchrnul(wanted, ':'), *rest = *end && end[1] ? end + 1 : "*";
    const char *binary = arena_text(&catalog->arena, wanted, (size_t)(end - wanted));
    const char *pattern =
        arena_format(&catalog->arena, "%s%s", rest, strchr(rest, ':') ? "" : ":*");
    CLEANUP(probed_file_close) struct probed_file file = {0};
    AUTO_VEC usdt_names names = {0};
    int status = binary && pattern ? probed_file_open(&file, binary, error) : fail_memory(error);
    if (status == 0)
        status = usdt_find(&file, pattern, &catalog->arena, &names, error);
    for (size_t i = 0; status == 0 && i < names.count; i++)
        status = add_usdt(catalog, events, &file, binary, names.items[i], error);
    return status;
}

void catalog_free(struct catalog *catalog) {
    vec_free(&catalog->entries);
    arena_free(&catalog->arena);
}

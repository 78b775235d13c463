#include "events/pmu.h"

#include <fnmatch.h>
#include <limits.h>
#include <locale.h>

#include "base/file.h"
#include "base/text.h"
#include "events/folder.h"

enum { CPU_LIST_SIZE = 4096 };

static bool share_a_cpu(const char *list, const char *other) {
    uint64_t first, last, other_first, other_last;
    for (struct span item;
         text_next_item(&list, ',', &item) && span_to_range(item, &first, &last);) {
        const char *rest = other;
        while (text_next_item(&rest, ',', &item) && span_to_range(item, &other_first, &other_last))
            if (first <= other_last && other_first <= last)
                return true;
    }
    return false;
}

/* Intel's drivers drop a core that is switched off from their list, and Arm's keep it. */
static bool are_off(const perch_events *events, const char *cpus) {
    char online[CPU_LIST_SIZE];
    file_read_line(online, sizeof online, "%s/devices/system/cpu/online", events->sysfs);
    return !*cpus || (*online && !share_a_cpu(cpus, online));
}

/* Returns false when memory runs out. */
static bool read_cpus(perch_events *events, struct pmu *pmu) {
    char cpus[CPU_LIST_SIZE];
    if (file_read_line(cpus, sizeof cpus, "%s/cpus", pmu->folder) == 0) {
        pmu->is_core = true;
        pmu->is_off = are_off(events, cpus);
    } else if (file_read_line(cpus, sizeof cpus, "%s/cpumask", pmu->folder) == 0) {
        pmu->is_uncore = !text_starts_with(pmu->name, "arm_spe"); /* which does follow tasks */
    } else {
        pmu->is_core = text_equal(pmu->name, "cpu") || text_equal(pmu->name, "cpum_cf");
    }
    return !*cpus || (pmu->cpus = arena_text(&events->arena, cpus, strlen(cpus)));
}

static bool add_pmu(perch_events *events, struct pmu_set *set, const char *folder) {
    char line[32];
    uint64_t type;
    file_read_line(line, sizeof line, "%s/type", folder);
    if (!span_to_number((struct span){line, strlen(line)}, &type) || type > UINT32_MAX)
        return true;
    struct pmu pmu = {.folder = arena_text(&events->arena, folder, strlen(folder)),
                      .type = (uint32_t)type};
    if (!pmu.folder)
        return false;
    pmu.name = path_name(pmu.folder);
    if (!read_cpus(events, &pmu))
        return false;
    set->items[set->count++] = pmu;
    return true;
}

const struct pmu_set *events_pmus(perch_events *events) {
    if (events->pmus)
        return events->pmus;
    AUTO_PATHS glob_t folders = {0};
    if (!find_paths(&folders, events->sysfs, "bus/event_source/devices/*"))
        return NULL;
    struct pmu_set *set = arena_new(&events->arena, struct pmu_set, 1);
    if (!set || !(set->items = arena_new(&events->arena, struct pmu, folders.gl_pathc + 1)))
        return NULL;
    for (size_t i = 0; i < folders.gl_pathc; i++)
        if (!add_pmu(events, set, folders.gl_pathv[i]))
            return NULL;

    size_t cores = 0, cores_off = 0;
    for (size_t i = 0; i < set->count; i++) {
        cores += set->items[i].is_core;
        cores_off += set->items[i].is_off;
    }
    set->is_hybrid = cores > 1 && cores_off < cores;
    return events->pmus = set;
}

const struct pmu *pmu_find(const struct pmu_set *set, const char *name) {
    for (size_t i = 0; i < set->count; i++)
        if (text_equal(set->items[i].name, name))
            return &set->items[i];
    return NULL;
}

static bool matches_but_for_number(const char *name, const char *pattern) {
    if (fnmatch(pattern, name, 0) == 0)
        return true;
    if (!text_starts_with(name, pattern))
        return false;
    const char *number = name + strlen(pattern);
    number += *number == '_';
    return *number && !number[strspn(number, "0123456789")];
}

bool pmu_matches(const struct pmu *pmu, const char *pattern) {
    static const char prefix[] = "uncore_";
    return matches_but_for_number(pmu->name, pattern) ||
           (text_starts_with(pmu->name, prefix) &&
            matches_but_for_number(pmu->name + strlen(prefix), pattern));
}

/* The file reads as "config1:0-7,32-35". */
bool pmu_format(const struct pmu *pmu, const char *term, struct term_format *format) {
    char line[256];
    file_read_line(line, sizeof line, "%s/format/%s", pmu->folder, term);
    char *colon = strchr(line, ':');
    if (!colon)
        return false;
    *colon = '\0';
    *format = (struct term_format){0};
    if (!config_number(line, &format->config))
        return false;
    const char *ranges = colon + 1;
    for (struct span range; text_next_item(&ranges, ',', &range);) {
        uint64_t first, last;
        if (!span_to_range(range, &first, &last) || last > 63)
            return false;
        format->bits |= (UINT64_MAX >> (63 - last)) & (UINT64_MAX << first);
    }
    return format->bits;
}

bool config_number(const char *name, size_t *number) {
    static const char *const names[] = {"config", "config1", "config2", "config3", "config4"};
    for (*number = 0; *number < COUNT_OF(names); ++*number)
        if (text_equal(name, names[*number]))
            return true;
    return false;
}

void format_store(struct term_format format, uint64_t value, struct attr *attr) {
    uint64_t *configs[] = {&attr->config, &attr->config1, &attr->config2, &attr->config3,
                           &attr->config4};
    uint64_t *config = configs[format.config];
    *config &= ~format.bits;
    for (uint64_t bits = format.bits; bits; bits &= bits - 1, value >>= 1)
        *config |= (value & 1) << __builtin_ctzll(bits);
}

bool is_alias_file(const char *name) {
    return !text_ends_with(name, ".unit") && !text_ends_with(name, ".scale") &&
           !text_ends_with(name, ".per-pkg") && !text_ends_with(name, ".snapshot");
}

/* The kernel writes a point whatever the caller's locale is. */
static double read_scale(const char *text) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return 1;
    double scale = strtod_l(text, NULL, plain);
    freelocale(plain);
    return scale > 0 ? scale : 1;
}

static bool read_alias(const struct pmu *pmu, const char *name, struct alias *alias) {
    if (!is_alias_file(name) ||
        file_read_line(alias->terms, sizeof alias->terms, "%s/events/%s", pmu->folder, name) < 0)
        return false;
    char scale[128];
    file_read_line(scale, sizeof scale, "%s/events/%s.scale", pmu->folder, name);
    file_read_line(alias->unit, sizeof alias->unit, "%s/events/%s.unit", pmu->folder, name);
    alias->scale = read_scale(scale);
    return true;
}

/* Manuals write in capitals the names that sysfs has in lower case. */
bool pmu_alias(const struct pmu *pmu, const char *name, struct alias *alias) {
    char lower[NAME_MAX + 1] = "";
    for (size_t i = 0; i < NAME_MAX && name[i]; i++)
        lower[i] = name[i] >= 'A' && name[i] <= 'Z' ? (char)(name[i] - 'A' + 'a') : name[i];
    return read_alias(pmu, name, alias) ||
           (!text_equal(lower, name) && read_alias(pmu, lower, alias));
}

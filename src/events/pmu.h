/* The PMUs that sysfs describes: their numbers, CPUs, term formats and aliases. */
#pragma once

#include "events/events.h"

struct pmu {
    const char *name;
    const char *folder;
    uint32_t type;
    const char *cpus; /* NULL when it works on any */
    bool is_core, is_uncore;
    bool is_off; /* it belongs to cores that are all switched off */
};

struct pmu_set {
    struct pmu *items; /* sorted by name */
    size_t count;
    bool is_hybrid; /* there are several kinds of core */
};

/* Reads sysfs on the first call. A machine without it has no PMUs. NULL when memory runs out. */
const struct pmu_set *events_pmus(perch_events *events);

const struct pmu *pmu_find(const struct pmu_set *set, const char *name);

/* "imc", "uncore_imc" and "uncore_i*" all stand for uncore_imc_0, uncore_imc_1 and so on. */
bool pmu_matches(const struct pmu *pmu, const char *pattern);

/* The bits that a term's value is spread over, lowest first. */
struct term_format {
    size_t config; /* 0 for config, 1 for config1, and so on */
    uint64_t bits;
};

bool pmu_format(const struct pmu *pmu, const char *term, struct term_format *format);

/* Reads "config", "config1" and so on. */
bool config_number(const char *name, size_t *number);

/* Bits of the value that do not fit are dropped. */
void format_store(struct term_format format, uint64_t value, struct attr *attr);

struct alias {
    char terms[512];
    char unit[64]; /* may be empty */
    double scale;
};

bool pmu_alias(const struct pmu *pmu, const char *name, struct alias *alias);

/* Whether a file in a PMU's events folder is an alias, rather than a fact about one. */
bool is_alias_file(const char *name);

#include "events/cores.h"

#include "events/generic.h"
#include "events/terms.h"

/* What the PMUs of Arm and Apple call the generic events. The pairs are those that their drivers
 * make. Of two rows for one event, the first that the PMU has counts. */
static const struct {
    const char *generic, *alias;
} own_names[] = {
    {"cycles", "cpu_cycles"},
    {"cycles", "cycles"},
    {"instructions", "inst_retired"},
    {"instructions", "instructions"},
    {"cache-references", "l1d_cache"},
    {"cache-misses", "l1d_cache_refill"},
    {"branches", "br_retired"},
    {"branches", "pc_write_retired"},
    {"branch-misses", "br_mis_pred"},
    {"bus-cycles", "bus_cycles"},
    {"stalled-cycles-frontend", "stall_frontend"},
    {"stalled-cycles-backend", "stall_backend"},
    {"L1-dcache-loads", "l1d_cache"},
    {"L1-dcache-load-misses", "l1d_cache_refill"},
    {"L1-icache-loads", "l1i_cache"},
    {"L1-icache-load-misses", "l1i_cache_refill"},
    {"dTLB-loads", "l1d_tlb"},
    {"dTLB-load-misses", "l1d_tlb_refill"},
    {"iTLB-loads", "l1i_tlb"},
    {"iTLB-load-misses", "l1i_tlb_refill"},
    {"LLC-loads", "ll_cache_rd"},
    {"LLC-load-misses", "ll_cache_miss_rd"},
    {"branch-loads", "br_pred"},
    {"branch-load-misses", "br_mis_pred"},
};

static bool find_own_alias(const struct attr *attr, const struct pmu *core, struct alias *alias) {
    for (size_t i = 0; i < COUNT_OF(own_names); i++) {
        uint32_t type;
        uint64_t config;
        if (generic_find(own_names[i].generic, &type, &config) && type == attr->type &&
            config == attr->config && pmu_alias(core, own_names[i].alias, alias))
            return true;
    }
    return false;
}

static int find_own_code(perch_events *events, struct event_spec *spec, const struct pmu *core,
                         perch_error *error) {
    struct alias alias;
    if (!find_own_alias(&spec->attr, core, &alias))
        return 0;
    struct event_spec own = {0};
    struct parser parser = {.events = events, .error = error};
    int status = apply_alias(&parser, &own, core, &alias, (struct terms){0});
    arena_free(&parser.scratch);
    spec->own_type = core->type;
    spec->own_config = own.attr.config;
    return status;
}

int aim_at_core(perch_events *events, struct event_spec *spec, const struct pmu *core,
                perch_error *error) {
    if (spec->attr.type == PERF_TYPE_RAW) {
        spec->attr.type = core->type;
        return 0;
    }
    int status = find_own_code(events, spec, core, error);
    spec->attr.config |= (uint64_t)core->type << PERF_PMU_TYPE_SHIFT;
    return status;
}

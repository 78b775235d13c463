#include "perfdata/feature_layouts.h"

#include "perfdata/format.h"

#define MEMBERS(...) ((const struct member[]){__VA_ARGS__, {0}})

static const struct member nothing[] = {{0}};
static const struct member one_u32[] = {{NULL, MEMBER_U32}, {0}};
static const struct member one_u64[] = {{NULL, MEMBER_U64}, {0}};
static const struct member one_text[] = {{NULL, MEMBER_TEXT}, {0}};
static const struct member capability[] = {{"name", MEMBER_TEXT}, {"value", MEMBER_TEXT}, {0}};

static const struct member cpu_topology[] = {
    {"sockets", MEMBER_LIST32, one_text},
    {"cores", MEMBER_LIST32, one_text},
    {"cpus", MEMBER_PER_CPU, MEMBERS({"core", MEMBER_U32}, {"socket", MEMBER_U32}), true},
    {"dies", MEMBER_LIST32, one_text, true},
    {"die_of_cpu", MEMBER_PER_CPU, one_u32, true},
    {0},
};

static const struct member numa_node[] = {
    {"node", MEMBER_U32},
    {"total_kib", MEMBER_U64},
    {"free_kib", MEMBER_U64},
    {"cpus", MEMBER_TEXT},
    {0},
};

static const struct member group[] = {
    {"name", MEMBER_TEXT},
    {"leader", MEMBER_U32},
    {"members", MEMBER_U32},
    {0},
};

static const struct member cache[] = {
    {"level", MEMBER_U32}, {"line_size", MEMBER_U32}, {"sets", MEMBER_U32},  {"ways", MEMBER_U32},
    {"type", MEMBER_TEXT}, {"size", MEMBER_TEXT},     {"cpus", MEMBER_TEXT}, {0},
};

static const struct member memory_topology[] = {
    {"version", MEMBER_U64},
    {"block_size", MEMBER_U64},
    {"nodes", MEMBER_LIST64,
     MEMBERS({"node", MEMBER_U64}, {"size", MEMBER_U64}, {"blocks", MEMBER_BITMAP, one_u64})},
    {0},
};

static const struct member compression[] = {
    {"version", MEMBER_U32}, {"type", MEMBER_U32},        {"level", MEMBER_U32},
    {"ratio", MEMBER_U32},   {"buffer_size", MEMBER_U32}, {0},
};

static const struct member clock_data[] = {
    {"version", MEMBER_U32},
    {"clock", MEMBER_U32},
    {"wall_time", MEMBER_U64},
    {"clock_time", MEMBER_U64},
    {0},
};

static const struct member memory_range[] = {
    {"base", MEMBER_U64},        {"length", MEMBER_U64},       {"node", MEMBER_U32},
    {"local_region", MEMBER_U8}, {"remote_region", MEMBER_U8}, {0},
};

static const struct member domain[] = {
    {"domain", MEMBER_U32},
    {"name", MEMBER_TEXT, .since = 17},
    {"mask", MEMBER_TEXT},
    {"cpus", MEMBER_TEXT},
    {0},
};

static const struct member cpu_domains[] = {
    {"schedstat_version", MEMBER_U32},
    {"most_domains", MEMBER_U32},
    {"cpus", MEMBER_REST, MEMBERS({"cpu", MEMBER_U32}, {"domains", MEMBER_LIST32, domain})},
    {0},
};

#define LIST_OF(item) MEMBERS({NULL, MEMBER_LIST32, item})
#define IN_PIPES true

/* Sections that become the header's lists, such as the build ids, are not here. */
static const struct feature_layout layouts[PERCH_FEATURE_LIMIT] = {
    [1] = {"tracing_data"},
    [3] = {"hostname", one_text, IN_PIPES},
    [4] = {"os_release", one_text, IN_PIPES},
    [5] = {"version", one_text, IN_PIPES},
    [6] = {"arch", one_text, IN_PIPES},
    [7] = {"cpu_counts", MEMBERS({"available", MEMBER_U32}, {"online", MEMBER_U32}), IN_PIPES},
    [8] = {"cpu_description", one_text, IN_PIPES},
    [9] = {"cpu_id", one_text, IN_PIPES},
    [10] = {"memory_kib", one_u64, IN_PIPES},
    [11] = {"command_line", LIST_OF(one_text), IN_PIPES},
    [13] = {"cpu_topology", cpu_topology, IN_PIPES},
    [14] = {"numa_topology", LIST_OF(numa_node), IN_PIPES},
    [15] = {"branch_stack", nothing},
    [16] = {"pmus", LIST_OF(MEMBERS({"type", MEMBER_U32}, {"name", MEMBER_TEXT})), IN_PIPES},
    [17] = {"groups", LIST_OF(group), IN_PIPES},
    [18] = {"auxtrace_index",
            MEMBERS({NULL, MEMBER_LIST64, MEMBERS({"offset", MEMBER_U64}, {"size", MEMBER_U64})})},
    [19] = {"stat", nothing},
    [20] = {"caches", MEMBERS({"version", MEMBER_U32}, {"levels", MEMBER_LIST32, cache})},
    [21] = {"sample_times", MEMBERS({"first", MEMBER_U64}, {"last", MEMBER_U64}), IN_PIPES},
    [22] = {"memory_topology", memory_topology, IN_PIPES},
    [23] = {"clock_resolution", one_u64, IN_PIPES},
    [24] = {"directory_version", one_u64},
    [25] = {"bpf_programs", NULL, IN_PIPES},
    [26] = {"bpf_types", LIST_OF(MEMBERS({"id", MEMBER_U32}, {"btf", MEMBER_BYTES})), IN_PIPES},
    [27] = {"compression", compression, IN_PIPES},
    [28] = {"cpu_pmu_capabilities", LIST_OF(capability), IN_PIPES},
    [29] = {"clock_data", clock_data, IN_PIPES},
    [30] = {"hybrid_topology", LIST_OF(MEMBERS({"pmu", MEMBER_TEXT}, {"cpus", MEMBER_TEXT}))},
    [31] = {"pmu_capabilities",
            LIST_OF(MEMBERS({"capabilities", MEMBER_LIST32, capability}, {"pmu", MEMBER_TEXT})),
            IN_PIPES},
    [32] = {"cpu_domains", cpu_domains},
    [33] = {"elf_machine", MEMBERS({"machine", MEMBER_U32}, {"flags", MEMBER_U32})},
    [34] = {"cache_line_size", one_u32},
    [35] = {"memory_ranges", LIST_OF(memory_range)},
    [36] = {"boot_id", one_text},

    [129] = {"simpleperf_meta",
             MEMBERS({NULL, MEMBER_REST,
                      MEMBERS({"key", MEMBER_C_STRING}, {"value", MEMBER_C_STRING})})},
    [130] = {"simpleperf_debug_unwind"},
    [131] = {"simpleperf_debug_unwind_files"},
    [133] = {"simpleperf_etm_branches"},

    [193] = {"hiperf_workload", one_text},
    [194] = {"hiperf_record_time", one_text},
    [195] = {"hiperf_off_cpu", one_u64},
    [196] = {"hiperf_driver_host", one_text},
    [198] = {"hiperf_added_counters", one_text},
};

const struct feature_layout *feature_layout(unsigned number) {
    return &layouts[number < PERCH_FEATURE_LIMIT ? number : 0];
}

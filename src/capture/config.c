#include "capture/config.h"

#include <perch/units.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/error.h"
#include "base/text.h"
#include "capture/traces.h"
#include "kernel/host.h"
#include "kernel/rings.h"
#include "unwind/unwind.h"

enum {
    DEFAULT_FREQUENCY = 999,    /* off the beat of anything that runs each millisecond */
    ASSUMED_STACK_RATE = 10000, /* samples a second, of events that have no frequency */
    ASSUMED_PLAIN_RATE = 200000,
    ASSUMED_CALL_RATE = 100000,    /* of probes and system calls, with stacks */
    ASSUMED_SYSCALL_RATE = 800000, /* without */
    PLAIN_SAMPLE_SIZE = 400,
    LEAST_STACK_SIZE = 8 << 10,
    MOST_CALL_STACK_SIZE = 8 << 10,
    LEAST_CALL_STACK_SIZE = 512,
    LEAST_RING_SIZE = 512 << 10,
    DEFAULT_AUX_SIZE = 4 << 20,
    /* How long the draining thread may be kept from running before samples are lost. */
    WANTED_SLACK_MS = 100,
    LEAST_SLACK_MS = 12,
    LEAST_CALL_SLACK_MS = 32, /* a lost hit is a wrong count, and a cut stack only less detail */
};

static uint64_t host_registers(void) {
    struct utsname host;
    return uname(&host) == 0 ? unwind_registers(host.machine) : 0;
}

static bool span_to_size(struct span span, uint64_t *bytes) {
    char text[32];
    return snprintf(text, sizeof text, "%.*s", (int)span.length, span.start) < (int)sizeof text &&
           perch_size_parse(text, 1, bytes, NULL) == 0;
}

static int read_call_graph(struct config *config, const char *text, perch_error *error) {
    if (!text)
        return 0;
    const char *rest = text;
    struct span method = {"", 0}, detail = {"", 0};
    text_next_item(&rest, ',', &method);
    bool has_detail = text_next_item(&rest, ',', &detail);
    uint64_t number = 0;
    bool is_number = has_detail && span_to_number(detail, &number) && number;
    bool is_size = has_detail && span_to_size(detail, &number) && number;

    if (span_equals(method, "dwarf") && (!has_detail || is_size)) {
        /* 64K is the round number for the most that there is. */
        if (!is_number && number == align_up(MAX_USER_STACK, 1024))
            number = MAX_USER_STACK;
        if (number > MAX_USER_STACK)
            return fail(error, PERCH_INVALID, "the kernel copies at most %d bytes of a stack",
                        MAX_USER_STACK);
        config->call_graph = CALL_GRAPH_DWARF;
        config->stack_size = (uint32_t)align_up(number, sizeof(uint64_t));
    } else if (span_equals(method, "fp") &&
               (!has_detail || is_number || span_equals(detail, "defer"))) {
        config->call_graph = CALL_GRAPH_FP;
        config->base.max_stack = (uint32_t)MIN(number, UINT32_MAX);
        config->base.defer_user_chain = has_detail && !is_number;
    } else if (span_equals(method, "lbr") && !has_detail) {
        config->call_graph = CALL_GRAPH_LBR;
    } else if ((span_equals(method, "none") || span_equals(method, "no")) && !has_detail) {
        config->call_graph = CALL_GRAPH_NONE;
    } else {
        return fail(error, PERCH_SYNTAX,
                    "'%s' is not a kind of call graph; those are dwarf[,SIZE], fp[,defer], lbr "
                    "and none",
                    text);
    }
    return 0;
}

static enum call_graph call_graph_for(const struct config *config, const struct event_spec *spec) {
    if (trace_kind_of(spec) != TRACE_NONE)
        return CALL_GRAPH_NONE;
    enum call_graph chosen = spec->call_graph ? spec->call_graph : config->call_graph;
    if (chosen == CALL_GRAPH_OPEN)
        chosen = spec->tracepoint ? CALL_GRAPH_NONE : CALL_GRAPH_DWARF;
    return chosen == CALL_GRAPH_DWARF && !host_registers() ? CALL_GRAPH_FP : chosen;
}

static bool is_syscall(const struct event_spec *spec) {
    return spec->tracepoint && text_starts_with(spec->tracepoint, "raw_syscalls:");
}

bool event_is_call(const struct event_spec *spec) {
    return spec->site_count || is_syscall(spec);
}

static bool wants_every_hit(const struct event_spec *spec) {
    return spec->tracepoint || spec->attr.type == PERF_TYPE_BREAKPOINT ||
           (spec->pmu && text_ends_with(spec->pmu, "probe")) || trace_kind_of(spec) != TRACE_NONE;
}

static void want_stacks(perch_event_options *options, enum call_graph kind,
                        const struct config *config) {
    if (kind == CALL_GRAPH_NONE) {
        options->defer_user_chain = false;
        return;
    }
    /* Beside a copy of the stack, the frame pointers' chain helps where the copy ends. */
    options->sample_fields |= PERF_SAMPLE_CALLCHAIN;
    if (kind == CALL_GRAPH_DWARF) {
        options->user_registers |= host_registers();
        options->user_stack_size = config->stack_size;
    } else if (kind == CALL_GRAPH_LBR) {
        /* The branches hold only callers. The chain gives the place where user space was left. */
        options->branch_filter =
            LBR_CALL_STACK | (PERF_SAMPLE_BRANCH_HW_INDEX & ~config->unknown.branch_sample_type);
    }
}

perch_event_options config_for(const struct config *config, const struct event_spec *spec) {
    perch_event_options options = config->base;
    if (spec->attr.period) {
        bool is_frequency = spec->attr.flags & ATTR_FREQ;
        options.frequency = is_frequency ? spec->attr.period : 0;
        options.period = is_frequency ? 0 : spec->attr.period;
    } else if (trace_kind_of(spec) != TRACE_NONE || (!options.period && !options.frequency)) {
        options.period = wants_every_hit(spec);
        options.frequency = options.period ? 0 : DEFAULT_FREQUENCY;
    }
    /* Asked for the period, a software event ignores a fixed one and samples every hit. */
    if (options.period <= 1)
        options.sample_fields |= PERF_SAMPLE_PERIOD;
    if (spec->tracepoint || trace_kind_of(spec) != TRACE_NONE)
        options.sample_fields |= PERF_SAMPLE_CPU;
    if (spec->site_count)
        options.sample_fields |= PERF_SAMPLE_CPU | PERF_SAMPLE_RAW;
    want_stacks(&options, call_graph_for(config, spec), config);
    if (event_is_call(spec) && options.user_stack_size)
        options.user_stack_size = config->call_stack_size;
    options.wakeup_bytes = (uint32_t)(config->ring_size / (event_is_call(spec) ? 16 : 4));
    return options;
}

void want_side_band(perch_event_options *options) {
    options->record_tasks = options->record_comms = options->record_code_maps = true;
    options->map_build_ids = !options->old_maps;
    options->record_ksymbols = true;
    options->record_deferred_chains = options->defer_user_chain;
}

/* The bytes that one busy CPU writes to its ring in a millisecond. */
static uint64_t flow(const struct config *config, const perch_events *events, bool off_cpu) {
    uint64_t timed = 0,
             untimed = off_cpu ? (uint64_t)ASSUMED_STACK_RATE / 4 * config->stack_size : 0;
    vec_each (spec, &events->parts) {
        if (spec > events->parts.items && spec[-1].index == spec->index)
            continue; /* a CPU runs only one part of an event */
        perch_event_options options = config_for(config, spec);
        uint64_t size = PLAIN_SAMPLE_SIZE + options.user_stack_size;
        uint64_t assumed = options.user_stack_size ? ASSUMED_STACK_RATE : ASSUMED_PLAIN_RATE;
        if (event_is_call(spec) && options.user_stack_size)
            assumed = ASSUMED_CALL_RATE;
        else if (is_syscall(spec))
            assumed = ASSUMED_SYSCALL_RATE;
        if (options.frequency)
            timed += MIN(options.frequency, config->max_frequency) * size;
        else
            untimed = MAX(untimed, assumed * size);
    }
    return (timed + untimed) / 1000;
}

static size_t size_within(uint64_t wanted, uint64_t room) {
    size_t size = ring_size_for(wanted), page = (size_t)getpagesize();
    while (size > page && size + page > room)
        size /= 2;
    return size;
}

/* A sample takes the whole of its stack size in the ring, however little of it is filled. So where
 * the ring must be small, shorter copies are better than lost samples. */
static void choose_sizes(struct config *config, const perch_events *events,
                         const perch_capture_options *options, uint64_t room) {
    bool is_stack_size_given = config->stack_size;
    config->call_stack_size = is_stack_size_given ? config->stack_size : MOST_CALL_STACK_SIZE;
    if (!is_stack_size_given)
        config->stack_size = MAX_USER_STACK;
    if (has_trace_event(events)) {
        config->aux_size = options->aux_size ? ring_size_for(options->aux_size)
                                             : size_within(DEFAULT_AUX_SIZE, room * 3 / 4);
        room -= MIN(room, config->aux_size);
    }
    uint64_t wanted = flow(config, events, options->off_cpu) * WANTED_SLACK_MS;
    config->ring_size = options->ring_size ? ring_size_for(options->ring_size)
                                           : size_within(MAX(wanted, LEAST_RING_SIZE), room);
    while (!is_stack_size_given && config->call_stack_size > LEAST_CALL_STACK_SIZE &&
           (uint64_t)(PLAIN_SAMPLE_SIZE + config->call_stack_size) * ASSUMED_CALL_RATE / 1000 *
                   LEAST_CALL_SLACK_MS >
               config->ring_size)
        config->call_stack_size /= 2;
    while (!is_stack_size_given && config->stack_size > LEAST_STACK_SIZE &&
           flow(config, events, options->off_cpu) * LEAST_SLACK_MS > config->ring_size)
        config->stack_size = (uint32_t)align_up(config->stack_size / 2, LEAST_STACK_SIZE);
    config->slack_ms = config->ring_size / MAX(flow(config, events, options->off_cpu), 1);
}

static int check_events(const perch_events *events, const perch_event_options *options,
                        perch_error *error) {
    bool samples_any = false;
    vec_each (spec, &events->specs) {
        if (options->overwrite || spec->overwrite == CHOICE_YES)
            return fail(error, PERCH_INVALID,
                        "%s cannot be recorded into a ring that is overwritten; --backtrack keeps "
                        "the recent past",
                        spec->name);
        /* duration_time and its like stand on the dummy event, and `stat` works them out. */
        bool is_a_time = spec->attr.type == PERF_TYPE_SOFTWARE &&
                         spec->attr.config == PERF_COUNT_SW_DUMMY && strstr(spec->name, "_time");
        samples_any |= !spec->never_samples && !is_a_time;
    }
    return samples_any
               ? 0
               : fail(error, PERCH_INVALID, "%s can be counted but not sampled; use `perch stat`",
                      events->specs.items[0].name);
}

static struct attr find_unknown_extras(void) {
    struct attr unknown = {0};
    const struct attr branches = {.sample_type = PERF_SAMPLE_BRANCH_STACK,
                                  .branch_sample_type =
                                      LBR_CALL_STACK | PERF_SAMPLE_BRANCH_HW_INDEX};
    if (!kernel_knows((struct attr){.flags = ATTR_BUILD_ID}))
        unknown.flags |= ATTR_BUILD_ID;
    if (!kernel_knows((struct attr){.flags = ATTR_KSYMBOL}))
        unknown.flags |= ATTR_KSYMBOL;
    if (!kernel_knows((struct attr){.read_format = PERF_FORMAT_LOST}))
        unknown.read_format = PERF_FORMAT_LOST;
    if (!kernel_knows(branches))
        unknown.branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX;
    return unknown;
}

int config_make(struct config *config, const perch_events *events,
                const perch_capture_options *options, uint64_t room, perch_error *error) {
    *config = (struct config){.max_frequency =
                                  (uint64_t)host_setting("perf_event_max_sample_rate", INT32_MAX)};
    perch_event_options *base = &config->base;
    int status = load_options(base, options->event_options, error);
    if (status == 0)
        status = read_call_graph(config, options->call_graph, error);
    if (status == 0 && options->branch_filter)
        status = branch_filter_parse(options->branch_filter, &base->branch_filter, error);
    if (status < 0)
        return status;
    if (config->call_graph == CALL_GRAPH_LBR && base->branch_filter)
        return fail(
            error, PERCH_INVALID,
            "the CPU records either branches (-b, -j) or calls (--call-graph lbr), not both");
    config->unknown = find_unknown_extras();
    base->record_switches |= has_trace_event(events); /* its decoder must know who ran */
    status = check_events(events, base, error);
    if (status < 0)
        return status;
    base->sample_fields |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    base->read_format |= PERF_FORMAT_LOST;
    base->identify_all = true;
    base->start_enabled = false;
    base->wakeup_samples = 0;
    /* JIT compilers stamp their code with this clock. A hardware trace needs the kernel's own. */
    if (!base->use_clock && !has_trace_event(events)) {
        base->use_clock = true;
        base->clock = CLOCK_MONOTONIC;
    }
    choose_sizes(config, events, options, room);
    return 0;
}

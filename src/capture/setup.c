#include "capture/setup.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/utsname.h>

#include "analysis/wakeups.h"
#include "base/clock.h"
#include "base/error.h"
#include "capture/config.h"
#include "events/clock.h"
#include "kernel/host.h"

enum {
    MAX_RINGS_TOTAL = 256 << 20,
    MAX_DEFAULT_RING = 64 << 20,
    LEAST_ROOM = 64 << 10,
    MAX_RESCANS = 4,
};

#define AUTO_EVENTS CLEANUP(free_events)

static void free_events(perch_events **events) {
    perch_events_free(*events);
}

static int parse_list(const char *text, perch_events **events, perch_error *error) {
    int status = perch_events_new(NULL, events, error);
    return status < 0 ? status : perch_events_parse(*events, text, error);
}

/* Where the very thing cannot be had, a profile is still better than a refusal. */
static void make_do(struct setup *setup, struct attr *attr, const struct config *config) {
    if (attr->flags & ATTR_FREQ && attr->period > config->max_frequency)
        attr->period = setup->capped_frequency = config->max_frequency;
    attr->flags &= ~config->unknown.flags;
    attr->read_format &= ~config->unknown.read_format;
}

/* Appends a list of events, each with the options that the config has for it. */
static int add_events(struct setup *setup, const perch_events *events, const struct config *config,
                      perch_error *error) {
    size_t first = setup->counters->all.count;
    int status = counters_add(setup->counters, events, &config->base, error);
    for (size_t i = 0; status == 0 && i < events->specs.count; i++) {
        struct counter *counter = &setup->counters->all.items[first + i];
        perch_event_options options = config_for(config, &events->specs.items[i]);
        status = event_attr(events, &events->specs.items[i], &options, &counter->attr, error);
        make_do(setup, &counter->attr, config);
    }
    return status;
}

/* An event of our own, which shares only the ring's settings with the caller's. */
static struct config plain_config(const struct config *config) {
    const perch_event_options *base = &config->base;
    struct config plain = *config;
    plain.base = (perch_event_options){
        .period = 1,
        .inherit = base->inherit,
        .enable_on_exec = base->enable_on_exec,
        .read_format = PERF_FORMAT_LOST,
        .identify_all = true,
        .sample_fields =
            base->sample_fields & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                   PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER),
        .use_clock = base->use_clock,
        .clock = base->clock,
    };
    return plain;
}

/* Wake-ups come as often as waits do, and a shorter copy is joined to the thread's other stacks. */
static int add_wakers(struct setup *setup, struct config *own, perch_error *error) {
    enum { WAKER_STACK_SIZE = 16 << 10 };
    if (perch_format_load("sched:sched_waking", &setup->waking_format, NULL) < 0)
        return 0;
    own->stack_size = MIN(own->stack_size, WAKER_STACK_SIZE);
    own->base.sample_fields |= PERF_SAMPLE_WEIGHT;
    if (own->call_graph == CALL_GRAPH_OPEN)
        own->call_graph = CALL_GRAPH_DWARF;
    AUTO_EVENTS perch_events *events = NULL;
    int status = parse_list("sched:sched_waking/name=" WAKER_EVENT "/", &events, error);
    return status < 0 ? status : add_events(setup, events, own, error);
}

/* A switch is sampled in the kernel. Those who may not look there still get the SWITCH records. */
static int add_off_cpu(struct setup *setup, const struct config *config, perch_error *error) {
    bool has_stacks = host_is_privileged() || host_paranoid() <= PARANOID_KERNEL;
    struct config own = plain_config(config);
    if ((!has_stacks && own.call_graph != CALL_GRAPH_NONE) || own.call_graph == CALL_GRAPH_LBR)
        own.call_graph = CALL_GRAPH_FP;
    struct config waits = own;
    struct utsname host;
    waits.base.record_switches = true;
    waits.base.sample_fields |= PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT;
    if (has_stacks && uname(&host) == 0)
        waits.base.user_registers = futex_register_mask(futex_registers_of(host.machine));
    AUTO_EVENTS perch_events *events = NULL;
    int status =
        parse_list(has_stacks ? "context-switches/name=offcpu-time/" : "dummy/name=offcpu-time/u",
                   &events, error);
    setup->off_cpu_at = setup->counters->all.count;
    if (status == 0)
        status = add_events(setup, events, &waits, error);
    bool sees_fields = host_is_privileged() || host_paranoid() <= PARANOID_TRACEPOINT_DATA;
    return status == 0 && sees_fields ? add_wakers(setup, &own, error) : status;
}

/* Maps and names must be followed even where and while nothing is sampled. */
static struct config take_side_band(struct config *config, bool starts_at_exec) {
    struct config tracker = plain_config(config);
    tracker.call_graph = CALL_GRAPH_NONE;
    tracker.base.enable_on_exec = starts_at_exec;
    want_side_band(&tracker.base);
    tracker.base.record_deferred_chains = config->base.defer_user_chain;
    tracker.base.record_data_maps = config->base.record_data_maps;
    tracker.base.record_cgroups = config->base.record_cgroups;
    config->base.record_data_maps = config->base.record_cgroups = false;
    return tracker;
}

static int add_tracker(struct setup *setup, const struct config *config, perch_error *error) {
    AUTO_EVENTS perch_events *events = NULL;
    int status = parse_list("dummy:u", &events, error);
    if (status == 0)
        status = add_events(setup, events, config, error);
    if (status == 0)
        vec_last(&setup->counters->all)->is_everywhere = true;
    return status;
}

static bool needs_tracker(const struct setup *setup, const perch_events *events,
                          const perch_target *target, const perch_capture_options *options) {
    const struct event_spec *first = &events->specs.items[0];
    return setup->starts_disabled || options->control || target->cpus || target->cgroup ||
           options->whole_cpus || first->cpus || first->inherit == CHOICE_NO;
}

static bool samples_time(const struct counter *counter) {
    const struct attr *attr = &counter->attr;
    return attr->period && (attr_is_clock(attr) || samples_cycles(&counter->spec, &counter->spec));
}

/* A CPU's period runs on from one task into the next, so the shortest has its fair chance. */
static int use_whole_cpus(struct setup *setup, perch_error *error) {
    vec_each (counter, &setup->counters->all) {
        if (counter->spec.index != 0)
            break;
        if (!samples_time(counter) || counter->spec.group_size > 1 ||
            counter->attr.sample_type & PERF_SAMPLE_READ)
            return fail(error, PERCH_INVALID,
                        "--whole-cpus needs cycles or a clock as the first event, in no group");
        if (!counters_widen(setup->counters, counter))
            return fail_memory(error);
        /* Switches would name other tasks, so the tracker reports them. */
        vec_last(&setup->counters->all)->attr.flags |= counter->attr.flags & ATTR_CONTEXT_SWITCH;
        counter->attr.flags &= ~ATTR_CONTEXT_SWITCH;
        if (counter->attr.type == PERF_TYPE_SOFTWARE)
            counter->attr.flags |= ATTR_EXCLUDE_IDLE;
        setup->whole_cpu_count++;
    }
    return 0;
}

/* Either short threads are seen, or what is missed of them is measured. */
static int mind_short_threads(struct setup *setup, const perch_capture_options *options,
                              perch_error *error) {
    perch_counters *counters = setup->counters;
    if (counters->places.kind == OF_ALL_TASKS)
        return 0;
    if (options->whole_cpus)
        return use_whole_cpus(setup, error);
    setup->measures_coverage = samples_time(&counters->all.items[0]);
    /* Only a clock's count is a time. Some versions of perf want one read format for all. */
    if (setup->measures_coverage && counters->all.items[0].attr.type != PERF_TYPE_SOFTWARE)
        vec_each (counter, &counters->all)
            counter->attr.read_format |= BOTH_TIMES;
    return 0;
}

static int add_all_events(struct setup *setup, const perch_events *events,
                          const perch_target *target, const perch_capture_options *options,
                          struct config *config, perch_error *error) {
    const struct places *places = &setup->counters->places;
    perch_event_options *base = &config->base;
    setup->starts_at_exec = places->kind == OF_WORKLOAD;
    setup->starts_disabled = options->start_disabled || options->delay_ns;
    setup->keeps_switches = base->record_switches;
    base->record_switches &= !options->off_cpu;
    base->inherit = !options->no_inherit && places->kind != OF_ALL_TASKS;
    base->enable_on_exec = setup->starts_at_exec && !setup->starts_disabled;
    if (places->kind == OF_ALL_TASKS || target->cpus)
        base->sample_fields |= PERF_SAMPLE_CPU;
    if (places->processes.count)
        base->sample_fields |= PERF_SAMPLE_IDENTIFIER; /* to tell doubled records apart */

    bool has_tracker = needs_tracker(setup, events, target, options);
    struct config tracker;
    if (has_tracker)
        tracker = take_side_band(config, setup->starts_at_exec);
    else
        want_side_band(base);
    int status = add_events(setup, events, config, error);
    if (status == 0 && options->off_cpu)
        status = add_off_cpu(setup, config, error);
    setup->sampled_count = setup->counters->all.count;
    if (status == 0 && has_tracker)
        status = add_tracker(setup, &tracker, error);
    identify_events(setup->counters);
    return status;
}

/* A thread that is born while we attach inherits the events only if its parent has them by then.
 * There is no telling, so it gets its own as well, and the doubled records are dropped later. */
static int attach(struct setup *setup, perch_error *error) {
    perch_counters *counters = setup->counters;
    int status = counters_open_places(counters, error);
    for (int i = 0; status == 0 && i < MAX_RESCANS; i++) {
        status = places_add_new_threads(&counters->places, error);
        if (status < 0 || counters->opened_places == counters->places.all.count)
            break;
        setup->has_late_threads = true;
        status = counters_open_places(counters, error);
    }
    return status;
}

static int set_filters(struct setup *setup, const perch_events *events, const char *const *filters,
                       perch_error *error) {
    int status = 0;
    for (size_t i = 0; status == 0 && filters && i < perch_events_count(events); i++)
        if (filters[i])
            status = perch_counters_set_filter(setup->counters, i, filters[i], error);
    return status;
}

static int open_events(struct setup *setup, const perch_events *events, const perch_target *target,
                       const perch_capture_options *options, struct config *config,
                       perch_error *error) {
    int status = counters_new(target, ON_EVERY_CPU, &setup->counters, error);
    if (status == 0)
        status = add_all_events(setup, events, target, options, config, error);
    if (status == 0)
        status = mind_short_threads(setup, options, error);
    if (status == 0 && !options->no_inherit &&
        !left_out_find(&setup->left_out, &setup->counters->places))
        status = fail_memory(error);
    if (status == 0)
        status = attach(setup, error);
    return status < 0 ? status : set_filters(setup, events, options->filters, error);
}

static bool has_steady_rate(const struct setup *setup) {
    for (size_t i = 0; i < setup->sampled_count; i++) {
        const struct counter *counter = &setup->counters->all.items[i];
        if (!samples_time(counter) || !(counter->attr.flags & ATTR_FREQ))
            return false;
    }
    return true;
}

/* How much memory is left to lock depends on the user's other programs, so only trying tells. The
 * attrs depend on the size of the rings, so each try starts afresh. */
static int open_with_rings(struct setup *setup, const perch_events *events,
                           const perch_target *target, const perch_capture_options *options,
                           perch_error *error) {
    uint64_t cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN), page = (uint64_t)getpagesize();
    uint64_t room = MIN(MAX_RINGS_TOTAL / cpus, MAX_DEFAULT_RING) + page;
    for (room = MIN(room, host_lockable_bytes() / cpus);; room /= 2) {
        struct config config;
        int status = config_make(&config, events, options, room, error);
        if (status == 0)
            status = open_events(setup, events, target, options, &config, error);
        if (status < 0)
            return status;
        setup->slack_ms = has_steady_rate(setup) ? config.slack_ms : 0;
        status =
            rings_map(&setup->rings, setup->counters, config.ring_size, config.aux_size, error);
        if (status != -E2BIG || options->ring_size || room < LEAST_ROOM)
            return status;
        room = config.ring_size + config.aux_size + 2 * page;
        setup_free(setup);
    }
}

static bool lacks_cycles(const perch_events *events) {
    vec_each (part, &events->parts)
        if (samples_cycles(part, &events->parts.items[part->leader]) && !can_sample(part))
            return true;
    return false;
}

static int open_with_clock(struct setup *setup, const perch_events *events,
                           const perch_target *target, const perch_capture_options *options,
                           perch_error *error) {
    perch_event_options wishes;
    AUTO_EVENTS perch_events *clocks = NULL;
    int status = load_options(&wishes, options->event_options, error);
    if (status == 0)
        status = perch_events_new(NULL, &clocks, error);
    if (status == 0)
        status = events_replace_cycles(clocks, events, wishes.exclude_kernel, error);
    if (status == 0)
        status = open_with_rings(setup, clocks, target, options, error);
    setup->lacks_cycles = true;
    return status;
}

static int open_or_use_clock(struct setup *setup, const perch_events *events, bool is_default,
                             const perch_target *target, const perch_capture_options *options,
                             perch_error *error) {
    if (lacks_cycles(events))
        return open_with_clock(setup, events, target, options, error);
    int status = open_with_rings(setup, events, target, options, error);
    if (!is_default || (status != -EOPNOTSUPP && status != -EBUSY))
        return status;
    /* If the clock fails too, the first failure is the one that names the cause. */
    setup_free(setup);
    return open_with_clock(setup, events, target, options, NULL) < 0 ? status : 0;
}

static bool fell_to_user(const struct setup *setup) {
    vec_each (counter, &setup->counters->all)
        if (counter->spec.index == 0 && counter->fell_to_user)
            return true;
    return false;
}

static void tell_of_probe(const struct counter *probe, const perch_listener *listener) {
    if (probe->spec.site_count && !probe->stand_in.id)
        notify(listener, "%s has no fields, because tracefs cannot be written", probe->spec.name);
    if (probe->spec.stops_exceptions)
        notify(listener,
               "%s replaces the return address, so an exception that passes through the function "
               "ends the program",
               probe->spec.name);
}

void setup_tell_of_limits(const struct setup *setup, const perch_listener *listener) {
    const struct counter *all = setup->counters->all.items;
    places_tell_of_forbidden(&setup->counters->places, listener);
    if (setup->lacks_cycles && !setup->has_default_event)
        notify(listener, "this machine cannot sample cycles, so cpu-clock is sampled");
    vec_each (counter, &setup->counters->all)
        tell_of_probe(counter, listener);
    if (setup->capped_frequency)
        notify(listener, "sampling at %" PRIu64 " Hz, which is kernel.perf_event_max_sample_rate",
               setup->capped_frequency);
    if (fell_to_user(setup))
        notify(listener, "sampling user space only, because %s; see `perch doctor`",
               examine(TOPIC_PARANOID).state);
    if (setup->off_cpu_at != SIZE_MAX && all[setup->off_cpu_at].attr.flags & ATTR_EXCLUDE_KERNEL)
        notify(listener, "without privileges, short waits have no stacks and show as [off-cpu], "
                         "and no wait has a waker");
    else if (setup->off_cpu_at != SIZE_MAX && !setup->waking_format)
        notify(listener, "waits have no wakers, which take tracepoints; see `perch doctor`");
}

static int store_formats(struct setup *setup, const char *tracefs, perch_error *error) {
    AUTO_VEC VEC(const char *) names = {0};
    vec_each (counter, &setup->counters->all)
        if (counter_tracepoint(counter) && !vec_push(&names, counter_tracepoint(counter)))
            return fail_memory(error);
    return make_tracing_data(tracefs, names.items, names.count, &setup->tracing_data, error);
}

int setup_open(struct setup *setup, const perch_events *events, const perch_target *target,
               const perch_capture_options *options, perch_error *error) {
    *setup = (struct setup){.rings = NO_RINGS, .off_cpu_at = SIZE_MAX};
    perch_target loaded;
    int status = load_options(&loaded, target, error);
    AUTO_EVENTS perch_events *defaults = NULL;

    if (status == 0 && !events) {
        status = parse_list("cycles", &defaults, error);
        events = defaults;
    }
    if (status == 0 && !events->specs.count)
        status = fail(error, PERCH_INVALID, "the list of events is empty");
    if (status == 0)
        status = open_or_use_clock(setup, events, defaults, &loaded, options, error);
    if (status < 0)
        return status;

    setup->has_default_event = defaults;
    setup->tracing_data = out_to_memory();
    return store_formats(setup, events->tracefs, error);
}

void setup_free(struct setup *setup) {
    rings_free(&setup->rings);
    perch_counters_close(setup->counters);
    out_free(&setup->tracing_data);
    perch_format_free(setup->waking_format);
    left_out_free(&setup->left_out);
    *setup = (struct setup){.rings = NO_RINGS, .off_cpu_at = SIZE_MAX};
}

uint64_t setup_now(const struct setup *setup) {
    const struct attr *attr = &setup->counters->all.items[0].attr;
    return attr->flags & ATTR_USE_CLOCKID ? clock_ns(attr->clockid) : 0;
}

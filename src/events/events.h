/* A list of events as the kernel needs it: flat, in groups, and each on one PMU. */
#pragma once

#include <perch/events.h>

#include "base/arena.h"
#include "base/vec.h"
#include "records/attr.h"

enum { MAX_USER_STACK = 65528 };

/* The branch filter that makes the last branch records a stack of calls in user space. */
#define LBR_CALL_STACK                                                                             \
    (PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_NO_FLAGS |       \
     PERF_SAMPLE_BRANCH_NO_CYCLES)

/* The bits of an attr's aux_action. */
enum { AUX_START_PAUSED = 1, AUX_PAUSE = 2, AUX_RESUME = 4 };

/* A choice that an event may leave to the options. */
enum choice { CHOICE_OPEN, CHOICE_NO, CHOICE_YES };

/* From the term "call-graph". */
enum call_graph {
    CALL_GRAPH_OPEN,
    CALL_GRAPH_NONE,
    CALL_GRAPH_FP,
    CALL_GRAPH_DWARF,
    CALL_GRAPH_LBR
};

enum { MAX_PROBE_SITES = 1024 };

/* One place of a probe. */
struct probe_site {
    uint64_t offset;    /* as in the attr's config2 */
    uint64_t semaphore; /* the offset in the file of a count that the kernel raises, or 0 */
    const char *fields; /* as tracefs takes them */
};

/* What one perf_event_open call opens. Its strings last as long as the list. */
struct event_spec {
    const char *name;      /* as typed, or a wildcard's match */
    const char *part_name; /* the same, or "cpu_atom/cycles/" if the event has several parts */
    uint32_t index;        /* the event's public number, which its parts share: sum them */
    uint32_t leader;       /* a position in `specs`; members follow their leader directly */
    uint32_t group_size;   /* 1 for an event on its own */

    /* All that the event itself says: type, configs, modifiers, period and so on. A probe's config1
     * points at its function or path. */
    struct attr attr;

    /* A generic event that is aimed at one kind of core, as that core's PMU knows it. Arm's kernels
     * before 6.6 cannot aim one. The type is 0 if there is no such code. */
    uint32_t own_type;
    uint64_t own_config;

    const char *pmu;        /* its name in sysfs, or NULL when none was looked up */
    const char *cpus;       /* the only CPUs that it opens on, as "0-7", or NULL */
    bool is_core;           /* on a PMU that was looked up and belongs to CPU cores */
    bool is_uncore;         /* it counts for a whole package, so it cannot follow a task */
    const char *tracepoint; /* "system:name", or NULL */
    const char *unit;       /* of a count times `scale`, or NULL */
    double scale;           /* never 0 */

    /* Of a kprobe or uprobe. The attr names the first. */
    const struct probe_site *sites;
    uint32_t site_count;
    bool stops_exceptions; /* it is a return probe, in a file that has handlers for them */

    bool names_pmu;     /* it was written as "pmu/terms/" */
    bool is_renamed;    /* by the term name= */
    bool has_privilege; /* u, k or h was given: do not fall back to user space */
    bool has_guest; /* G or H was given; else exclude_guest is a default, which some PMUs refuse */
    bool most_precise;  /* P: the attr asks for 3; step down until the kernel agrees */
    bool samples_group; /* S: only the leader samples, and it reads the members */
    bool weak_group;    /* W: if the group does not fit, open its members on their own */
    bool never_samples; /* it is only counted, whatever the options say */
    enum choice inherit, overwrite, time;
    enum call_graph call_graph; /* for DWARF, the options must name the registers */
};

struct perch_events {
    VEC(struct event_spec) specs;
    VEC(const char *) names; /* by public number */

    /* The same, before groups are split by PMU. Here, `leader` is a position in `parts`. */
    VEC(struct event_spec) parts;

    const char *sysfs, *tracefs; /* the latter is NULL until it is needed */
    bool is_this_machine;
    struct pmu_set *pmus; /* NULL until one is needed */
    struct arena arena;
};

/* The attr that opens `spec`, which is one of `events`. `options` has been through load_options.
 * It is a pure function. The size is 128 unless a later field is set. Members are never disabled,
 * so they start and stop with their leader. */
int event_attr(const perch_events *events, const struct event_spec *spec,
               const perch_event_options *options, struct attr *attr, perch_error *error);

/* A part of an attr that a kernel or a PMU may lack: the `mask` bits of the field at `offset`. */
struct attr_feature {
    const char *name; /* its option in perch_event_options, or its bit there */
    uint8_t offset, width;
    uint64_t mask;
    const char *since; /* the Linux version that brought it, for messages only; may be NULL */
};

/* Newest first, and each before any that it depends on: take them off an attr that was refused,
 * in order, until the answer changes. The last one taken off is what the kernel lacks. */
extern const struct attr_feature attr_features[];
extern const size_t attr_feature_count;

bool attr_has_feature(const struct attr *attr, const struct attr_feature *feature);

/* Also takes off the sample fields that go with it, and refits the attr's size. */
void attr_remove_feature(struct attr *attr, const struct attr_feature *feature);

/* Reads a list such as "any_call,u" as PERF_SAMPLE_BRANCH_* bits. */
int branch_filter_parse(const char *text, uint64_t *filter, perch_error *error);

/* Appends the tracing data block for these tracepoints, or nothing if there are none. Each is
 * "system:name". A NULL `tracefs` is this machine's. */
struct out;
int make_tracing_data(const char *tracefs, const char *const *tracepoints, size_t count,
                      struct out *out, perch_error *error);

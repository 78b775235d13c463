/* Where the time went, as a table of functions or of any other keys.
 * Threads: any number of these calls may run at once. */
#ifndef PERCH_REPORT_H
#define PERCH_REPORT_H

#include <perch/samples.h>

PERCH_BEGIN_DECLS

typedef enum perch_call_graph {
    PERCH_GRAPH_CALLERS, /* under each row, who called it; perf's order "callee" */
    PERCH_GRAPH_CALLEES, /* what it called; perf's order "caller" */
    PERCH_GRAPH_NONE,
} perch_call_graph;

typedef enum perch_children {
    PERCH_CHILDREN_SHOWN, /* a column has the cost with all that was called; rows go by self cost */
    PERCH_CHILDREN_FIRST, /* rows go by that column */
    PERCH_CHILDREN_NONE,
} perch_children;

/* How the calls under a row are written. */
typedef enum perch_chains {
    PERCH_CHAINS_TREE,
    /* perf's "folded": a line for each whole chain, which starts with its... */
    PERCH_CHAINS_PERCENT,
    PERCH_CHAINS_PERIOD,
    PERCH_CHAINS_COUNT, /* of samples */
} perch_chains;

typedef struct perch_report_options {
    size_t size;
    /* What makes a row: "comm,dso,sym" by default. A list of comm, pid, tid, cpu, cgroup, event,
     * host, label:KEY, dso, sym, srcline and field:NAME; for off-CPU time wait, waker and lock; for
     * branch stacks dso_from, sym_from, dso_to, sym_to and mispredict; for memory samples mem,
     * snoop, tlb and latency. */
    const char *sort;
    perch_children children;
    perch_call_graph call_graph;
    double percent_limit; /* leave out rows below this share */
    double graph_limit;   /* and calls below this one; 0.5 by default */
    unsigned graph_depth; /* calls to show in a chain; all by default */
    bool by_latency;      /* a memory sample weighs as much as it waited */
    bool show_samples;    /* a column with their number */
    bool json;
    bool color;

    /* The columns, in the order by which rows go: a list of overhead, overhead_children, sample,
     * period and sort keys. It takes the place of `children`. */
    const char *fields;
    const char *separator; /* between cells, in place of padding; in a cell it becomes "." */
    perch_chains chains;
    unsigned max_stack; /* look at this many frames of each stack, from the innermost */
    unsigned width;     /* of the summary: from 72 up to the default, 100 */
    bool inverted;      /* with PERCH_GRAPH_CALLEES and no children: chains from the root down */
    bool hierarchy;     /* rows are nested by their keys, and have no children */
    bool hide_unnamed;  /* leave out the samples in code without a name, and such callers */
    bool quiet;         /* rows only */

    /* In place of the tables. Of the other options, only `color` and `width` apply. */
    bool summary;     /* one screen for people, whose wording and layout may change */
    bool header_only; /* the machine, the command and the events */
} perch_report_options;

/* Writes to `fd`, which stays open. */
PERCH_API int perch_report(const perch_input *input, const perch_report_options *options, int fd,
                           perch_error *error);

PERCH_END_DECLS

#endif

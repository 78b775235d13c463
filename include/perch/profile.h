/* A profile: the weights of one event's samples, summed by function and by stack.
 *
 * All that a profile lends lasts as long as it does. It is for one thread at a time, because
 * callers, callees and the tree are worked out on first use. What it has lent never changes, so any
 * thread may read that.
 */
#ifndef PERCH_PROFILE_H
#define PERCH_PROFILE_H

#include <perch/samples.h>

PERCH_BEGIN_DECLS

typedef struct perch_profile perch_profile;

/* Reads every path of `input`: recordings, text and folders of them. It takes the first
 * event that has samples and passes the filters. Fails with PERCH_NO_SAMPLES if there are none. */
PERCH_API int perch_profile_open(const perch_input *input, perch_profile **profile,
                                 perch_error *error);
PERCH_API void perch_profile_close(perch_profile *profile);

/* What was measured, and how far it can be trusted. */
typedef struct perch_quality {
    const char *event;
    const char *unit; /* of every weight: "nanoseconds", "samples", "count" or a field's name */
    uint64_t weight;  /* of the whole profile */

    /* These count the samples of every event that passes the filters. */
    uint64_t samples, lost;
    uint64_t complete_stacks, joined_stacks, cut_stacks; /* the rest could not be checked */
    uint64_t frames, named_frames;
    bool is_poor; /* so much is lost, missed, cut or unnamed that a report would warn */

    uint64_t cpu_time_ns, missed_ns; /* as in a perch_capture_summary, for the whole recording */
    uint64_t stackless_waits, stackless_ns; /* off-CPU time for which no stack could be had */
} perch_quality;

PERCH_API const perch_quality *perch_profile_quality(const perch_profile *profile);

/* One function, over all threads. */
typedef struct perch_row {
    const char *label;       /* as in perch_frame */
    const char *binary_name; /* NULL when it is not known */
    uint64_t samples, self;  /* in its own code */
    uint64_t total;          /* with all that it calls; a recursive call counts once */
} perch_row;

/* Rows go by self cost, the highest first. NULL past the last. */
PERCH_API const perch_row *perch_profile_row(const perch_profile *profile, size_t index);

/* A direct call between two functions. The items of a list come heaviest first. */
typedef struct perch_call {
    const perch_row *row; /* the other function */
    uint64_t weight;      /* of the stacks that have the call */
    const struct perch_call *next;
} perch_call;

/* For one of the profile's rows, these lend the first call, or NULL if there is none. */
PERCH_API int perch_profile_callers(perch_profile *profile, const perch_row *row,
                                    const perch_call **first, perch_error *error);
PERCH_API int perch_profile_callees(perch_profile *profile, const perch_row *row,
                                    const perch_call **first, perch_error *error);

/* A distinct path of names from the start of a thread. Children come heaviest first. */
typedef struct perch_tree {
    const char *label; /* NULL for the root; "[truncated]" holds the cut stacks */
    uint64_t self, total;
    const struct perch_tree *parent, *first_child, *next_sibling; /* each may be NULL */
} perch_tree;

PERCH_API int perch_profile_tree(perch_profile *profile, const perch_tree **root,
                                 perch_error *error);

PERCH_END_DECLS

#endif

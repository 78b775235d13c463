/* Comparing two profiles, and telling a real change from sampling noise.
 * Threads: any number of these calls may run at once. */
#ifndef PERCH_DIFF_H
#define PERCH_DIFF_H

#include <perch/samples.h>

PERCH_BEGIN_DECLS

typedef struct perch_diff_options {
    size_t size;
    const char *format; /* "text" (the default), "json", "svg" or "html" */
    const char *title;  /* of a flame graph or page */
    bool color;         /* for text */
    bool children;      /* a function's cost includes that of its callees */
    bool by_share;      /* judge shares, not costs: for runs that differ in length or load */

    /* A regression is a growth beyond noise and of more than `threshold` percent, in the total or
     * in a function that has at least `least_share` percent of the new profile. */
    bool find_regressions;
    double threshold, least_share;

    /* Only `new_input` is read: folded text with an old and a new count on each line. */
    bool two_counts;
} perch_diff_options;

/* Writes the comparison to `fd`, which stays open. Each input may be recordings, text or
 * folders of them; functions are matched by name. Returns the number of regressions, and names
 * each in a note to the listener of `new_input`. */
PERCH_API int perch_diff(const perch_input *old_input, const perch_input *new_input,
                         const perch_diff_options *options, int fd, perch_error *error);

PERCH_END_DECLS

#endif

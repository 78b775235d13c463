/* Where the time went within one function, line by line or instruction by instruction.
 * Threads: any number of these calls may run at once. */
#ifndef PERCH_ANNOTATE_H
#define PERCH_ANNOTATE_H

#include <perch/samples.h>

PERCH_BEGIN_DECLS

typedef struct perch_annotate_options {
    size_t size;
    /* As a report shows it. The last parts of a qualified name do if only one function has them;
     * otherwise the listener hears the choices. By default, the hottest that can be shown. */
    const char *function;
    const char *source_dirs; /* separated by colons; tried before the paths that were compiled in */
    bool instructions;       /* disassemble, which needs Capstone and the build that was recorded */
} perch_annotate_options;

/* Writes to `fd`, which stays open. A line's self cost includes the code that was inlined there. */
PERCH_API int perch_annotate(const perch_input *input, const perch_annotate_options *options,
                             int fd, perch_error *error);

PERCH_END_DECLS

#endif

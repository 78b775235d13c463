/* What a recording holds, and how far it can be trusted.
 * Threads: any number of these calls may run at once. */
#ifndef PERCH_INFO_H
#define PERCH_INFO_H

#include <perch/samples.h>

PERCH_BEGIN_DECLS

typedef struct perch_info_options {
    size_t size;
    bool json;
} perch_info_options;

/* Writes to `fd`, which stays open. The counts are of the whole recording: the input's filters
 * apply only to the figures about stacks and names. */
PERCH_API int perch_info(const perch_input *input, const perch_info_options *options, int fd,
                         perch_error *error);

PERCH_END_DECLS

#endif

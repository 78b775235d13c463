/* What this machine allows the calling process to measure. Asking changes nothing.
 * Threads: any number of these calls may run at once. */
#ifndef PERCH_DOCTOR_H
#define PERCH_DOCTOR_H

#include <perch/common.h>

PERCH_BEGIN_DECLS

typedef struct perch_finding {
    const char *topic;  /* a static string, such as "locked memory" */
    char state[128];    /* how things stand */
    char prevents[192]; /* empty when nothing is in the way */
    char remedy[192];   /* the command that lifts it; likewise */
} perch_finding;        /* its layout is final */

/* Examines topic `index`, or returns false past the last. */
PERCH_API bool perch_doctor_examine(size_t index, perch_finding *finding);

PERCH_END_DECLS

#endif

/* A table of the functions that are hot now, for a live view.
 * Threads: a table and its samples are for one thread at a time. */
#ifndef PERCH_TOP_H
#define PERCH_TOP_H

#include <perch/samples.h>

PERCH_BEGIN_DECLS

typedef struct perch_top perch_top;

/* `samples`, usually from perch_capture_samples, outlives the table. Only its first event counts,
 * on every kind of core. */
PERCH_API int perch_top_open(perch_samples *samples, perch_top **top, perch_error *error);
PERCH_API void perch_top_close(perch_top *top);

/* Takes samples that are ready, but not so many that a display stalls. Returns 1 if there may be
 * more at once, -EAGAIN when there are none for now, and 0 at the end. */
PERCH_API int perch_top_read(perch_top *top, perch_error *error);

/* Lends plain text that fits `rows` and `columns` until the next call. Each call halves the weight
 * of all that came before it. */
PERCH_API int perch_top_table(perch_top *top, unsigned rows, unsigned columns, const char **text,
                              perch_error *error);

PERCH_END_DECLS

#endif

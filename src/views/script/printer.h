/* Lines that wait to become text. While the caller reads on, another thread names their calls,
 * spells and writes them. A batch holds copies of all that its text needs. */
#pragma once

#include "views/script/text.h"

/* How an event's samples are shown. It lasts as long as the printer. */
struct style {
    unsigned fields;
    const perch_format *late_format; /* prints the raw data, if that needs nothing else */
    struct span name;                /* padded */
};

struct line {
    struct line_start start;
    const struct style *style; /* NULL for a line that is all in `before` */
    uint64_t period, ip;
    /* Where its parts end in the batch's bytes and calls. Each starts where the last one ended. */
    uint32_t raw_end, before_end, after_end, calls_end;
};

struct line_batch {
    _Alignas(CACHE_LINE) VEC(struct line) lines;
    struct out bytes;
    VEC(uint32_t) calls;                        /* locations */
    VEC(const struct location *) new_locations; /* since the last batch */
};

struct printer;

/* NULL when memory runs out. */
struct printer *printer_new(perch_samples *samples, int fd);
void printer_free(struct printer *printer);

/* The batch to fill, which is empty. */
struct line_batch *printer_batch(struct printer *printer);
bool printer_has_enough(const struct printer *printer, const struct line_batch *batch);

/* The first has that batch written soon, and the second returns when all have been. */
int printer_send(struct printer *printer, perch_error *error);
int printer_flush(struct printer *printer, perch_error *error);

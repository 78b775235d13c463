/* The records with which a file begins in the middle of a capture: what is alive by then. */
#pragma once

#include "machine/machine.h"

/* Zeroed, it is empty. */
struct preamble {
    struct out records;
    size_t position;
    struct decoder *decoder;
};

/* Gives the announcer for an empty preamble. Its `records` are NULL when memory runs out. */
struct announcer preamble_begin(struct preamble *preamble, const struct event_list *events);

/* Returns 1 and lends a record, or 0 after the last, and then holds no memory. */
int preamble_next(struct preamble *preamble, const perch_record **result, perch_error *error);

void preamble_free(struct preamble *preamble);

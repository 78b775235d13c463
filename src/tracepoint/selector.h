/* One field, picked by name from whichever tracepoints have it: `field:NAME` on the command line.
 */
#pragma once

#include "tracepoint/tracing.h"

/* Set `name`, which must outlive it, and zero the rest. It owns nothing, and serves one thread and
 * one recording. */
struct selector {
    const char *name;
    const perch_format *format; /* the last one seen, and its field */
    const perch_field *field;
};

/* Fails, and lists the fields that there are, if no tracepoint of the recording has this one. A
 * pipe's formats are known from its first sample on. */
int selector_check(const struct selector *selector, const struct tracing *tracing,
                   perch_error *error);

/* The same, and it fails as well for a field that is not a number. */
int selector_check_number(const struct selector *selector, const struct tracing *tracing,
                          perch_error *error);

/* These return false, and write nothing, if the sample lacks the field. `format` may be NULL. */
bool selector_read(struct selector *selector, const perch_format *format, const uint8_t *raw,
                   size_t raw_size, perch_field_value *value);

/* A negative number weighs 0. */
bool selector_weight(struct selector *selector, const perch_format *format, const uint8_t *raw,
                     size_t raw_size, uint64_t *weight);

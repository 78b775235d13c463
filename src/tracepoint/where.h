/* The filter of --where: a C expression over a tracepoint's fields. It serves one thread and one
 * recording. */
#pragma once

#include "tracepoint/tracing.h"

struct where;

int where_parse(const char *text, struct where **where, perch_error *error);
void where_free(struct where *where);

/* Fails, and says why, if the expression fits none of the recording's tracepoints: a field is
 * misspelt, say. A pipe's formats are known from its first sample on. */
int where_check(struct where *where, const struct tracing *tracing, perch_error *error);

/* Returns 1 if the sample matches, or 0. One that lacks a field which the answer depends on does
 * not match, nor does one whose `format` is NULL. It fails only when memory runs out. */
int where_test(struct where *where, const perch_format *format, const uint8_t *raw, size_t raw_size,
               perch_error *error);

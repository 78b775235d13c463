/* A tracepoint's fields as the line of text that its `print fmt` describes. */
#pragma once

#include <perch/tracepoint.h>

#include "base/out.h"

/* Names kernel addresses, for %ps and %pS. */
struct symbol_namer {
    void *context;
    /* The function that holds `ip` and how far into it that is, or NULL. */
    const char *(*name)(void *context, uint64_t ip, uint64_t *offset);
};

/* Whether printing may call the namer. If not, it reads nothing but the format and the data. */
bool tracepoint_needs_symbols(const perch_format *format);

/* Gives the addresses that printing this sample would name. Start with *position at 0. */
bool tracepoint_next_symbol(const perch_format *format, const uint8_t *raw, size_t raw_size,
                            size_t *position, uint64_t *ip);

/* Writes what `perf script` shows after the event's name, on one line. The only control code is a
 * tab that the format itself has. Any number of threads may print with one format. `namer` may be
 * NULL. */
void tracepoint_print(const perch_format *format, const uint8_t *raw, size_t raw_size,
                      const struct symbol_namer *namer, struct out *out);

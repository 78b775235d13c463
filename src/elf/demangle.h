/* From a symbol to the name that its function has in the source. */
#pragma once

#include <stddef.h>

#include "base/text.h"

/* A longer name loses its template arguments. If that does not help, it stays mangled. */
enum { MAX_DEMANGLED_SIZE = 8192 };

struct demangled {
    size_t length;
    char text[MAX_DEMANGLED_SIZE];
};

/* The name without its parameters, in `buffer`, if the symbol's own form tells its language. Any
 * other is returned as it is. */
const char *demangle(const char *name, struct demangled *buffer);

/* The same, but a C++ name has its parameters. A compiler's copies of a function give the same. */
const char *demangle_signature(const char *name, struct demangled *buffer);

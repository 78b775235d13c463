#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A longer name is refused, since a short mangled one can expand without practical end. */
enum { MAX_DEMANGLED_SIZE = 8192 };

struct demangled {
    size_t length;
    char text[MAX_DEMANGLED_SIZE];
};

/* A C++ or Rust name without its parameters, in `buffer`. Any other name is returned as it is. */
const char *demangle(const char *name, struct demangled *buffer);

/* The same, but a C++ name has its parameters. A compiler's copies of a function give the same. */
const char *demangle_signature(const char *name, struct demangled *buffer);

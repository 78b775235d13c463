/* The schemes that only spell a name with other letters. */
#pragma once

#include "elf/demangle.h"

/* The name in `buffer` if its form tells its language, as that of OCaml, Fortran, Pascal and
 * Objective-C does. Any other is returned as it is. */
const char *respell(const char *name, struct demangled *buffer);

/* The languages whose symbols could also be those of C. */
enum dialect { DIALECT_NONE, DIALECT_ADA, DIALECT_HASKELL, DIALECT_GCCGO };

/* The one that a symbol would have to be from, if it is not plain. */
enum dialect dialect_possible(const char *name);

/* Whether only a binary with code in this language has such a symbol. */
bool dialect_is_shown_by(enum dialect dialect, const char *name);

const char *respell_as(enum dialect dialect, const char *name, struct demangled *buffer);

/* Returns false, and adds nothing, if there is no room. */
bool demangled_add(struct demangled *result, const char *text, size_t length);

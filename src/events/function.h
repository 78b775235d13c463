/* Finding a function in an ELF file, to put a uprobe on it. */
#pragma once

#include <perch/common.h>

/* `name` may be mangled or not. `offset` counts from the start of the file. */
int function_offset(const char *path, const char *name, uint64_t *offset, perch_error *error);

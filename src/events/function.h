/* Finding the code in an ELF file that a uprobe names. */
#pragma once

#include "unwind/returns.h"

/* Both append distinct vaddrs, and at least one. The binary has an image. */

/* The start of each function of this name, which may be mangled or not. */
int find_functions(struct binary *binary, const char *name, vaddr_list *starts, perch_error *error);

/* Where a line begins in each function, or inlined copy of one, that has code for it. */
int find_line(struct binary *binary, const char *file, uint32_t line, vaddr_list *starts,
              perch_error *error);

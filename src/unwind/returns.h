/* The instructions at which a function returns. */
#pragma once

#include "binary/files.h"

typedef VEC(uint64_t) vaddr_list;

/* Appends those of the function that starts at `start`. Returns 1 if every call that returns does
 * so at one of them, 0 if that is not sure, as after a tail call, and -1 when memory runs out. */
int function_returns(struct binary *binary, uint64_t start, vaddr_list *returns);

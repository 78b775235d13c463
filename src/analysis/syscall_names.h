/* The names of system calls, by the architecture that was recorded. */
#pragma once

#include "base/text.h"

/* `arch` is as uname spells it, or NULL. `is_32_bit` is about the process. Returns false if the
 * number has no name here. */
bool syscall_name(const char *arch, bool is_32_bit, uint64_t number, struct span *name);

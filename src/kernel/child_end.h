/* The end of a child process, as something to poll. */
#pragma once

#include <perch/common.h>
#include <sys/types.h>

/* Returns a descriptor that becomes readable when the child has ended, and stays so, or a negative
 * errno. The child is left for the caller to reap. */
int child_end_open(pid_t pid, perch_error *error);

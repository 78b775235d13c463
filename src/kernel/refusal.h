/* The words for a failure of perf_event_open. */
#pragma once

#include "kernel/open.h"

/* Works out why the kernel answered `code`, a negative errno, and what would help. */
int fail_to_open(const struct opening *opening, int code, perch_error *error);

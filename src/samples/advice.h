/* For each way in which a stack is cut or an address lacks a name: its cause, and the remedy. */
#pragma once

#include "samples/driver.h"

/* `binary` is where the stack ends, or for a scanned one where scanning began. It may be NULL. */
const char *advice_on_cut(const perch_samples *samples, perch_stack_state state,
                          struct binary *binary);

/* `is_sampled` tells a sampled address from a caller's. */
const char *advice_on_names(const perch_samples *samples, struct binary *binary, bool is_sampled);

/* What a report with the keys wait, waker or lock does to its profile. */
#pragma once

#include "profile/keys.h"
#include "profile/waits.h"

static inline bool keys_ask_for_waits(const struct keys *keys) {
    return keys_have(keys, KEY_WAIT, KEY_LOCK);
}

/* Fills the two zeroed results, which the caller frees even after a failure. */
int report_load_waits(const struct keys *keys, const perch_input *input, struct profile *profile,
                      struct idle_threads *idle, perch_error *error);

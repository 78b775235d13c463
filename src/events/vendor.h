/* The names that CPU vendors give their events, through libpfm4. It starts at the first call.
 * Its header has a perf_event_attr of its own, so no other file includes it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct vendor_code {
    uint32_t type;
    uint64_t config, config1, config2;
};

/* Takes "EVENT:MASK", "event.mask" or "pmu::EVENT:MASK". */
bool vendor_encode(const char *name, struct vendor_code *code);

/* Calls `visit` for each event of this CPU until it returns false, and returns that. */
typedef bool vendor_visitor(void *context, const char *name, const char *description);
bool vendor_each(vendor_visitor *visit, void *context);

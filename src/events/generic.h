/* The events that the kernel names for every machine: hardware, software and cache. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct generic_event {
    const char *name, *alias; /* the latter may be NULL */
    uint32_t type;
    uint64_t config;
    const char *description;
};

/* The hardware and software events. */
extern const struct generic_event generic_events[];
extern const size_t generic_event_count;

/* Also reads cache events in each of perf's spellings, and raw codes such as "r1a8". */
bool generic_find(const char *name, uint32_t *type, uint64_t *config);

enum { CACHE_TEXT_SIZE = 80 };

/* Returns false for what no cache does, such as a store to the instruction cache. */
bool cache_event_describe(uint64_t config, char name[CACHE_TEXT_SIZE],
                          char description[CACHE_TEXT_SIZE]);

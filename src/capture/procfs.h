/* Announcing what is already there when a capture starts, as /proc shows it. */
#pragma once

#include "kernel/places.h"
#include "records/announce.h"

void announce_kernel(const struct announcer *announcer);

/* Nothing, unless the announcer's event samples cgroups. */
void announce_cgroups(const struct announcer *announcer);

/* Returns false if this thread shows no maps, as one that has exited does. */
bool announce_maps(const struct announcer *announcer, int32_t pid, int32_t tid,
                   bool with_data_maps);

/* The threads and maps of a target. Returns false when memory runs out. */
bool announce_tasks(const struct announcer *announcer, const struct places *places,
                    bool with_data_maps);

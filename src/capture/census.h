/* Announcing what is already there when a capture starts, as /proc shows it. */
#pragma once

#include "capture/announce.h"
#include "kernel/places.h"

void census_of_kernel(const struct announcer *announcer);

/* Nothing, unless the announcer's event samples cgroups. */
void census_of_cgroups(const struct announcer *announcer);

/* The threads and maps of a target. Returns false when memory runs out. */
bool census_of_tasks(const struct announcer *announcer, const struct places *places,
                     bool with_data_maps);

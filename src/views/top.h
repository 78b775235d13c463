/* A live table, as the browser sees it. */
#pragma once

#include <perch/top.h>

#include "profile/collector.h"

perch_samples *top_samples(const perch_top *top);

/* Has every sample go to this collector too, or with NULL no longer. */
void top_share(perch_top *top, struct collector *collector);

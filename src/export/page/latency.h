/* How long the calls took, for the page of a recording that has their entries and returns. */
#pragma once

#include "analysis/latency.h"
#include "base/json.h"
#include "profile/profile.h"

struct page_latency {
    perch_input input;
    perch_samples *samples;
    struct calls calls;
    struct latency latency;
};

/* Fills a zeroed one by reading the profile's recording again. It stays empty if there are several
 * recordings, or the one cannot be read twice. The caller frees it even after a failure. */
int page_latency_gather(struct page_latency *page, const perch_input *input,
                        const struct profile *profile, perch_error *error);
void page_latency_free(struct page_latency *page);

/* Writes the member "latencies". */
void page_latency_write(const struct page_latency *page, struct json *json);

#pragma once

#include <time.h>

#include "base/macros.h"

#define NS_PER_MS UINT64_C(1000000)

static inline uint64_t clock_ns(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

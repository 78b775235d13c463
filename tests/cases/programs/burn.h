/* Burn CPU time, not wall time, so that sample counts hold on a busy machine. */
#pragma once
#include <time.h>

/* Functions here are global only so that compilers leave them as they are written. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif
#define INLINE static inline __attribute__((always_inline))

#ifndef MS
#define MS 300
#endif

static FRAME __attribute__((unused)) long cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Macros, so that they add no frames of their own. */
#define REPEAT_FOR(ms) for (long end_ = cpu_ms() + (ms); cpu_ms() < end_;)
#define COUNT_TO(n)                                                                                \
    for (volatile int i_ = 0; i_ < (n); i_ = i_ + 1) {                                             \
    }
#define BURN(ms) REPEAT_FOR(ms) COUNT_TO(500000)

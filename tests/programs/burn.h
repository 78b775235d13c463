/* Burning CPU time, not wall time, so that the numbers of samples hold on a busy machine. */
#pragma once

#include <time.h>

/* A function that keeps its own frame, and one that never has one. */
#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif
#define INLINE static inline __attribute__((always_inline))

static inline long thread_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* A macro, so that it adds no frame. */
#define BURN(ms)                                                                                   \
    for (long end = thread_ms() + (ms); thread_ms() < end;)                                        \
        for (volatile int count = 0; count < 200000; count = count + 1)

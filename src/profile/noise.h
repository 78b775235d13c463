/* Telling a change in cost from the luck of sampling. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* How often two profiles of an unchanged program may show any function as changed. */
#define FALSE_ALARM_RATE 0.01

enum side { OLD, NEW, SIDE_COUNT };

static inline const char *side_name(enum side side) {
    return side == OLD ? "old" : "new";
}

struct noise_test {
    uint64_t totals[SIDE_COUNT]; /* not zero */
    double grain[SIDE_COUNT];    /* the weight of one sample */
    bool by_share;
    /* The chance of a false alarm, shared out among costs that add up to the totals. */
    double false_alarm_rate;
};

struct change {
    uint64_t costs[SIDE_COUNT];
    double growth; /* as a part of the old cost or share; infinite for what is new */
    bool is_noise;
};

struct change judge_change(const struct noise_test *test, const uint64_t costs[SIDE_COUNT]);

/* "slower", "faster" or "noise". */
const char *change_verdict(const struct change *change);

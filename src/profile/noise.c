/* Samples fall on a function at random, so its two counts are Poisson. Given their sum, and if
 * nothing changed, they divide binomially at known odds. A likelihood-ratio test (the G-test) says
 * how unlikely the division seen is. It holds up at a few samples and at unequal sampling rates,
 * where a z-test does not.
 *
 * Among thousands of functions some are always unlucky. Each therefore gets a part of the allowed
 * chance of a false alarm (Bonferroni's correction) in proportion to its samples, so that a long
 * tail of rare functions does not blunt the test of those that matter.
 *
 * web/page/change.js repeats this test.
 */
#include "profile/noise.h"

#include <math.h>

static double log_ratio_term(double seen, double expected) {
    return seen > 0 ? seen * log(seen / expected) : 0;
}

/* The log of the likelihood ratio, with half a sample taken off because counts are whole. */
static double surprise(const double counts[SIDE_COUNT], const double odds[SIDE_COUNT]) {
    double sum = counts[OLD] + counts[NEW];
    double expected = sum * odds[OLD] / (odds[OLD] + odds[NEW]);
    double excess = counts[OLD] - expected;
    double seen = expected + copysign(fmax(fabs(excess) - 0.5, 0), excess);
    return fmax(log_ratio_term(seen, expected) + log_ratio_term(sum - seen, sum - expected), 0);
}

/* The chance of so large a surprise: erfc(sqrt(x)), by Komatsu's upper bound. It is tight in the
 * tail, and lets the page, whose language has no erfc, reach the same verdicts. */
static double chance_of(double x) {
    return M_2_SQRTPI * exp(-x) / (sqrt(x) + sqrt(x + 4 / M_PI));
}

static double growth_of(const struct noise_test *test, const uint64_t costs[SIDE_COUNT]) {
    if (!costs[OLD])
        return costs[NEW] ? INFINITY : 0;
    double scale = test->by_share ? (double)test->totals[OLD] / (double)test->totals[NEW] : 1;
    return ((double)costs[NEW] * scale - (double)costs[OLD]) / (double)costs[OLD];
}

struct change judge_change(const struct noise_test *test, const uint64_t costs[SIDE_COUNT]) {
    double counts[SIDE_COUNT], totals[SIDE_COUNT], rest[SIDE_COUNT], rates[SIDE_COUNT];
    for (enum side side = OLD; side <= NEW; side++) {
        rates[side] = 1 / test->grain[side];
        counts[side] = (double)costs[side] * rates[side];
        totals[side] = (double)test->totals[side] * rates[side];
        rest[side] = totals[side] - counts[side];
    }
    double found = test->by_share ? surprise(counts, totals) + surprise(rest, totals)
                                  : surprise(counts, rates);
    double part = (counts[OLD] + counts[NEW]) / (totals[OLD] + totals[NEW]);
    return (struct change){
        .costs = {costs[OLD], costs[NEW]},
        .growth = growth_of(test, costs),
        .is_noise = chance_of(found) >= test->false_alarm_rate * part,
    };
}

const char *change_verdict(const struct change *change) {
    if (change->is_noise)
        return "noise";
    return change->growth > 0 ? "slower" : "faster";
}

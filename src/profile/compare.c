#include "profile/compare.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/text.h"
#include "profile/build.h"
#include "records/event.h"

enum { LEAST_PERIOD = 100000, LEAST_SAMPLES_FOR_A_PERIOD = 20, TOO_MANY_FOR_SAMPLES = 1000000000 };

/* Making the two sides alike */

static bool is_folded_text(const struct profile *profile) {
    return !profile->contexts.items[0].key.comm;
}

static uint64_t greatest_common_divisor(uint64_t a, uint64_t b) {
    return b ? greatest_common_divisor(b, a % b) : a;
}

/* Noise depends on the number of samples, which folded text does not state. Its weights are taken
 * for samples, unless they are all multiples of something as large as a clock's period. */
static void infer_samples(const perch_input *input, struct profile *profile) {
    struct profile_event *event = &profile->events.items[0];
    uint64_t period = 0;
    vec_each (row, &profile->rows)
        period = greatest_common_divisor(row->weight, period);
    if (period >= LEAST_PERIOD && event->weight / period >= LEAST_SAMPLES_FOR_A_PERIOD) {
        notify(input->listener, "%s: taking a weight of %" PRIu64 " for one sample", input->path,
               period);
        vec_each (row, &profile->rows)
            row->samples /= period;
        event->samples /= period;
        event->unit = "count";
    } else if (event->weight >= TOO_MANY_FOR_SAMPLES) {
        notify(input->listener,
               "%s: these weights look like periods, so noise will pass for change; "
               "export with --weight samples",
               input->path);
    }
}

static bool are_alike(const struct profile_event *a, const struct profile_event *b) {
    if (text_equal(a->unit, "nanoseconds") && text_equal(b->unit, "nanoseconds"))
        return true;
    return differ_in_modifiers_only(a->name, b->name);
}

/* The unit that both sides can be had in. */
static int choose_unit(const struct profile sides[SIDE_COUNT], const char **unit,
                       perch_error *error) {
    const struct profile_event *old = sides[OLD].events.items, *new = sides[NEW].events.items;
    if (!is_folded_text(&sides[OLD]) && !is_folded_text(&sides[NEW]) && !are_alike(old, new))
        return fail(error, PERCH_INVALID,
                    "the old profile samples %s and the new one %s; pick an event that both have "
                    "with --event",
                    old->name, new->name);
    if (text_equal(old->unit, "samples") || text_equal(new->unit, "samples"))
        *unit = "samples";
    else
        *unit = is_folded_text(&sides[OLD]) ? new->unit : old->unit;
    return 0;
}

/* Putting them into one profile */

/* Paths differ from build to build, and so do the offsets that stand for missing names. */
static uint32_t frame_by_name(struct profile *both, struct map *by_label, struct frame_key key) {
    const char *label = key.label;
    if (key.flags & FRAME_UNNAMED && key.binary_name)
        label = key.binary_name[0] == '['
                    ? key.binary_name
                    : arena_format(&both->strings.arena, "[%s]", key.binary_name);
    if (!label || !(label = pool_text(&both->strings, label)))
        return NO_ID;
    uint32_t id = (uint32_t)map_get(by_label, pool_id(label)) - 1;
    if (id != NO_ID)
        return id;
    struct frame_key plain = {label, .binary_name = key.binary_name,
                              .flags = key.flags & ~FRAME_INLINE};
    id = profile_add_frame(both, (struct profile_frame){plain});
    return id != NO_ID && map_put(by_label, pool_id(label), id + UINT64_C(1)) ? id : NO_ID;
}

static uint32_t add_side_context(struct profile *both, const struct profile *side, const char *name,
                                 const char *unit) {
    struct context_key key = {.pid = -1, .tid = -1, .cpu = -1};
    key.event = profile_add_event(both, (struct profile_event){.name = name, .unit = unit});
    vec_each (origin, &side->origins)
        if ((key.origin = profile_add_origin(both, origin)) == NO_ID)
            return NO_ID;
    return profile_add_context(both, key);
}

static bool add_side(struct profile *both, struct map *by_label, const struct profile *side,
                     const char *name, const char *unit) {
    AUTO_FREE uint32_t *frames = calloc(side->frames.count, sizeof *frames);
    AUTO_FREE uint32_t *nodes = calloc(side->nodes.count, sizeof *nodes);
    if (!frames || !nodes)
        return false;
    for (size_t i = 0; i < side->frames.count; i++)
        frames[i] = frame_by_name(both, by_label, side->frames.items[i].key);
    for (size_t i = 0; i < side->nodes.count; i++) {
        struct node_key key = side->nodes.items[i].key;
        uint32_t parent = key.parent == NO_ID ? NO_ID : nodes[key.parent];
        if ((nodes[i] = profile_add_node(both, parent, frames[key.frame])) == NO_ID)
            return false;
    }
    uint32_t context = add_side_context(both, side, name, unit);
    bool in_samples = text_equal(unit, "samples");
    vec_each (row, &side->rows) {
        struct row_key key = {nodes[row->key.node], context};
        uint64_t weight = in_samples ? row->samples : row->weight;
        if (profile_add_samples(both, key, row->samples, weight) == NO_ID)
            return false;
    }
    return true;
}

static int combine(const struct profile sides[SIDE_COUNT], struct profile *both,
                   perch_error *error) {
    const char *unit = NULL;
    int status = choose_unit(sides, &unit, error);
    if (status < 0)
        return status;
    CLEANUP(map_free) struct map by_label = {0};
    bool ok = add_side(both, &by_label, &sides[OLD], "old", unit) &&
              add_side(both, &by_label, &sides[NEW], "new", unit);
    return ok ? 0 : fail_memory(error);
}

static int load_side(const perch_input *input, struct profile *side, perch_error *error) {
    int status = profile_load(input, 0, side, error);
    if (status < 0)
        return status;
    if (!side->events.items[0].weight)
        return fail(error, PERCH_NO_SAMPLES, "%s: every sample weighs 0", input->path);
    if (is_folded_text(side))
        infer_samples(input, side);
    return 0;
}

/* Judging */

/* Heavy samples sway a sum more than light ones, so the mean weight is itself weighted. */
static void measure_grain(const struct profile *both, struct noise_test *test) {
    for (enum side side = OLD; side <= NEW; side++)
        test->totals[side] = both->events.items[side].weight;
    vec_each (row, &both->rows) {
        enum side side = profile_context_of(both, row)->event;
        double weight = (double)row->weight;
        test->grain[side] += weight / (double)row->samples * weight / (double)test->totals[side];
    }
}

struct function_costs {
    uint64_t costs[SIDE_COUNT];
    const struct profile_row *last_row; /* so that a recursive function counts once in a stack */
};

/* Returns how many times over the costs cover the totals. */
static double sum_costs(const struct profile *both, bool children, struct function_costs *sums) {
    double covered = 0;
    vec_each (row, &both->rows) {
        uint32_t node = row->key.node;
        do {
            struct node_key key = both->nodes.items[node].key;
            if (sums[key.frame].last_row != row) {
                sums[key.frame].costs[profile_context_of(both, row)->event] += row->weight;
                covered += (double)row->weight;
            }
            sums[key.frame].last_row = row;
            node = key.parent;
        } while (children && node != NO_ID);
    }
    return covered /
           ((double)both->events.items[OLD].weight + (double)both->events.items[NEW].weight);
}

/* In the units of the old profile. */
static double size_of_change(const struct function_change *function) {
    const struct change *change = &function->change;
    return change->costs[OLD] ? fabs(change->growth) * (double)change->costs[OLD]
                              : (double)change->costs[NEW];
}

static int compare_changes(const void *left, const void *right) {
    const struct function_change *a = left, *b = right;
    if (a->change.is_noise != b->change.is_noise)
        return COMPARE(a->change.is_noise, b->change.is_noise);
    int order = COMPARE(size_of_change(b), size_of_change(a));
    return order ? order : strcmp(a->label, b->label);
}

static bool judge_functions(struct comparison *comparison, bool children) {
    const struct profile *both = &comparison->profile;
    AUTO_FREE struct function_costs *sums = calloc(both->frames.count, sizeof *sums);
    if (!sums)
        return false;
    struct noise_test test = comparison->test;
    test.false_alarm_rate /= sum_costs(both, children, sums);
    struct noise_test share_test = test;
    share_test.by_share = true;
    for (size_t i = 0; i < both->frames.count; i++) {
        const uint64_t *costs = sums[i].costs;
        if (!costs[OLD] && !costs[NEW])
            continue;
        comparison->shares_moved |= !judge_change(&share_test, costs).is_noise;
        struct function_change function = {both->frames.items[i].key.label,
                                           judge_change(&test, costs)};
        if (!vec_push(&comparison->functions, function))
            return false;
    }
    vec_sort(&comparison->functions, compare_changes);
    return true;
}

int comparison_load(const perch_input inputs[SIDE_COUNT], bool children, bool by_share,
                    struct comparison *comparison, perch_error *error) {
    struct profile sides[SIDE_COUNT] = {0};
    int status = 0;
    for (enum side side = OLD; side <= NEW && status == 0; side++) {
        comparison->paths[side] = inputs[side].path;
        status = load_side(&inputs[side], &sides[side], error);
    }
    if (status == 0)
        status = combine(sides, &comparison->profile, error);
    profile_free(&sides[OLD]);
    profile_free(&sides[NEW]);
    if (status < 0)
        return status;

    struct noise_test *test = &comparison->test;
    test->false_alarm_rate = FALSE_ALARM_RATE;
    measure_grain(&comparison->profile, test);
    /* The total's share cannot change, so it is always judged by cost. */
    comparison->total = judge_change(test, test->totals);
    test->by_share = by_share;
    return judge_functions(comparison, children) ? 0 : fail_memory(error);
}

void comparison_free(struct comparison *comparison) {
    profile_free(&comparison->profile);
    vec_free(&comparison->functions);
}

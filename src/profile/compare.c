#include "profile/compare.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/text.h"
#include "profile/ranking.h"
#include "profile/simplify.h"
#include "profile/transform.h"
#include "records/event.h"

enum { LEAST_PERIOD = 100000, LEAST_SAMPLES_FOR_A_PERIOD = 20, TOO_MANY_FOR_SAMPLES = 1000000000 };

/* Making the two sides alike */

static bool is_folded_text(const struct profile *profile) {
    return profile->origins.items[0].is_folded;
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
    /* The text of perf script need not name its event. */
    return differ_in_modifiers_only(a->name, b->name) || text_equal(a->name, "samples") ||
           text_equal(b->name, "samples");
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

/* The one frame that each name has in a comparison. */
struct names {
    struct pool labels;
    VEC(struct frame_key) frames; /* by label */
};

static void names_free(struct names *names) {
    pool_free(&names->labels);
    vec_free(&names->frames);
}

/* Paths differ from build to build, and so do the offsets that stand for missing names. */
static unsigned frame_by_name(void *context, struct profile_frame *frame) {
    struct names *names = context;
    struct frame_key key = frame->key;
    const char *label = key.label;
    if (key.flags & FRAME_UNNAMED && key.binary_name)
        label = key.binary_name[0] == '['
                    ? key.binary_name
                    : arena_format(&names->labels.arena, "[%s]", key.binary_name);
    if (!label || !(label = pool_text(&names->labels, label)))
        return FRAME_FAILED;
    struct frame_key plain = {label, .binary_name = key.binary_name,
                              .flags = key.flags & ~FRAME_INLINE};
    if (pool_id(label) == names->frames.count && !vec_push(&names->frames, plain))
        return FRAME_FAILED;
    *frame = (struct profile_frame){names->frames.items[pool_id(label)]};
    return 0;
}

/* The same, but inlined code stays marked. */
static unsigned frame_by_name_and_kind(void *names, struct profile_frame *frame) {
    uint32_t is_inlined = frame->key.flags & FRAME_INLINE;
    unsigned result = frame_by_name(names, frame);
    frame->key.flags |= is_inlined;
    return result;
}

static int combine(const struct profile sides[SIDE_COUNT], bool keeps_inlines, struct profile *both,
                   perch_error *error) {
    const char *unit = NULL;
    int status = choose_unit(sides, &unit, error);
    if (status < 0)
        return status;
    CLEANUP(names_free) struct names names = {0};
    for (enum side side = OLD; side <= NEW; side++) {
        struct transform transform = {&names,
                                      keeps_inlines ? frame_by_name_and_kind : frame_by_name,
                                      without_threads, .as_event = {side_name(side), unit}};
        if (!profile_merge(both, &sides[side], &transform))
            return fail_memory(error);
    }
    quality_free(&both->quality); /* the sum of the two would say nothing */
    both->quality = (struct quality){0};
    return 0;
}

static int prepare_side(const perch_input *input, struct profile *side, perch_error *error) {
    if (!side->events.count || !side->events.items[0].weight)
        return fail(error, PERCH_NO_SAMPLES, "%s: every sample weighs 0", input->path);
    if (is_folded_text(side))
        infer_samples(input, side);
    return 0;
}

static int load_side(const perch_input *input, struct image_cache *cache, struct profile *side,
                     perch_error *error) {
    int status = profile_load_with(input, &(struct profile_options){.cache = cache}, side, error);
    return status < 0 ? status : prepare_side(input, side, error);
}

static bool is_of_side(void *side, struct context_key *key) {
    return key->event == *(enum side *)side;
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
};

/* Also says how many times over the costs cover the totals. */
static bool sum_costs(const struct profile *both, bool children, struct function_costs *sums,
                      double *coverage) {
    CLEANUP(ranking_free)
    struct ranking ranking = {both, .event = NO_ID, .has_totals = children, .counts_marks = true};
    if (!ranking_build(&ranking, false))
        return false;
    double covered = 0;
    vec_each (entry, &ranking.entries) {
        sums[entry->frame].costs[entry->event] = entry->total;
        covered += (double)entry->total;
    }
    *coverage =
        covered / ((double)both->events.items[OLD].weight + (double)both->events.items[NEW].weight);
    return true;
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

/* Adds a change for each frame of `both`, or only for those that have a holder. */
static bool judge_functions(struct comparison *comparison, const struct profile *both,
                            bool children, bool only_held, change_list *changes) {
    AUTO_FREE struct function_costs *sums = calloc(both->frames.count, sizeof *sums);
    double coverage;
    if (!sums || !sum_costs(both, children, sums, &coverage))
        return false;
    struct noise_test test = comparison->test;
    test.false_alarm_rate /= coverage;
    struct noise_test share_test = test;
    share_test.by_share = true;
    for (size_t i = 0; i < both->frames.count; i++) {
        const uint64_t *costs = sums[i].costs;
        const struct frame_key *frame = &both->frames.items[i].key;
        if ((!costs[OLD] && !costs[NEW]) || (only_held && !frame->holder))
            continue;
        comparison->shares_moved |= !judge_change(&share_test, costs).is_noise;
        struct pool *strings = &comparison->profile.strings;
        struct function_change function = {
            pool_text(strings, frame->label), judge_change(&test, costs),
            frame->holder ? pool_text(strings, frame->holder) : NULL};
        if (!function.label || (frame->holder && !function.holder) || !vec_push(changes, function))
            return false;
    }
    vec_sort(changes, compare_changes);
    return true;
}

static int compare_holders(const void *left, const void *right) {
    const struct function_change *a = left, *b = right;
    return a->holder == b->holder ? compare_changes(a, b)
                                  : COMPARE(pool_id(a->holder), pool_id(b->holder));
}

/* `marked` has both sides, with their inlined frames marked. It is used up. */
static bool judge_real_functions(struct comparison *comparison, struct profile *marked,
                                 bool children) {
    AUTO_VEC change_list real = {0};
    AUTO_VEC change_list inlined = {0};
    if (!profile_note_holders(marked) ||
        !judge_functions(comparison, marked, children, true, &inlined) ||
        !profile_hide_inlines(marked) ||
        !judge_functions(comparison, marked, children, false, &real))
        return false;
    vec_sort(&inlined, compare_holders);
    CLEANUP(map_free) struct map firsts = {0}; /* plus one, by holder */
    for (size_t i = inlined.count; i--;)
        if (!map_put(&firsts, pool_id(inlined.items[i].holder), i + 1))
            return false;
    vec_each (function, &real) {
        if (!vec_push(&comparison->real_functions, *function))
            return false;
        for (size_t i = map_get(&firsts, pool_id(function->label)) - 1;
             i < inlined.count && inlined.items[i].holder == function->label; i++)
            if (!vec_push(&comparison->real_functions, inlined.items[i]))
                return false;
    }
    return true;
}

/* Frees the sides, also if loading them has failed with `status`. */
static int compare_sides(struct profile sides[SIDE_COUNT], int status, bool children, bool by_share,
                         struct comparison *comparison, perch_error *error) {
    for (enum side side = OLD; side <= NEW && status == 0; side++)
        if (!quality_merge(&comparison->qualities[side], &sides[side].quality))
            status = fail_memory(error);
    if (status == 0)
        status = combine(sides, false, &comparison->profile, error);
    AUTO_PROFILE struct profile marked = {0};
    if (status == 0)
        status = combine(sides, true, &marked, error);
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
    comparison->children = children;
    bool ok = judge_functions(comparison, &comparison->profile, children, false,
                              &comparison->functions) &&
              judge_real_functions(comparison, &marked, children);
    return ok ? 0 : fail_memory(error);
}

int comparison_load(const perch_input inputs[SIDE_COUNT], bool children, bool by_share,
                    struct comparison *comparison, perch_error *error) {
    struct profile sides[SIDE_COUNT] = {0};
    AUTO_CACHE struct image_cache *cache = image_cache_new();
    int status = cache ? 0 : fail_memory(error);
    for (enum side side = OLD; side <= NEW && status == 0; side++) {
        comparison->paths[side] = inputs[side].path;
        status = load_side(&inputs[side], cache, &sides[side], error);
    }
    return compare_sides(sides, status, children, by_share, comparison, error);
}

int comparison_of_counts(const perch_input *input, const struct profile *both, bool children,
                         bool by_share, struct comparison *comparison, perch_error *error) {
    if (!profile_is_comparison(both))
        return fail(error, PERCH_INVALID,
                    "name two profiles, the old and the new; %s alone would have to be folded text "
                    "with two counts on each line",
                    input->path);
    struct profile sides[SIDE_COUNT] = {0};
    int status = 0;
    for (enum side side = OLD; side <= NEW && status == 0; side++) {
        comparison->paths[side] = input->path;
        struct transform transform = {&side, .edit_context = is_of_side};
        status = profile_merge(&sides[side], both, &transform)
                     ? prepare_side(input, &sides[side], error)
                     : fail_memory(error);
    }
    return compare_sides(sides, status, children, by_share, comparison, error);
}

void comparison_free(struct comparison *comparison) {
    profile_free(&comparison->profile);
    quality_free(&comparison->qualities[OLD]);
    quality_free(&comparison->qualities[NEW]);
    vec_free(&comparison->functions);
    vec_free(&comparison->real_functions);
}

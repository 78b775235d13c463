/* perch_diff: a comparison as text, JSON or a picture, and the regressions in it. */
#include <inttypes.h>
#include <math.h>
#include <perch/diff.h>

#include "base/error.h"
#include "base/escape.h"
#include "base/text.h"
#include "export/picture.h"
#include "profile/compare.h"

enum { MOST_LINES_OF_NOISE = 15, COST_WIDTH = 13, GROWTH_WIDTH = 10, SHARE_WIDTH = 10 };

#define COLOR_SLOWER "\033[31m"
#define COLOR_FASTER "\033[34m"
#define COLOR_NOISE "\033[2m"
#define COLOR_END "\033[0m"

static const char *unit_of(const struct comparison *comparison) {
    return comparison->profile.events.items[OLD].unit;
}

static double share_of(const struct comparison *comparison, const struct change *change,
                       enum side side) {
    return percent_of(change->costs[side], comparison->test.totals[side]);
}

/* The growth in cost, whichever way the change was judged. */
static double cost_growth(const struct change *change) {
    double old = (double)change->costs[OLD];
    return old > 0 ? ((double)change->costs[NEW] - old) / old : INFINITY;
}

static void write_line(struct out *out, const struct comparison *comparison,
                       const struct function_change *function, bool color) {
    const struct change *change = &function->change;
    if (color)
        out_text(out, change->is_noise     ? COLOR_NOISE
                      : change->growth > 0 ? COLOR_SLOWER
                                           : COLOR_FASTER);
    for (enum side side = OLD; side <= NEW; side++) {
        out_char(out, ' ');
        write_cost(out, change->costs[side], unit_of(comparison), COST_WIDTH - 1);
    }
    out_char(out, ' ');
    write_growth(out, cost_growth(change), GROWTH_WIDTH - 1);
    for (enum side side = OLD; side <= NEW; side++) {
        out_fixed(out, share_of(comparison, change, side), SHARE_WIDTH, 2);
        out_char(out, '%');
    }
    write_with_sign(out, share_of(comparison, change, NEW) - share_of(comparison, change, OLD),
                    SHARE_WIDTH, 2);
    out_format(out, "  %-9s", change_verdict(change));
    out_text(out, function->holder ? "  " : "");
    out_plain(out, function->label);
    out_text(out, function->holder ? " (inlined)" : "");
    out_text(out, color ? COLOR_END "\n" : "\n");
}

static int write_text(const struct comparison *comparison, const perch_diff_options *options,
                      struct out *out, perch_error *error) {
    (void)error;
    for (enum side side = OLD; side <= NEW; side++) {
        out_text(out, side == OLD ? "Old: " : "New: ");
        out_plain(out, comparison->paths[side]);
        uint64_t samples = comparison->profile.events.items[side].samples;
        out_format(out, ", %" PRIu64 " sample%s\n", samples, plural(samples));
    }
    out_format(out, "\n%*s%*s%*s%*s%*s%*s  Verdict  Function\n", COST_WIDTH, "Old cost", COST_WIDTH,
               "New cost", GROWTH_WIDTH, "Change", SHARE_WIDTH + 1, "Old share", SHARE_WIDTH + 1,
               "New share", SHARE_WIDTH, "Change");
    write_line(out, comparison, &(struct function_change){"[total]", comparison->total},
               options->color);
    size_t noise_count = 0, left_out = 0;
    const change_list *functions = &comparison->real_functions;
    vec_each (function, functions) {
        /* The first inlined code of a function is a change, if any is. */
        bool holds_change = !function->holder && function < vec_last(functions) &&
                            function[1].holder && !function[1].change.is_noise;
        if (!function->change.is_noise || holds_change ||
            (!function->holder && ++noise_count <= MOST_LINES_OF_NOISE))
            write_line(out, comparison, function, options->color);
        else
            left_out++;
    }
    if (left_out)
        out_format(out, "\nAnd %zu more within noise, which -f json lists.\n", left_out);
    return 0;
}

static void write_json_change(struct json *json, const struct comparison *comparison,
                              const struct change *change) {
    enum { DECIMALS = 4 };
    json_unsigned(json, "old_cost", change->costs[OLD]);
    json_unsigned(json, "new_cost", change->costs[NEW]);
    json_fixed(json, "old_percent", share_of(comparison, change, OLD), DECIMALS);
    json_fixed(json, "new_percent", share_of(comparison, change, NEW), DECIMALS);
    if (isfinite(change->growth))
        json_fixed(json, "growth_percent", 100 * change->growth, DECIMALS);
    json_string(json, "verdict", change_verdict(change));
}

static void write_json_functions(struct json *json, const struct comparison *comparison,
                                 const char *key, const change_list *functions) {
    json_begin_array(json, key);
    vec_each (function, functions) {
        json_begin_object(json, NULL);
        json_string(json, "function", function->label);
        if (function->holder)
            json_string(json, "inlined_in", function->holder);
        write_json_change(json, comparison, &function->change);
        json_end_object(json);
    }
    json_end_array(json);
}

static int write_json(const struct comparison *comparison, const perch_diff_options *options,
                      struct out *out, perch_error *error) {
    (void)options, (void)error;
    struct json json = {out};
    json_begin_object(&json, NULL);
    json_string(&json, "unit", unit_of(comparison));
    json_unsigned(&json, "old_samples", comparison->profile.events.items[OLD].samples);
    json_unsigned(&json, "new_samples", comparison->profile.events.items[NEW].samples);
    json_begin_object(&json, "total");
    write_json_change(&json, comparison, &comparison->total);
    json_end_object(&json);
    write_json_functions(&json, comparison, "functions", &comparison->functions);
    write_json_functions(&json, comparison, "real_functions", &comparison->real_functions);
    json_end_object(&json);
    json_end_line(&json);
    return 0;
}

static int write_picture(const struct comparison *comparison, const perch_diff_options *options,
                         struct out *out, perch_error *error) {
    CLEANUP(arena_free) struct arena arena = {0};
    struct picture picture = {&comparison->profile, options->title, comparison};
    if (!picture.title && options->two_counts)
        picture.title = comparison->paths[NEW];
    if (!picture.title)
        picture.title =
            arena_format(&arena, "%s → %s", comparison->paths[OLD], comparison->paths[NEW]);
    if (!picture.title)
        return fail_memory(error);
    return text_equal(options->format, "svg") ? picture_write_svg(&picture, out, error)
                                              : picture_write_html(&picture, out, error);
}

static const struct format {
    const char *name;
    int (*write)(const struct comparison *, const perch_diff_options *, struct out *,
                 perch_error *);
} formats[] = {
    {"text", write_text}, {"json", write_json}, {"svg", write_picture}, {"html", write_picture}};

static const struct format *find_format(const char *name) {
    for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++)
        if (text_equal(format->name, name ? name : "text"))
            return format;
    return NULL;
}

/* Returns 1 after naming a regression to the listener, or 0. */
static int check_change(const struct comparison *comparison, const perch_diff_options *options,
                        const perch_listener *listener, const char *label,
                        const struct change *change) {
    if (change->is_noise || change->growth <= options->threshold / 100 ||
        share_of(comparison, change, NEW) < options->least_share)
        return 0;
    AUTO_OUT struct out growth = out_to_memory();
    write_growth(&growth, change->growth, 0);
    notify(listener, "regression: %s (%.*s)", label, (int)growth.size,
           growth.size ? growth.bytes : "");
    return 1;
}

static int count_regressions(const struct comparison *comparison, const perch_diff_options *options,
                             const perch_listener *listener) {
    int count = 0;
    if (!options->by_share)
        count += check_change(comparison, options, listener, "the total", &comparison->total);
    vec_each (function, &comparison->functions)
        count += check_change(comparison, options, listener, function->label, &function->change);
    return count;
}

static int load_input(perch_input *input, const perch_input *given, perch_error *error) {
    int status = load_options(input, given, error);
    if (status == 0 && !input->path)
        input->path = "perf.data";
    return status;
}

static int compare_counts(const perch_input *input, const perch_diff_options *options,
                          struct comparison *comparison, perch_error *error) {
    AUTO_PROFILE struct profile both = {0};
    int status = profile_load(input, PROFILE_BOTH_SIDES, &both, error);
    return status < 0 ? status
                      : comparison_of_counts(input, &both, options->children, options->by_share,
                                             comparison, error);
}

int perch_diff(const perch_input *old_input, const perch_input *new_input,
               const perch_diff_options *given_options, int fd, perch_error *error) {
    perch_input inputs[SIDE_COUNT];
    perch_diff_options options;
    int status = load_input(&inputs[OLD], old_input, error);
    if (status == 0)
        status = load_input(&inputs[NEW], new_input, error);
    if (status == 0)
        status = load_options(&options, given_options, error);
    if (status < 0)
        return status;
    const struct format *format = find_format(options.format);
    if (!format)
        return fail(error, PERCH_INVALID,
                    "a comparison has no format '%s'; choose from text, json, svg, html",
                    options.format);

    CLEANUP(comparison_free) struct comparison comparison = {0};
    AUTO_OUT struct out out = out_to_fd(fd);
    status = options.two_counts
                 ? compare_counts(&inputs[NEW], &options, &comparison, error)
                 : comparison_load(inputs, options.children, options.by_share, &comparison, error);
    if (status == 0)
        status = format->write(&comparison, &options, &out, error);
    if (status == 0)
        status = out_flush(&out, error);
    if (status < 0)
        return status;
    const perch_listener *listener = inputs[NEW].listener;
    if (!options.by_share && !comparison.total.is_noise && !comparison.shares_moved)
        notify(listener, "the total changed but no function's share did; if the runs differ in "
                         "length or load, compare with --by-share");
    return options.find_regressions ? count_regressions(&comparison, &options, listener) : 0;
}

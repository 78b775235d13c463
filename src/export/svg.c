/* A flame graph as SVG. It is whole without its script, which adds zoom and search. */
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "base/escape.h"
#include "base/text.h"
#include "export/flame.h"
#include "export/formats.h"
#include "export/svg_thin.h"
#include "export/title.h"
#include "export/web.h"

enum {
    WIDTH = 1200,
    MARGIN = 12,
    GRAPH_WIDTH = WIDTH - 2 * MARGIN,
    HEADING_BASELINE = 26,
    KEY_BASELINE = 46,
    DETAILS_BASELINE = 64,
    GRAPH_TOP = 72,
    SWATCH_SIZE = 10,
    ROW_HEIGHT = 18,
    LABEL_BASELINE = 13,
    LABEL_PADDING = 4,
    LETTER_WIDTH = 7, /* no less than that of the 11.5px monospace font */
    SHORTEST_LABEL = 3,
    MOST_BOXES = 30000, /* about 8 MB */
    MOST_FOLDED_SAMPLES = 10000000,
};

#define LEAST_SHARE 0.00005

struct color {
    uint8_t red, green, blue;
};

/* A name's colour lies between the two of its kind. */
static const struct color kind_colors[][2] = {
    [CODE_USER] = {{248, 146, 108}, {250, 188, 126}},
    [CODE_INLINE] = {{247, 218, 136}, {247, 238, 164}},
    [CODE_KERNEL] = {{130, 200, 240}, {162, 188, 246}},
    [CODE_JIT] = {{126, 208, 134}, {152, 220, 190}},
    [CODE_UNNAMED] = {{200, 188, 182}, {214, 210, 200}},
    [CODE_MARK] = {{218, 178, 230}, {218, 178, 230}},
    [CODE_THREAD] = {{214, 217, 225}, {214, 217, 225}},
};
static const struct color noise_color = {226, 228, 233}, slower_color = {244, 93, 82},
                          faster_color = {75, 152, 241};

static void write_blend(struct out *out, struct color from, struct color to, double part) {
    out_format(out, "#%02x%02x%02x", (int)(from.red + (to.red - from.red) * part),
               (int)(from.green + (to.green - from.green) * part),
               (int)(from.blue + (to.blue - from.blue) * part));
}

/* In a comparison, a larger change is further from grey, up to a doubling or a halving. */
static void write_color(struct out *out, const struct picture *picture,
                        const struct flame_box *box) {
    if (!picture->comparison) {
        uint8_t shade = (uint8_t)hash_bytes(box->label, strlen(box->label));
        const struct color *range = kind_colors[box->kind];
        write_blend(out, range[0], range[1], (double)shade / UINT8_MAX);
        return;
    }
    struct change change = judge_change(&picture->comparison->test, box->costs);
    double strength = change.is_noise ? 0 : 0.3 + 0.7 * fmin(fabs(log2(1 + change.growth)), 1);
    write_blend(out, noise_color, change.growth > 0 ? slower_color : faster_color, strength);
}

/* Folded text does not say what its weights are. More than a recording has are no samples. */
static bool counts_samples(const struct profile *profile) {
    return profile->contexts.items[0].key.comm ||
           profile->events.items[0].weight <= MOST_FOLDED_SAMPLES;
}

/* The script takes the name to end at the last opening parenthesis. */
static void write_details(struct out *out, const struct picture *picture,
                          const struct flame_box *box, uint64_t whole) {
    const char *unit = picture->profile->events.items[0].unit;
    out_xml(out, box->label);
    out_text(out, " (");
    if (picture->comparison) {
        struct change change = judge_change(&picture->comparison->test, box->costs);
        write_cost(out, box->costs[OLD], unit, 0);
        out_text(out, " to ");
        write_cost(out, box->costs[NEW], unit, 0);
        out_text(out, ", ");
        write_growth(out, change.growth, 0);
        out_format(out, ", %s, ", change_verdict(&change));
    } else if (!counts_samples(picture->profile)) {
        out_format(out, "weight %" PRIu64 ", ", box->costs[NEW]);
    } else {
        out_format(out, "%" PRIu64 " sample%s, ", box->samples, box->samples == 1 ? "" : "s");
        if (box->samples != box->costs[NEW]) {
            write_cost(out, box->costs[NEW], unit, 0);
            out_text(out, ", ");
        }
    }
    out_fixed(out, percent_of(box->costs[NEW], whole), 0, 2);
    out_text(out, "%)");
}

static void write_label(struct out *out, const char *label, double width) {
    size_t room = (size_t)fmax((width - 2 * LABEL_PADDING) / LETTER_WIDTH, 0);
    if (plain_width(label) <= room) {
        out_xml(out, label);
    } else if (room >= SHORTEST_LABEL) {
        size_t end = 0, size = strlen(label);
        for (size_t used = 0; end < size;) {
            size_t length = printable_length(label + end, size - end);
            used += length ? 1 : strlen("\\xNN");
            if (used >= room)
                break;
            end += MAX(length, 1);
        }
        escape_xml(out, label, end);
        out_text(out, "…");
    }
}

static void write_box(struct out *out, const struct picture *picture, const struct flame_box *box,
                      uint64_t whole) {
    double x = MARGIN + GRAPH_WIDTH * (double)box->left / (double)whole;
    double width = GRAPH_WIDTH * (double)box->costs[NEW] / (double)whole;
    uint64_t y = GRAPH_TOP + (uint64_t)box->depth * ROW_HEIGHT;
    out_format(out, "<g data-place=\"%" PRIu32 " %" PRIu64 " %" PRIu64 "\"><title>", box->depth,
               box->left, box->costs[NEW]);
    write_details(out, picture, box, whole);
    out_text(out, "</title><rect x=\"");
    out_fixed(out, x, 0, 2);
    out_format(out, "\" y=\"%" PRIu64 "\" width=\"", y);
    out_fixed(out, fmax(width - 1, width / 2), 0, 2);
    out_format(out, "\" height=\"%d\" rx=\"2\" fill=\"", ROW_HEIGHT - 1);
    write_color(out, picture, box);
    out_format(out, "\"/><text x=\"%d\" y=\"%" PRIu64 "\">", (int)x + LABEL_PADDING,
               y + LABEL_BASELINE);
    write_label(out, box->label, width);
    out_text(out, "</text></g>\n");
}

static void write_head(struct out *out, const struct flame *flame) {
    uint64_t height = GRAPH_TOP + (flame->depth + UINT64_C(1)) * ROW_HEIGHT + MARGIN;
    out_format(out,
               "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
               "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%" PRIu64 "\" "
               "viewBox=\"0 0 %d %" PRIu64 "\" font-family=\"monospace\" font-size=\"11.5\">\n"
               "<style>%s</style>\n",
               WIDTH, height, WIDTH, height, web_svg_style);
}

/* Moves `x` on to where the next one goes. */
static void write_key_entry(struct out *out, struct color color, const char *name, size_t *x) {
    out_format(out, "<rect x=\"%zu\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"2\" fill=\"", *x,
               KEY_BASELINE - SWATCH_SIZE + 1, SWATCH_SIZE, SWATCH_SIZE);
    write_blend(out, color, color, 0);
    *x += SWATCH_SIZE + LABEL_PADDING;
    out_format(out, "\"/><text x=\"%zu\" y=\"%d\">%s</text>", *x, KEY_BASELINE, name);
    *x += strlen(name) * LETTER_WIDTH + MARGIN;
}

static void write_key(struct out *out, const struct picture *picture, const struct flame *flame) {
    static const char *const names[] = {
        [CODE_USER] = "Native",       [CODE_INLINE] = "Inlined",  [CODE_KERNEL] = "Kernel",
        [CODE_JIT] = "JIT or script", [CODE_UNNAMED] = "Unnamed", [CODE_MARK] = "Not code",
    };
    size_t x = MARGIN;
    out_text(out, "<g id=\"key\">");
    if (picture->comparison) {
        write_key_entry(out, slower_color, "Slower", &x);
        write_key_entry(out, faster_color, "Faster", &x);
        write_key_entry(out, noise_color, "Within noise. Widths are the new profile's.", &x);
    } else {
        unsigned kinds = 0;
        vec_each (box, &flame->boxes)
            kinds |= 1U << box->kind;
        for (unsigned kind = 0; kind < COUNT_OF(names); kind++)
            if (kinds & 1U << kind)
                write_key_entry(out, kind_colors[kind][0], names[kind], &x);
    }
    out_text(out, "</g>\n");
}

/* They follow the boxes, which pass under them as the script keeps them in sight. */
static void write_controls(struct out *out, const struct picture *picture,
                           const struct flame *flame, size_t pruned) {
    struct span title = title_of(picture->title, picture->profile, false);
    out_format(
        out,
        "<g id=\"controls\"><rect id=\"backdrop\" width=\"%d\" height=\"%d\" fill=\"none\"/>\n"
        "<text id=\"heading\" x=\"%d\" y=\"%d\">",
        WIDTH, GRAPH_TOP - 1, MARGIN, HEADING_BASELINE);
    escape_xml(out, title.start, title.length);
    out_format(out, "</text>\n<text id=\"details\" x=\"%d\" y=\"%d\">", MARGIN, DETAILS_BASELINE);
    if (picture->profile->contexts.items[0].key.comm)
        out_xml(out, picture->profile->events.items[0].name);
    if (pruned)
        out_format(out, " (%zu boxes under a pixel wide are left out)", pruned);
    out_format(out,
               "</text>\n<text x=\"%d\" y=\"%d\" text-anchor=\"end\"><tspan id=\"matched\"/> "
               "<tspan id=\"reset\" class=\"hidden\">[Zoom out]</tspan> "
               "<tspan id=\"search\">[Search]</tspan> <tspan id=\"pattern\">[Pattern]</tspan>"
               "</text>\n",
               WIDTH - MARGIN, KEY_BASELINE);
    write_key(out, picture, flame);
    out_text(out, "</g>\n");
}

/* Drops the thinnest boxes of a graph that is too large, but none that is a pixel wide. */
static bool fit_viewers(struct flame *flame, uint64_t whole, const perch_listener *listener) {
    size_t before = flame->boxes.count;
    if (before <= MOST_BOXES)
        return true;
    uint64_t least_cost = flame_cost_to_fit(flame, MOST_BOXES);
    if (!least_cost)
        return false;
    flame_prune(flame, MIN(least_cost, (whole - 1) / GRAPH_WIDTH + 1));
    if (flame->boxes.count < before)
        notify(listener,
               "left out %zu of %zu boxes, each under a pixel wide, so that a browser can open the "
               "graph; --focus narrows it, and -f html keeps them all",
               before - flame->boxes.count, before);
    if (flame->boxes.count > MOST_BOXES)
        notify(listener,
               "the graph has %zu boxes, which a browser may not open; try --hide, --no-inline or "
               "-f html",
               flame->boxes.count);
    return true;
}

int picture_write_svg(const struct picture *picture, struct out *out, perch_error *error) {
    CLEANUP(flame_free) struct flame flame = {0};
    if (!flame_lay_out(&flame, picture, LEAST_SHARE))
        return fail_memory(error);
    uint64_t whole = flame.boxes.items[0].costs[NEW];
    if (!whole)
        return fail(error, PERCH_NO_SAMPLES, "every sample weighs 0; try --weight samples");
    size_t laid_out = flame.boxes.count;
    if (!fit_viewers(&flame, whole, picture->listener))
        return fail_memory(error);
    write_head(out, &flame);
    out_format(out, "<g id=\"boxes\" fill=\"#1c1a17\" data-layout=\"%d %d %d %d\">\n", MARGIN,
               GRAPH_WIDTH, LETTER_WIDTH, LABEL_PADDING);
    vec_each (box, &flame.boxes)
        write_box(out, picture, box, whole);
    out_text(out, "</g>\n");
    write_controls(out, picture, &flame, laid_out - flame.boxes.count);
    if (!svg_write_thin_boxes(&flame, out))
        return fail_memory(error);
    out_format(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", web_svg_script);
    return 0;
}

int export_svg(const perch_input *input, const perch_export_options *options, struct out *out,
               perch_error *error) {
    AUTO_PROFILE struct profile profile = {0};
    int status = profile_load(input, PROFILE_BOTH_SIDES, &profile, error);
    return status < 0
               ? status
               : picture_draw(input, &profile, options->title, picture_write_svg, out, error);
}

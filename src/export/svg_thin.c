#include "export/svg_thin.h"

#include "base/escape.h"
#include "export/packed.h"

/* libxml2, on which most viewers of SVG rest, refuses a run of text over 10 MB. */
enum { ITEMS_IN_A_RUN = 1000 };

enum thin_column { THIN_NAME, THIN_STEP, THIN_WEIGHT, THIN_COLUMN_COUNT };

static void end_item(struct out *out, size_t count) {
    out_text(out, count % ITEMS_IN_A_RUN ? "" : "<!---->");
}

static bool keep_thin_boxes(struct flame *flame) {
    uint64_t least_drawn = UINT64_MAX;
    vec_each (box, &flame->boxes)
        least_drawn = MIN(least_drawn, box->costs[NEW]);
    if (!flame_add_all(flame))
        return false;
    size_t kept = 0;
    vec_each (box, &flame->boxes)
        if (box->costs[NEW] < least_drawn)
            flame->boxes.items[kept++] = *box;
    flame->boxes.count = kept;
    return true;
}

/* Writes a line for each name, and gives the boxes the pool's copies, which are numbered. */
static bool write_names(struct flame *flame, struct pool *names, struct out *out) {
    out_text(out, "<metadata id=\"thin-names\">");
    vec_each (box, &flame->boxes) {
        uint32_t known = names->count;
        if (!(box->label = pool_text(names, box->label)))
            return false;
        if (names->count == known)
            continue;
        out_xml(out, box->label);
        out_char(out, '\n');
        end_item(out, names->count);
    }
    out_text(out, "</metadata>\n");
    return true;
}

static void write_column(const struct flame *flame, enum thin_column column, struct out *out) {
    static const char *const ids[] = {"name", "step", "weight"};
    struct packer packer = {out};
    uint64_t left = 0;
    size_t count = 0;
    out_format(out, "<metadata id=\"thin-%s\">", ids[column]);
    vec_each (box, &flame->boxes) {
        const uint64_t values[] = {pool_id(box->label), box->left - left, box->costs[NEW]};
        pack_number(&packer, values[column]);
        end_item(out, ++count);
        left = box->left;
    }
    out_text(out, "</metadata>\n");
}

bool svg_write_thin_boxes(struct flame *flame, struct out *out) {
    CLEANUP(pool_free) struct pool names = {0};
    if (!keep_thin_boxes(flame) || !write_names(flame, &names, out))
        return false;
    for (enum thin_column column = 0; column < THIN_COLUMN_COUNT; column++)
        write_column(flame, column, out);
    return true;
}

/* The pages that are only read: the keys, and what was recorded. */
#include <inttypes.h>

#include "views/browser/browser.h"
#include "views/report/table.h"

static const struct {
    const char *heading, *keys;
} HELP[] = {
    {"Everywhere", "  1 2 3 4      functions, top-down tree, bottom-up tree, flame graph\n"
                   "  Enter, a     annotate the function\n"
                   "  c            its callers and callees\n"
                   "  / n N        search, next match, previous match\n"
                   "  t            choose a thread\n"
                   "  Tab          the next event; with Shift, the previous one\n"
                   "  I            show inlined functions on their own, or not\n"
                   "  d k          list only this binary's functions, or the kernel's\n"
                   "  i            what was recorded, and any warnings\n"
                   "  f            freeze a live profile, or let it go on\n"
                   "  Esc          back, or zoom out\n"
                   "  q Q          back, and at the top quit; quit at once\n"
                   "  Arrows, PgUp, PgDn, Space, Home and End move; < and > scroll sideways"},
    {"Functions", "  o            order by Self or by Children\n"
                  "  Right, +     callers and callees"},
    {"Trees", "  + Right Left open or close one level\n"
              "  e            open the hottest path from here\n"
              "  E C          open all, close all\n"
              "  r            unfold recursion, or fold it; in the flame graph too"},
    {"Flame graph", "  + -          zoom into the box, zoom out"},
    {"Annotation", "  s            source lines or instructions\n"
                   "  H Tab        the hottest row, the next hottest\n"
                   "  Enter        a line's instructions, a jump's target, or a call's callee\n"
                   "  j            jump arrows on or off"},
};

static bool fill_help(perch_browser *browser, struct page *page) {
    (void)browser;
    for (size_t i = 0; i < COUNT_OF(HELP); i++)
        if (!page_add_text(page, PERCH_TEXT_HEADING, HELP[i].heading) ||
            !page_add_text(page, PERCH_TEXT_PLAIN, HELP[i].keys))
            return false;
    return true;
}

const struct page_kind help_page = {"Keys", "Space;more;/;search", fill_help, page_draw_text};

static void write_origins(const struct profile *profile, struct out *out) {
    vec_each (origin, &profile->origins) {
        if (origin->path && origin->path[0])
            out_format(out, "File     %s\n", origin->path);
        if (origin->hostname)
            out_format(out, "Host     %s\n", origin->hostname);
        if (origin->command_line)
            out_format(out, "Command  %s\n", origin->command_line);
    }
    vec_each (event, &profile->events)
        out_format(out, "Event    %s: %" PRIu64 " sample%s, weighed in %s\n", event->name,
                   event->samples, plural(event->samples), event->unit);
    const struct quality *quality = &profile->quality;
    if (quality->complete || quality->joined || quality->cut)
        out_format(out, "Stacks   %" PRIu64 " complete, %" PRIu64 " joined, %" PRIu64 " cut\n",
                   quality->complete, quality->joined, quality->cut);
}

static bool add_paragraph(struct page *page, perch_text_style style, struct out *text) {
    if (!text->size || !out_string(text))
        return text->status == 0;
    return page_add_text(page, style, text->bytes) && page_add_text(page, style, "");
}

/* A report has these lines as comments. */
static void drop_comment_signs(struct out *text) {
    size_t kept = 0;
    for (size_t i = 0; i < text->size; i++)
        if (text->bytes[i] != '#' || (kept && text->bytes[kept - 1] != '\n'))
            text->bytes[kept++] = text->bytes[i];
        else
            i += i + 1 < text->size && text->bytes[i + 1] == ' ';
    text->size = kept;
}

static bool fill_info(perch_browser *browser, struct page *page) {
    AUTO_OUT struct out origins = out_to_memory(), quality = out_to_memory();
    write_origins(&browser->profile, &origins);
    report_write_quality(&browser->profile.quality, &quality);
    drop_comment_signs(&quality);
    return add_paragraph(page, PERCH_TEXT_WARNING, &browser->notes) &&
           add_paragraph(page, PERCH_TEXT_WARNING, &quality) &&
           add_paragraph(page, PERCH_TEXT_PLAIN, &origins);
}

const struct page_kind info_page = {"About this profile", "/;search", fill_info, page_draw_text};

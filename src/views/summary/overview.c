/* The top of the summary: what was recorded, and how far to trust it. */
#include <inttypes.h>
#include <math.h>

#include "base/escape.h"
#include "base/text.h"
#include "export/picture.h"
#include "views/report/table.h"
#include "views/summary/parts.h"

enum { MOST_QUALITY_LINES = 5, EVENT_WIDTH = 40 };

uint64_t duration_of(const struct profile *profile) {
    const struct profile_origin *origin = profile->origins.items;
    return profile->origins.count == 1 ? origin->last_time - origin->first_time : 0;
}

bool is_cpu_time(const struct subject *subject) {
    const struct profile_event *event = subject->loaded.events.items;
    return text_equal(event->unit, "nanoseconds") && event->weight > event->samples &&
           !subject->input->wall && !event_has_kind(&subject->loaded, 0, SAMPLE_WAIT);
}

static void write_source(struct page *page, const struct profile *profile) {
    const struct profile_origin *origin = profile->origins.items;
    const char *text = page_fit(page, origin->path, page->width / 3);
    const char *command = origin->command_line;
    if (profile->origins.count > 1) {
        text = page_format(page, "%s and %zu more", text, profile->origins.count - 1);
    } else if (command && *command) {
        const char *slash = memrchr(command, '/', strcspn(command, " "));
        size_t room = page->width - plain_width(text) - strlen(": ");
        text = page_format(page, "%s: %s", text, page_fit(page, slash ? slash + 1 : command, room));
    }
    page_write_wrapped(page, text);
}

static void write_amount(const struct subject *subject, struct out *text) {
    const struct profile_event *event = subject->loaded.events.items;
    out_format(text, "%" PRIu64 " sample%s", event->samples, plural(event->samples));
    if (!text_equal(event->name, "samples")) {
        out_text(text, " of ");
        escape_plain(text, event->name, MIN(strlen(event->name), EVENT_WIDTH));
    }
    out_text(text, input_has_filter(subject->input) ? " after filters" : "");
    if (event->weight != event->samples) {
        out_text(text, ": ");
        write_cost(text, event->weight, event->unit, 0);
        if (text_equal(event->unit, "nanoseconds")) {
            out_text(text, is_cpu_time(subject) ? " of CPU time" : " of all threads' time");
        } else {
            out_char(text, ' ');
            out_plain(text, text_equal(event->unit, "count") ? "events" : event->unit);
        }
    }
    if (duration_of(&subject->loaded)) {
        out_text(text, " in ");
        write_cost(text, duration_of(&subject->loaded), "nanoseconds", 0);
    }
    out_char(text, '.');
}

/* The margin is the widest of a 95% interval, that of a share of one half. It holds for samples of
 * like weight of which next to none are missing, and there is none where every event was recorded.
 */
static void write_margin(const struct subject *subject, struct out *text) {
    const struct profile *profile = &subject->loaded;
    const struct profile_event *event = profile->events.items;
    const struct quality *quality = &profile->quality;
    bool has_gaps =
        quality->lost > quality->samples / 100 || quality_missed_advice(&quality->cpu_time);
    if (has_gaps || event->weight == event->samples || event_has_kind(profile, 0, SAMPLE_WAIT) ||
        event_has_kind(profile, 0, SAMPLE_TRACEPOINT))
        return;
    out_text(text, " Sampling noise: ");
    out_fixed(text, MAX(98 / sqrt((double)event->samples), 0.1), 0, 1);
    out_text(text, " points.");
}

static void write_good_quality(const struct subject *subject, struct out *text) {
    const struct quality *quality = &subject->loaded.quality;
    out_fixed(text, percent_of(quality->lost, quality->samples + quality->lost), 0, 1);
    out_text(text, "% of samples lost, ");
    if (quality->complete || quality->cut) {
        out_fixed(text, percent_of(quality->cut, quality->samples), 0, 1);
        out_text(text, "% of stacks cut, ");
    } else {
        out_text(text, subject->has_stacks ? "stacks not checked, " : "no stacks, ");
    }
    out_fixed(text, percent_of(quality->unnamed, quality->frames), 0, 1);
    out_text(text, "% of frames unnamed");
}

/* The report's own words, without its comment marks. */
static void write_quality(struct page *page, const struct subject *subject) {
    const struct quality *quality = &subject->loaded.quality;
    AUTO_OUT struct out text = out_to_memory();
    if (quality->frames && !quality_is_poor(quality)) {
        out_text(&text, "Quality: ");
        write_good_quality(subject, &text);
        out_char(&text, '\n');
    }
    report_write_quality(quality, &text);
    size_t limit = page_lines(page) + MOST_QUALITY_LINES;
    const char *rest = page_checked(page, out_string(&text));
    for (struct span line; text_next_item(&rest, '\n', &line);) {
        size_t marks = MIN(strspn(line.start, "#") * strlen("# "), line.length),
               size = page->out.size;
        page_write_wrapped(
            page, page_format(page, "%.*s", (int)(line.length - marks), line.start + marks));
        if (page_lines(page) > limit) {
            page->out.size = size;
            out_text(&page->out, "  `perch info` has more causes and remedies\n");
            return;
        }
    }
}

void write_overview(struct page *page, const struct subject *subject) {
    write_source(page, &subject->loaded);
    AUTO_OUT struct out text = out_to_memory();
    write_amount(subject, &text);
    write_margin(subject, &text);
    page_write_wrapped(page, page_checked(page, out_string(&text)));
    write_quality(page, subject);
}

#include "views/top.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/escape.h"
#include "profile/ranking.h"
#include "profile/transform.h"
#include "records/hybrid.h"

enum { SAMPLES_AT_ONCE = 4096, BINARY_WIDTH = 24, HEADING_ROWS = 3 };

/* A function whose share has faded below this is not shown. */
static const double FADED_PERCENT = 0.005;

struct perch_top {
    perch_samples *samples;
    struct collector *collector;
    struct collector *shared; /* a browser's, or NULL */
    struct profile profile;   /* in which older samples have faded */
    struct keys keys;
    uint64_t sample_count;
    bool has_stacks;
    struct out line, text;
};

int perch_top_open(perch_samples *samples, perch_top **result, perch_error *error) {
    perch_top *top = calloc(1, sizeof *top);
    if (!top)
        return fail_memory(error);
    top->samples = samples;
    top->collector = collector_new(samples, "", &(struct profile_options){0}, &top->profile);
    int status = top->collector ? keys_parse("sym,dso", &top->keys, error) : fail_memory(error);
    if (status < 0)
        perch_top_close(top);
    else
        *result = top;
    return status;
}

void perch_top_close(perch_top *top) {
    if (!top)
        return;
    collector_free(top->collector);
    profile_free(&top->profile);
    out_free(&top->line);
    out_free(&top->text);
    free(top);
}

perch_samples *top_samples(const perch_top *top) {
    return top->samples;
}

void top_share(perch_top *top, struct collector *collector) {
    top->shared = collector;
}

static const perch_event *first_event(const perch_top *top) {
    return perch_header_event(perch_samples_header(top->samples), 0);
}

int perch_top_read(perch_top *top, perch_error *error) {
    for (int i = 0; i < SAMPLES_AT_ONCE; i++) {
        const perch_sample *sample;
        int status = perch_samples_next(top->samples, &sample, error);
        if (status <= 0)
            return status;
        if (top->shared && (status = collector_add(top->shared, sample, error)) < 0)
            return status;
        if (!same_whole_event(sample->event, first_event(top)))
            continue;
        top->sample_count++;
        if ((status = collector_add(top->collector, sample, error)) < 0)
            return status;
    }
    return 1;
}

/* Moves the line that has been built to the text, cut to fit. */
static void end_line(perch_top *top, unsigned columns) {
    size_t size = 0;
    for (; size < top->line.size && columns; columns--)
        size += MAX(1, utf8_length(top->line.bytes + size, top->line.size - size));
    out_bytes(&top->text, top->line.bytes, size);
    out_char(&top->text, '\n');
    top->line.size = 0;
}

static void write_heading(perch_top *top, unsigned columns) {
    const perch_event *event = first_event(top);
    out_plain(&top->line, top->profile.events.count ? top->profile.events.items[0].name
                          : event                   ? event->name
                                                    : "no event");
    out_format(&top->line, ": %" PRIu64 " samples, %" PRIu64 " lost", top->sample_count,
               perch_samples_lost(top->samples));
    end_line(top, columns);
    end_line(top, columns);
    out_format(&top->line, "%s    Self  %-*s  Symbol", top->has_stacks ? "Children" : "",
               BINARY_WIDTH, "Shared Object");
    end_line(top, columns);
}

static void write_share(perch_top *top, uint64_t weight) {
    out_fixed(&top->line, percent_of_event(&top->profile, 0, weight), 7, 2);
    out_char(&top->line, '%');
}

static void write_function(perch_top *top, const struct ranking *ranking, const struct entry *entry,
                           unsigned columns) {
    if (top->has_stacks)
        write_share(top, entry->total);
    write_share(top, entry->self);
    out_text(&top->line, "  ");
    out_plain_left(&top->line, ranking_cell(ranking, entry, 1), BINARY_WIDTH);
    out_text(&top->line, "  ");
    out_plain(&top->line, ranking_cell(ranking, entry, 0));
    end_line(top, columns);
}

int perch_top_table(perch_top *top, unsigned rows, unsigned columns, const char **text,
                    perch_error *error) {
    /* Most rows have faded away, and walking their stacks would take ever longer. */
    AUTO_PROFILE struct profile recent = {0};
    CLEANUP(ranking_free) struct ranking ranking = {&recent, &top->keys, 0, .has_totals = true};
    if (!collector_flush(top->collector) ||
        !profile_merge(&recent, &top->profile, &(struct transform){.drops_weightless = true}) ||
        !ranking_build(&ranking, false))
        return fail_memory(error);
    top->has_stacks |= profile_has_stacks(&recent);
    top->text.size = 0;
    write_heading(top, columns);
    unsigned row = HEADING_ROWS;
    vec_each (entry, &ranking.order)
        if (percent_of_event(&recent, 0, (*entry)->total) > FADED_PERCENT && row++ < rows)
            write_function(top, &ranking, *entry, columns);
    profile_fade(&top->profile);
    *text = out_string(&top->text);
    return *text && top->line.status == 0 ? 0 : fail_memory(error);
}

/* The pieces of `script`'s text. `fields` has SHOW_* bits. */
#pragma once

#include <perch/script.h>

#include "base/digits.h"
#include "samples/samples.h"
#include "views/script/fields.h"

/* Who and when, with which every line starts. */
struct line_start {
    const char *comm;
    uint64_t time;
    int32_t pid, tid;
    uint32_t cpu;
    uint16_t misc;
};

/* The time to show for the next line. `origin` is kept from line to line, and starts as 0. */
static inline uint64_t shown_time(uint64_t time, const perch_script_options *options,
                                  unsigned fields, uint64_t *origin) {
    if (options->times == PERCH_TIMES_ABSOLUTE || !(fields & SHOW_TIME) || !time)
        return time;
    uint64_t since = *origin ? time - MIN(*origin, time) : 0;
    if (!*origin || options->times == PERCH_TIMES_DELTA)
        *origin = time;
    return since;
}

/* A line starts with these three. The first two change seldom. */
void write_who(struct out *out, const struct line_start *start, unsigned fields);
void write_seconds(struct out *out, uint64_t time, unsigned fields);

static ALWAYS_INLINE void write_fraction(struct out *out, uint64_t time, unsigned fields) {
    char *start = fields & SHOW_TIME ? out_room(out, DIGITS_ROOM) : NULL;
    if (!start)
        return;
    uint32_t ns = (uint32_t)(time % NS_PER_SECOND);
    char *end = fields & SHOW_NANOSECONDS ? spell_decimal(start, ns, 9)
                                          : spell_short_decimal(start, ns / 1000, 6);
    *end++ = ':';
    *end++ = ' ';
    out->size += (size_t)(end - start);
}

/* The lines that a named location has in a call stack. */
void write_call(struct out *out, const struct location *location, unsigned fields);

/* What follows the ip of a sample that is shown without its stack. */
void write_code(struct out *out, const struct location *location, unsigned fields);

enum {
    SHOWN_BEFORE_IP = SHOW_TRACE | SHOW_ADDRESS | SHOW_WEIGHT | SHOW_CGROUP,
    SHOWN_AFTER_IP = SHOW_BRANCHES | SHOW_BRANCH_SYMBOLS | SHOW_PHYSICAL_ADDRESS,
};

/* The rarer fields that stand before and after the ip. Both need the driver as it is just after
 * the sample. */
void write_before_ip(struct out *out, perch_samples *samples, const perch_sample *sample,
                     unsigned fields);
void write_after_ip(struct out *out, perch_samples *samples, const perch_sample *sample,
                    unsigned fields);

/* The line for a record that is not a sample, if the options ask for it. */
void write_other_record(struct out *out, perch_samples *samples, const perch_record *record,
                        const perch_script_options *options, unsigned fields, uint64_t *origin);

void write_header(struct out *out, const perch_header *header);

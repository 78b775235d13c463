/* What a report says first when its profile is poor. */
#include "base/escape.h"
#include "views/report/table.h"

/* A binary is named if it has this share of the samples cut, or of the frames unnamed. */
static const double NOTABLE_PERCENT = 1, NOTABLE_JOINED_PERCENT = 10;

static double percent(uint64_t part, uint64_t whole) {
    return whole ? 100 * (double)part / (double)whole : 0;
}

static void write_share(struct out *out, double share, const char *what) {
    out_fixed(out, share, 0, 1);
    out_text(out, "% ");
    out_text(out, what);
}

static void write_problem(struct out *out, const char *place, double share, const char *what,
                          const char *advice) {
    if (share < NOTABLE_PERCENT)
        return;
    out_text(out, "#   ");
    out_plain(out, place);
    out_text(out, ": ");
    write_share(out, share, what);
    out_format(out, ": %s\n", advice);
}

static void write_problems(const struct quality *quality, struct out *out) {
    double lost = percent(quality->lost, quality->samples + quality->lost);
    out_text(out, "# Quality: ");
    write_share(out, lost, "of samples lost, ");
    write_share(out, percent(quality->cut, quality->samples), "of stacks cut, ");
    write_share(out, percent(quality->unnamed, quality->frames), "of frames unnamed\n");
    write_problem(out, "samples", lost, "lost", quality_lost_advice(quality));
    const struct cpu_time *time = &quality->cpu_time;
    if (quality_missed_advice(time))
        write_problem(out, "CPU time", percent(time->missed_ns, time->used_ns),
                      "of the whole recording's was missed", quality_missed_advice(time));
    write_problem(out, "managed frames", percent(quality->unread, quality->samples),
                  "of samples " MANAGED_UNREAD, quality_unread_advice(quality));
    if (quality_stackless_advice(quality))
        write_problem(out, "waits", percent(quality->stackless.ns, quality->stackless.all_ns),
                      "of their time has no stack", quality_stackless_advice(quality));
    vec_each (binary, &quality->binaries) {
        write_problem(out, binary->name, percent(binary->cut, quality->samples), "cut",
                      binary->cut_advice);
        double frames = percent(binary->unnamed, quality->frames);
        double samples = percent(binary->unnamed_samples, quality->samples);
        write_problem(out, binary->name, MAX(frames, samples),
                      frames < samples ? "of samples unnamed" : "unnamed", binary->unnamed_advice);
    }
    out_text(out, "#\n");
}

void report_write_quality(const struct quality *quality, struct out *out) {
    if (quality_is_poor(quality))
        write_problems(quality, out);
    double joined = percent(quality->joined, quality->samples);
    if (joined < NOTABLE_JOINED_PERCENT)
        return;
    out_text(out, "# ");
    write_share(out, joined,
                "of stacks outgrew their copy, and have an earlier stack's outer frames; "
                "--no-stitch leaves them cut\n");
}

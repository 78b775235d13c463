#include <math.h>

#include "base/escape.h"
#include "views/latency/view.h"

enum { COUNT_WIDTH = 9, TIME_WIDTH = 9, UNIT_WIDTH = 3, BAR_WIDTH = 40, LEAST_AXIS = 16 };

/* The buckets that hold any call. */
struct axis {
    unsigned first, end;
};

/* Three digits and a unit, in TIME_WIDTH characters. */
static void write_duration(struct out *out, uint64_t ns) {
    static const char *const units[] = {" ns", " us", " ms", " s "};
    double value = (double)ns;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1000;
    unsigned decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    out_fixed(out, value, TIME_WIDTH - UNIT_WIDTH, decimals);
    out_text(out, units[unit]);
}

static void write_name(struct out *out, const struct latency_row *row) {
    out_plain(out, row->name);
    if (!row->binary)
        return;
    out_text(out, " (");
    out_plain(out, path_name(row->binary));
    out_char(out, ')');
}

static void widen(struct axis *axis, const struct latency_row *row) {
    for (unsigned i = 0; i < LATENCY_BUCKETS; i++)
        if (row->histogram[i])
            *axis = (struct axis){MIN(axis->first, i), MAX(axis->end, i + 1)};
}

static uint64_t fullest_bucket(const struct latency_row *row) {
    uint64_t most = 0;
    for (unsigned i = 0; i < LATENCY_BUCKETS; i++)
        most = MAX(most, row->histogram[i]);
    return most;
}

/* The few slow calls are what one looks for, so the height is the logarithm of the count. */
static void write_sparkline(struct out *out, const struct latency_row *row, struct axis axis) {
    static const char *const heights[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const size_t top = COUNT_OF(heights) - 1;
    double most = log1p((double)fullest_bucket(row));
    for (unsigned i = axis.first; i < axis.end; i++) {
        uint64_t count = i < LATENCY_BUCKETS ? row->histogram[i] : 0;
        out_text(out, count ? heights[(size_t)(log1p((double)count) / most * (double)top)] : " ");
    }
}

/* Each label starts in the bucket that holds its time. */
static void write_axis(struct out *out, struct axis axis) {
    static const char scale[] = "1ns   0.1us  10us  1ms    0.1s   10s";
    char shown[LATENCY_BUCKETS + LEAST_AXIS + 1];
    memset(shown, ' ', sizeof shown);
    for (size_t at = 0, length; scale[at]; at += length + strspn(scale + at + length, " ")) {
        length = strcspn(scale + at, " ");
        if (at >= axis.first && at + length <= axis.end)
            memcpy(shown + at, scale + at, length);
    }
    out_bytes(out, shown + axis.first, axis.end - axis.first);
}

static void write_row(struct out *out, const struct latency_row *row, struct axis axis) {
    out_decimal_padded(out, row->outcomes[CALL_WHOLE], COUNT_WIDTH, ' ');
    out_char(out, ' ');
    if (row->binary)
        out_plain_right(out, "-", COUNT_WIDTH - 2);
    else
        out_decimal_padded(out, row->errors, COUNT_WIDTH - 2, ' ');
    const uint64_t times[] = {row->total_ns, row->p50_ns, row->p99_ns, row->max_ns};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        write_duration(out, times[i]);
    out_text(out, "  ");
    write_sparkline(out, row, axis);
    out_text(out, "  ");
    write_name(out, row);
    out_char(out, '\n');
}

static void write_table(struct out *out, const struct latency *latency) {
    struct axis axis = {LATENCY_BUCKETS, 0};
    vec_each (row, &latency->rows)
        widen(&axis, row);
    if (!axis.end) {
        out_text(out, "No call was recorded from its entry to its return.\n");
        return;
    }
    axis.end = MAX(axis.end, axis.first + LEAST_AXIS);
    out_text(out, "    Calls  Errors    Total   Median      p99      Max  ");
    write_axis(out, axis);
    out_text(out, "  Name\n");
    vec_each (row, &latency->rows)
        if (row->outcomes[CALL_WHOLE])
            write_row(out, row, axis);
}

static void write_apart(struct out *out, const struct latency *latency) {
    const char *heading = "\nCounted apart, since their time is not known:\n"
                          "No return  No entry  In doubt  Name\n";
    vec_each (row, &latency->rows) {
        if (!count_apart(row))
            continue;
        out_text(out, heading);
        heading = "";
        for (unsigned outcome = CALL_NO_RETURN; outcome < CALL_OUTCOME_COUNT; outcome++) {
            out_decimal_padded(out, row->outcomes[outcome], COUNT_WIDTH, ' ');
            out_char(out, ' ');
        }
        out_char(out, ' ');
        write_name(out, row);
        out_char(out, '\n');
    }
}

static void write_histogram(struct out *out, const struct latency_row *row) {
    struct axis axis = {LATENCY_BUCKETS, 0};
    widen(&axis, row);
    uint64_t most = fullest_bucket(row);
    for (unsigned i = axis.first; i < axis.end; i++) {
        uint64_t count = row->histogram[i];
        out_text(out, "  from");
        write_duration(out, i ? UINT64_C(1) << i : 0);
        out_decimal_padded(out, count, COUNT_WIDTH + 1, ' ');
        out_text(out, count ? "  " : "");
        out_repeat(out, '#', (count * BAR_WIDTH + most - 1) / most);
        out_char(out, '\n');
    }
}

static void write_call(struct out *out, const struct timed_call *call) {
    enum { NS_PER_MICROSECOND = 1000 };
    write_duration(out, call->end - call->start);
    out_text(out, "  at ");
    out_decimal(out, call->start / NS_PER_SECOND);
    out_char(out, '.');
    out_decimal_padded(out, call->start % NS_PER_SECOND / NS_PER_MICROSECOND, 6, '0');
    out_format(out, " in thread %d\n", call->tid);
}

/* The kernel's part of a system call's stack is always that of the tracepoint. */
static int write_stack(struct latency_view *view, const struct latency_row *row, uint32_t stack,
                       perch_error *error) {
    struct out *out = &view->out;
    const perch_frame *const *frames;
    int count = perch_samples_frames(view->samples, stack, &frames, error);
    for (int i = 0; i < count; i++) {
        if (frames[i]->is_kernel && !row->binary)
            continue;
        out_repeat(out, ' ', TIME_WIDTH + 4);
        out_plain(out, frames[i]->label);
        if (frames[i]->file) {
            out_text(out, "  ");
            out_plain(out, path_name(frames[i]->file));
            out_format(out, ":%u", frames[i]->line);
        }
        out_char(out, '\n');
    }
    if (count > 0 && stack_is_cut(view->samples, stack))
        out_format(out, "%*s[truncated]\n", TIME_WIDTH + 4, "");
    return MIN(count, 0);
}

/* Calls that share a stack stand together above it. */
static int write_slowest(struct latency_view *view, const struct latency_row *row,
                         perch_error *error) {
    bool is_written[LATENCY_SLOWEST] = {0};
    int status = 0;
    for (size_t i = 0; status == 0 && i < LATENCY_SLOWEST && row->slowest[i]; i++) {
        if (is_written[i])
            continue;
        uint32_t stack = row->slowest[i]->tag;
        for (size_t j = i; j < LATENCY_SLOWEST && row->slowest[j]; j++) {
            if (row->slowest[j]->tag != stack)
                continue;
            is_written[j] = true;
            write_call(&view->out, row->slowest[j]);
        }
        status = stack == NO_ID ? 0 : write_stack(view, row, stack, error);
    }
    return status;
}

int latency_write_text(struct latency_view *view, perch_error *error) {
    struct out *out = &view->out;
    write_table(out, &view->latency);
    write_apart(out, &view->latency);
    vec_each (row, &view->latency.rows) {
        if (!row->outcomes[CALL_WHOLE] || (!view->options.histograms && !view->options.stacks))
            continue;
        out_char(out, '\n');
        write_name(out, row);
        out_text(out, view->options.histograms ? ":\n" : ", the slowest calls:\n");
        if (view->options.histograms)
            write_histogram(out, row);
        int status = view->options.stacks ? write_slowest(view, row, error) : 0;
        if (status < 0)
            return status;
    }
    return 0;
}

#include <inttypes.h>
#include <perch/top.h>

#include "base/error.h"
#include "base/escape.h"
#include "base/table.h"
#include "base/text.h"
#include "samples/samples.h"

enum { SAMPLES_AT_ONCE = 4096, BINARY_WIDTH = 24, HEADING_ROWS = 3 };

/* A function whose share has faded below this is not shown. */
static const double FADED_PERCENT = 0.005;

struct function {
    struct function_key {
        const char *label, *binary_name; /* pooled */
    } key;
    double self, total;
    uint64_t last_sample; /* a recursive function counts once */
};

struct perch_top {
    perch_samples *samples;
    struct pool names;
    TABLE(struct function) functions;
    struct map by_frame; /* their ids plus one */
    double weight;
    uint64_t sample_count;
    bool has_stacks;
    VEC(const struct function *) order;
    struct out line, text;
};

int perch_top_open(perch_samples *samples, perch_top **top, perch_error *error) {
    if (!(*top = calloc(1, sizeof **top)))
        return fail_memory(error);
    (*top)->samples = samples;
    return 0;
}

void perch_top_close(perch_top *top) {
    if (!top)
        return;
    pool_free(&top->names);
    table_free(&top->functions);
    map_free(&top->by_frame);
    vec_free(&top->order);
    out_free(&top->line);
    out_free(&top->text);
    free(top);
}

static struct function *function_of(perch_top *top, const perch_frame *frame) {
    uint32_t id = (uint32_t)map_get(&top->by_frame, (uintptr_t)frame) - 1;
    if (id == NO_ID) {
        struct function_key key = {
            pool_text(&top->names, frame->label),
            pool_text(&top->names, frame->binary_name ? frame->binary_name : "[unknown]")};
        if (!key.label || !key.binary_name || (id = table_intern(&top->functions, &key)) == NO_ID ||
            !map_put(&top->by_frame, (uintptr_t)frame, id + UINT64_C(1)))
            return NULL;
    }
    return &top->functions.items[id];
}

static int add_sample(perch_top *top, const perch_sample *sample, perch_error *error) {
    const perch_frame *const *frames;
    int count = perch_samples_frames(top->samples, sample->stack, &frames, error);
    if (count < 0)
        return count;
    double weight = (double)sample->weight;
    top->weight += weight;
    top->sample_count++;
    top->has_stacks |= count > 1 && !frames[count - 2]->is_inline;
    for (int i = 0; i < count; i++) {
        struct function *function = function_of(top, frames[i]);
        if (!function)
            return fail_memory(error);
        function->self += i == 0 ? weight : 0;
        function->total += function->last_sample == top->sample_count ? 0 : weight;
        function->last_sample = top->sample_count;
    }
    return 1;
}

int perch_top_read(perch_top *top, perch_error *error) {
    int status = 1;
    for (int i = 0; status > 0 && i < SAMPLES_AT_ONCE; i++) {
        const perch_sample *sample;
        status = perch_samples_next(top->samples, &sample, error);
        if (status > 0 && sample->event->index == 0)
            status = add_sample(top, sample, error);
    }
    return status;
}

static int compare_functions(const void *left, const void *right) {
    const struct function *a = *(const struct function *const *)left,
                          *b = *(const struct function *const *)right;
    if (a->self != b->self)
        return COMPARE(b->self, a->self);
    return a->total != b->total ? COMPARE(b->total, a->total) : strcmp(a->key.label, b->key.label);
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
    const perch_event *event = perch_header_event(perch_samples_header(top->samples), 0);
    out_plain(&top->line, event ? event->name : "no event");
    out_format(&top->line, ": %" PRIu64 " samples, %" PRIu64 " lost", top->sample_count,
               samples_lost(top->samples));
    end_line(top, columns);
    end_line(top, columns);
    out_format(&top->line, "%s    Self  %-*s  Symbol", top->has_stacks ? "Children" : "",
               BINARY_WIDTH, "Shared Object");
    end_line(top, columns);
}

static void write_share(perch_top *top, double weight) {
    out_fixed(&top->line, 100 * weight / top->weight, 7, 2);
    out_char(&top->line, '%');
}

static void write_function(perch_top *top, const struct function *function, unsigned columns) {
    if (top->has_stacks)
        write_share(top, function->total);
    write_share(top, function->self);
    out_text(&top->line, "  ");
    out_plain_left(&top->line, function->key.binary_name, BINARY_WIDTH);
    out_text(&top->line, "  ");
    out_plain(&top->line, function->key.label);
    end_line(top, columns);
}

int perch_top_table(perch_top *top, unsigned rows, unsigned columns, const char **text,
                    perch_error *error) {
    top->order.count = top->text.size = 0;
    vec_each (function, &top->functions)
        if (100 * function->total > FADED_PERCENT * top->weight && !vec_push(&top->order, function))
            return fail_memory(error);
    vec_sort(&top->order, compare_functions);
    write_heading(top, columns);
    for (size_t i = 0; i < top->order.count && HEADING_ROWS + i < rows; i++)
        write_function(top, top->order.items[i], columns);

    top->weight /= 2;
    vec_each (function, &top->functions) {
        function->self /= 2;
        function->total /= 2;
    }
    *text = out_string(&top->text);
    return *text && top->line.status == 0 ? 0 : fail_memory(error);
}

/* The split by process, and between the program, its libraries and the kernel. */
#include "base/escape.h"
#include "profile/own_code.h"
#include "records/event.h"
#include "views/summary/parts.h"

enum { MOST_PROCESS_ROWS = 4 };

/* Less would be shown as 0.0%. */
static const double VISIBLE_PERCENT = 0.05;

/* A process goes by the name of its first thread, which may never be sampled itself. */
static int tag_process(const void *unused, perch_samples *samples, const perch_sample *sample,
                       size_t part, struct out *tag, uint64_t *weight, perch_error *error) {
    (void)unused, (void)weight, (void)error;
    if (part)
        return 0;
    const char *name = samples_comm(samples, sample->record->pid);
    name = name ? name : sample->comm;
    out_char(tag, is_off_cpu_event(sample->event) ? SAMPLE_WAIT
                  : sample->event->format         ? SAMPLE_TRACEPOINT
                                                  : SAMPLE_PLAIN);
    out_text(tag, name ? name : "[unknown]");
    return 1;
}

const struct tagger process_tagger = {.tag = tag_process};

bool event_has_kind(const struct profile *profile, uint32_t event, enum sample_kind kind) {
    vec_each (context, &profile->contexts)
        if (context->key.event == event && context->key.tag && context->key.tag[0] == (char)kind)
            return true;
    return false;
}

enum { WAITING = PLACE_COUNT, COLUMN_COUNT };

static const char *const HEADINGS[COLUMN_COUNT] = {
    [IN_PROGRAM] = "Program", [IN_JIT] = "JIT",         [IN_LIBRARY] = "Libraries",
    [IN_KERNEL] = "Kernel",   [IN_UNKNOWN] = "Unknown", [WAITING] = "Waiting"};

/* The processes of one name. */
struct group {
    const char *name;
    uint64_t weight, weights[COLUMN_COUNT];
    size_t processes, threads;
};

struct task {
    struct task_key {
        uint32_t group, origin;
        int32_t pid, tid; /* the process itself has the tid INT32_MIN */
    } key;
};

struct split {
    struct pool names;
    VEC(struct group) groups; /* by name */
    TABLE(struct task) tasks;
    struct group all;
};

static void split_free(struct split *split) {
    pool_free(&split->names);
    vec_free(&split->groups);
    table_free(&split->tasks);
}

static bool count_task(struct split *split, struct task_key key, size_t *count) {
    size_t known = split->tasks.count;
    uint32_t id = table_intern(&split->tasks, &key);
    *count += id == known;
    return id != NO_ID;
}

static bool add_row(struct split *split, const struct profile *profile,
                    const struct profile_row *row) {
    const struct context_key *context = profile_context_of(profile, row);
    const char *name = pool_text(&split->names, context->tag + 1);
    if (!name ||
        (pool_id(name) == split->groups.count && !vec_push(&split->groups, (struct group){name})))
        return false;
    struct group *group = &split->groups.items[pool_id(name)];
    unsigned column = code_place_of(profile_frame_of(profile, row->key.node));
    column = context->tag[0] == SAMPLE_WAIT ? WAITING : column;
    group->weight += row->weight;
    group->weights[column] += row->weight;
    struct task_key thread = {pool_id(name), context->origin, context->pid, context->tid};
    struct task_key process = {pool_id(name), context->origin, context->pid, INT32_MIN};
    return count_task(split, thread, &group->threads) &&
           count_task(split, process, &group->processes);
}

static void add_group(struct group *sum, const struct group *group) {
    sum->weight += group->weight;
    for (unsigned column = 0; column < COLUMN_COUNT; column++)
        sum->weights[column] += group->weights[column];
}

static int heaviest_first(const void *left, const void *right) {
    const struct group *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : strcmp(a->name, b->name);
}

/* 0 for a column that is left out. */
static size_t column_width(const struct page *page, const struct split *split, unsigned column) {
    bool is_usual = column == IN_PROGRAM || column == IN_LIBRARY || column == IN_KERNEL;
    return is_usual || page_reaches(page, split->all.weights[column], VISIBLE_PERCENT)
               ? MAX(strlen(HEADINGS[column]), SHARE_WIDTH - 1) + 2
               : 0;
}

static void write_group(struct page *page, const struct split *split, const struct group *group) {
    size_t used = SHARE_WIDTH + 2;
    page_write_share(page, group->weight, SHARE_WIDTH);
    for (unsigned column = 0; column < COLUMN_COUNT; column++) {
        size_t width = column_width(page, split, column);
        if (width)
            page_write_share(page, group->weights[column], width);
        used += width;
    }
    const char *text = group->name;
    if (group->processes > 1)
        text = page_format(page, "%s, %zu processes", text, group->processes);
    if (group->threads > group->processes)
        text = page_format(page, "%s, %zu threads", text, group->threads);
    out_format(&page->out, "  %s\n", page_fit(page, text, page->width - used));
}

static void write_split(struct page *page, const struct split *split) {
    out_char(&page->out, '\n');
    page_begin_bold(page);
    out_plain_right(&page->out, "Share", SHARE_WIDTH);
    for (unsigned column = 0; column < COLUMN_COUNT; column++)
        if (column_width(page, split, column))
            out_plain_right(&page->out, HEADINGS[column], column_width(page, split, column));
    out_text(&page->out, "  Process");
    page_end_bold(page);
    out_char(&page->out, '\n');

    size_t count = split->groups.count;
    size_t shown = count > MOST_PROCESS_ROWS ? MOST_PROCESS_ROWS - 1 : count;
    struct group rest = {page_format(page, "%zu others", count - shown)};
    for (size_t i = 0; i < count; i++)
        if (i < shown)
            write_group(page, split, &split->groups.items[i]);
        else
            add_group(&rest, &split->groups.items[i]);
    if (shown < count)
        write_group(page, split, &rest);
    if (count > 1)
        write_group(page, split, &split->all);
}

bool write_processes(struct page *page, const struct profile *profile,
                     struct process_cost *heaviest) {
    CLEANUP(split_free) struct split split = {.all = {"all"}};
    vec_each (row, &profile->rows) {
        const struct context_key *context = profile_context_of(profile, row);
        if (context->event == 0 && context->tag && !add_row(&split, profile, row))
            return false;
    }
    vec_each (group, &split.groups)
        add_group(&split.all, group);
    vec_sort(&split.groups, heaviest_first);
    while (split.groups.count > 1 &&
           !page_reaches(page, vec_last(&split.groups)->weight, VISIBLE_PERCENT))
        split.groups.count--;
    if (split.groups.count > 1)
        *heaviest =
            (struct process_cost){page_fit(page, split.groups.items[0].name, page->width / 2),
                                  split.groups.items[0].weight};
    /* Folded text knows neither processes nor binaries. */
    if (split.groups.count)
        write_split(page, &split);
    return true;
}

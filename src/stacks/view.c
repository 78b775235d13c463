/* A still as text or JSON: deadlocks first, then the threads by their stack. */
#include "base/error.h"
#include "base/escape.h"
#include "base/json.h"
#include "base/text.h"
#include "stacks/still.h"

enum { MOST_TIDS = 8, MOST_LINES = 10, MOST_NAME_WIDTH = 48 };

/* Threads with equal stacks, as a part of the sorted ones. */
struct group {
    const struct still_thread *const *threads;
    size_t count;
    bool has_deadlock;
};

struct view {
    struct still *still;
    struct out *out;
    VEC(const struct still_thread *) sorted;
    VEC(struct group) groups;
};

static void view_free(struct view *view) {
    vec_free(&view->sorted);
    vec_free(&view->groups);
}

static int compare_texts(const char *a, const char *b) {
    return strcmp(a ? a : "", b ? b : "");
}

static int compare_stacks(const struct still_thread *a, const struct still_thread *b) {
    if (a->stack != b->stack)
        return COMPARE(a->stack, b->stack);
    return a->reason != b->reason ? COMPARE(a->reason, b->reason)
                                  : compare_texts(a->problem, b->problem);
}

static int compare_waits(const struct still_thread *a, const struct still_thread *b) {
    int order = a->owner != b->owner ? COMPARE(b->owner, a->owner) : strcmp(a->name, b->name);
    return order ? order : compare_texts(a->object, b->object);
}

static int compare_threads(const void *left, const void *right) {
    const struct still_thread *a = *(const struct still_thread *const *)left,
                              *b = *(const struct still_thread *const *)right;
    int order = compare_stacks(a, b);
    order = order ? order : compare_waits(a, b);
    return order ? order : COMPARE(a->tid, b->tid);
}

/* The odd one out is more often the cause than the many that do the same. */
static int compare_groups(const void *left, const void *right) {
    const struct group *a = left, *b = right;
    if (a->has_deadlock != b->has_deadlock)
        return COMPARE(b->has_deadlock, a->has_deadlock);
    return a->count != b->count ? COMPARE(a->count, b->count)
                                : COMPARE(a->threads[0]->tid, b->threads[0]->tid);
}

static bool group_threads(struct view *view) {
    vec_each (thread, &view->still->threads)
        if (!vec_push(&view->sorted, thread))
            return false;
    vec_sort(&view->sorted, compare_threads);
    vec_each (thread, &view->sorted) {
        bool is_new = thread == view->sorted.items || compare_stacks(thread[-1], thread[0]);
        if (is_new && !vec_push(&view->groups, (struct group){thread}))
            return false;
        vec_last(&view->groups)->count++;
        vec_last(&view->groups)->has_deadlock |= (*thread)->deadlock != 0;
    }
    vec_sort(&view->groups, compare_groups);
    return true;
}

static const char *process_name(const struct still *still) {
    const struct still_thread *main = still_find(still, still->pid);
    return (main ? main : still->threads.items)->name;
}

static const struct still_thread *first_in_deadlock(const struct still *still, unsigned number) {
    const struct still_thread *thread = still->threads.items;
    while (thread->deadlock != number)
        thread++;
    return thread;
}

static const char *call_of(const struct still_thread *thread) {
    return thread->is_asleep ? peek_call_name(&thread->peek) : NULL;
}

static int frames_of(const struct view *view, const struct group *group,
                     const perch_frame *const **frames, perch_error *error) {
    uint32_t stack = group->threads[0]->stack;
    return stack == NO_ID ? 0 : perch_samples_frames(view->still->samples, stack, frames, error);
}

static void write_thread(struct out *out, const struct still_thread *thread) {
    out_format(out, "%d (", thread->tid);
    out_plain(out, thread->name);
    out_char(out, ')');
}

static void write_wait(const struct view *view, const struct still_thread *thread) {
    struct out *out = view->out;
    if (thread->object) {
        out_text(out, " for ");
        out_plain(out, thread->object);
    }
    if (thread->owner) {
        out_text(out,
                 futex_joined_tid(peek_futex(&thread->peek)) ? " for the end of " : ", held by ");
        write_thread(out, still_find(view->still, thread->owner));
    }
    out_char(out, '\n');
}

static void write_deadlock(const struct view *view, unsigned number) {
    const struct still_thread *first = first_in_deadlock(view->still, number), *thread = first;
    out_text(view->out, "\nDeadlock\n");
    do {
        out_text(view->out, "  ");
        write_thread(view->out, thread);
        out_text(view->out, " waits");
        write_wait(view, thread);
    } while ((thread = still_find(view->still, thread->owner)) != first);
}

/* A line for those of one name that wait for one thing. Returns their number. */
static size_t write_alike(const struct view *view, const struct still_thread *const *threads,
                          size_t left) {
    size_t count = 0;
    for (; count < left && !compare_waits(threads[0], threads[count]); count++)
        if (count < MOST_TIDS)
            out_format(view->out, "%s%d", count ? ", " : "  ", threads[count]->tid);
    if (count > MOST_TIDS)
        out_format(view->out, " and %zu more", count - MOST_TIDS);
    out_text(view->out, " (");
    out_plain(view->out, threads[0]->name);
    out_char(view->out, ')');
    write_wait(view, threads[0]);
    return count;
}

static void write_frames(struct out *out, const perch_frame *const *frames, int count) {
    size_t width = 0;
    for (int i = 0; i < count; i++)
        width = MAX(width, MIN(plain_width(frames[i]->label), MOST_NAME_WIDTH));
    for (int i = 0; i < count; i++) {
        const perch_frame *frame = frames[i];
        out_text(out, "    ");
        out_plain_left(out, frame->label, width);
        out_text(out, "  ");
        out_plain(out, frame->file          ? path_name(frame->file)
                       : frame->binary_name ? frame->binary_name
                                            : "[unknown]");
        if (frame->file && frame->line)
            out_format(out, ":%u", frame->line);
        out_text(out, frame->is_inline ? " (inlined)\n" : "\n");
    }
}

static int write_group(const struct view *view, const struct group *group, perch_error *error) {
    struct out *out = view->out;
    const struct still_thread *first = group->threads[0];
    out_format(out, "\n%zu thread%s: %s", group->count, plural(group->count),
               wait_reason_name(first->reason));
    if (call_of(first))
        out_format(out, ", in %s", call_of(first));
    out_char(out, '\n');
    size_t done = 0;
    for (int lines = 0; done < group->count && lines < MOST_LINES; lines++)
        done += write_alike(view, group->threads + done, group->count - done);
    if (done < group->count)
        out_format(out, "  and %zu more, which --json lists\n", group->count - done);
    const perch_frame *const *frames = NULL;
    int count = frames_of(view, group, &frames, error);
    write_frames(out, frames, count);
    if (first->problem)
        out_format(out, "    [no stack: %s]\n", first->problem);
    else if (first->stack_state >= PERCH_STACK_CUT)
        out_text(out, "    [truncated]\n");
    return MIN(count, 0);
}

static int write_text(const struct view *view, perch_error *error) {
    const struct still *still = view->still;
    size_t stopped = 0;
    vec_each (thread, &still->threads)
        stopped += thread->was_stopped;
    out_format(view->out, "Process %d (", still->pid);
    out_plain(view->out, process_name(still));
    out_format(view->out, "): %zu thread%s", still->threads.count, plural(still->threads.count));
    if (stopped)
        out_format(view->out, ", %zu stopped for a moment", stopped);
    out_char(view->out, '\n');
    for (unsigned number = 1; number <= still->deadlock_count; number++)
        write_deadlock(view, number);
    int status = 0;
    for (size_t i = 0; status == 0 && i < view->groups.count; i++)
        status = write_group(view, &view->groups.items[i], error);
    return status;
}

static void write_thread_json(struct json *json, const struct still_thread *thread) {
    json_begin_object(json, NULL);
    json_signed(json, "tid", thread->tid);
    json_string(json, "comm", thread->name);
    json_string(json, "wait", wait_reason_name(thread->reason));
    json_string(json, "call", call_of(thread));
    json_string(json, "object", thread->object);
    if (thread->owner)
        json_signed(json, "owner", thread->owner);
    json_bool(json, "was_stopped", thread->was_stopped);
    json_end_object(json);
}

static void write_frame_json(struct json *json, const perch_frame *frame) {
    json_begin_object(json, NULL);
    json_string(json, "function", frame->label);
    json_string(json, "binary", frame->binary);
    json_string(json, "file", frame->file);
    if (frame->line)
        json_unsigned(json, "line", frame->line);
    json_bool(json, "inline", frame->is_inline);
    json_end_object(json);
}

static int write_group_json(const struct view *view, const struct group *group, struct json *json,
                            perch_error *error) {
    const struct still_thread *first = group->threads[0];
    const perch_frame *const *frames = NULL;
    int count = frames_of(view, group, &frames, error);
    json_begin_object(json, NULL);
    json_begin_array(json, "threads");
    for (size_t i = 0; i < group->count; i++)
        write_thread_json(json, group->threads[i]);
    json_end_array(json);
    json_begin_array(json, "stack");
    for (int i = 0; i < count; i++)
        write_frame_json(json, frames[i]);
    json_end_array(json);
    json_bool(json, "complete", !first->problem && first->stack_state < PERCH_STACK_CUT);
    json_string(json, "problem", first->problem);
    json_end_object(json);
    return MIN(count, 0);
}

static void write_deadlock_json(const struct still *still, unsigned number, struct json *json) {
    const struct still_thread *first = first_in_deadlock(still, number), *thread = first;
    json_begin_array(json, NULL);
    do
        json_signed(json, NULL, thread->tid);
    while ((thread = still_find(still, thread->owner)) != first);
    json_end_array(json);
}

static int write_json(const struct view *view, perch_error *error) {
    const struct still *still = view->still;
    struct json json = {view->out};
    json_begin_object(&json, NULL);
    json_signed(&json, "pid", still->pid);
    json_string(&json, "comm", process_name(still));
    json_begin_array(&json, "deadlocks");
    for (unsigned number = 1; number <= still->deadlock_count; number++)
        write_deadlock_json(still, number, &json);
    json_end_array(&json);
    json_begin_array(&json, "groups");
    int status = 0;
    for (size_t i = 0; status == 0 && i < view->groups.count; i++)
        status = write_group_json(view, &view->groups.items[i], &json, error);
    json_end_array(&json);
    json_end_object(&json);
    json_end_line(&json);
    return status;
}

int still_write(struct still *still, bool as_json, struct out *out, perch_error *error) {
    CLEANUP(view_free) struct view view = {still, out};
    if (!group_threads(&view))
        return fail_memory(error);
    return as_json ? write_json(&view, error) : write_text(&view, error);
}

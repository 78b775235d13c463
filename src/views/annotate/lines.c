#include "views/annotate/lines.h"

#include "base/error.h"
#include "profile/ranking.h"
#include "profile/transform.h"

/* Leaves the function's lines, and one nameless frame for every other function. What was inlined
 * goes, so its cost is that of the line which called it. */
static unsigned keep_lines(void *function, struct profile_frame *frame) {
    struct frame_key key = frame->key;
    if (key.label != function) {
        *frame = (struct profile_frame){{""}};
        return key.flags & FRAME_INLINE ? MATCHES_HIDE : 0;
    }
    *frame = (struct profile_frame){
        {key.label, .file = key.line ? key.file : NULL, .line = key.file ? key.line : 0}};
    return MATCHES_FOCUS;
}

static bool add_up(struct function_lines *lines) {
    struct profile *focused = &lines->focused;
    struct transform transform = {(void *)lines->function, keep_lines, .needs_focus = true};
    CLEANUP(ranking_free) struct ranking ranking = {focused, .event = NO_ID, .has_totals = true};
    if (!profile_merge(focused, lines->profile, &transform) || !ranking_build(&ranking, false))
        return false;
    lines->total = focused->events.items[0].weight;
    vec_each (entry, &ranking.entries) {
        const struct frame_key *frame = &focused->frames.items[entry->frame].key;
        struct line_cost line = {frame->file, frame->line, entry->self, entry->total};
        if (frame->label[0] && !vec_push(&lines->lines, line))
            return false;
        lines->self += frame->label[0] ? entry->self : 0;
    }
    return true;
}

static int compare_lines(const void *left, const void *right) {
    const struct line_cost *a = left, *b = right;
    if (a->file == b->file)
        return COMPARE(a->number, b->number);
    return a->file && b->file ? strcmp(a->file, b->file) : COMPARE(!a->file, !b->file);
}

int function_lines_find(struct function_lines *lines, perch_error *error) {
    if (!add_up(lines))
        return fail_memory(error);
    vec_sort(&lines->lines, compare_lines);
    if (lines->lines.count && lines->lines.items[0].file)
        return 0;
    return fail(error, PERCH_NOT_FOUND,
                "no source lines are known for %s; build it with -g, or install its debug "
                "package, and record again",
                lines->function);
}

void function_lines_free(struct function_lines *lines) {
    vec_free(&lines->lines);
    profile_free(&lines->focused);
}

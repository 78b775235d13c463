#include "views/summary/summary.h"

#include "base/error.h"
#include "base/text.h"
#include "profile/interpreters.h"
#include "profile/own_code.h"
#include "profile/simplify.h"
#include "profile/transform.h"
#include "profile/waits.h"
#include "views/summary/parts.h"

enum { USUAL_WIDTH = 100, LEAST_WIDTH = 72 };

/* Around the rows of a list: an empty line, a title and headings. */
enum { LIST_FRAME = 3, LEAST_ROWS = 3, MOST_ROWS = 14 };

/* With less of the cost in libraries, the program's own list would repeat the other. */
static const double NOTABLE_LIBRARY_PERCENT = 5;

struct summary {
    struct subject subject;
    struct profile profile; /* the first event, by function and line */
    struct hot_list all, own;
    bool shows_own;
    struct arena arena;
    struct page top, split,
        bottom; /* the lists go before the last, and take the room that is left */
};

static void summary_free(struct summary *summary) {
    profile_free(&summary->subject.loaded);
    profile_free(&summary->profile);
    hot_list_free(&summary->all);
    hot_list_free(&summary->own);
    arena_free(&summary->arena);
    out_free(&summary->top.out);
    out_free(&summary->split.out);
    out_free(&summary->bottom.out);
}

static bool keep_first_event(void *unused, struct context_key *key) {
    return key->event == 0 && without_threads(unused, key);
}

/* The weight that the program's own code has only through what it calls. */
static uint64_t weight_of_calls(const struct summary *summary, const struct profile *own) {
    const struct profile *functions = &summary->all.functions;
    uint64_t weight = own->events.items[0].weight;
    vec_each (row, &functions->rows)
        weight -= profile_frame_of(functions, row->key.node)->flags & FRAME_OWN ? row->weight : 0;
    return weight;
}

static bool analyse(struct summary *summary) {
    struct profile *profile = &summary->profile;
    AUTO_PROFILE struct profile own = {0};
    if (!profile_merge(profile, &summary->subject.loaded,
                       &(struct transform){.edit_context = keep_first_event}) ||
        (!summary->subject.input->interpreter_frames && !profile_hide_interpreters(profile)) ||
        !profile_unify_functions(profile) || !profile_mark_own_code(profile) ||
        !profile_of_own_code(&own, profile) ||
        !hot_list_build(&summary->all, profile, &summary->top) ||
        !hot_list_build(&summary->own, &own, &summary->top))
        return false;
    summary->subject.has_stacks = profile_has_stacks(profile);
    summary->shows_own =
        page_reaches(&summary->top, weight_of_calls(summary, &own), NOTABLE_LIBRARY_PERCENT);
    return true;
}

static void write_lists(struct summary *summary) {
    struct page *page = &summary->top;
    size_t used =
        page_lines(page) + page_lines(&summary->bottom) + LIST_FRAME * (1 + summary->shows_own);
    size_t room = SUMMARY_HEIGHT - MIN(used, SUMMARY_HEIGHT - 2 * LEAST_ROWS);
    bool has_stacks = summary->subject.has_stacks;
    if (summary->shows_own) {
        size_t rows = MIN(room / 2, summary->own.rows.count);
        page_write_title(page,
                         "The program's functions, with the libraries and kernel code they call");
        write_hot_list(page, &summary->own, "Cost", has_stacks, rows);
        room -= rows;
    }
    page_write_title(page, "Hot functions");
    write_hot_list(page, &summary->all, "Self", has_stacks, MIN(room, MOST_ROWS));
}

static bool compose(struct summary *summary) {
    const struct subject *subject = &summary->subject;
    /* A function that outweighs all of the program's code is not hot on its behalf. */
    bool blames_own = summary->shows_own && summary->own.functions.events.items[0].weight >=
                                                summary->all.rows.items[0].self;
    const struct hot_list *blamed = blames_own ? &summary->own : &summary->all;
    write_overview(&summary->top, subject);
    struct process_cost process = {0};
    if (!write_processes(&summary->split, &subject->loaded, &process) ||
        (subject->has_stacks && !write_paths(&summary->bottom, &summary->profile)))
        return false;
    write_verdict(&summary->top, subject, blamed, blames_own, process);
    out_bytes(&summary->top.out, summary->split.out.bytes, summary->split.out.size);
    write_next_steps(&summary->bottom, subject, blamed);
    write_lists(summary);
    return summary->top.out.status == 0 && summary->split.out.status == 0 &&
           summary->bottom.out.status == 0;
}

int summary_write(const perch_input *input, const perch_report_options *options, int fd,
                  perch_error *error) {
    CLEANUP(summary_free) struct summary summary = {{input}};
    struct profile_options loading = {PROFILE_ALL_EVENTS | PROFILE_THREADS | PROFILE_LINES |
                                          (input->no_demangle ? 0 : PROFILE_OVERLOADS),
                                      &process_tagger};
    /* Numbers of samples would say nothing of the time that threads wait. */
    bool asks_why = input->wall && (!input->weight || text_equal(input->weight, "period"));
    loading.detail |= asks_why ? PROFILE_WAITS | PROFILE_WAKER_STACKS : 0;
    int status = profile_load_with(input, &loading, &summary.subject.loaded, error);
    if (status < 0)
        return status;
    summary.top = summary.split = summary.bottom = (struct page){
        .out = out_to_memory(),
        .arena = &summary.arena,
        .width = options->width ? MIN(MAX(options->width, LEAST_WIDTH), USUAL_WIDTH) : USUAL_WIDTH,
        .color = options->color,
        .whole = summary.subject.loaded.events.items[0].weight,
    };
    bool has_waits = asks_why && profile_has_waits(&summary.subject.loaded);
    summary.subject.has_stacks = profile_has_stacks(&summary.subject.loaded);
    if (has_waits ? !write_wait_summary(&summary.top, &summary.subject)
                  : !analyse(&summary) || !compose(&summary))
        return fail_memory(error);
    AUTO_OUT struct out out = out_to_fd(fd);
    out_bytes(&out, summary.top.out.bytes, summary.top.out.size);
    out_bytes(&out, summary.bottom.out.bytes, summary.bottom.out.size);
    return out_flush(&out, error);
}

/* The summary of wall time: why the program waits. */

#include "profile/waits.h"
#include "base/escape.h"
#include "base/text.h"
#include "export/picture.h"
#include "profile/call_graph.h"
#include "profile/simplify.h"
#include "profile/transform.h"
#include "views/summary/parts.h"

enum { LEAST_WAITS = 3, MOST_WAITS = 14, MOST_LOCKS = 4, MOST_CALLERS = 6 };
enum { TIME_WIDTH = 11, COUNT_WIDTH = 8, REASON_WIDTH = 10, NAME_WIDTH = 40 };

static const double LEAST_PERCENT = 0.5, LARGE_PERCENT = 25, LEAST_CHAIN_SHARE = 0.15;

/* A profile, ranked by some keys. */
struct listing {
    struct profile profile;
    struct keys keys;
    struct ranking ranking;
    struct call_graph graph;
};

struct wait_summary {
    struct page *page;
    struct page bottom; /* the waits go before it, and take the room that is left */
    struct profile active;
    struct idle_threads idle;
    struct listing waits, locks, idling;
};

static void listing_free(struct listing *listing) {
    if (listing->graph.ranking)
        call_graph_free(&listing->graph);
    ranking_free(&listing->ranking);
    profile_free(&listing->profile);
}

static void wait_summary_free(struct wait_summary *summary) {
    out_free(&summary->bottom.out);
    profile_free(&summary->active);
    profile_free(&summary->idle.profile);
    listing_free(&summary->waits);
    listing_free(&summary->locks);
    listing_free(&summary->idling);
}

static bool list(struct listing *listing, const struct profile *profile, const char *keys) {
    keys_parse(keys, &listing->keys, NULL);
    bool of_locks = keys_have(&listing->keys, KEY_LOCK, KEY_LOCK);
    listing->ranking = (struct ranking){&listing->profile, &listing->keys, 0};
    if (!profile_merge(&listing->profile, profile, NULL) ||
        (of_locks && !profile_choose_waits(&listing->profile, FUTEX_SLEEPS)) ||
        !profile_blame_waits(&listing->profile, of_locks) ||
        !ranking_build(&listing->ranking, false))
        return false;
    listing->graph =
        (struct call_graph){&listing->ranking, .self_only = true, .depth = MOST_CALLERS};
    return call_graph_prepare(&listing->graph);
}

static const char *time_text(struct page *page, uint64_t ns) {
    AUTO_OUT struct out text = out_to_memory();
    write_cost(&text, ns, "nanoseconds", 0);
    return page_format(page, "%s", page_checked(page, out_string(&text)));
}

/* With the line that has most of its time. */
static const char *function_of(struct page *page, const struct listing *listing,
                               const struct entry *entry) {
    const struct profile *profile = &listing->profile;
    const struct profile_row *heaviest = NULL;
    vec_each (row, &profile->rows)
        if (ranking_find(&listing->ranking, row, row->key.node) ==
                (size_t)(entry - listing->ranking.entries.items) &&
            (!heaviest || row->weight > heaviest->weight))
            heaviest = row;
    const struct frame_key *frame = heaviest ? profile_frame_of(profile, heaviest->key.node)
                                             : &profile->frames.items[entry->frame].key;
    const char *name = page_fit(page, frame->label, NAME_WIDTH);
    return frame->file ? page_format(page, "%s (%s)", name, line_of(page, frame)) : name;
}

/* Leaves in the graph only the chains that have a good part of the entry's time. */
static void grow_chains(struct page *page, struct listing *listing, const struct entry *entry) {
    listing->graph.limit = percent_of_event(&listing->profile, 0, entry->self) * LEAST_CHAIN_SHARE;
    if (!call_graph_grow(&listing->graph, entry))
        page_checked(page, NULL);
}

static bool ends_chain(const struct call_graph *graph, const struct call_branch *branch) {
    return branch == vec_last(&graph->branches) || branch[1].depth <= branch->depth;
}

/* The program's functions on the way to a branch, as far as they fit in `room`. */
static const char *chain_text(struct page *page, const struct call_graph *graph,
                              const struct call_branch *end, size_t room) {
    const struct frame_key *frames[MOST_CALLERS];
    for (const struct call_branch *branch = graph->branches.items; branch <= end; branch++)
        frames[branch->depth] = branch->frame;
    const char *text = "";
    for (uint32_t depth = 0; depth <= end->depth; depth++) {
        if (!(frames[depth]->flags & FRAME_OWN) || frames[depth]->flags & FRAME_UNNAMED)
            continue;
        const char *longer =
            page_format(page, "%s < %s", text, page_fit(page, frames[depth]->label, NAME_WIDTH));
        if (plain_width(longer) > room)
            break;
        text = longer;
    }
    return text;
}

/* The chain that most of the entry's time comes through. */
static const char *main_chain(struct page *page, const struct call_graph *graph,
                              const struct entry *entry, size_t room) {
    const struct call_branch *branches = graph->branches.items;
    size_t count = 0;
    while (count < graph->branches.count && branches[count].depth == count &&
           branches[count].weight > entry->self / 2)
        count++;
    return count ? chain_text(page, graph, &branches[count - 1], room) : "";
}

static size_t count_chains(const struct call_graph *graph) {
    size_t count = 0;
    vec_each (branch, &graph->branches)
        count += ends_chain(graph, branch);
    return count;
}

static void write_start(struct wait_summary *summary) {
    struct page *page = summary->page;
    const struct entry *first = summary->waits.ranking.order.items[0];
    const char *reason = ranking_cell(&summary->waits.ranking, first, 0);
    const char *doing = text_equal(reason, "running") ? "runs"
                        : text_equal(reason, "runnable") || text_equal(reason, "preempted")
                            ? "waits for a CPU"
                            : page_format(page, "waits (%s)", reason);
    out_char(&page->out, '\n');
    page_begin_bold(page);
    page_write_wrapped(page,
                       page_format(page, "Start with %s: it %s for %s, %s of the time.",
                                   function_of(page, &summary->waits, first), doing,
                                   time_text(page, first->self), page_share(page, first->self)));
    page_end_bold(page);
}

static void write_reasons(struct wait_summary *summary) {
    struct page *page = summary->page;
    uint64_t times[WAIT_REASON_COUNT] = {0};
    vec_each (row, &summary->active.rows) {
        enum wait_reason reason = profile_context_of(&summary->active, row)->wait;
        times[reason == WAIT_FUTEX ? WAIT_LOCK : reason] += row->weight;
    }
    const char *text = "By reason:";
    for (const char *comma = "";; comma = ",") {
        enum wait_reason most = 0;
        for (enum wait_reason reason = 0; reason < WAIT_REASON_COUNT; reason++)
            most = times[reason] > times[most] ? reason : most;
        if (!page_reaches(page, times[most], LEAST_PERCENT))
            break;
        text = page_format(page, "%s%s %s %s", text, comma, wait_reason_name(most),
                           page_share(page, times[most]));
        times[most] = 0;
    }
    page_write_wrapped(page, page_format(page, "%s.", text));
}

static void write_idle(struct wait_summary *summary) {
    struct page *page = summary->page;
    const struct idle_threads *idle = &summary->idle;
    if (!idle->count)
        return;
    const struct entry *first = summary->idling.ranking.order.items[0];
    page_write_wrapped(
        page, page_format(page, "Set apart: %zu of %zu threads only idled, for %s, most in %s.",
                          idle->count, idle->of_count,
                          time_text(page, idle->profile.events.items[0].weight),
                          function_of(page, &summary->idling, first)));
}

static void write_costs(struct page *page, const struct entry *entry, bool with_count) {
    page_write_share(page, entry->self, SHARE_WIDTH);
    write_cost(&page->out, entry->self, "nanoseconds", TIME_WIDTH);
    if (with_count)
        out_decimal_padded(&page->out, entry->samples, COUNT_WIDTH, ' ');
    else
        out_repeat(&page->out, ' ', COUNT_WIDTH);
    out_text(&page->out, "  ");
}

static void write_headings(struct page *page, const char *title, const char *rest) {
    page_write_title(page, title);
    out_format(&page->out, "%*s%*s%*s  %s\n", SHARE_WIDTH, "Share", TIME_WIDTH, "Time", COUNT_WIDTH,
               "Waits", rest);
}

static size_t room_after_costs(const struct page *page) {
    return page->width - (SHARE_WIDTH + TIME_WIDTH + COUNT_WIDTH + strlen("  "));
}

static size_t rows_to_show(const struct page *page, const struct listing *listing, size_t most) {
    size_t count = 0;
    while (count < MIN(most, listing->ranking.order.count) &&
           page_reaches(page, listing->ranking.order.items[count]->self, LEAST_PERCENT))
        count++;
    return count;
}

/* Servers do all their waiting in one function, and only its callers tell the waits apart. */
static void write_chains(struct page *page, const struct call_graph *graph, size_t room) {
    vec_each (branch, &graph->branches) {
        if (!ends_chain(graph, branch))
            continue;
        page_write_share(page, branch->weight, SHARE_WIDTH);
        write_cost(&page->out, branch->weight, "nanoseconds", TIME_WIDTH);
        out_repeat(&page->out, ' ', COUNT_WIDTH + REASON_WIDTH + 2 * strlen("  "));
        out_format(&page->out, "%s\n", chain_text(page, graph, branch, room));
    }
}

static void write_waits(struct page *page, struct listing *waits, size_t lines_below) {
    size_t room = room_after_costs(page) - REASON_WIDTH - strlen("  ");
    write_headings(page, "The program's functions, and why they wait",
                   "Reason      Function < its callers");
    size_t last_line =
        MAX(SUMMARY_HEIGHT - MIN(lines_below, SUMMARY_HEIGHT), page_lines(page) + LEAST_WAITS);
    size_t count = MAX(rows_to_show(page, waits, MOST_WAITS), 1);
    for (size_t i = 0; i < count && page_lines(page) < last_line; i++) {
        const struct entry *entry = waits->ranking.order.items[i];
        const char *reason = ranking_cell(&waits->ranking, entry, 0);
        const char *name = function_of(page, waits, entry);
        if (plain_width(name) > room)
            name = page_fit(page, ranking_cell(&waits->ranking, entry, 1), room);
        grow_chains(page, waits, entry);
        bool forks = count_chains(&waits->graph) > 1 &&
                     page_reaches(page, entry->self, LARGE_PERCENT) &&
                     page_lines(page) + count_chains(&waits->graph) < last_line;
        write_costs(page, entry, !text_equal(reason, "running"));
        out_format(
            &page->out, "%-*s  %s%s\n", REASON_WIDTH, reason, name,
            forks ? ""
                  : main_chain(page, &waits->graph, entry, room - MIN(room, plain_width(name))));
        if (forks)
            write_chains(page, &waits->graph, room);
    }
}

static void write_locks(struct page *page, struct listing *locks) {
    size_t count = rows_to_show(page, locks, MOST_LOCKS), room = room_after_costs(page);
    if (count)
        write_headings(page, "Locks and conditions", "Lock < the code that mostly released it");
    for (size_t i = 0; i < count; i++) {
        const struct entry *entry = locks->ranking.order.items[i];
        const char *name = page_fit(page, ranking_cell(&locks->ranking, entry, 0), room);
        grow_chains(page, locks, entry);
        write_costs(page, entry, true);
        out_format(&page->out, "%s%s\n", name,
                   main_chain(page, &locks->graph, entry, room - MIN(room, plain_width(name))));
    }
}

bool write_wait_summary(struct page *page, const struct subject *subject) {
    CLEANUP(wait_summary_free) struct wait_summary summary = {page};
    if (!profile_merge(&summary.active, &subject->loaded, NULL) ||
        !profile_unify_functions(&summary.active) ||
        !profile_set_idle_apart(&summary.active, &summary.idle) ||
        !list(&summary.waits, &summary.active, "wait,sym") ||
        !list(&summary.locks, &summary.active, "lock") ||
        !list(&summary.idling, &summary.idle.profile, "wait,sym"))
        return false;
    write_overview(page, subject);
    page->whole = summary.active.events.items[0].weight;
    write_start(&summary);
    write_reasons(&summary);
    write_idle(&summary);
    struct page *bottom = &summary.bottom;
    *bottom = *page;
    bottom->out = out_to_memory();
    write_locks(bottom, &summary.locks);
    bool has_locks = rows_to_show(bottom, &summary.locks, 1);
    bottom->whole = subject->loaded.events.items[0].weight;
    if (!write_processes(bottom, &subject->loaded, &(struct process_cost){0}))
        return false;
    write_wait_steps(bottom, subject, has_locks);
    write_waits(page, &summary.waits, page_lines(bottom));
    out_bytes(&page->out, bottom->out.bytes, bottom->out.size);
    return page->out.status == 0 && bottom->out.status == 0;
}

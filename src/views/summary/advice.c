/* What the summary makes of its figures: the function to start with, and the commands to try. */

#include "base/escape.h"
#include "base/text.h"
#include "profile/simplify.h"
#include "views/summary/parts.h"

enum { MOST_STEPS = 4, FEW_SAMPLES = 200, LONGEST_PATH = 32, NAME_WIDTH = 48 };

static const double NOTABLE_PERCENT = 5;

static const char *name_and_line(struct page *page, const struct frame_key *frame) {
    const char *name = page_fit(page, frame->label, NAME_WIDTH);
    if (text_equal(frame->label, "[unknown]") && frame->binary_name)
        return page_format(page, "%s in %s", name, page_fit(page, frame->binary_name, NAME_WIDTH));
    return frame->file ? page_format(page, "%s (%s)", name, line_of(page, frame)) : name;
}

/* The user's function that was inlined in the first, if it has most of that one's cost. */
static const struct hot_row *main_piece(const struct hot_list *list) {
    const struct hot_row *first = list->rows.items, *piece = first + 1;
    return list->rows.count > 1 && piece->frame.flags & FRAME_INLINE &&
                   piece->frame.flags & FRAME_OWN && piece->self > first->self / 2
               ? piece
               : NULL;
}

static const char *judge_functions(struct page *page, const struct hot_list *list,
                                   bool with_libraries, struct process_cost process) {
    const struct hot_row *first = list->rows.items, *piece = main_piece(list);
    const char *text =
        page_format(page, "%s: %s%s.", name_and_line(page, &first->frame),
                    page_share(page, first->self), with_libraries ? " with its library calls" : "");
    bool stands_out = page_reaches(page, first->self, NOTABLE_PERCENT);
    if (process.name && (!stands_out || first->frame.flags & FRAME_UNNAMED))
        return page_format(page, "Start with the process %s: %s. The largest function of all is %s",
                           process.name, page_share(page, process.weight), text);
    if (!stands_out)
        return page_format(page, "No function stands out. The largest is %s", text);
    if (first->frame.flags & FRAME_UNNAMED)
        return page_format(page, "Get symbols first. The hottest code has no name, and is %s",
                           text);
    if (piece)
        text = page_format(page, "%s Most is in %s, inlined.", text,
                           name_and_line(page, &piece->frame));
    return page_format(page, "Start with %s", text);
}

void write_verdict(struct page *page, const struct subject *subject, const struct hot_list *list,
                   bool with_libraries, struct process_cost process) {
    bool is_blind = !subject->has_stacks &&
                    event_has_kind(&subject->loaded, 0, SAMPLE_TRACEPOINT) &&
                    list->rows.items[0].frame.flags & FRAME_KERNEL;
    out_char(&page->out, '\n');
    page_begin_bold(page);
    page_write_wrapped(
        page, is_blind ? "The hits have no stacks, so they do not show which function caused them."
                       : judge_functions(page, list, with_libraries, process));
    page_end_bold(page);
}

/* A word as a shell takes it, or NULL if it cannot be typed. */
static const char *shell_word(struct page *page, const char *word, size_t longest) {
    static const char safe[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./:@+,-";
    if (!*word || strlen(word) > longest || strchr(word, '\'') ||
        plain_width(word) > strlen(word) || !text_equal(page_fit(page, word, longest), word))
        return NULL;
    return word[strspn(word, safe)] ? page_format(page, "'%s'", word) : word;
}

/* Other commands know a function by the name of its symbol. This is its plainest. */
static const char *symbol_of(struct page *page, const struct profile *loaded,
                             const struct frame_key *function) {
    AUTO_OUT struct out name = out_to_memory();
    const char *found = NULL;
    vec_each (frame, &loaded->frames) {
        name.size = 0;
        write_function_name(&frame->key, &name);
        const char *plain = page_checked(page, out_string(&name));
        bool is_overload = frame->key.mangled && text_starts_with(function->label, plain) &&
                           function->label[strlen(plain)] == '(';
        if ((is_overload || text_equal(plain, function->label)) &&
            (!found || strlen(frame->key.label) < strlen(found) || strstr(found, ".cold")))
            found = frame->key.label;
    }
    return found;
}

struct steps {
    struct page *page;
    const char *input; /* the flags that name it */
    struct step {
        const char *command, *purpose;
    } items[MOST_STEPS];
    size_t count;
};

static void add_step(struct steps *steps, const char *command, const char *purpose) {
    if (steps->count < MOST_STEPS && plain_width(command) + 2 <= steps->page->width)
        steps->items[steps->count++] = (struct step){command, purpose};
}

static void add_reading(struct steps *steps, const char *verb, const char *words,
                        const char *purpose) {
    add_step(
        steps,
        page_format(steps->page, "perch %s%s%s%s", verb, steps->input, *words ? " " : "", words),
        purpose);
}

static void add_other_event(struct steps *steps, const struct profile *profile) {
    struct page *page = steps->page;
    for (uint32_t event = 1; event < profile->events.count; event++) {
        if (event_has_kind(profile, event, SAMPLE_WAIT)) {
            add_reading(steps, "report", "--wall", "running and waiting time together");
            return;
        }
    }
    const char *name = profile->events.count > 1 ? profile->events.items[1].name : "";
    const char *word = shell_word(page, name, page->width / 2);
    if (word)
        add_reading(steps, "report", page_format(page, "--event %s", word),
                    page_format(page, "another of the %zu events", profile->events.count));
}

static void add_better_recording(struct steps *steps, const struct subject *subject) {
    const struct profile_event *event = subject->loaded.events.items;
    bool is_whole = is_cpu_time(subject) && !input_has_filter(subject->input);
    if (!subject->has_stacks && subject->loaded.quality.frames)
        add_step(steps, "perch record -g ...", "with stacks, to see the callers");
    else if (is_whole && subject->loaded.events.count == 1 &&
             event->weight < duration_of(&subject->loaded) / 2)
        add_step(steps, "perch record --off-cpu ...", "it mostly waited: see for what");
    else if (is_whole && event->samples < FEW_SAMPLES)
        add_step(steps, "perch record -F 10000 ...", "more samples, for surer shares");
}

static const char *input_flags(struct page *page, const struct subject *subject) {
    const perch_input *input = subject->input;
    const char *wall = input->wall ? " --wall" : "";
    bool has_many = input->more_paths && input->more_paths[0];
    if (!has_many && (!input->path || text_equal(input->path, "perf.data")))
        return wall;
    const char *path = has_many ? NULL : shell_word(page, input->path, LONGEST_PATH);
    return page_format(page, " -i %s%s", path ? path : "FILE", wall);
}

static bool fits(const struct page *page, const struct step *step, size_t width) {
    return 2 + MAX(width, plain_width(step->command)) + strlen("  # ") + strlen(step->purpose) <=
           page->width;
}

static void write_steps(const struct steps *steps) {
    struct page *page = steps->page;
    const struct step *end = steps->items + steps->count;
    size_t width = 0;
    for (const struct step *step = steps->items; step < end; step++)
        if (plain_width(step->command) < page->width * 2 / 3)
            width = MAX(width, plain_width(step->command));
    page_write_title(page, "Next");
    for (const struct step *step = steps->items; step < end; step++) {
        bool has_purpose = fits(page, step, 0);
        out_text(&page->out, "  ");
        out_plain_left(&page->out, step->command, fits(page, step, width) ? width : 0);
        out_format(&page->out, "%s%s\n", has_purpose ? "  # " : "",
                   has_purpose ? step->purpose : "");
    }
}

void write_next_steps(struct page *page, const struct subject *subject,
                      const struct hot_list *list) {
    const struct profile *loaded = &subject->loaded;
    const struct frame_key *first = &list->rows.items[0].frame;
    struct steps steps = {page, input_flags(page, subject)};
    const char *symbol = first->file ? symbol_of(page, loaded, first) : NULL;
    const char *word = symbol ? shell_word(page, symbol, page->width / 2) : NULL;
    if (word)
        add_reading(&steps, "annotate", word, "the cost of each of its lines");
    add_other_event(&steps, loaded);
    if (event_has_kind(loaded, 0, SAMPLE_TRACEPOINT))
        add_reading(&steps, "script", "", "each hit, with its fields");
    add_better_recording(&steps, subject);
    add_reading(&steps, "report", "--tui", "browse callers and callees");
    if (subject->has_stacks)
        add_reading(&steps, "export", "-o profile.html", "a flame graph");

    write_steps(&steps);
}

void write_wait_steps(struct page *page, const struct subject *subject, bool has_locks) {
    struct steps steps = {page, input_flags(page, subject)};
    add_reading(&steps, "report", "--sort wait",
                "each wait with its callers, and the idle threads");
    if (has_locks)
        add_reading(&steps, "report", "--sort lock", "each lock, and the stacks that released it");
    add_reading(&steps, "report", "--sort waker", "who ended the waits");
    add_reading(&steps, "export", "-o wall.html", "a flame graph and a timeline");
    write_steps(&steps);
}

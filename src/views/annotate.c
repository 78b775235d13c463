/* A function's source, with the cost of each line. */
#include <inttypes.h>
#include <limits.h>
#include <perch/annotate.h>
#include <stdio.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/escape.h"
#include "base/file.h"
#include "profile/ranking.h"
#include "profile/transform.h"

enum { CONTEXT_LINES = 4, MAX_SOURCE_SIZE = 64 << 20, MAX_SUGGESTIONS = 5, TAB_WIDTH = 8 };

struct line {
    struct line_key {
        const char *file; /* NULL when it is not known */
        uintptr_t number;
    } key;
    uint64_t self, total;
};

struct annotation {
    const struct profile *profile;
    const char *function;
    VEC(struct line) lines;
    uint64_t self, total;
};

static bool ends_in_name(const char *label, const char *name) {
    size_t rest = strlen(label) - strlen(name);
    return text_ends_with(label, name) && rest > 0 && strchr(":./", label[rest - 1]);
}

static int fail_no_function(const struct profile *profile, const char *name, perch_error *error) {
    AUTO_OUT struct out similar = out_to_memory();
    CLEANUP(map_free) struct map seen = {0};
    vec_each (frame, &profile->frames) {
        const char *label = frame->key.label;
        if (seen.count < MAX_SUGGESTIONS && strcasestr(label, name) &&
            !map_get(&seen, pool_id(label)) && map_put(&seen, pool_id(label), 1))
            out_format(&similar, "%s%s", similar.size ? ", " : "try one of ", label);
    }
    out_text(&similar, similar.size ? "" : "`perch report` lists those that have");
    const char *advice = out_string(&similar);
    return advice ? fail(error, PERCH_NOT_FOUND, "no single function '%s' has samples; %s", name,
                         advice)
                  : fail_memory(error);
}

/* A label may have a symbol's version, and a name that was copied from a report its remark. */
static bool is_decorated(const char *label, const char *name) {
    return (text_starts_with(label, name) && text_starts_with(label + strlen(name), "@@")) ||
           (text_starts_with(name, label) && text_equal(name + strlen(label), " (inlined)"));
}

/* The profile's own string for the function, or NULL. */
static const char *find_function(const struct profile *profile, const char *name) {
    const char *found = NULL;
    bool is_unique = true;
    vec_each (frame, &profile->frames) {
        const char *label = frame->key.label;
        if (text_equal(label, name))
            return label;
        if (ends_in_name(label, name) || is_decorated(label, name)) {
            is_unique &= !found || found == label;
            found = label;
        }
    }
    return is_unique ? found : NULL;
}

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

static bool find_lines(struct annotation *annotation, struct profile *focused) {
    struct transform transform = {(void *)annotation->function, keep_lines, .needs_focus = true};
    CLEANUP(ranking_free) struct ranking ranking = {focused, .event = NO_ID, .has_totals = true};
    if (!profile_merge(focused, annotation->profile, &transform) || !ranking_build(&ranking, false))
        return false;
    annotation->total = focused->events.items[0].weight;
    vec_each (entry, &ranking.entries) {
        const struct frame_key *frame = &focused->frames.items[entry->frame].key;
        struct line line = {{frame->file, frame->line}, entry->self, entry->total};
        if (frame->label[0] && !vec_push(&annotation->lines, line))
            return false;
        annotation->self += frame->label[0] ? entry->self : 0;
    }
    return true;
}

static int compare_lines(const void *left, const void *right) {
    const struct line_key *a = left, *b = right;
    if (a->file == b->file)
        return COMPARE(a->number, b->number);
    return a->file && b->file ? strcmp(a->file, b->file) : COMPARE(!a->file, !b->file);
}

static bool read_source_at(const char *path, struct out *source) {
    AUTO_CLOSE int fd = file_open_regular(path);
    source->size = 0;
    if (fd >= 0 && file_read_all(fd, MAX_SOURCE_SIZE, source) == 0)
        return true;
    source->size = 0;
    return false;
}

/* A folder may stand for any leading part of the compiled-in path. */
static bool read_source(const char *file, const char *folders, struct out *source) {
    for (struct span folder; text_next_item(&folders, ':', &folder);) {
        for (const char *tail = file; tail; tail = strchr(tail + 1, '/')) {
            char path[PATH_MAX];
            int length =
                snprintf(path, sizeof path, "%.*s/%s", (int)folder.length, folder.start, tail);
            if (length < PATH_MAX && read_source_at(path, source))
                return true;
        }
    }
    return read_source_at(file, source);
}

static void write_share(const struct annotation *annotation, uint64_t weight, struct out *out) {
    if (!weight) {
        out_repeat(out, ' ', 9);
        return;
    }
    out_fixed(out, percent_of_event(annotation->profile, 0, weight), 8, 2);
    out_char(out, '%');
}

static void write_source_line(struct span text, struct out *out) {
    size_t column = 0;
    for (const char *at = text.start, *end = at + text.length; at < end;) {
        const char *tab = memchr(at, '\t', (size_t)(end - at));
        size_t length = (size_t)((tab ? tab : end) - at);
        size_t spaces = tab ? TAB_WIDTH - (column + length) % TAB_WIDTH : 0;
        escape_plain(out, at, length);
        out_repeat(out, ' ', spaces);
        column += length + spaces;
        at += length + !!tab;
    }
}

static void write_line(const struct annotation *annotation, const struct line *cost,
                       uint64_t number, struct span text, struct out *out) {
    write_share(annotation, cost ? cost->total : 0, out);
    write_share(annotation, cost ? cost->self : 0, out);
    out_decimal_padded(out, number, 7, ' ');
    out_text(out, text.length ? "  " : "");
    write_source_line(text, out);
    out_char(out, '\n');
}

/* Writes the lines from `next` up to `end`, all of one file, with those around them. */
static void write_file(const struct annotation *annotation, const struct line *next,
                       const struct line *end, struct cursor source, struct out *out) {
    uint64_t number = 0, last_costly = 0, last_shown = 0;
    for (struct span text; cursor_line(&source, &text);) {
        number++;
        const struct line *cost = next < end && next->key.number == number ? next++ : NULL;
        last_costly = cost ? number : last_costly;
        if (!(last_costly && number <= last_costly + CONTEXT_LINES) &&
            !(next < end && next->key.number <= number + CONTEXT_LINES))
            continue;
        if (last_shown && last_shown + 1 < number)
            out_text(out, "                      ...\n");
        write_line(annotation, cost, number, text, out);
        last_shown = number;
    }
    for (; next < end; next++)
        write_line(annotation, next, next->key.number, (struct span){"", 0}, out);
}

static void write_annotation(const struct annotation *annotation, const char *source_dirs,
                             const perch_listener *listener, struct out *out) {
    out_text(out, "# ");
    out_plain(out, annotation->function);
    out_text(out, ": ");
    out_fixed(out, percent_of_event(annotation->profile, 0, annotation->total), 0, 2);
    out_text(out, "% in all, ");
    out_fixed(out, percent_of_event(annotation->profile, 0, annotation->self), 0, 2);
    out_text(out, "% in its own code, of ");
    out_plain(out, annotation->profile->events.items[0].name);
    out_char(out, '\n');

    AUTO_OUT struct out source = out_to_memory();
    const struct line *last = vec_last(&annotation->lines);
    for (const struct line *first = annotation->lines.items, *end = first; first <= last;
         first = end) {
        const char *file = first->key.file;
        while (end <= last && end->key.file == file)
            end++;
        source.size = 0;
        if (file && !read_source(file, source_dirs, &source) && !source.status)
            notify(listener, "cannot read %s; name its folder with --source-dir", file);
        if (source.status)
            out->status = source.status;
        out_text(out, "#\n#   Total     Self   Line  ");
        out_plain(out, file ? file : "[no line is known]");
        out_char(out, '\n');
        write_file(annotation, first, end, cursor_over(source.bytes, source.size, false), out);
    }
}

static int annotate(struct annotation *annotation, const perch_annotate_options *options,
                    const perch_listener *listener, int fd, perch_error *error) {
    annotation->function = find_function(annotation->profile, options->function);
    AUTO_PROFILE struct profile focused = {0};
    if (!find_lines(annotation, &focused))
        return fail_memory(error);
    if (!annotation->lines.count)
        return fail_no_function(annotation->profile, options->function, error);
    vec_sort(&annotation->lines, compare_lines);
    if (!annotation->lines.items[0].key.file)
        return fail(error, PERCH_NOT_FOUND,
                    "no source lines are known for %s; build it with -g, or install its debug "
                    "package, and record again",
                    annotation->function);
    AUTO_OUT struct out out = out_to_fd(fd);
    write_annotation(annotation, options->source_dirs, listener, &out);
    return out_flush(&out, error);
}

int perch_annotate(const perch_input *given_input, const perch_annotate_options *given_options,
                   int fd, perch_error *error) {
    perch_input input;
    perch_annotate_options options;
    int status = load_options(&input, given_input, error);
    if (status == 0)
        status = load_options(&options, given_options, error);
    if (status == 0 && !options.function)
        status = fail(error, PERCH_INVALID, "name a function to annotate");
    AUTO_PROFILE struct profile profile = {0};
    if (status == 0)
        status = profile_load(&input, PROFILE_LINES, &profile, error);
    struct annotation annotation = {&profile};
    if (status == 0)
        status = annotate(&annotation, &options, input.listener, fd, error);
    vec_free(&annotation.lines);
    return status;
}

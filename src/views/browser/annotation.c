/* A function's source lines or instructions. */
#include <errno.h>

#include "profile/transform.h"
#include "views/annotate/listing.h"
#include "views/browser/browser.h"

/* One of the two ways to show it. */
struct form {
    struct listing listing; /* it has no rows if there is a problem */
    perch_error problem;
};

struct annotation {
    struct profile profile;
    struct function_lines lines;
    struct disassembly code;
    struct form of_lines, of_code;
    bool shows_code, is_placed;
};

static struct form *form_of(const struct page *page) {
    struct annotation *annotation = page->state;
    return annotation->shows_code ? &annotation->of_code : &annotation->of_lines;
}

/* NULL for the text that explains a problem. */
static const struct listing_row *row_of(const struct page *page, const struct item *item) {
    const struct listing *listing = &form_of(page)->listing;
    return item && listing->rows.count ? &listing->rows.items[item->source] : NULL;
}

static void clear(struct annotation *annotation) {
    listing_free(&annotation->of_lines.listing);
    listing_free(&annotation->of_code.listing);
    function_lines_free(&annotation->lines);
    disassembly_free(&annotation->code);
    profile_free(&annotation->profile);
    *annotation = (struct annotation){.shows_code = annotation->shows_code,
                                      .is_placed = annotation->is_placed};
}

static void release(struct page *page) {
    if (page->state)
        clear(page->state);
    free(page->state);
}

/* A function of the same name in another binary is another function. */
static unsigned rename_namesakes(void *context, struct profile_frame *frame) {
    const struct page *page = context;
    const char *binary = frame->key.binary_name ? frame->key.binary_name : "";
    if (page->binary && text_equal(frame->key.label, page->function) &&
        !text_equal(binary, page->binary))
        frame->key.label = "";
    return 0;
}

/* Gives the profile's own string for the function, or NULL if it has no samples. */
static bool find_function(struct page *page, struct profile *profile, const char **function) {
    bool has_namesakes = false;
    vec_each (frame, &profile->frames) {
        struct profile_frame copy = *frame;
        rename_namesakes(page, &copy);
        has_namesakes |= copy.key.label != frame->key.label;
    }
    if (has_namesakes && !profile_transform(profile, &(struct transform){page, rename_namesakes}))
        return false;
    *function = NULL;
    vec_each (frame, &profile->frames)
        if (text_equal(frame->key.label, page->function))
            *function = frame->key.label;
    return true;
}

static void show_note(void *browser, const char *message) {
    browser_say(browser, "%s", message);
}

static bool make_forms(perch_browser *browser, struct annotation *annotation,
                       const char *function) {
    perch_listener listener = {sizeof listener, browser, show_note};
    struct form *lines = &annotation->of_lines, *code = &annotation->of_code;
    annotation->lines = (struct function_lines){&annotation->profile, function};
    annotation->code = (struct disassembly){&annotation->profile, function, browser->binaries};
    lines->listing = (struct listing){&browser->sources, annotation->is_placed ? NULL : &listener};
    code->listing = (struct listing){&browser->sources, .hides_arrows = browser->hides_arrows};
    bool ok = (function_lines_find(&annotation->lines, &lines->problem) < 0 ||
               listing_of_lines(&lines->listing, &annotation->lines)) &&
              (disassembly_read(&annotation->code, &code->problem) < 0 ||
               listing_of_code(&code->listing, &annotation->code));
    lines->listing.listener = NULL;
    return ok && lines->problem.code != -ENOMEM && code->problem.code != -ENOMEM;
}

static uint64_t id_of(const struct listing_row *row, size_t index) {
    if (row->instruction)
        return hash_word(1, row->instruction->vaddr);
    if (row->kind == ROW_LINE && row->file)
        return hash_word(hash_bytes(row->file, strlen(row->file)), row->line);
    return index;
}

static bool add_rows(struct page *page) {
    struct listing *listing = &form_of(page)->listing;
    bool has_heading = false;
    page->items.count = 0;
    vec_each (row, &listing->rows) {
        uint32_t index = (uint32_t)(row - listing->rows.items);
        char *text = listing->text.bytes + row->start;
        listing->text.bytes[row->end] = '\0';
        /* The first heading stands above the page, and comment signs are for files. */
        bool is_left_out = row->kind == ROW_HEADING && !has_heading;
        has_heading |= row->kind == ROW_HEADING;
        if (row->kind <= ROW_HEADING && *text == '#')
            *text = ' ';
        struct item item = {id_of(row, index), text, .source = index};
        item.style = row->kind == ROW_HEADING   ? PERCH_TEXT_HEADING
                     : row->kind == ROW_REMARK  ? PERCH_TEXT_FAINT
                     : row->kind == ROW_CONTEXT ? PERCH_TEXT_SOURCE
                                                : style_of_share(row->heat);
        if (!is_left_out && !vec_push(&page->items, item))
            return false;
    }
    return true;
}

static bool is_hotter(const struct page *page, size_t a, size_t b) {
    double heat_a = row_of(page, &page->items.items[a])->heat;
    double heat_b = row_of(page, &page->items.items[b])->heat;
    return heat_a != heat_b ? heat_a > heat_b : a < b;
}

static bool is_of_line(const struct listing_row *row, const struct listing_row *line) {
    const struct name_frame *inlined = row->instruction ? &row->instruction->inlined : NULL;
    if (!row->file || !line->file || row->kind == ROW_CONTEXT)
        return false;
    return (row->line == line->line && text_equal(row->file, line->file)) ||
           (inlined && inlined->file && inlined->line == line->line &&
            text_equal(inlined->file, line->file));
}

/* Goes to the hottest row, or with `line` to the hottest of that source line, if it has one. */
static bool leap_to_hottest(struct page *page, const struct listing_row *line) {
    size_t best = SIZE_MAX;
    for (size_t i = 0; i < page->items.count; i++)
        if ((!line || is_of_line(row_of(page, &page->items.items[i]), line)) &&
            (best == SIZE_MAX || is_hotter(page, i, best)))
            best = i;
    if (best != SIZE_MAX)
        page_leap(page, best);
    return best != SIZE_MAX;
}

/* Goes to the row that follows the cursor's in the order of heat, or to the one before it. */
static void leap_by_heat(struct page *page, bool to_hotter) {
    size_t best = SIZE_MAX;
    for (size_t i = 0; i < page->items.count; i++)
        if (i != page->cursor && row_of(page, &page->items.items[i])->heat > 0 &&
            is_hotter(page, i, page->cursor) == to_hotter &&
            (best == SIZE_MAX || is_hotter(page, best, i) == to_hotter))
            best = i;
    if (best != SIZE_MAX)
        page_leap(page, best);
    else
        leap_to_hottest(page, NULL);
}

static bool explain(struct page *page, const struct annotation *annotation) {
    return page_add_text(page, PERCH_TEXT_PLAIN, annotation->of_lines.problem.message) &&
           page_add_text(page, PERCH_TEXT_PLAIN, "") &&
           page_add_text(page, PERCH_TEXT_PLAIN, annotation->of_code.problem.message);
}

static bool fill(perch_browser *browser, struct page *page) {
    if (!page->state && !(page->state = calloc(1, sizeof(struct annotation))))
        return false;
    struct annotation *annotation = page->state;
    clear(annotation);
    const char *function;
    if (!view_in_detail(&annotation->profile, &browser->profile, &browser->choice) ||
        !find_function(page, &annotation->profile, &function))
        return false;
    if (!function)
        return page_add_text(page, PERCH_TEXT_FAINT, "No samples are left here");
    if (!make_forms(browser, annotation, function))
        return false;
    const struct listing *lines = &annotation->of_lines.listing;
    bool wants_code = annotation->is_placed ? annotation->shows_code
                                            : browser->prefers_code || !lines->has_source;
    annotation->shows_code =
        annotation->of_code.listing.rows.count && (wants_code || !lines->rows.count);
    if (!form_of(page)->listing.rows.count)
        return explain(page, annotation);
    if (!add_rows(page))
        return false;
    if (!annotation->is_placed)
        leap_to_hottest(page, NULL);
    return annotation->is_placed = true;
}

static void draw(perch_browser *browser, struct page *page) {
    page_draw_text(browser, page);
    const struct listing *listing = &form_of(page)->listing;
    const struct listing_row *heading = NULL;
    size_t first_shown = MIN(page->first_shown, page->items.count - 1);
    vec_each (row, &listing->rows)
        if (row->kind == ROW_HEADING &&
            (!heading || row < row_of(page, &page->items.items[first_shown])))
            heading = row;
    if (heading)
        pen_write(&(struct pen){&browser->canvas, HEADING_ROW, .skip = page->shift},
                  PERCH_TEXT_HEADING, REST_OF_ROW, listing->text.bytes + heading->start);
}

static void switch_form(perch_browser *browser, struct page *page, const struct listing_row *row) {
    struct annotation *annotation = page->state;
    const struct form *other =
        annotation->shows_code ? &annotation->of_lines : &annotation->of_code;
    if (!other->listing.rows.count) {
        browser_say(browser, "%s", other->problem.message);
        return;
    }
    browser->prefers_code = annotation->shows_code = !annotation->shows_code;
    browser->out_of_memory |= !add_rows(page);
    page->first_shown = 0;
    if (!leap_to_hottest(page, row))
        leap_to_hottest(page, NULL);
}

static void follow(perch_browser *browser, struct page *page, const struct listing_row *row) {
    const struct body_instruction *instruction = row->instruction;
    if (row->target) {
        vec_each (item, &page->items)
            if (row_of(page, item)->instruction == row->target)
                page_leap(page, (size_t)(item - page->items.items));
    } else if (instruction && instruction->sampled_callee) {
        browser_open_page(browser, &annotation_page, instruction->sampled_callee, NULL);
    } else if (instruction && instruction->kind == INSTRUCTION_CALL) {
        browser_say(browser, "No stack goes through this call");
    } else if (row->kind == ROW_LINE) {
        switch_form(browser, page, row);
    }
}

static void toggle_arrows(perch_browser *browser) {
    browser->hides_arrows = !browser->hides_arrows;
    browser_drop_items(browser);
}

static bool press(perch_browser *browser, struct page *page, int key) {
    const struct listing_row *row = row_of(page, page_selected(page));
    if (key == 'c')
        browser_open_page(browser, &calls_page, page->function, page->binary);
    else if (row && key == 's')
        switch_form(browser, page, row);
    else if (row && (key == PERCH_KEY_ENTER || key == PERCH_KEY_RIGHT))
        follow(browser, page, row);
    else if (row && key == 'H')
        leap_to_hottest(page, NULL);
    else if (row && (key == PERCH_KEY_TAB || key == PERCH_KEY_BACK_TAB))
        leap_by_heat(page, key == PERCH_KEY_BACK_TAB);
    else if (key == 'j')
        toggle_arrows(browser);
    else
        return false;
    return true;
}

const struct page_kind annotation_page = {
    "Annotation", "s;source/code;Tab;next hot;Enter;follow;/;search;H;hottest;c;callers",
    fill,         draw,
    press,        release,
};

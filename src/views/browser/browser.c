/* A browser's life, and its stack of pages. */
#include "views/browser/browser.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "profile/code/disassembly.h"
#include "profile/transform.h"
#include "views/top.h"

enum {
    DETAIL =
        PROFILE_ALL_EVENTS | PROFILE_THREADS | PROFILE_OVERLOADS | PROFILE_LINES | PROFILE_CODE,
};

/* Keys may come before the first screen is drawn. */
enum { USUAL_ROWS = 24, USUAL_COLUMNS = 80 };

static int browser_new(const perch_browser_options *given, perch_browser **result,
                       perch_error *error) {
    perch_browser_options options;
    int status = load_options(&options, given, error);
    if (status < 0)
        return status;
    perch_browser *browser = *result = malloc(sizeof *browser);
    if (!browser)
        return fail_memory(error);
    *browser = (perch_browser){
        .sources = {options.source_dirs, &browser->profile},
        .choice = {.tid = -1},
        .by_total = options.by_total,
        .tabs = {{&functions_page}, {&top_down_page}, {&bottom_up_page}, {&flame_page}},
        .page = browser->tabs,
        .canvas = {USUAL_ROWS, USUAL_COLUMNS},
    };
    return 0;
}

static int finish_opening(perch_browser *browser, int status, perch_browser **result) {
    if (status < 0)
        perch_browser_close(browser);
    else
        *result = browser;
    return status;
}

/* The screen will hide what is printed now, so the browser shows it again. */
static void keep_note(void *context, const char *message) {
    perch_browser *browser = context;
    out_format(&browser->notes, "%s\n", message);
    browser->note_count++;
    notify(browser->callers_listener, "%s", message);
}

static void pass_on_progress(void *browser, const char *activity, uint64_t done, uint64_t total) {
    notify_progress(((perch_browser *)browser)->callers_listener, activity, done, total);
}

static bool is_cancelled(void *browser) {
    return check_cancelled(((perch_browser *)browser)->callers_listener, NULL) < 0;
}

static int load(perch_browser *browser, const perch_input *given, perch_error *error) {
    perch_input input;
    int status = load_options(&input, given, error);
    if (status < 0)
        return status;
    browser->callers_listener = input.listener;
    browser->listener = (perch_listener){sizeof(perch_listener), browser, keep_note,
                                         pass_on_progress, is_cancelled};
    input.listener = &browser->listener;
    if (!(browser->cache = image_cache_new()) ||
        !(browser->binaries = disassembly_new_binaries(&input, browser->cache)))
        return fail_memory(error);
    struct profile_options options = {DETAIL, .cache = browser->cache};
    status = profile_load_with(&input, &options, &browser->profile, error);
    browser->callers_listener = NULL;
    return status == 0 && browser->notes.status ? fail_memory(error) : status;
}

int perch_browser_open(const perch_input *input, const perch_browser_options *options,
                       perch_browser **result, perch_error *error) {
    perch_browser *browser = NULL;
    int status = browser_new(options, &browser, error);
    return finish_opening(browser, browser ? load(browser, input, error) : status, result);
}

static int attach(perch_browser *browser, perch_top *top, perch_error *error) {
    perch_samples *samples = top_samples(top);
    browser->top = top;
    browser->binaries = samples_machine(samples)->binaries;
    browser->collector =
        collector_new(samples, "", &(struct profile_options){DETAIL}, &browser->profile);
    top_share(top, browser->collector);
    return browser->collector ? 0 : fail_memory(error);
}

int perch_browser_open_live(perch_top *top, const perch_browser_options *options,
                            perch_browser **result, perch_error *error) {
    perch_browser *browser = NULL;
    int status = browser_new(options, &browser, error);
    return finish_opening(browser, browser ? attach(browser, top, error) : status, result);
}

void perch_browser_close(perch_browser *browser) {
    if (!browser)
        return;
    while (browser->page->below)
        browser_close_page(browser);
    for (size_t i = 0; i < TAB_COUNT; i++)
        page_free(&browser->tabs[i]);
    if (browser->top)
        top_share(browser->top, NULL);
    else
        binary_set_free(browser->binaries);
    collector_free(browser->collector);
    image_cache_free(browser->cache);
    canvas_free(&browser->canvas);
    view_free(&browser->view);
    sources_free(&browser->sources);
    pool_free(&browser->names);
    out_free(&browser->notes);
    profile_free(&browser->profile);
    free(browser);
}

int perch_browser_update(perch_browser *browser, perch_error *error) {
    if (!browser->top)
        return fail(error, PERCH_INVALID, "only a live browser can be updated");
    if (browser->is_frozen)
        return 0;
    profile_fade(&browser->profile);
    browser_drop_view(browser);
    browser->out_of_memory |= !collector_flush(browser->collector);
    return browser->out_of_memory ? fail_memory(error) : 0;
}

void browser_drop_items(perch_browser *browser) {
    for (struct page *page = browser->page; page; page = page->below)
        page->is_filled = false;
    for (size_t i = 0; i < TAB_COUNT; i++)
        browser->tabs[i].is_filled = false;
}

void browser_drop_view(perch_browser *browser) {
    browser_drop_items(browser);
    browser->has_view = false;
}

bool browser_refresh(perch_browser *browser) {
    if (!browser->has_view && !browser->out_of_memory) {
        view_free(&browser->view);
        browser->has_view = view_build(&browser->view, &browser->profile, &browser->choice);
    }
    browser->out_of_memory =
        browser->out_of_memory || !browser->has_view || !page_refresh(browser, browser->page);
    return !browser->out_of_memory;
}

const char *browser_keep(perch_browser *browser, const char *text) {
    const char *kept = text ? pool_text(&browser->names, text) : NULL;
    browser->out_of_memory |= text && !kept;
    return kept;
}

void browser_open_page(perch_browser *browser, const struct page_kind *kind, const char *function,
                       const char *binary) {
    struct page *page = malloc(sizeof *page);
    browser->out_of_memory |= !page;
    if (!page)
        return;
    *page = (struct page){kind, browser->page, browser_keep(browser, function),
                          browser_keep(browser, binary)};
    browser->page->follows_item = true;
    browser->page = page;
}

void browser_close_page(perch_browser *browser) {
    struct page *page = browser->page;
    browser->page = page->below;
    page_free(page);
    free(page);
}

void browser_say(perch_browser *browser, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(browser->message, sizeof browser->message, format, arguments);
    va_end(arguments);
}

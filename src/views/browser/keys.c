/* The keys that mean the same on every page. Where perf's browser has one, it is perf's. */
#include "base/error.h"
#include "views/browser/browser.h"

static void change_search(perch_browser *browser) {
    struct page *page = browser->page;
    page->is_filled &= !page->kind->is_filtered;
    if (browser_refresh(browser))
        page_seek(page, page->kind->is_filtered ? 0 : page->cursor, false);
}

static void type(perch_browser *browser, int key) {
    char *search = browser->page->search;
    size_t length = strlen(search);
    if (key == PERCH_KEY_BACKSPACE) {
        while (length && (search[--length] & 0xc0) == 0x80) /* within a character */
            continue;
    } else if (key == PERCH_KEY_ESCAPE) {
        length = 0;
        browser->is_typing = false;
    } else if (key >= ' ' && key < PERCH_KEY_UP && length + 1 < MAX_SEARCH_SIZE) {
        search[length++] = (char)key;
    } else {
        browser->is_typing &= key != PERCH_KEY_ENTER;
        page_move(browser->page, key, browser_height(browser));
        return;
    }
    search[length] = '\0';
    change_search(browser);
}

static void seek_again(perch_browser *browser, bool backwards) {
    struct page *page = browser->page;
    size_t next = backwards ? page->cursor + page->items.count - 1 : page->cursor + 1;
    if (!page->search[0])
        browser_say(browser, "Press / to search");
    else if (!page_seek(page, next, backwards))
        browser_say(browser, "Nothing here matches '%s'", page->search);
}

static void show_tab(perch_browser *browser, size_t index) {
    while (browser->page->below)
        browser_close_page(browser);
    browser->page = &browser->tabs[index];
}

static void choose_event(perch_browser *browser, bool backwards) {
    uint32_t count = (uint32_t)browser->profile.events.count;
    if (count < 2) {
        browser_say(browser, "No other event has samples");
        return;
    }
    browser->choice.event = (browser->choice.event + (backwards ? count - 1 : 1)) % count;
    browser_drop_view(browser);
}

static void zoom_to_binary(perch_browser *browser, const char *binary, bool only_kernel) {
    browser->only_binary = browser_keep(browser, binary);
    browser->only_kernel = only_kernel;
    show_tab(browser, 0);
    browser_drop_items(browser);
}

/* Undoes the last step inwards. */
static void go_back(perch_browser *browser) {
    struct page *page = browser->page;
    if (page->search[0]) {
        page->search[0] = '\0';
        change_search(browser);
    } else if (page->below) {
        browser_close_page(browser);
    } else if (page == browser->tabs && (browser->only_binary || browser->only_kernel)) {
        zoom_to_binary(browser, NULL, false);
    } else if (browser->choice.comm) {
        browser->choice.comm = NULL;
        browser_drop_view(browser);
    } else {
        browser_say(browser, "Press q to quit");
    }
}

static void toggle_page(perch_browser *browser, const struct page_kind *kind) {
    if (browser->page->kind == kind)
        browser_close_page(browser);
    else
        browser_open_page(browser, kind, NULL, NULL);
}

static void toggle_choice(perch_browser *browser, bool *choice, const char *on, const char *off) {
    *choice = !*choice;
    browser_say(browser, "%s", *choice ? on : off);
    browser_drop_view(browser);
}

static bool press_on_function(perch_browser *browser, int key) {
    const struct item *item = page_selected(browser->page);
    if (!item || !item->binary)
        return false;
    const char *binary = item->is_mixed ? NULL : item->binary;
    if (key == PERCH_KEY_ENTER || key == 'a')
        browser_open_page(browser, &annotation_page, item->label, binary);
    else if (key == PERCH_KEY_RIGHT || key == 'c' || key == '+' || key == 'e')
        browser_open_page(browser, &calls_page, item->label, binary);
    else if (key == 'd')
        zoom_to_binary(browser, browser->only_binary ? NULL : binary, false);
    else
        return false;
    return true;
}

static void press_anywhere(perch_browser *browser, int key) {
    switch (key) {
    case 'h':
    case '?':
    case PERCH_KEY_HELP:
        toggle_page(browser, &help_page);
        break;
    case 'i':
        toggle_page(browser, &info_page);
        break;
    case 't':
        toggle_page(browser, &threads_page);
        break;
    case '/':
        browser->is_typing = true;
        browser->page->search[0] = '\0';
        change_search(browser);
        break;
    case 'n':
    case 'N':
        seek_again(browser, key == 'N');
        break;
    case PERCH_KEY_TAB:
    case PERCH_KEY_BACK_TAB:
        choose_event(browser, key == PERCH_KEY_BACK_TAB);
        break;
    case 'k':
        zoom_to_binary(browser, NULL, !browser->only_kernel);
        break;
    case 'I':
        toggle_choice(browser, &browser->choice.shows_inlined, "Inlined functions stand alone",
                      "Inlined code counts for the function that holds it");
        break;
    case 'r':
        toggle_choice(browser, &browser->choice.shows_recursion,
                      "Trees show every round of a recursion", "Trees fold recursion");
        break;
    case 'f':
        browser->is_frozen = browser->top && !browser->is_frozen;
        break;
    case PERCH_KEY_ESCAPE:
    case PERCH_KEY_LEFT:
    case PERCH_KEY_BACKSPACE:
        go_back(browser);
        break;
    default:
        if (key >= '1' && key < '1' + TAB_COUNT)
            show_tab(browser, (size_t)(key - '1'));
    }
}

int perch_browser_press(perch_browser *browser, int key, perch_error *error) {
    if (!browser_refresh(browser))
        return fail_memory(error);
    struct page *page = browser->page;
    browser->message[0] = '\0';
    if (browser->is_typing)
        type(browser, key);
    else if (key == 'Q' || (key == 'q' && !page->below))
        return 0;
    else if (key == 'q')
        browser_close_page(browser);
    else if (!(page->kind->press && page->kind->press(browser, page, key)) &&
             !page_move(page, key, browser_height(browser)) && !press_on_function(browser, key))
        press_anywhere(browser, key);
    return browser->out_of_memory ? fail_memory(error) : 1;
}

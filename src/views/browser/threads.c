/* Choosing the threads of one name, or a single one. */
#include "base/text.h"
#include "views/browser/table.h"

enum { ALL_THREADS_ID = 1 };
static const uint32_t ANY_TID = UINT32_MAX;

struct thread_sum {
    struct thread_key {
        uint32_t comm, tid; /* the name's id in the profile's pool; ANY_TID for them all */
    } key;
    const char *comm;
    uint64_t weight, weight_of_name;
    uint32_t count_of_name;
};

struct thread_sums {
    TABLE(struct thread_sum) all;
};

static void sums_free(struct thread_sums *sums) {
    table_free(&sums->all);
}

static struct thread_sum *sum_of(struct thread_sums *sums, const char *comm, uint32_t tid) {
    struct thread_key key = {pool_id(comm), tid};
    uint32_t id = table_intern(&sums->all, &key);
    if (id == NO_ID)
        return NULL;
    sums->all.items[id].comm = comm;
    return &sums->all.items[id];
}

static bool add_up(const perch_browser *browser, struct thread_sums *sums) {
    vec_each (row, &browser->profile.rows) {
        const struct context_key *context = profile_context_of(&browser->profile, row);
        if (context->event != browser->choice.event || !context->comm || !row->weight)
            continue;
        struct thread_sum *thread = sum_of(sums, context->comm, (uint32_t)context->tid);
        if (!thread)
            return false;
        bool is_new = !thread->weight;
        thread->weight += row->weight;
        struct thread_sum *name = sum_of(sums, context->comm, ANY_TID);
        if (!name)
            return false;
        name->weight_of_name += row->weight;
        name->count_of_name += is_new;
    }
    vec_each (thread, &sums->all) {
        struct thread_key key = {thread->key.comm, ANY_TID};
        const struct thread_sum *name = &sums->all.items[table_find(&sums->all, &key)];
        thread->weight_of_name = name->weight_of_name;
        thread->count_of_name = name->count_of_name;
    }
    return true;
}

/* Each name is followed by its threads. */
static int heaviest_first(const void *left, const void *right) {
    const struct thread_sum *a = left, *b = right;
    if (a->weight_of_name != b->weight_of_name)
        return COMPARE(b->weight_of_name, a->weight_of_name);
    if (a->comm != b->comm)
        return strcmp(a->comm, b->comm);
    if ((a->key.tid == ANY_TID) != (b->key.tid == ANY_TID))
        return a->key.tid == ANY_TID ? -1 : 1;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->key.tid, b->key.tid);
}

static uint64_t id_of(uint32_t comm, uint32_t tid) {
    return (uint64_t)(comm + 1) << 32 | tid;
}

static bool add_item(perch_browser *browser, struct page *page, const struct thread_sum *sum) {
    bool is_name = sum->key.tid == ANY_TID, is_alone = sum->count_of_name == 1;
    if (is_name && is_alone && !sum->weight)
        return true;
    struct item item = {
        .id = id_of(sum->key.comm, sum->key.tid),
        .label = !is_name ? arena_format(&page->arena, "%s %u", sum->comm, sum->key.tid)
                 : is_alone
                     ? sum->comm
                     : arena_format(&page->arena, "%s, %u threads", sum->comm, sum->count_of_name),
        .total = is_name ? sum->weight_of_name : sum->weight,
        .depth = !is_name && !is_alone,
    };
    const struct choice *choice = &browser->choice;
    if (choice->comm && text_equal(choice->comm, sum->comm) &&
        (uint32_t)choice->tid == sum->key.tid)
        page->cursor = page->items.count;
    return item.label &&
           ((page->search[0] && !page_finds(page, item.label)) || vec_push(&page->items, item));
}

static uint64_t whole_weight(const perch_browser *browser) {
    const struct profile *profile = &browser->profile;
    return profile->events.count ? profile->events.items[browser->choice.event].weight : 0;
}

static bool fill(perch_browser *browser, struct page *page) {
    CLEANUP(sums_free) struct thread_sums sums = {0};
    struct item all = {ALL_THREADS_ID, "All threads", .total = whole_weight(browser)};
    if (!add_up(browser, &sums) || !vec_push(&page->items, all))
        return false;
    vec_sort(&sums.all, heaviest_first);
    vec_each (sum, &sums.all)
        if (!add_item(browser, page, sum))
            return false;
    return true;
}

static void draw(perch_browser *browser, struct page *page) {
    table_draw(browser, page,
               &(struct table_layout){"Share", NULL, "Thread", whole_weight(browser)});
}

static bool press(perch_browser *browser, struct page *page, int key) {
    if (key != PERCH_KEY_ENTER && key != PERCH_KEY_RIGHT)
        return false;
    uint64_t id = page_selected(page)->id;
    browser->choice.comm = NULL;
    browser->choice.tid = (int32_t)(uint32_t)id;
    vec_each (context, &browser->profile.contexts)
        if (context->key.comm && id_of(pool_id(context->key.comm), (uint32_t)id) == id)
            browser->choice.comm = context->key.comm;
    browser_close_page(browser);
    browser_drop_view(browser);
    /* Another thread's hottest function is of more interest than the last one selected. */
    browser->tabs[0].follows_item = false;
    browser->tabs[0].cursor = 0;
    return true;
}

const struct page_kind threads_page = {"Threads", "Enter;choose;/;search", fill, draw,
                                       press,     .is_filtered = true};

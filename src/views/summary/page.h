/* Text that keeps to a width. A failed allocation sticks in `out`, as a failed write does. */
#pragma once

#include "base/arena.h"
#include "base/out.h"

enum { SHARE_WIDTH = 7 };

struct page {
    struct out out;
    struct arena *arena; /* for the strings below */
    size_t width;
    bool color;
    uint64_t whole; /* the weight that is 100% */
};

/* Returns `text`, or after noting that memory ran out, "" in place of NULL. */
const char *page_checked(struct page *page, const char *text);
#define page_format(page, ...) page_checked(page, arena_format((page)->arena, __VA_ARGS__))

/* A name, escaped and at most `width` long. Template arguments or folders go first, and then its
 * middle. */
const char *page_fit(struct page *page, const char *name, size_t width);

/* As "12.3%". */
const char *page_share(struct page *page, uint64_t weight);

/* A share as a column. */
void page_write_share(struct page *page, uint64_t weight, size_t width);

/* The text is escaped already. Lines after the first are indented. */
void page_write_wrapped(struct page *page, const char *text);

/* What is written between the two is bold. */
void page_begin_bold(struct page *page);
void page_end_bold(struct page *page);

/* An empty line, and a title. */
void page_write_title(struct page *page, const char *title);

size_t page_lines(const struct page *page);

static inline bool page_reaches(const struct page *page, uint64_t weight, double percent) {
    return weight && 100 * (double)weight >= percent * (double)page->whole;
}

/* A browser's spans, as the colours and characters that this terminal has. */
#pragma once

#include <perch/browser.h>

#include "curses_functions.h"

#define DECLARE_POINTER(name) __typeof__(name) *(name);

struct curses {
    EACH_CURSES_FUNCTION(DECLARE_POINTER)
};

struct painter {
    const struct curses *curses;
    WINDOW *window;
    int color_count; /* 0 when none are to be used */
    bool has_utf8;
};

struct painter painter_start(const struct curses *curses, WINDOW *window);
void paint(const struct painter *painter, const perch_span *first);

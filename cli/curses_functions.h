/* What the screen calls in ncurses, which is loaded on first use. The static command takes its list
 * from here too. */
#pragma once

#define NCURSES_NOMACROS
#include <curses.h>

#define CURSES_LIBRARY "libncursesw.so.6"

#define EACH_CURSES_FUNCTION(apply)                                                                \
    apply(cbreak) apply(clearok) apply(curs_set) apply(endwin) apply(getmaxx) apply(getmaxy)       \
        apply(init_pair) apply(keypad) apply(newterm) apply(newwin) apply(nodelay) apply(noecho)   \
            apply(set_escdelay) apply(start_color) apply(tigetnum) apply(tigetstr)                 \
                apply(use_default_colors) apply(waddnstr) apply(wattr_set) apply(werase)           \
                    apply(wgetch) apply(wmove) apply(wrefresh)

/* The terminal as a full screen, given back on any exit. Without a terminal, pages are printed. */
#pragma once

#include <stdbool.h>

void screen_enter(void);
void screen_leave(void);

void screen_size(unsigned *rows, unsigned *columns);
void screen_show(const char *text);

/* The descriptor on which keys arrive, or -1. */
int screen_keys(void);

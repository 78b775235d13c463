/* The terminal as a browser's full screen, given back on any exit. */
#pragma once

#include <perch/browser.h>

/* Both fail, and leave the terminal alone, if it cannot be a screen. The first asks no more than it
 * can without touching it. */
int screen_check(perch_error *error);
int screen_enter(perch_error *error);
void screen_leave(void);

int screen_draw(perch_browser *browser, perch_error *error);

/* Waits for a key, a signal, the timeout or `other_fd`, which may be -1. Then hands the browser the
 * keys that have come, and draws it if need be. Returns 0 once the user has quit or hung up. */
int screen_serve(perch_browser *browser, int other_fd, int timeout_ms, perch_error *error);

/* As terminal_listener, but it keeps its notes back for as long as the screen would hide them. */
extern const perch_listener screen_listener;

/* All of `report --tui`. Returns the exit status. */
int browse(const perch_input *input, const perch_browser_options *options);

/* What perch says on standard error. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"

enum { QUIET_MS = 500, REDRAW_MS = 100, BAR_WIDTH = 30 };

static struct {
    int64_t next_ms; /* 0 before the work starts */
    bool shown;
} bar;

static void hide_bar(void) {
    if (bar.shown)
        fputs("\r\033[K", stderr);
    bar.shown = false;
}

/* The second range is the control codes of Latin-1, one of which breaks a line, in UTF-8. */
static void hide_control_codes(char *text) {
    for (unsigned char *at = (unsigned char *)text; *at; at++)
        if (*at < ' ' || *at == 0x7f)
            *at = '?';
        else if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0)
            at[0] = at[1] = '?';
}

static void print_message(const char *message) {
    hide_bar();
    fprintf(stderr, "perch: %s\n", message);
}

static void say_list(const char *format, va_list arguments) {
    char line[4096];
    vsnprintf(line, sizeof line, format, arguments);
    hide_control_codes(line);
    print_message(line);
}

void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
}

void wrong_call(const struct command *command, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
    fprintf(stderr, "See `perch %s --help`.\n", command->name);
    exit(EXIT_USAGE);
}

int exit_status(int status, const perch_error *error) {
    hide_bar();
    if (status >= 0)
        return EXIT_SUCCESS;
    print_message(error->message); /* its own lines may point at a column */
    bool is_wrong_call = error->reason == PERCH_INVALID || error->reason == PERCH_SYNTAX;
    return is_wrong_call ? EXIT_USAGE : EXIT_FAILURE;
}

bool wants_color(int fd) {
    const char *no_color = getenv("NO_COLOR");
    return isatty(fd) && !(no_color && *no_color);
}

static void show_note(void *context, const char *message) {
    (void)context;
    say("%s", message);
}

static void show_progress(void *context, const char *activity, uint64_t done, uint64_t total) {
    (void)context;
    if (total && done >= total) {
        hide_bar();
        return;
    }
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t now_ms = (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
    if (!bar.next_ms)
        bar.next_ms = isatty(STDERR_FILENO) ? now_ms + QUIET_MS : INT64_MAX;
    if (now_ms < bar.next_ms)
        return;
    bar.next_ms = now_ms + REDRAW_MS;
    bar.shown = true;
    if (!total) {
        fprintf(stderr, "\r%s: %.0f MiB\033[K", activity, (double)done / (1 << 20));
        return;
    }
    double share = (double)done / (double)total;
    fprintf(stderr, "\r%s [%-*.*s] %2d%%\033[K", activity, BAR_WIDTH, (int)(share * BAR_WIDTH),
            "##############################", (int)(share * 100));
}

const perch_listener terminal_listener = {sizeof terminal_listener, NULL, show_note, show_progress};

int fail_with_errno(perch_error *error, const char *what) {
    *error = (perch_error){-errno, PERCH_SYSTEM};
    snprintf(error->message, sizeof error->message, "%s: %s", what, strerror(-error->code));
    hide_control_codes(error->message);
    return error->code;
}

#include "screen.h"

#include <dlfcn.h>
#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "cli.h"
#include "paint.h"

enum { ESCAPE = 27, DELETE = 127, CONTROL_L = 12, ESCAPE_DELAY_MS = 50 };

static struct curses curses;
static struct painter painter;
static FILE *keyboard;
static const char *held_notes; /* a line each, or NULL */

/* What a signal handler needs to give the terminal back, since it cannot call ncurses. */
static volatile sig_atomic_t is_entered;
static struct termios original;
static char farewell[256];

static int fail_unusable(perch_error *error, const char *why, const char *detail) {
    *error = (perch_error){-EOPNOTSUPP, PERCH_UNSUPPORTED};
    snprintf(error->message, sizeof error->message, "the browser needs %s (%s)", why, detail);
    return error->code;
}

/* Linking ncurses would slow the start of every other command. */
static bool load_curses(void) {
    void *library = dlopen(CURSES_LIBRARY, RTLD_NOW);
    bool is_whole = library;
#define FIND(name) is_whole = is_whole && (curses.name = dlsym(library, #name));
    EACH_CURSES_FUNCTION(FIND)
    return is_whole;
}

int screen_check(perch_error *error) {
    if (!isatty(STDOUT_FILENO))
        return fail_unusable(error, "a terminal", "the output is not one");
    /* Standard input may be the recording. */
    if (!keyboard && !(keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re")))
        return fail_unusable(error, "a keyboard", strerror(errno));
    return load_curses() ? 0 : fail_unusable(error, "ncurses", dlerror());
}

static void die_of(int number) {
    /* A job that was stopped has given the terminal back already, and may not touch it. */
    pid_t foreground = tcgetpgrp(STDOUT_FILENO);
    if (is_entered && (foreground < 0 || foreground == getpgrp())) {
        /* The modes come first: whoever sees the old screen again may type for the shell. */
        tcsetattr(STDOUT_FILENO, TCSANOW, &original);
        is_entered = write(STDOUT_FILENO, farewell, strlen(farewell)) < 0;
    }
    raise(number);
}

/* Stopping, going on and resizing are left to ncurses. */
static void catch_fatal_signals(void) {
    static const int others[] = {SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGWINCH};
    struct sigaction action = {.sa_handler = die_of, .sa_flags = SA_RESETHAND}, before;
    for (int number = 1; number <= SIGRTMAX; number++) {
        bool is_fatal = sigaction(number, NULL, &before) == 0 && before.sa_handler == SIG_DFL;
        for (size_t i = 0; i < sizeof others / sizeof *others; i++)
            is_fatal &= number != others[i];
        if (is_fatal)
            sigaction(number, &action, NULL);
    }
}

static void compose_farewell(void) {
    static const char *const steps[] = {"sgr0", "rmkx", "cnorm", "rmcup"};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        const char *code = curses.tigetstr(steps[i]);
        size_t used = strlen(farewell);
        /* From "$" on, a code asks for a delay. */
        if (code)
            snprintf(farewell + used, sizeof farewell - used, "%.*s", (int)strcspn(code, "$"),
                     code);
    }
}

int screen_enter(perch_error *error) {
    int status = screen_check(error);
    if (status < 0)
        return status;
    const char *type = getenv("TERM");
    setlocale(LC_CTYPE, "");
    tcgetattr(STDOUT_FILENO, &original);
    catch_fatal_signals();
    bool is_known = curses.newterm(NULL, stdout, keyboard);
    WINDOW *window = is_known && curses.tigetstr("cup") ? curses.newwin(0, 0, 0, 0) : NULL;
    if (!window && is_known)
        curses.endwin();
    if (!window)
        return fail_unusable(error, "TERM to name a full-screen terminal, such as xterm-256color",
                             type ? join_text("it is", ' ', type) : "it is not set");
    compose_farewell();
    is_entered = true;
    atexit(screen_leave);
    curses.cbreak();
    curses.noecho();
    curses.curs_set(0);
    curses.keypad(window, true);
    curses.nodelay(window, true);
    curses.set_escdelay(ESCAPE_DELAY_MS);
    painter = painter_start(&curses, window);
    return 0;
}

void screen_leave(void) {
    if (!is_entered)
        return;
    curses.endwin();
    is_entered = false;
    for (const char *line = held_notes; line && *line; line += strspn(line, "\n")) {
        say("%.*s", (int)strcspn(line, "\n"), line);
        line += strcspn(line, "\n");
    }
}

static void hold_note(void *context, const char *message) {
    if (is_entered)
        held_notes =
            held_notes ? join_text(held_notes, '\n', message) : join_text(message, '\n', "");
    else
        terminal_listener.note(context, message);
}

const perch_listener screen_listener = {sizeof screen_listener, NULL, hold_note};

int screen_draw(perch_browser *browser, perch_error *error) {
    const perch_span *first;
    int status = perch_browser_draw(browser, (unsigned)curses.getmaxy(painter.window),
                                    (unsigned)curses.getmaxx(painter.window), &first, error);
    if (status == 0)
        paint(&painter, first);
    return status;
}

/* 0 for a key that means nothing to the browser. */
static int translate(int key) {
    static const int keys[][2] = {
        {KEY_UP, PERCH_KEY_UP},
        {KEY_DOWN, PERCH_KEY_DOWN},
        {KEY_LEFT, PERCH_KEY_LEFT},
        {KEY_RIGHT, PERCH_KEY_RIGHT},
        {KEY_PPAGE, PERCH_KEY_PAGE_UP},
        {KEY_NPAGE, PERCH_KEY_PAGE_DOWN},
        {KEY_HOME, PERCH_KEY_HOME},
        {KEY_END, PERCH_KEY_END},
        {KEY_ENTER, PERCH_KEY_ENTER},
        {'\n', PERCH_KEY_ENTER},
        {'\r', PERCH_KEY_ENTER},
        {ESCAPE, PERCH_KEY_ESCAPE},
        {KEY_BACKSPACE, PERCH_KEY_BACKSPACE},
        {'\b', PERCH_KEY_BACKSPACE},
        {DELETE, PERCH_KEY_BACKSPACE},
        {'\t', PERCH_KEY_TAB},
        {KEY_BTAB, PERCH_KEY_BACK_TAB},
        {KEY_F(1), PERCH_KEY_HELP},
    };
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (key == keys[i][0])
            return keys[i][1];
    return key >= ' ' && key < PERCH_KEY_UP ? key : 0;
}

int screen_serve(perch_browser *browser, int other_fd, int timeout_ms, perch_error *error) {
    struct pollfd sources[] = {{fileno(keyboard), POLLIN}, {other_fd, POLLIN}};
    if (poll(sources, 2, timeout_ms) > 0 && sources[0].revents & ~POLLIN)
        return 0;
    bool has_changed = false;
    for (int key; (key = curses.wgetch(painter.window)) != ERR; has_changed = true) {
        if (key == CONTROL_L || key == KEY_RESIZE)
            curses.clearok(painter.window, true);
        int status = translate(key) ? perch_browser_press(browser, translate(key), error) : 1;
        if (status <= 0)
            return status;
    }
    int status = has_changed ? screen_draw(browser, error) : 0;
    return status < 0 ? status : 1;
}

static int keep_browsing(perch_browser *browser, perch_error *error) {
    /* A resize just before the wait begins does not end it. */
    enum { PATIENCE_MS = 250 };
    int status = screen_draw(browser, error);
    while (status >= 0 && (status = screen_serve(browser, -1, PATIENCE_MS, error)) > 0)
        continue;
    return status;
}

int browse(const perch_input *input, const perch_browser_options *options) {
    perch_error error;
    perch_browser *browser = NULL;
    int status = screen_check(&error);
    if (status == 0)
        status = perch_browser_open(input, options, &browser, &error);
    if (status == 0 && (status = screen_enter(&error)) == 0)
        status = keep_browsing(browser, &error);
    screen_leave();
    perch_browser_close(browser);
    return exit_status(status, &error);
}

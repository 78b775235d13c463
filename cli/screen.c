#include "screen.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#define OTHER_SCREEN_WITHOUT_CURSOR "\033[?1049h\033[?25l"
#define FIRST_SCREEN_WITH_CURSOR "\033[?25h\033[?1049l"
#define HOME "\033[H"
#define CLEAR_TO_LINE_END "\033[K"
#define CLEAR_TO_SCREEN_END "\033[J"

enum { PAGE_ROWS = 25, PAGE_COLUMNS = 200 };

static struct termios original;
static bool has_keys;
static volatile sig_atomic_t is_entered;

/* These two are safe in a signal handler. */
static void take_terminal(void) {
    struct termios raw = original;
    raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    raw.c_cc[VMIN] = 1;
    if (has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    is_entered =
        write(STDOUT_FILENO, OTHER_SCREEN_WITHOUT_CURSOR, strlen(OTHER_SCREEN_WITHOUT_CURSOR)) > 0;
}

void screen_leave(void) {
    if (!is_entered)
        return;
    if (has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &original);
    is_entered =
        write(STDOUT_FILENO, FIRST_SCREEN_WITH_CURSOR, strlen(FIRST_SCREEN_WITH_CURSOR)) < 0;
}

/* Lets the signal do what it does by default. If that is to stop, it goes on afterwards. */
static void pass_signal_on(int number) {
    bool was_entered = is_entered;
    screen_leave();
    struct sigaction ours, plain = {.sa_handler = SIG_DFL};
    sigaction(number, &plain, &ours);
    raise(number);
    sigaction(number, &ours, NULL);
    if (was_entered)
        take_terminal();
}

void screen_enter(void) {
    static const int signals[] = {SIGTSTP, SIGQUIT, SIGABRT, SIGSEGV, SIGBUS, SIGFPE,
                                  SIGILL,  SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};
    if (!isatty(STDOUT_FILENO))
        return;
    has_keys = tcgetattr(STDIN_FILENO, &original) == 0;
    struct sigaction action = {.sa_handler = pass_signal_on, .sa_flags = SA_NODEFER};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaction(signals[i], &action, NULL);
    atexit(screen_leave);
    take_terminal();
}

void screen_size(unsigned *rows, unsigned *columns) {
    struct winsize size;
    bool is_known =
        is_entered && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col;
    /* Filling the last row or column would scroll or wrap. */
    *rows = is_known ? size.ws_row - 1U : PAGE_ROWS;
    *columns = is_known ? size.ws_col - 1U : PAGE_COLUMNS;
}

void screen_show(const char *text) {
    if (!is_entered) {
        printf("%s\n", text);
    } else {
        fputs(HOME, stdout);
        for (const char *end; (end = strchr(text, '\n')); text = end + 1)
            printf("%.*s" CLEAR_TO_LINE_END "\n", (int)(end - text), text);
        fputs(CLEAR_TO_SCREEN_END, stdout);
    }
    fflush(stdout);
}

int screen_keys(void) {
    return is_entered && has_keys ? STDIN_FILENO : -1;
}

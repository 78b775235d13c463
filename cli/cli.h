/* What the commands share: flags, messages and output files. */
#pragma once

#include <perch/events.h>
#include <perch/samples.h>
#include <perch/target.h>

enum { EXIT_USAGE = 2, EXIT_THRESHOLD = 3 };

#define NS_PER_MS UINT64_C(1000000)

struct command {
    const char *name;
    const char *arguments; /* what follows the flags in the usage line; NULL if nothing may */
    const char *summary;
    int (*run)(int argc, char **argv); /* argv[0] is the command's name; returns the exit status */
    int own_words; /* so many arguments are the command's before FLAG_FILES gets any */
};

extern const struct command annotate_command, diff_command, doctor_command, dump_command,
    export_command, info_command, latency_command, list_command, record_command, report_command,
    rewrite_command, run_command, perf_to_profile_command, script_command, stacks_command,
    stat_command, top_command;

/* Each kind names the type of the flag's target. */
enum flag_kind {
    FLAG_ON,           /* bool, set to true */
    FLAG_OFF,          /* bool, set to false */
    FLAG_TEXT,         /* const char * */
    FLAG_LIST,         /* const char *; repeated values are joined with commas */
    FLAG_MANY,         /* const char **; collects each value, and ends with NULL */
    FLAG_FILES,        /* the same, and collects the arguments too */
    FLAG_UNSIGNED,     /* unsigned */
    FLAG_U64,          /* uint64_t */
    FLAG_SIZE,         /* uint64_t; bytes, or with a unit */
    FLAG_SECONDS,      /* double; seconds, or with a unit */
    FLAG_MILLISECONDS, /* uint64_t, in nanoseconds; milliseconds, or with a unit */
    FLAG_NUMBER,       /* double, not negative */
    FLAG_MAYBE,        /* const char *; "" unless a value is attached, as in -z3 or --compress=3 */
    FLAG_IGNORED,      /* none; accepted because perf has it */
    FLAG_GROUP,        /* another array of flags */
};

/* An array of flags ends with a zeroed one. */
struct flag {
    char letter;       /* or 0 */
    const char *name;  /* or NULL */
    const char *value; /* its word in the help, such as "FILE"; NULL if it takes none */
    enum flag_kind kind;
    void *target;
    const char *help; /* NULL keeps it out of the help */
};

/* Returns the index in argv of the first argument that no flag has taken. With `in_order`, flags
 * end there, as they must before a workload. Exits after --help and after a wrong call. */
int parse_flags(const struct command *command, const struct flag *flags, bool in_order, int argc,
                char **argv);

/* Prints the message and a pointer to the help, and exits with EXIT_USAGE. */
_Noreturn void wrong_call(const struct command *command, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* What to do instead of a command of perf, or of its flag such as "-v"; NULL if perf has none. */
const char *way_for_perf_command(const char *name);
const char *way_for_perf_flag(const struct command *command, const char *flag);

/* Zeroed memory, and two strings made one, that last until the program ends. Neither can fail. */
void *allocate(size_t size);
char *join_text(const char *first, char separator, const char *second);

/* Sets the heap up for one pass over a large input. Only speed depends on it. */
void grow_heaps_in_large_steps(void);
bool survive_cut_files(void);
void keep_large_blocks_apart(void);

/* What a FLAG_MANY collected, separated by colons; NULL for nothing. */
const char *join_paths(const char *const *paths);

/* Prints "perch: " and one line to standard error, whatever the arguments hold. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The exit status for a library call's result, whose message it prints if the call failed. */
int exit_status(int status, const perch_error *error);

/* Fills in an error from errno, as the library would, and returns its code. */
int fail_with_errno(perch_error *error, const char *what);

/* Prints notes, and on a terminal a progress bar once work has lasted half a second. */
extern const perch_listener terminal_listener;

/* Whether `fd` is a terminal and NO_COLOR is not set. */
bool wants_color(int fd);

/* The flags that every reading command has: -i, where to find names, and the filters. */
struct reading {
    perch_input input; /* complete after reading_finish */
    const char **paths, **debug_dirs;
    struct flag flags[40]; /* for a FLAG_GROUP */
};

void reading_start(struct reading *reading);
void reading_finish(struct reading *reading);

/* A result file. It takes its name only when it is whole, so a failure harms no earlier one. */
struct output {
    int fd;
    const char *path;
    char *temporary;
};

/* NULL and "-" are standard output. Says why and exits if the file cannot be made. */
struct output output_open(const char *path);

/* `input_path` is as in a perch_input: NULL for perf.data, and "-" for standard input. */
bool is_same_file(const char *path, const char *input_path);

/* Exits if the result at `path` would take the place of a file that is read. */
void protect_inputs(const struct command *command, const char *path, const perch_input *input);

/* Keeps the file if `status` is not negative. Returns the exit status, as exit_status does. */
int output_close(struct output *output, int status, const perch_error *error);

/* What -e and --filter say. As with perf, a filter belongs to the -e before it. */
struct event_flags {
    const char **texts, **filter_texts; /* for two FLAG_MANY */
    perch_events *events;               /* the caller frees them; NULL without -e */
    const char *const *filters;         /* one for each event; NULL without --filter */
};

int parse_event_flags(const struct command *command, struct event_flags *flags, char **argv,
                      perch_error *error);

/* Whether flags have said what to measure, so that no command is needed. */
bool names_target(const perch_target *target);

/* Opens one of a series of workloads, each with our signals and limits as we got them. An empty
 * command gives NULL. */
int open_next_workload(char **command, perch_workload **workload, perch_error *error);

/* For commands that measure. Call it after opening the workload, which may be NULL, so that it
 * keeps our signals and limits as we got them. It raises the descriptor limit. From then on Ctrl-C,
 * SIGTERM and their like reach the workload once, and call `stop`, which may be NULL, in a signal
 * handler. */
void prepare_to_measure(const perch_workload *workload, void (*stop)(void));
bool is_interrupted(void);

/* Waits for the workload, closes it, and returns the exit status to pass on. One that still runs
 * for no reason of its own or the user's gets SIGTERM, and dying of that counts as success. */
int end_workload(perch_workload *workload);

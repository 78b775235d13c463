#include <float.h>
#include <perch/report.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

/* Unless flags say otherwise, a report is kept short enough to read. */
enum { DEFAULT_GRAPH_DEPTH = 8 };
static const double TERMINAL_PERCENT_LIMIT = 1;

/* These ask for what perch does anyway. */
static bool is_usual_word(const char *word) {
    return strcmp(word, "graph") == 0 || strcmp(word, "function") == 0 ||
           strcmp(word, "percent") == 0;
}

/* Takes perf's words, as in "graph,0.5,caller". */
static void choose_graph(const char *words, perch_report_options *options) {
    char *rest = join_text(words, ',', "");
    bool is_hidden = false;
    options->graph_depth = 0;
    for (char *word; (word = strtok_r(rest, ",", &rest));) {
        char *end;
        double limit = strtod(word, &end);
        if (strcmp(word, "none") == 0)
            is_hidden = true;
        else if (strcmp(word, "caller") == 0)
            options->call_graph = PERCH_GRAPH_CALLEES;
        else if (strcmp(word, "callee") == 0)
            options->call_graph = PERCH_GRAPH_CALLERS;
        else if (!*end && limit >= 0)
            options->graph_limit = limit ? limit : DBL_MIN; /* 0 would mean the default */
        else if (!is_usual_word(word))
            wrong_call(&report_command, "-g takes caller, callee, none and a limit, not '%s'",
                       word);
    }
    if (is_hidden)
        options->call_graph = PERCH_GRAPH_NONE;
}

/* In perf, -g may stand alone. */
static void complete_bare_graph_flag(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        if ((strcmp(argv[i], "-g") == 0 || strcmp(argv[i], "--call-graph") == 0) &&
            (i + 1 == argc || argv[i + 1][0] == '-'))
            argv[i] = "--call-graph=graph";
}

static int run(int argc, char **argv) {
    struct reading reading;
    reading_start(&reading);
    perch_report_options options = {
        .size = sizeof options, .percent_limit = -1, .graph_depth = DEFAULT_GRAPH_DEPTH};
    const char *graph = NULL;
    bool children = false, no_children = false, plain = false, branches = false;
    const struct flag flags[] = {
        {'s', "sort", "KEYS", FLAG_LIST, &options.sort,
         "comm, pid, tid, cpu, cgroup, event, host, label:KEY, dso, sym, srcline, field:NAME"},
        {'g', "call-graph", "ORDER", FLAG_TEXT, &graph,
         "callee (who calls each row), caller (what it calls) or none"},
        {0, "children", NULL, FLAG_ON, &children,
         "order rows by their cost with all that they call"},
        {0, "no-children", NULL, FLAG_ON, &no_children, "show only each row's own cost"},
        {0, "percent-limit", "PERCENT", FLAG_NUMBER, &options.percent_limit,
         "leave out smaller rows (1 on a terminal)"},
        {'n', "show-nr-samples", NULL, FLAG_ON, &options.show_samples,
         "show the number of samples"},
        {'b', "branch-stack", NULL, FLAG_ON, &branches,
         "count branches: dso_from, sym_from, dso_to, sym_to, mispredict"},
        {0, "mem-mode", NULL, FLAG_ON, &options.by_latency,
         "weigh memory samples by latency: mem, snoop, tlb, latency"},
        {0, "stdio", NULL, FLAG_ON, &plain, "every row and no colour, as for a pipe"},
        {0, "json", NULL, FLAG_ON, &options.json, "write JSON"},
        {'f', NULL, NULL, FLAG_IGNORED},
        {0, "group", NULL, FLAG_IGNORED},
        {.kind = FLAG_GROUP, .target = reading.flags},
        {0},
    };
    complete_bare_graph_flag(argc, argv);
    parse_flags(&report_command, flags, false, argc, argv);
    reading_finish(&reading);

    if (no_children) {
        options.children = PERCH_CHILDREN_NONE;
    } else if (children) {
        options.children = PERCH_CHILDREN_FIRST;
        options.call_graph = PERCH_GRAPH_CALLEES;
    }
    if (graph)
        choose_graph(graph, &options);
    if (!options.sort && branches)
        options.sort = "comm,dso_from,sym_from,sym_to";
    if (!options.sort && options.by_latency)
        options.sort = "mem,latency,dso,sym";
    bool for_people = isatty(STDOUT_FILENO) && !plain && !options.json;
    if (options.percent_limit < 0)
        options.percent_limit = for_people ? TERMINAL_PERCENT_LIMIT : 0;
    options.color = for_people && wants_color(STDOUT_FILENO);

    perch_error error;
    return exit_status(perch_report(&reading.input, &options, STDOUT_FILENO, &error), &error);
}

const struct command report_command = {"report", NULL, "Show the hot functions and who calls them",
                                       run};

#include <float.h>
#include <perch/report.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli.h"
#include "screen.h"

/* Unless flags say otherwise, a report is kept short enough to read. */
enum { DEFAULT_GRAPH_DEPTH = 8 };
static const double TERMINAL_PERCENT_LIMIT = 1;

static perch_chains chains_named(const char *word) {
    return strcmp(word, "count") == 0    ? PERCH_CHAINS_COUNT
           : strcmp(word, "period") == 0 ? PERCH_CHAINS_PERIOD
                                         : PERCH_CHAINS_TREE;
}

/* These ask for what perch does anyway. */
static bool is_usual_word(const char *word) {
    return strcmp(word, "graph") == 0 || strcmp(word, "function") == 0 ||
           strcmp(word, "percent") == 0;
}

/* Takes perf's words, as in "graph,0.5,caller". */
static void choose_graph(const char *words, perch_report_options *options) {
    char *rest = join_text(words, ',', "");
    bool is_hidden = false, is_folded = false;
    perch_chains value = PERCH_CHAINS_TREE;
    options->graph_depth = 0;
    for (char *word; (word = strtok_r(rest, ",", &rest));) {
        char *end;
        double limit = strtod(word, &end);
        if (strcmp(word, "none") == 0)
            is_hidden = true;
        else if (strcmp(word, "folded") == 0)
            is_folded = true;
        else if (chains_named(word))
            value = chains_named(word);
        else if (strcmp(word, "caller") == 0)
            options->call_graph = PERCH_GRAPH_CALLEES;
        else if (strcmp(word, "callee") == 0)
            options->call_graph = PERCH_GRAPH_CALLERS;
        else if (!*end && limit >= 0)
            options->graph_limit = limit ? limit : DBL_MIN; /* 0 would mean the default */
        else if (!is_usual_word(word))
            wrong_call(&report_command,
                       "-g takes caller, callee, folded, none and a limit, not '%s'", word);
    }
    if (value && !is_folded)
        wrong_call(&report_command, "-g takes count and period only with folded");
    if (is_folded)
        options->chains = value ? value : PERCH_CHAINS_PERCENT;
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

/* The flags that are no member of the options. */
struct choices {
    const char *graph;
    bool children, no_children, plain, branches, header;
};

static bool asks_for_a_table(const struct choices *choices, const perch_report_options *options) {
    return choices->graph || choices->children || choices->no_children || choices->branches ||
           options->sort || options->fields || options->separator || options->json ||
           options->percent_limit >= 0 || options->max_stack || options->show_samples ||
           options->by_latency || options->inverted || options->hierarchy ||
           options->hide_unnamed || options->quiet;
}

static void choose_table(const struct choices *choices, perch_report_options *options) {
    if (choices->children && options->hierarchy)
        wrong_call(&report_command, "--hierarchy adds up self costs, so it cannot have --children");
    if (choices->no_children || options->hierarchy)
        options->children = PERCH_CHILDREN_NONE;
    else if (choices->children || options->inverted)
        options->children = PERCH_CHILDREN_FIRST;
    if (options->children == PERCH_CHILDREN_FIRST || options->inverted)
        options->call_graph = PERCH_GRAPH_CALLEES;
    if (options->inverted)
        options->graph_depth = 0;
    if (choices->graph)
        choose_graph(choices->graph, options);
    if (!options->sort && !options->fields && choices->branches)
        options->sort = "comm,dso_from,sym_from,sym_to";
    if (!options->sort && !options->fields && options->by_latency)
        options->sort = "mem,latency,dso,sym";
}

static void choose_look(const struct choices *choices, perch_report_options *options) {
    bool is_table = asks_for_a_table(choices, options);
    if (options->summary && is_table)
        wrong_call(&report_command,
                   "--summary has one layout; it takes filters, but no flag that shapes a table");
    bool for_people = isatty(STDOUT_FILENO) && !choices->plain && !options->json;
    options->summary |= for_people && !is_table;
    if (options->percent_limit < 0)
        options->percent_limit = for_people ? TERMINAL_PERCENT_LIMIT : 0;
    options->color = for_people && wants_color(STDOUT_FILENO);
    struct winsize size;
    if (for_people && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
        options->width = size.ws_col;
}

static int write_header(const perch_input *input, const perch_report_options *options,
                        perch_error *error) {
    if (options->json || (input->path && strcmp(input->path, "-") == 0))
        wrong_call(&report_command,
                   "--header is for a file, shown as text; see `perch info --json`");
    perch_report_options header = {sizeof header, .header_only = true};
    return perch_report(input, &header, STDOUT_FILENO, error);
}

/* The browser would show other figures than these flags ask for. */
static void refuse_table_flags(const struct choices *choices, const perch_report_options *options) {
    if (options->sort || options->json || options->max_stack || options->hide_unnamed ||
        options->by_latency || choices->branches)
        wrong_call(&report_command,
                   "--tui does not go with --sort, --json, --max-stack, -U, -b or --mem-mode");
}

static int run(int argc, char **argv) {
    struct reading reading;
    reading_start(&reading);
    perch_report_options options = {
        .size = sizeof options, .percent_limit = -1, .graph_depth = DEFAULT_GRAPH_DEPTH};
    struct choices choices = {0};
    bool browses = false;
    const char **folders = NULL;
    const struct flag flags[] = {
        {0, "summary", NULL, FLAG_ON, &options.summary,
         "one screen on what to fix, as a terminal gets by default"},
        {0, "tui", NULL, FLAG_ON, &browses, "explore it in the terminal; ? lists the keys"},
        {0, "source-dir", "FOLDER", FLAG_MANY, &folders, "with --tui, look for source files here"},
        {0, "stdio", NULL, FLAG_ON, &choices.plain, "the whole table and no colour, as for a pipe"},
        {0, "json", NULL, FLAG_ON, &options.json, "write JSON"},
        {'s', "sort", "KEYS", FLAG_LIST, &options.sort,
         "comm, pid, tid, cpu, cgroup, event, host, label:KEY, dso, sym, srcline, field:NAME, "
         "wait, waker, lock"},
        {'F', "fields", "LIST", FLAG_LIST, &options.fields,
         "the columns: overhead, overhead_children, sample, period and sort keys"},
        {0, "hierarchy", NULL, FLAG_ON, &options.hierarchy, "nest the rows by their sort keys"},
        {'g', "call-graph", "ORDER", FLAG_TEXT, &choices.graph,
         "callee (who calls each row), caller (what it calls), folded or none"},
        {'G', "inverted", NULL, FLAG_ON, &options.inverted, "call graphs go from caller to callee"},
        {0, "children", NULL, FLAG_ON, &choices.children,
         "order rows by their cost with all that they call"},
        {0, "no-children", NULL, FLAG_ON, &choices.no_children, "show only each row's own cost"},
        {0, "max-stack", "N", FLAG_UNSIGNED, &options.max_stack, "use only the N innermost frames"},
        {'U', "hide-unresolved", NULL, FLAG_ON, &options.hide_unnamed,
         "leave out code that has no name"},
        {0, "percent-limit", "PERCENT", FLAG_NUMBER, &options.percent_limit,
         "leave out smaller rows (1 on a terminal)"},
        {'n', "show-nr-samples", NULL, FLAG_ON, &options.show_samples,
         "show the number of samples"},
        {'t', "field-separator", "TEXT", FLAG_TEXT, &options.separator,
         "put this between cells, and no padding"},
        {'q', "quiet", NULL, FLAG_ON, &options.quiet, "rows only: no headings or warnings"},
        {0, "header", NULL, FLAG_ON, &choices.header, "start with what --header-only shows"},
        {0, "header-only", NULL, FLAG_ON, &options.header_only,
         "show the recording's machine, command and events"},
        {'b', "branch-stack", NULL, FLAG_ON, &choices.branches,
         "count branches: dso_from, sym_from, dso_to, sym_to, mispredict"},
        {0, "mem-mode", NULL, FLAG_ON, &options.by_latency,
         "weigh memory samples by latency: mem, snoop, tlb, latency"},
        {'f', NULL, NULL, FLAG_IGNORED},
        {0, "group", NULL, FLAG_IGNORED},
        {.kind = FLAG_GROUP, .target = reading.flags},
        {0},
    };
    complete_bare_graph_flag(argc, argv);
    parse_flags(&report_command, flags, false, argc, argv);
    reading_finish(&reading);
    if (browses)
        refuse_table_flags(&choices, &options);
    perch_browser_options browsing = {sizeof browsing, join_paths(folders), choices.children};
    if (browses && isatty(STDOUT_FILENO))
        return browse(&reading.input, &browsing);
    choose_look(&choices, &options);
    choose_table(&choices, &options);
    if (options.quiet)
        reading.input.listener = NULL;

    perch_error error;
    int status =
        choices.header && !options.header_only ? write_header(&reading.input, &options, &error) : 0;
    if (status == 0)
        status = perch_report(&reading.input, &options, STDOUT_FILENO, &error);
    return exit_status(status, &error);
}

const struct command report_command = {"report", NULL, "Show the hot functions and who calls them",
                                       run};

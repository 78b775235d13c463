/* The flags of every command that reads a recording. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

void reading_start(struct reading *reading) {
    *reading =
        (struct reading){.input = {.size = sizeof(perch_input), .listener = &terminal_listener}};
    perch_input *input = &reading->input;
    const struct flag flags[] = {
        {'i', "input", "FILE", FLAG_FILES, &reading->paths,
         "the recording (perf.data); - is a pipe"},
        {0, "strict", NULL, FLAG_ON, &input->strict, "fail on a damaged recording"},
        {0, "jobs", "N", FLAG_UNSIGNED, &input->jobs, "threads to use (one for each CPU)"},
        {0, "force", NULL, FLAG_IGNORED},
        {0, "symfs", "FOLDER", FLAG_TEXT, &input->symfs, "look for binaries under this root"},
        {0, "debug-dir", "FOLDER", FLAG_MANY, &reading->debug_dirs,
         "look for debug files here too"},
        {0, "debuginfod", NULL, FLAG_ON, &input->debuginfod, "fetch files from $DEBUGINFOD_URLS"},
        {0, "kallsyms", "FILE", FLAG_TEXT, &input->kallsyms, "the recorded kernel's symbol list"},
        {'k', "vmlinux", "FILE", FLAG_TEXT, &input->vmlinux, "the recorded kernel's image"},
        {0, "no-inline", NULL, FLAG_ON, &input->no_inline, "leave out inlined functions"},
        {0, "inline", NULL, FLAG_OFF, &input->no_inline},
        {0, "no-demangle", NULL, FLAG_ON, &input->no_demangle, "show C++ and Rust symbols mangled"},
        {0, "demangle", NULL, FLAG_OFF, &input->no_demangle},
        {0, "no-stitch", NULL, FLAG_ON, &input->no_stitch,
         "never join a cut stack to an earlier one"},
        {0, "event", "LIST", FLAG_LIST, &input->events, "only these events"},
        {0, "pid", "LIST", FLAG_LIST, &input->pids, "only these processes"},
        {0, "tid", "LIST", FLAG_LIST, &input->tids, "only these threads"},
        {'c', "comms", "LIST", FLAG_LIST, &input->comms, "only threads of these names"},
        {'d', "dsos", "LIST", FLAG_LIST, &input->binaries, "only samples in these binaries"},
        {'S', "symbols", "LIST", FLAG_LIST, &input->functions, "only samples in these functions"},
        {'C', "cpu", "LIST", FLAG_LIST, &input->cpus, "only these CPUs, as in 0,2-3"},
        {0, "time", "START,END", FLAG_TEXT, &input->time,
         "only these seconds; +1s,3s counts from the start"},
        {0, "label", "KEY=VALUE", FLAG_LIST, &input->labels, "only recordings with this label"},
        {0, "where", "TEST", FLAG_TEXT, &input->where,
         "only hits whose fields pass, as in 'fd == 1'"},
        {0, "focus", "PATTERN", FLAG_TEXT, &input->focus, "only stacks with a matching frame"},
        {0, "ignore", "PATTERN", FLAG_TEXT, &input->ignore, "only stacks without one"},
        {0, "hide", "PATTERN", FLAG_TEXT, &input->hide, "give such frames' cost to their callers"},
        {0, "interpreter-frames", NULL, FLAG_ON, &input->interpreter_frames,
         "keep them in the summary and in HTML"},
        {0, "weight", "WHAT", FLAG_TEXT, &input->weight, "add up period, samples or field:NAME"},
        {0, "wall", NULL, FLAG_ON, &input->wall, "running and waiting time, in nanoseconds"},
    };
    _Static_assert(sizeof flags < sizeof reading->flags, "room for the flags and their end");
    memcpy(reading->flags, flags, sizeof flags);
}

/* A misspelt path would otherwise show only as missing names. */
static void warn_if_unreadable(const char *flag, const char *path) {
    if (path && access(path, R_OK) != 0)
        say("%s %s gives no names: %s", flag, path, strerror(errno));
}

void reading_finish(struct reading *reading) {
    perch_input *input = &reading->input;
    grow_heaps_in_large_steps();
    input->handles_sigbus = survive_cut_files();
    if (reading->paths) {
        input->path = reading->paths[0];
        input->more_paths = reading->paths + 1;
    }
    input->debug_dirs = join_paths(reading->debug_dirs);
    warn_if_unreadable("--symfs", input->symfs);
    warn_if_unreadable("--vmlinux", input->vmlinux);
    for (const char **folder = reading->debug_dirs; folder && *folder; folder++)
        warn_if_unreadable("--debug-dir", *folder);
}

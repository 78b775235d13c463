/* For each command and flag of perf that perch lacks, what to do instead. */
#include <string.h>

#include "cli.h"

/* Both lists are separated by blanks. Of the entries that fit, the first counts. */
struct habit {
    const char *commands, *flags, *way;
};

#define READERS "report script annotate diff"

static const struct habit commands[] = {
    {"archive", "",
     "perch's recordings hold their names; for perf's, use `perch rewrite --unwind "
     "--embed-symbols`"},
    {"bench", "", "time any program with `perch stat -r 10 COMMAND`"},
    {"buildid-cache", "",
     "perch keeps no cache; name folders with --debug-dir, or use --debuginfod"},
    {"buildid-list evlist", "", "use `perch info`"},
    {"c2c mem", "", "use `perch record -d -W -e EVENT`, then `perch report --mem-mode`"},
    {"config", "", "perch has no settings besides its flags; `perch run` takes a plan from a file"},
    {"daemon", "", "use `perch record --rotate 1m --keep N`"},
    {"data", "", "use `perch export -f jsonl`, or `perch dump --json`"},
    {"ftrace", "", "record tracepoints or probes, as in `perch record -g -e kprobe:FUNCTION`"},
    {"inject", "", "use `perch rewrite`; jitdump files need no step of their own"},
    {"iostat", "", "count the uncore events that `perch list` shows with `perch stat -a -e EVENT`"},
    {"kallsyms", "", "look in /proc/kallsyms; reading commands take another list with --kallsyms"},
    {"kmem", "",
     "use `perch record -g -e kmem:kmalloc`, then `perch report --weight field:bytes_alloc`"},
    {"kvm", "",
     "run perch in the guest, or count its cycles from the host with `perch stat -a -e cycles:G`"},
    {"kwork", "", "use `perch record -a -e 'irq:*,workqueue:*'`, then `perch script`"},
    {"lock", "", "use `perch record --off-cpu`, then `perch report --wall --sort lock`"},
    {"probe", "",
     "name the probe as an event, as in `-e uprobe:libc:malloc` or `-e kprobe:FUNCTION`"},
    {"sched", "", "use `perch record --off-cpu`, then `perch report --wall` or `perch latency`"},
    {"test", "", "`perch doctor` says what this machine allows"},
    {"timechart", "", "use `perch record --off-cpu`, then `perch export -o run.trace.json`"},
    {"trace", "",
     "use `perch record --syscalls`, then `perch latency`; to list each call, `perch record -e "
     "'syscalls:*'`, then `perch script`"},
    {0},
};

static const struct habit flags[] = {
    {"record",
     "-I --intr-regs --user-regs --phys-data --code-page-size --data-page-size --transaction "
     "--running-time --namespaces",
     "-d and -W add data addresses and weights, and --no-unwind keeps the user registers; only the "
     "library asks for more"},
    {"record", "-n --no-samples -s --stat", "count with `perch stat`, which has --per-thread"},
    {"record", "-S --snapshot --aux-sample",
     "a hardware trace is recorded whole; bound it with --duration or --control"},
    {"record", "--switch-output-event",
     "use --backtrack, and send SIGUSR2 or the --control command `snapshot`"},
    {"record", "--timestamp-filename", "--rotate stamps each file's name; or choose one with -o"},
    {"record", "--timestamp-boundary", "leave it out: `perch info` finds the first and last times"},
    {"record",
     "--buildid-all --buildid-mmap --sample-identifier --synth --tail-synthesize --kcore --vmlinux "
     "--debuginfod",
     "leave it out: perch stores the maps, build ids and names that the samples need"},
    {"record", "--exclude-perf", "leave it out: perch leaves itself out unless --include-self"},
    {"record", "--kernel-callchains --user-callchains",
     "record both, and drop frames when reading with --hide; or use --all-user or --all-kernel"},
    {"record", "--per-thread", "use -t TIDS, or --no-inherit"},
    {"record", "--strict-freq", "leave it out: perch says when it lowers the rate"},
    {"record", "--dry-run", "try the events with `perch stat -e EVENTS true`"},
    {"record", "--clang-opt --clang-path",
     "perch loads no BPF programs; --filter tests a tracepoint's fields"},
    {"record top",
     "-r --realtime --affinity --aio --mmap-flush --no-buffering --threads --num-thread-synthesize "
     "--proc-map-timeout",
     "leave it out: a thread of high priority empties the buffers, whose size follows the rate"},
    {"record stat", "-g --group", "put the events in braces, as in -e '{cycles,instructions}'"},

    {"stat", "--pre --post -S --sync",
     "run such steps in a shell loop, around `perch stat -o FILE --append`"},
    {"stat", "--per-die --per-node --percore-show-thread", "use --per-socket, --per-core or -A"},
    {"stat", "--cputype --hybrid-merge --no-merge",
     "an event is summed over its PMUs; name one, as in -e cpu_core/cycles/"},
    {"stat",
     "--metric-only --metric-no-group --metric-no-merge --td-level -T --transaction --smi-cost "
     "--iostat",
     "-M and --topdown have the metrics that perch knows; count other events with -e"},
    {"stat", "--interval-clear --summary --no-csv-summary --table",
     "-I prints intervals and -r a mean; for other layouts, read -x or --json"},
    {"stat", "--scale", "leave it out: counts are scaled unless --no-scale"},
    {"stat", "--quiet", "use -o /dev/null"},
    {"stat", "--control", "use --delay and --timeout; `perch record` has --control"},

    {"script", "-s --script -g --gen-script -l --list --dlfilter --dlarg --list-dlfilters",
     "feed your program from `perch export -f jsonl`, or use the library"},
    {"script", "-a --all-cpus", "record first, with `perch record -a`"},
    {"script",
     "--show-bpf-events --show-cgroup-events --show-namespace-events --show-round-events "
     "--show-text-poke-events -d --debug-mode --dump-unsorted-raw-trace",
     "`perch dump` shows every record, and --type picks some"},
    {"script", "-L --Latency",
     "-F +trace shows a tracepoint's fields, and `perch dump` all of a sample"},
    {"script", "--per-event-dump", "pick each event with --event"},
    {"script", "--stop-bt --graph-function --addr-range", "use --max-stack, --focus or --symbols"},
    {"script", "--show-kernel-path", "`perch info` lists the mapped files"},

    {"report", "--stats --tasks --mmaps",
     "use `perch info`, or `perch dump --type COMM,FORK,MMAP2`"},
    {"report", "-T --threads", "use --sort tid"},
    {"report", "-p --parent -x --exclude-other --symbol-filter", "use --focus PATTERN"},
    {"report", "--show-cpu-utilization --socket-filter",
     "use --sort dso or --sort cpu, and --cpu LIST"},
    {"report", "--time-quantum --samples --ns",
     "pick a stretch with --time, or see the timeline of `perch export -o profile.html`"},
    {"report", "--branch-history --total-cycles", "use --branch-stack"},
    {"report", "--raw-trace", "use --sort field:NAME"},
    {"report", "--disable-order --skip-empty --show-ref-call-graph --group-sort-idx",
     "pick an event with --event, and the rows with --sort"},
    {"report", "--pretty -w --column-widths --show-total-period",
     "choose the columns with -F, as in -F overhead,period,sym"},
    {"report top",
     "--asm-raw --source -M --disassembler-style --objdump --prefix --prefix-strip --percent-type "
     "--sym-annotate",
     "use `perch annotate`"},
    {"report top", "--ignore-callees", "use `perch report` with --hide PATTERN"},
    {"report top diff", "--percentage",
     "leave it out: shares are of the samples that pass the filters"},

    {"annotate", "-s --symbol", "name the function first, as in `perch annotate FUNCTION`"},
    {"annotate", "--prefix --prefix-strip", "use --source-dir FOLDER"},
    {"annotate", "-l --print-line -P --full-paths --skip-missing --stdio2 --group",
     "leave it out: files and line numbers are always shown, for one event (--event)"},
    {"annotate", "--asm-raw -M --disassembler-style --objdump",
     "--asm shows the instructions, and needs no objdump"},
    {"annotate", "-n --show-nr-samples --show-total-period --percent-limit --percent-type",
     "`perch report --sort srcline -n --symbols FUNCTION` counts by line"},
    {"annotate", "--tui", "use `perch report --tui`, and press Enter on a function"},

    {"diff", "-b --baseline-only -F --formula -p --period --compute --order -t --field-separator",
     "--json has both costs and the change; --by-share compares shares"},
    {"diff", "-s --sort --stream --cycles-hist",
     "rows are functions; -o FILE.svg compares whole stacks"},

    {"list", "-d --desc -v --long-desc --details --debug --deprecated --cputype",
     "give a word or a pattern to narrow the list, as in `perch list cache`"},

    {READERS, "-D --dump-raw-trace", "use `perch dump`"},
    {READERS, "-I --show-info --header --header-only", "use `perch info`"},
    {READERS, "--itrace --insn-trace --call-trace --call-ret-trace --xed --max-blocks",
     "only perf decodes hardware traces, and it reads perch's recordings"},
    {READERS, "--guest-code --guestkallsyms --guestmodules --guestmount --guestvmlinux",
     "record inside the guest"},
    {READERS, "--full-source-path", "`perch export -f jsonl` has each frame's whole path"},
    {READERS, "-f", "leave it out: perch reads any file that you may"},
    {READERS " top", "--switch-on --switch-off --show-on-off-events",
     "find the times with `perch script`, and pick the stretch with --time"},
    {READERS " top",
     "-m --modules --ignore-vmlinux --demangle --demangle-kernel --stitch-lbr --no-bpf-event",
     "leave it out: perch names modules and demangles by itself"},
    {READERS, "--stdio-color", "a terminal gets colour unless NO_COLOR is set"},
    {"script annotate diff", "-q --quiet", "notes go to standard error; add 2>/dev/null"},
    {"record stat top " READERS, "-v --verbose",
     "failures name their cause; `perch doctor` explains the machine, and `perch info` a "
     "recording"},

    {"top", "-E --entries -f --count-filter --percent-limit -z --zero --overwrite --force",
     "leave it out: the table fits the terminal, and follows the recent past"},
    {"top", "-K --hide_kernel_symbols -U --hide_user_symbols",
     "sample one side only, as in -e cycles:u or -e cycles:k"},
    {"top",
     "-b --branch-any -j --branch-filter -c --count -G --cgroup --all-cgroups -i --no-inherit "
     "--mmap-pages --namespaces",
     "use `perch record`, then `perch report`"},
    {"top",
     "-s --sort --fields --hierarchy --comms --dsos --symbols -n --show-nr-samples "
     "--show-total-period -w --column-widths --max-stack -k --vmlinux --kallsyms -D --dump-symtab "
     "--group --group-sort-idx --raw-trace",
     "use `perch record --duration 10s`, then `perch report`"},
    {0},
};

static bool has_word(const char *list, const char *word) {
    for (size_t length; *list; list += length + (list[length] == ' ')) {
        length = strcspn(list, " ");
        if (length == strlen(word) && memcmp(list, word, length) == 0)
            return true;
    }
    return false;
}

const char *way_for_perf_command(const char *name) {
    const struct habit *habit = commands;
    while (habit->way && !has_word(habit->commands, name))
        habit++;
    return habit->way;
}

const char *way_for_perf_flag(const struct command *command, const char *flag) {
    for (const struct habit *habit = flags; habit->way; habit++)
        if (has_word(habit->commands, command->name) && has_word(habit->flags, flag))
            return habit->way;
    return NULL;
}

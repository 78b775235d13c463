/* `perch list`: the catalog of events, and which of them open here. */
#include <fnmatch.h>
#include <perch/counter.h>
#include <perch/list.h>

#include "base/error.h"
#include "base/escape.h"
#include "base/json.h"
#include "base/text.h"
#include "events/catalog.h"
#include "events/list.h"
#include "events/tracefs.h"

static const struct {
    const char *name;
    const char *patterns; /* that choose the whole kind */
    const char *heading;
} kinds[CATALOG_KIND_COUNT] = {
    [CATALOG_HARDWARE] = {"hardware", "hardware,hw", "Hardware events"},
    [CATALOG_SOFTWARE] = {"software", "software,sw", "Software events"},
    [CATALOG_CACHE] = {"cache", "cache,hwcache", "Cache events"},
    [CATALOG_PMU] = {"pmu", "pmu", "Events that the kernel's PMUs name"},
    [CATALOG_VENDOR] = {"vendor", "vendor,pfm", "Events that the CPU's vendor names"},
    [CATALOG_USDT] = {"usdt", "usdt,sdt", "Probes in programs"},
    [CATALOG_TRACEPOINT] = {"tracepoint", "tracepoint,tp", "Tracepoints"},
};

static const char other_forms[] =
    "\nOther forms:\n"
    "  rHEX                                    A raw code from the CPU's manual\n"
    "  PMU/TERM=VALUE,.../                     By the terms in "
    "/sys/bus/event_source/devices/PMU/format\n"
    "  mem:ADDRESS[/LENGTH][:rwx]              Accesses to an address\n"
    "  kprobe:FUNCTION[+OFFSET]                Calls in the kernel; kretprobe for returns\n"
    "  uprobe:PATH:FUNCTION[+OFFSET]           Calls in a program or library; uretprobe for "
    "returns\n"
    "  uprobe:PATH:FILE:LINE                   A line of source\n"
    "  usdt:PATH:PROVIDER:NAME                 A program's own probes, which `perch list "
    "usdt:PATH` "
    "shows\n";

enum { NAME_WIDTH = 39 };

struct listing {
    perch_list_options options;
    perch_events *events;
    struct out out;
    struct json json;
    size_t count;
};

static void listing_free(struct listing *listing) {
    perch_events_free(listing->events);
    out_free(&listing->out);
}

static bool is_a_kind(const char *pattern) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_list_has(kinds[i].patterns, pattern))
            return true;
    return false;
}

static bool name_matches(const char *pattern, const char *name) {
    return name && (strcasestr(name, pattern) || fnmatch(pattern, name, FNM_CASEFOLD) == 0);
}

/* The BINARY[:PATTERN] of a word that asks for a program's probes, or NULL. */
static const char *program_in(const char *pattern) {
    if (text_starts_with(pattern, "usdt:"))
        return pattern + strlen("usdt:");
    return strchr(pattern, '/') && access(pattern, F_OK) == 0 ? pattern : NULL;
}

/* With a NULL entry: whether any of the kind may be wanted. */
static bool is_wanted(const char *const *patterns, enum catalog_kind kind,
                      const struct catalog_entry *entry) {
    if (!patterns)
        return true;
    for (; *patterns; patterns++) {
        if (program_in(*patterns)  ? kind == CATALOG_USDT
            : is_a_kind(*patterns) ? text_list_has(kinds[kind].patterns, *patterns)
                                   : !entry || name_matches(*patterns, entry->name) ||
                                         name_matches(*patterns, entry->alias))
            return true;
    }
    return false;
}

/* The counter is never enabled. */
static int try_event(perch_events *events, const char *name, perch_error *problem) {
    events_truncate(events, 0);
    int status = perch_events_parse(events, name, problem);
    if (status < 0)
        return status;
    const perch_target target = {sizeof target, .all_cpus = events->specs.items[0].is_uncore};
    perch_counters *counters = NULL;
    status = perch_counters_open(events, &target, NULL, &counters, problem);
    perch_counters_close(counters);
    return status;
}

/* Closing a tracepoint takes the kernel tens of milliseconds, so a software event stands in. */
static const char *find_problem(struct listing *listing, const struct catalog_entry *entry,
                                perch_error *problem) {
    const char *name = entry->kind >= CATALOG_TRACEPOINT ? "dummy" : entry->name;
    if (try_event(listing->events, name, problem) == 0)
        return NULL;
    problem->message[strcspn(problem->message, "\n")] = '\0';
    return problem->message;
}

static void print_json(struct json *json, const struct catalog_entry *entry, const char *problem) {
    json_begin_object(json, NULL);
    json_string(json, "name", entry->name);
    json_string(json, "alias", entry->alias);
    json_string(json, "kind", kinds[entry->kind].name);
    json_string(json, "description", entry->description);
    json_bool(json, "available", !problem);
    json_string(json, "reason", problem);
    json_end_object(json);
}

static void print_text(struct out *out, const struct catalog_entry *entry,
                       const perch_error *problem) {
    out_text(out, "  ");
    out_plain_left(out, entry->name, entry->description || problem ? NAME_WIDTH : 0);
    if (problem)
        out_text(out,
                 problem->reason == PERCH_NOT_PERMITTED ? " [not permitted]" : " [not supported]");
    if (entry->description) {
        out_char(out, ' ');
        out_plain(out, entry->description);
    }
    if (entry->alias && entry->kind != CATALOG_PMU)
        out_format(out, " (also %s)", entry->alias);
    out_char(out, '\n');
}

static int list_kind(struct listing *listing, enum catalog_kind kind, perch_error *error) {
    const perch_list_options *options = &listing->options;
    perch_error problem;
    if (kind == CATALOG_TRACEPOINT && events_need_tracefs(listing->events, &problem) < 0)
        notify(options->listener, "%s", problem.message);
    CLEANUP(catalog_free) struct catalog catalog = {0};
    if (!catalog_load(&catalog, listing->events, kind))
        return fail_memory(error);
    for (const char *const *word = options->patterns; kind == CATALOG_USDT && word && *word;
         word++) {
        const char *program = program_in(*word);
        int status = program ? catalog_load_usdt(&catalog, listing->events, program, error) : 0;
        if (status < 0)
            return status;
    }

    size_t count_before = listing->count;
    vec_each (entry, &catalog.entries) {
        if (!is_wanted(options->patterns, kind, entry))
            continue;
        if (listing->count++ == count_before && !options->json)
            out_format(&listing->out, "%s%s:\n", count_before ? "\n" : "", kinds[kind].heading);
        const char *reason = find_problem(listing, entry, &problem);
        if (options->json)
            print_json(&listing->json, entry, reason);
        else
            print_text(&listing->out, entry, reason ? &problem : NULL);
    }
    return 0;
}

int perch_list(const perch_list_options *given, int fd, perch_error *error) {
    CLEANUP(listing_free) struct listing listing = {.out = out_to_fd(fd), .json.out = &listing.out};
    perch_list_options *options = &listing.options;
    int status = load_options(options, given, error);
    if (status == 0)
        status = perch_events_new(NULL, &listing.events, error);
    if (options->patterns && !*options->patterns)
        options->patterns = NULL;

    if (options->json)
        json_begin_array(&listing.json, NULL);
    for (enum catalog_kind kind = 0; status == 0 && kind < CATALOG_KIND_COUNT; kind++)
        if (is_wanted(options->patterns, kind, NULL))
            status = list_kind(&listing, kind, error);
    if (status < 0)
        return status;
    if (options->json) {
        json_end_array(&listing.json);
        json_end_line(&listing.json);
    } else if (!options->patterns) {
        out_text(&listing.out, other_forms);
    }
    if (!listing.count)
        notify(options->listener, "no event matches%s",
               options->patterns &&
                       text_list_has(kinds[CATALOG_USDT].patterns, options->patterns[0])
                   ? "; name a program or library, as in `perch list usdt:python3`"
                   : "");
    return out_flush(&listing.out, error);
}

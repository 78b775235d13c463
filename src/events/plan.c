#include "events/plan.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/escape.h"
#include "base/text.h"
#include "events/list.h"
#include "events/modifiers.h"

const char *const plan_flag_names[PLAN_FLAG_COUNT] = {"os", "user", "pc", "timebase",
                                                      "last_branch"};

enum { NEED_A_RATE = PERCH_PLAN_PC | PERCH_PLAN_TIMEBASE | PERCH_PLAN_LAST_BRANCH };

int perch_plan_new(const perch_lookup_options *options, perch_plan **plan, perch_error *error) {
    perch_plan *empty = calloc(1, sizeof *empty);
    int status = empty ? perch_events_new(options, &empty->events, error) : fail_memory(error);
    if (status < 0)
        free(empty);
    else
        *plan = empty;
    return status;
}

void perch_plan_free(perch_plan *plan) {
    if (plan)
        perch_events_free(plan->events);
    free(plan);
}

size_t perch_plan_count(const perch_plan *plan) {
    return perch_events_count(plan->events);
}

const perch_plan_entry *perch_plan_get(const perch_plan *plan, size_t index) {
    return index < perch_plan_count(plan) ? &plan->entries[index] : NULL;
}

void perch_plan_reset(perch_plan *plan) {
    events_truncate(plan->events, 0);
}

bool perch_plan_is_sampling(const perch_plan *plan) {
    for (size_t i = 0; i < perch_plan_count(plan); i++)
        if (plan->entries[i].rate)
            return true;
    return false;
}

static const perch_plan_entry *find_timebase(const perch_plan *plan) {
    for (size_t i = 0; i < perch_plan_count(plan); i++)
        if (plan->entries[i].flags & PERCH_PLAN_TIMEBASE)
            return &plan->entries[i];
    return NULL;
}

static const struct event_spec *spec_of(const perch_plan *plan, size_t index) {
    return &plan->events->parts.items[events_first_part(plan->events, index)];
}

/* Names tell probes apart, whose attrs hold pointers; attrs see through aliases. */
static bool repeats_earlier(const perch_plan *plan, size_t index) {
    const struct event_spec *added = spec_of(plan, index);
    for (size_t i = 0; i < index; i++) {
        const struct event_spec *earlier = spec_of(plan, i);
        if (text_equal(earlier->name, added->name) ||
            memcmp(&earlier->attr, &added->attr, sizeof added->attr) == 0)
            return true;
    }
    return false;
}

static int check_flags(uint64_t rate, unsigned flags, perch_error *error) {
    if (flags >> PLAN_FLAG_COUNT)
        return fail(error, PERCH_UNSUPPORTED, "%#x has a bit that is no flag", flags);
    if (rate > INT64_MAX)
        return fail(error, PERCH_INVALID, "a rate must be below 2^63");
    if (!rate && flags & NEED_A_RATE)
        return fail(error, PERCH_INVALID, "the flag %s needs a rate above 0",
                    plan_flag_names[__builtin_ctz(flags & NEED_A_RATE)]);
    return 0;
}

/* Returns 1 if the event that was just parsed as number `index` is to stay. */
static int admit(perch_plan *plan, size_t index, const perch_plan_entry *entry,
                 const perch_plan_entry *timebase, perch_error *error) {
    size_t added = perch_plan_count(plan) - index;
    if (added > 1)
        return fail(error, PERCH_SYNTAX, "'%s' stands for %zu events; add them one by one",
                    entry->event, added);
    if (spec_of(plan, index)->attr.period)
        return fail(error, PERCH_SYNTAX, "in a plan, the rate says how often '%s' is sampled",
                    entry->event);
    if (repeats_earlier(plan, index))
        return 0;
    if (timebase && entry->flags & PERCH_PLAN_TIMEBASE)
        return fail(error, PERCH_CONFLICT, "a plan has one timebase, and it is already %s",
                    timebase->event);
    plan->entries[index] = *entry;
    plan->entries[index].event = arena_format(&plan->events->arena, "%s", entry->event);
    return plan->entries[index].event ? 1 : fail_memory(error);
}

int perch_plan_add(perch_plan *plan, const char *event, uint64_t rate, unsigned flags,
                   perch_error *error) {
    size_t index = perch_plan_count(plan);
    if (index == PERCH_PLAN_MAX_EVENTS)
        return fail(error, PERCH_TOO_LARGE, "a plan holds at most %d events",
                    PERCH_PLAN_MAX_EVENTS);
    const perch_plan_entry *timebase = find_timebase(plan);
    int status = check_flags(rate, flags, error);
    if (status == 0)
        status = perch_events_parse(plan->events, event, error);
    if (status == 0)
        status = admit(plan, index, &(perch_plan_entry){event, rate, flags}, timebase, error);
    if (status <= 0)
        events_truncate(plan->events, index);
    return MIN(status, 0);
}

static void describe_entry(struct out *out, const perch_plan_entry *entry) {
    out_plain(out, entry->event);
    if (entry->rate)
        out_format(out, "@%" PRIu64, entry->rate);
    char before = '[';
    for (unsigned bit = 0; bit < PLAN_FLAG_COUNT; bit++) {
        if (entry->flags & 1U << bit) {
            out_format(out, "%c%s", before, plan_flag_names[bit]);
            before = ',';
        }
    }
    if (entry->flags)
        out_char(out, ']');
}

int perch_plan_describe(const perch_plan *plan, char *text, size_t size) {
    AUTO_OUT struct out out = out_to_memory();
    out_text(&out, perch_plan_is_sampling(plan) ? "sample:" : "tally:");
    for (size_t i = 0; i < perch_plan_count(plan); i++) {
        out_text(&out, i ? ", " : " ");
        describe_entry(&out, &plan->entries[i]);
    }
    const char *line = out_string(&out);
    return line ? snprintf(text, size, "%s", line) : fail_memory(NULL);
}

static void apply_entry(struct event_spec *spec, const perch_plan_entry *entry) {
    unsigned levels = entry->flags & (PERCH_PLAN_OS | PERCH_PLAN_USER);
    if (levels) {
        const char *letters = levels == PERCH_PLAN_OS     ? "k"
                              : levels == PERCH_PLAN_USER ? "u"
                                                          : "uk";
        apply_group_modifiers(&(struct parser){0}, spec, (struct word){letters});
    }
    spec->attr.period = entry->rate;
    spec->never_samples = !entry->rate;
    spec->samples_group = entry->flags & PERCH_PLAN_TIMEBASE;
    if (entry->rate)
        spec->attr.sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
    if (entry->flags & PERCH_PLAN_PC)
        spec->attr.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TID;
    if (entry->flags & PERCH_PLAN_LAST_BRANCH)
        spec->attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
}

/* Appends an entry to the group that starts with event number `group`. */
static int append(perch_events *events, const perch_plan_entry *entry, size_t group,
                  perch_error *error) {
    size_t index = perch_events_count(events);
    int status = perch_events_parse(events, entry->event, error);
    if (status < 0)
        return status;
    for (size_t i = events_first_part(events, index); i < events->parts.count; i++)
        apply_entry(&events->parts.items[i], entry);
    return events_make_group(events, MIN(group, index), index + 1, error);
}

/* An uncore event cannot join a group of a core's, so it is tallied. */
static bool follows_timebase(const perch_plan *plan, size_t index) {
    return !plan->entries[index].rate && find_timebase(plan) && !spec_of(plan, index)->is_uncore;
}

static int append_all(perch_events *events, const perch_plan *plan, unsigned parts,
                      perch_error *error) {
    const size_t count = perch_plan_count(plan), own_group = SIZE_MAX;
    const perch_plan_entry *timebase = find_timebase(plan);
    int status = 0;
    if (timebase && parts & PLAN_SAMPLED) {
        status = append(events, timebase, own_group, error);
        for (size_t i = 0; status == 0 && i < count; i++)
            if (follows_timebase(plan, i))
                status = append(events, &plan->entries[i], 0, error);
    }
    for (size_t i = 0; status == 0 && i < count; i++) {
        const perch_plan_entry *entry = &plan->entries[i];
        if (entry != timebase && !follows_timebase(plan, i) &&
            parts & (entry->rate ? PLAN_SAMPLED : PLAN_TALLIED))
            status = append(events, entry, own_group, error);
    }
    return status;
}

int plan_events(const perch_plan *plan, unsigned parts, perch_events **events, perch_error *error) {
    const perch_events *like = plan->events;
    const perch_lookup_options options = {sizeof options,
                                          .sysfs = like->is_this_machine ? NULL : like->sysfs,
                                          .tracefs = like->tracefs};
    perch_events *list;
    int status = perch_events_new(&options, &list, error);
    if (status < 0)
        return status;
    status = append_all(list, plan, parts, error);
    if (status < 0)
        perch_events_free(list);
    else
        *events = list;
    return status;
}

int perch_plan_events(const perch_plan *plan, perch_events **events, perch_error *error) {
    return plan_events(plan, PLAN_SAMPLED | PLAN_TALLIED, events, error);
}

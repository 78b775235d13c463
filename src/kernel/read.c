/* Reading counters: from the kernel's tallies to scaled readings. */
#include <errno.h>
#include <sched.h>

#include "base/error.h"
#include "kernel/user_read.h"

/* The counters from `first` up to `end` form a group. */
static struct counter *group_end(const perch_counters *counters, struct counter *first) {
    struct counter *end = first + 1, *limit = counters->all.items + counters->all.count;
    while (end < limit && end->spec.leader == first->spec.leader)
        end++;
    return end;
}

/* Takes what a read gives for one event, or for one member of a group whose times are known. */
static const uint64_t *take_member(const uint64_t *word, uint64_t format, struct tally *tally) {
    tally->count = *word++;
    if (!(format & PERF_FORMAT_GROUP)) {
        tally->enabled = format & PERF_FORMAT_TOTAL_TIME_ENABLED ? *word++ : 0;
        tally->running = format & PERF_FORMAT_TOTAL_TIME_RUNNING ? *word++ : 0;
    }
    word += !!(format & PERF_FORMAT_ID);
    tally->lost = format & PERF_FORMAT_LOST ? *word++ : 0;
    return word;
}

static const uint64_t *take_group(const uint64_t *word, uint64_t format, struct tally *tally) {
    word++; /* the number of members */
    tally->enabled = format & PERF_FORMAT_TOTAL_TIME_ENABLED ? *word++ : 0;
    tally->running = format & PERF_FORMAT_TOTAL_TIME_RUNNING ? *word++ : 0;
    return word;
}

/* A group's read can fail for an instant while a child that inherited it is being taken apart. */
static ssize_t read_words(const perch_counters *counters, int fd) {
    enum { ATTEMPTS = 1000 };
    ssize_t size;
    int attempts = ATTEMPTS;
    while ((size = read(fd, counters->words, counters->words_size)) < 0 && errno == ECHILD &&
           attempts-- > 0)
        sched_yield();
    return size;
}

/* Updates `latest` in one place for the members of a group. */
static int read_group(perch_counters *counters, struct counter *member, struct counter *end,
                      size_t place, perch_error *error) {
    const uint64_t *word = NULL;
    uint64_t format = 0;
    struct tally tally;
    for (; member < end; member++) {
        struct slot *slot = &member->slots.items[place];
        if (slot->fd < 0)
            continue;
        if (!(format & PERF_FORMAT_GROUP)) {
            ssize_t size = read_words(counters, slot->fd);
            if (size < 0)
                return fail_errno(error, errno, "cannot read %s", member->spec.name);
            if (size == 0)
                break;
            format = member->attr.read_format;
            word = format & PERF_FORMAT_GROUP ? take_group(counters->words, format, &tally)
                                              : counters->words;
        }
        word = take_member(word, format, &tally);
        slot->latest = tally;
        slot->is_evicted = false;
    }
    for (; member < end; member++)
        member->slots.items[place].is_evicted = member->slots.items[place].fd >= 0;
    return 0;
}

static bool read_in_user_space(perch_counters *counters, struct counter *member,
                               struct counter *end, size_t place) {
    for (; member < end; member++) {
        struct slot *slot = &member->slots.items[place];
        if (!slot->page || !pthread_equal(counters->owner, pthread_self()) ||
            !user_page_read(slot->page, &slot->latest))
            return false;
        slot->is_evicted = false;
    }
    return true;
}

static int update_place(perch_counters *counters, size_t place, perch_error *error) {
    struct counter *limit = counters->all.items + counters->all.count;
    for (struct counter *first = counters->all.items, *end; first < limit; first = end) {
        end = group_end(counters, first);
        if (read_in_user_space(counters, first, end, place))
            continue;
        int status = read_group(counters, first, end, place, error);
        if (status < 0)
            return status;
    }
    return 0;
}

static struct tally since_reset(const struct slot *slot) {
    const struct tally *now = &slot->latest, *then = &slot->at_reset;
    return (struct tally){now->count - then->count, now->enabled - then->enabled,
                          now->running - then->running, now->lost - then->lost};
}

uint64_t tally_scaled(const struct tally *tally) {
    if (tally->running >= tally->enabled || !tally->running)
        return tally->count;
    return (uint64_t)((double)tally->count * (double)tally->enabled / (double)tally->running + 0.5);
}

static inline void add_tally(perch_reading *reading, const struct tally *tally) {
    reading->value += tally_scaled(tally);
    reading->count += tally->count;
    reading->time_enabled += tally->enabled;
    reading->time_running += tally->running;
    reading->lost += tally->lost;
    if (!reading->time_running && !reading->count)
        reading->accuracy = PERCH_NEVER_RAN;
    else
        reading->accuracy =
            reading->time_running < reading->time_enabled ? PERCH_SCALED : PERCH_EXACT;
}

static void add_place(perch_counters *counters, size_t place, perch_reading *readings,
                      size_t count) {
    const perch_place *where = &counters->places.all.items[place];
    struct tally *sums = counters->sums;
    memset(sums, 0, count * sizeof *sums);
    /* The parts of a hybrid event are enabled together, and take turns to run. */
    vec_each (counter, &counters->all) {
        if (counter->spec.index >= count)
            continue;
        struct tally part = since_reset(&counter->slots.items[place]);
        struct tally *sum = &sums[counter->spec.index];
        *sum = (struct tally){sum->count + part.count, MAX(sum->enabled, part.enabled),
                              sum->running + part.running, sum->lost + part.lost};
        if (!counter->failure)
            readings[counter->spec.index].accuracy = PERCH_NEVER_RAN;
    }
    for (size_t i = 0; i < count; i++) {
        /* A thread's time on other CPUs is not time that this counter missed. */
        if (where->tid >= 0 && where->cpu >= 0)
            sums[i].enabled = sums[i].running;
        if (readings[i].accuracy != PERCH_UNAVAILABLE)
            add_tally(&readings[i], &sums[i]);
    }
}

static int read_places(perch_counters *counters, size_t first, size_t end, perch_reading *readings,
                       size_t count, perch_error *error) {
    if (count > counters->event_count || end > counters->places.all.count || first >= end)
        return fail(error, PERCH_INVALID, "there are only %zu events and %zu places",
                    counters->event_count, counters->places.all.count);
    for (size_t i = 0; i < count; i++)
        readings[i] = (perch_reading){.accuracy = PERCH_UNAVAILABLE};
    for (size_t place = first; place < end; place++) {
        int status = update_place(counters, place, error);
        if (status < 0)
            return status;
        add_place(counters, place, readings, count);
    }
    vec_each (counter, &counters->all)
        for (size_t place = first; place < end && counter->spec.index < count; place++)
            if (counter->slots.items[place].is_evicted)
                readings[counter->spec.index].accuracy = PERCH_NEVER_RAN;
    return 0;
}

/* One event of one thread is what gets read in a tight loop, so it has a short way of its own. */
static bool read_lone_counter(const struct counter *counter, perch_reading *reading) {
    struct slot *slot = &counter->slots.items[0];
    uint64_t words[3];
    if (slot->page || read(slot->fd, words, sizeof words) != sizeof words)
        return false;
    slot->latest = (struct tally){words[0], words[1], words[2]};
    struct tally tally = since_reset(slot);
    *reading = (perch_reading){0};
    add_tally(reading, &tally);
    return true;
}

int perch_counters_read(perch_counters *counters, perch_reading *readings, size_t count,
                        perch_error *error) {
    if (counters->is_lone && count == 1 && read_lone_counter(counters->all.items, readings))
        return 0;
    return read_places(counters, 0, counters->places.all.count, readings, count, error);
}

int perch_counters_read_place(perch_counters *counters, size_t place, perch_reading *readings,
                              size_t count, perch_error *error) {
    return read_places(counters, place, place + 1, readings, count, error);
}

/* The kernel's own reset leaves the times, and the counts of children that have ended. */
int perch_counters_reset(perch_counters *counters, perch_error *error) {
    for (size_t place = 0; place < counters->places.all.count; place++) {
        int status = update_place(counters, place, error);
        if (status < 0)
            return status;
        vec_each (counter, &counters->all)
            counter->slots.items[place].at_reset = counter->slots.items[place].latest;
    }
    return 0;
}

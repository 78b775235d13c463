/* Opening a list of events in every place of a target. */
#include "kernel/counters.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "base/error.h"
#include "events/syntax.h"
#include "kernel/refusal.h"
#include "kernel/user_read.h"
#include "kernel/workload.h"

/* A group's read gives its size and two times, then a value, an id and a lost count a member. */
enum { WORDS_PER_GROUP = 3, WORDS_PER_MEMBER = 3 };

int counters_new(const perch_target *target, enum spread spread, perch_counters **result,
                 perch_error *error) {
    perch_counters *counters = calloc(1, sizeof *counters);
    if (!counters)
        return fail_memory(error);
    int status = places_resolve(&counters->places, target, spread, error);
    if (status < 0) {
        perch_counters_close(counters);
        return status;
    }
    *result = counters;
    return 0;
}

void perch_counters_close(perch_counters *counters) {
    if (!counters)
        return;
    vec_each (counter, &counters->all) {
        vec_each (slot, &counter->slots) {
            user_page_unmap(slot->page);
            close_descriptor(&slot->fd);
        }
        vec_free(&counter->slots);
        stand_in_remove(&counter->stand_in);
    }
    vec_free(&counters->all);
    places_free(&counters->places);
    arena_free(&counters->arena);
    free(counters);
}

static bool ends_in_modifiers(const char *name) {
    size_t length = strlen(name);
    while (length && strchr(MODIFIER_LETTERS, name[length - 1]))
        length--;
    return length && (name[length - 1] == ':' || name[length - 1] == '/');
}

/* The list may be gone before the counters are, so these get strings of their own. */
static bool copy_strings(struct arena *arena, struct event_spec *spec) {
    const char **strings[] = {&spec->name, &spec->part_name,  &spec->pmu,
                              &spec->cpus, &spec->tracepoint, &spec->unit};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        if (*strings[i] && !(*strings[i] = arena_text(arena, *strings[i], strlen(*strings[i]))))
            return false;
    return true;
}

static bool mark_as_user_only(struct arena *arena, const char **name) {
    *name = arena_format(arena, "%s%s", *name, ends_in_modifiers(*name) ? "u" : ":u");
    return *name;
}

int counters_add(perch_counters *counters, const perch_events *events,
                 const perch_event_options *options, perch_error *error) {
    if (!events || !events->specs.count)
        return fail(error, PERCH_INVALID, "the list of events is empty");
    uint32_t first = (uint32_t)counters->all.count;
    vec_each (spec, &events->specs) {
        struct counter counter = {*spec};
        int status = event_attr(events, spec, options, &counter.attr, error);
        if (status < 0)
            return status;
        counter.spec.index += (uint32_t)counters->event_count;
        counter.spec.leader += first;
        /* Some PMUs refuse every exclusion, and this one is only a default. */
        counter.spec.has_guest |= options->exclude_guest;
        if (!copy_strings(&counters->arena, &counter.spec) || !vec_push(&counters->all, counter))
            return fail_memory(error);
    }
    counters->event_count += perch_events_count(events);
    size_t words = WORDS_PER_GROUP + WORDS_PER_MEMBER * counters->all.count;
    counters->words = arena_new(&counters->arena, uint64_t, words);
    counters->words_size = words * sizeof(uint64_t);
    counters->sums = arena_new(&counters->arena, struct tally, counters->event_count);
    return counters->words && counters->sums ? 0 : fail_memory(error);
}

bool counters_widen(perch_counters *counters, struct counter *counter) {
    const id_list *cpus = &counters->places.cpus;
    perch_place *places = arena_new(&counters->arena, perch_place, cpus->count);
    for (size_t i = 0; places && i < cpus->count; i++)
        places[i] = (perch_place){-1, -1, cpus->items[i]};
    counter->whole_cpus = places;
    counter->attr.flags &= ~(ATTR_INHERIT | ATTR_INHERIT_THREAD | ATTR_ENABLE_ON_EXEC);
    return places;
}

static bool fall_to_user(struct counter *counter, struct attr *attr) {
    uint64_t before = attr->flags;
    if (!counter->spec.has_privilege && !(before & (ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_USER))) {
        attr->flags |= ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HV;
        counter->fell_to_user = true;
    }
    if (attr->flags & ATTR_EXCLUDE_KERNEL && attr->sample_type & PERF_SAMPLE_CALLCHAIN)
        attr->flags |= ATTR_EXCLUDE_CALLCHAIN_KERNEL;
    return attr->flags != before;
}

int counter_group_fd(const perch_counters *counters, const struct counter *member, size_t place) {
    for (const struct counter *other = &counters->all.items[member->spec.leader]; other < member;
         other++)
        if (other->slots.items[place].fd >= 0)
            return other->slots.items[place].fd;
    return -1;
}

static struct opening prepare_opening(const perch_counters *counters, const struct counter *counter,
                                      size_t place) {
    struct opening opening = {counter->spec.part_name,
                              counter->attr,
                              counter->whole_cpus ? &counter->whole_cpus[place]
                                                  : &counters->places.all.items[place],
                              counter->is_everywhere ? -1 : counters->places.cgroup_fd,
                              counter_group_fd(counters, counter, place),
                              counter->stand_in.id};
    /* A member that stands in for a missing leader must start as that would have. */
    const struct attr *leader = &counters->all.items[counter->spec.leader].attr;
    if (opening.group_fd < 0)
        opening.attr.flags |= leader->flags & (ATTR_DISABLED | ATTR_ENABLE_ON_EXEC);
    return opening;
}

static int open_again(const perch_counters *counters, const struct counter *counter, size_t place,
                      perch_error *error) {
    struct opening opening = prepare_opening(counters, counter, place);
    int fd = event_open(&opening);
    return fd >= 0 || fd == -ESRCH ? fd : fail_to_open(&opening, fd, error);
}

/* Puts each member on its own. Keeping those that were accepted together would not do: behind a
 * disabled leader, the kernel accepts one more than it can ever run. */
static int dissolve_group(perch_counters *counters, uint32_t leader, size_t place,
                          perch_error *error) {
    struct counter *all = counters->all.items;
    for (uint32_t i = leader + 1; i < counters->all.count && all[i].spec.leader == leader; i++) {
        all[i].spec.leader = i;
        all[i].attr.flags |= all[leader].attr.flags & (ATTR_DISABLED | ATTR_ENABLE_ON_EXEC);
        if (place >= all[i].slots.count || all[i].slots.items[place].fd < 0)
            continue;
        int *fd = &all[i].slots.items[place].fd;
        close(*fd);
        if ((*fd = open_again(counters, &all[i], place, error)) < 0)
            return *fd;
    }
    return 0;
}

/* The first opening of a counter settles its attr. Returns a descriptor or a negative errno. */
static int open_first(perch_counters *counters, struct counter *counter, size_t place,
                      perch_error *error) {
    struct opening asked = prepare_opening(counters, counter, place), opening = asked;
    int fd = open_nearest(&counter->spec, &opening);
    if (fd == -EACCES || fd == -EPERM) {
        opening = asked;
        if (fall_to_user(counter, &opening.attr))
            fd = open_nearest(&counter->spec, &opening);
    }
    if (fd >= 0) {
        counter->attr = opening.attr;
        counter->is_open = true;
        if (!counter->fell_to_user ||
            (mark_as_user_only(&counters->arena, &counter->spec.name) &&
             mark_as_user_only(&counters->arena, &counter->spec.part_name)))
            return fd;
        close(fd);
        return fail_memory(error);
    }
    /* Where a PMU cannot leave the kernel out, the refusal is the real cause. */
    bool needs_kernel = counter->fell_to_user && fd == -EINVAL && !counter->spec.is_core &&
                        counter->attr.type >= PERF_TYPE_MAX && opening.group_fd < 0;
    counter->fell_to_user = false;
    if (fd == -EINVAL && counter->spec.weak_group && opening.group_fd >= 0) {
        int status = dissolve_group(counters, counter->spec.leader, place, error);
        return status < 0 ? status : open_first(counters, counter, place, error);
    }
    if (fd == -ESRCH)
        return fd;
    return needs_kernel ? fail_to_open(&asked, -EACCES, error) : fail_to_open(&opening, fd, error);
}

static bool applies_to_cpu(const struct places *places, const struct counter *counter,
                           int32_t cpu) {
    if (counter->spec.cpus && cpu >= 0 && !cpu_list_has(counter->spec.cpus, cpu))
        return false;
    return counter->is_everywhere || !places->named_cpus.count || has_id(&places->named_cpus, cpu);
}

static int open_slot(perch_counters *counters, struct counter *counter, size_t place,
                     perch_error *error) {
    const perch_place *where = &counters->places.all.items[place];
    if (counter->spec.is_uncore && where->tid >= 0)
        return fail(error, PERCH_UNSUPPORTED,
                    "cannot open %s: it counts for a whole package, not for a task; add -a",
                    counter->spec.name);
    if (!applies_to_cpu(&counters->places, counter, where->cpu) ||
        (counter->whole_cpus && place >= counters->places.cpus.count))
        return 0;
    int status = counter->is_open ? 0
                                  : stand_in_define(&counter->stand_in, &counter->spec,
                                                    &counter->attr, where->tid >= 0, error);
    if (status < 0)
        return status;
    int fd = counter->is_open ? open_again(counters, counter, place, error)
                              : open_first(counters, counter, place, error);
    if (fd >= 0)
        counter->slots.items[place].fd = fd;
    return fd == -ESRCH ? 0 : MIN(fd, 0); /* a thread may end at any time */
}

static int open_or_skip(perch_counters *counters, struct counter *counter, size_t place,
                        perch_error *error) {
    if (!vec_push(&counter->slots, (struct slot){-1}))
        return fail_memory(error);
    if (counter->failure)
        return 0;
    perch_error failure;
    int status = open_slot(counters, counter, place, &failure);
    if (status == 0)
        return 0;
    if (counters->skip_unavailable && !counter->is_open &&
        (status == -EOPNOTSUPP || status == -EACCES)) {
        counter->failure = arena_copy(&counters->arena, &failure, sizeof failure);
        return counter->failure ? 0 : fail_memory(error);
    }
    if (error)
        *error = failure;
    return status;
}

int counters_open_places(perch_counters *counters, perch_error *error) {
    for (; counters->opened_places < counters->places.all.count; counters->opened_places++) {
        vec_each (counter, &counters->all) {
            int status = open_or_skip(counters, counter, counters->opened_places, error);
            if (status < 0)
                return status;
        }
    }
    vec_each (counter, &counters->all)
        if (counter->is_open || counter->failure)
            return 0;
    return fail(error, PERCH_NOT_FOUND, "%s",
                counters->places.kind == OF_ALL_TASKS ? "no event applies to these CPUs"
                                                      : "the target has already ended");
}

static bool is_readable_in_user_space(const perch_counters *counters,
                                      const struct counter *counter) {
    return counters->places.kind == OF_CALLER && !(counter->attr.flags & ATTR_INHERIT) &&
           !(counter->attr.read_format & PERF_FORMAT_LOST) && !counter->attr.period &&
           is_cpu_event(&counter->spec);
}

static int open_for_counting(perch_counters *counters, perch_error *error) {
    vec_each (counter, &counters->all) {
        counter->attr.read_format |=
            BOTH_TIMES | (counter->spec.group_size > 1 ? PERF_FORMAT_GROUP : 0);
        if (is_readable_in_user_space(counters, counter))
            ask_for_user_reads(&counter->attr);
    }
    int status = counters_open_places(counters, error);
    if (status < 0)
        return status;
    counters->owner = pthread_self();
    counters->is_lone = counters->all.count == 1 && counters->places.all.count == 1 &&
                        counters->places.cpus.items[0] < 0 &&
                        counters->all.items[0].attr.read_format == BOTH_TIMES;
    vec_each (counter, &counters->all)
        if (counter->is_open && is_readable_in_user_space(counters, counter))
            counter->slots.items[0].page = user_page_map(counter->slots.items[0].fd);
    return 0;
}

int perch_counters_open(const perch_events *events, const perch_target *target,
                        const perch_counters_options *given, perch_counters **result,
                        perch_error *error) {
    perch_counters_options options;
    perch_event_options event_options;
    perch_counters *counters = NULL;
    int status = load_options(&options, given, error);
    if (status == 0)
        status = load_options(&event_options, options.event_options, error);
    if (status == 0)
        status = counters_new(target, BY_THREAD, &counters, error);
    if (!counters)
        return status;
    counters->skip_unavailable = options.skip_unavailable;
    status = counters_add(counters, events, &event_options, error);
    if (status == 0)
        status = open_for_counting(counters, error);
    if (status < 0) {
        perch_counters_close(counters);
        return status;
    }
    *result = counters;
    return 0;
}

uint64_t slot_id(const struct slot *slot) {
    uint64_t id = 0;
    if (slot->fd >= 0)
        ioctl(slot->fd, PERF_EVENT_IOC_ID, &id);
    return id;
}

int counters_describe(const perch_counters *counters, struct event_list *events,
                      perch_error *error) {
    vec_each (counter, &counters->all) {
        perch_event *event = event_list_add(events, &counter->attr, counter->spec.part_name);
        if (!event)
            return fail_memory(error);
        if (counter->attr.sample_type & PERF_SAMPLE_RAW) /* which is laid out by that format */
            stand_in_apply(counter->stand_in.id, &event->attr);
        vec_each (slot, &counter->slots)
            if (slot->fd >= 0 && !event_list_add_id(events, event, slot_id(slot)))
                return fail_memory(error);
    }
    return 0;
}

const perch_place *perch_counters_place(const perch_counters *counters, size_t place) {
    return place < counters->places.all.count ? &counters->places.all.items[place] : NULL;
}

const char *perch_counters_name(const perch_counters *counters, size_t event) {
    vec_each (counter, &counters->all)
        if (counter->spec.index == event)
            return counter->spec.name;
    return NULL;
}

const perch_error *perch_counters_failure(const perch_counters *counters, size_t event) {
    const perch_error *failure = NULL;
    vec_each (counter, &counters->all) {
        if (counter->spec.index == event && counter->is_open)
            return NULL;
        if (counter->spec.index == event && !failure)
            failure = counter->failure;
    }
    return failure;
}

int perch_counters_fd(const perch_counters *counters, size_t event, size_t place) {
    vec_each (counter, &counters->all)
        if (counter->spec.index == event && place < counter->slots.count &&
            counter->slots.items[place].fd >= 0)
            return counter->slots.items[place].fd;
    return -1;
}

uint64_t perch_counters_id(const perch_counters *counters, size_t event, size_t place) {
    return slot_id(&(struct slot){perch_counters_fd(counters, event, place)});
}

bool perch_counters_target_ended(const perch_counters *counters) {
    const struct places *places = &counters->places;
    if (places->workload && poll(&(struct pollfd){places->workload->end_fd, POLLIN}, 1, 0) > 0)
        return true;
    if (places->kind != OF_RUNNING_TASKS)
        return false;
    vec_each (place, &places->all)
        if (task_is_alive(place->tid))
            return false;
    /* A process may live on in threads that are younger than the counters. */
    AUTO_VEC id_list tids = {0};
    vec_each (pid, &places->processes)
        list_threads(*pid, &tids);
    vec_each (tid, &tids)
        if (task_is_alive(*tid))
            return false;
    return true;
}

#include "kernel/rings.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/error.h"
#include "kernel/host.h"

enum { MAX_RING_SIZE = 1 << 30 };

size_t ring_size_for(uint64_t bytes) {
    size_t size = (size_t)getpagesize();
    while (size < bytes && size < MAX_RING_SIZE)
        size *= 2;
    return size;
}

void identify_events(perch_counters *counters) {
    if (counters->all.count == 1)
        return;
    vec_each (counter, &counters->all) {
        counter->attr.sample_type |= PERF_SAMPLE_IDENTIFIER;
        counter->attr.flags |= ATTR_SAMPLE_ID_ALL;
    }
}

static int fail_to_map(int code, size_t size, perch_error *error) {
    if (code != EPERM && code != ENOMEM)
        return fail_errno(error, code, "cannot map a ring buffer");
    return fail(error, PERCH_TOO_LARGE,
                "cannot lock a buffer of %zu KiB: %s, less what this user has already; ask for "
                "smaller ones, or raise `ulimit -l` or kernel.perf_event_mlock_kb",
                size >> 10, examine(TOPIC_LOCKED_MEMORY).state);
}

static int map_data(struct ring *ring, const struct counter *counter, int fd, perch_error *error) {
    /* A reader that cannot write its tail is one that the kernel may overwrite. */
    int protection = PROT_READ | (counter->attr.flags & ATTR_WRITE_BACKWARD ? 0 : PROT_WRITE);
    size_t page_size = (size_t)getpagesize();
    uint8_t *memory = mmap(NULL, page_size + ring->size, protection, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return fail_to_map(errno, ring->size, error);
    ring->page = (struct perf_event_mmap_page *)memory;
    ring->data = memory + page_size;
    ring->fd = fd;
    return 0;
}

/* Only the event of a tracing PMU can map it, so each is offered the chance. */
static int map_aux(struct ring *ring, int fd, perch_error *error) {
    off_t offset = getpagesize() + (off_t)ring->size;
    ring->page->aux_offset = (uint64_t)offset;
    ring->page->aux_size = ring->aux_size;
    void *memory = mmap(NULL, ring->aux_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
    if (memory == MAP_FAILED)
        return errno == EOPNOTSUPP ? 0 : fail_to_map(errno, ring->aux_size, error);
    ring->aux = memory;
    return 0;
}

static int connect_place(const perch_counters *counters, size_t place, struct ring *ring,
                         perch_error *error) {
    vec_each (counter, &counters->all) {
        int fd = counter->slots.items[place].fd, status = 0;
        if (fd < 0)
            continue;
        if (!ring->page)
            status = map_data(ring, counter, fd, error);
        else if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0)
            status = fail_errno(error, errno, "%s cannot share a ring buffer with the other events",
                                counter->spec.name);
        if (status == 0 && ring->aux_size && !ring->aux)
            status = map_aux(ring, fd, error);
        if (status < 0)
            return status;
    }
    return 0;
}

/* A ring's places lie this far apart. */
static size_t place_step(const struct places *places) {
    return places->cpus.items[0] < 0 ? places->all.count : places->cpus.count;
}

/* An event on a whole CPU would never tell of the target's end. */
static int first_fd(const perch_counters *counters, size_t place) {
    vec_each (counter, &counters->all)
        if (counter->slots.items[place].fd >= 0 && !counter->whole_cpus)
            return counter->slots.items[place].fd;
    return -1;
}

/* Any event of a ring hears its wake-ups until its tasks have ended, so one at a time is polled.
 * Returns false when none is left. */
static bool watch(struct rings *rings, struct ring *ring) {
    const struct places *places = &rings->counters->places;
    struct epoll_event wanted = {EPOLLIN, {.u64 = (uint64_t)(ring - rings->all.items)}};
    for (; ring->watched_place < places->all.count; ring->watched_place += place_step(places)) {
        int fd = first_fd(rings->counters, ring->watched_place);
        if (fd >= 0 && epoll_ctl(rings->poll_fd, EPOLL_CTL_ADD, fd, &wanted) == 0)
            return true;
    }
    return false;
}

static int add_ring(struct rings *rings, struct ring added, perch_error *error) {
    if (!vec_push(&rings->all, added))
        return fail_memory(error);
    struct ring *ring = vec_last(&rings->all);
    const struct places *places = &rings->counters->places;
    for (size_t place = ring->watched_place; place < places->all.count;
         place += place_step(places)) {
        int status = connect_place(rings->counters, place, ring, error);
        if (status < 0)
            return status;
    }
    if (!ring->page)
        rings->all.count--;
    else if (watch(rings, ring))
        rings->live_count++;
    else
        return fail_errno(error, errno, "cannot poll a ring buffer");
    return 0;
}

static bool has_aux(const struct rings *rings) {
    vec_each (ring, &rings->all)
        if (ring->aux)
            return true;
    return false;
}

/* The kernel would count every such sample as lost. It cuts one down to RECORD_MAX_SIZE itself. */
static int check_room(const perch_counters *counters, size_t size, perch_error *error) {
    enum { OTHER_FIELDS_SIZE = 256 };
    vec_each (counter, &counters->all) {
        uint32_t stack_size = counter->attr.sample_stack_user;
        if (size <= MIN(stack_size + OTHER_FIELDS_SIZE, RECORD_MAX_SIZE))
            return fail(error, PERCH_INVALID,
                        "a buffer of %zu KiB cannot hold a sample with %u bytes of stack; ask for "
                        "a larger buffer (-m) or a smaller copy (--call-graph dwarf,SIZE)",
                        size >> 10, stack_size);
    }
    return 0;
}

int rings_map(struct rings *rings, const perch_counters *counters, size_t size, size_t aux_size,
              perch_error *error) {
    *rings = (struct rings){counters, .poll_fd = epoll_create1(EPOLL_CLOEXEC)};
    if (rings->poll_fd < 0)
        return fail_errno(error, errno, "cannot poll the ring buffers");
    if (aux_size && counters->all.items[0].attr.flags & ATTR_WRITE_BACKWARD)
        return fail(error, PERCH_INVALID, "a ring that is overwritten cannot have an AUX buffer");
    if (check_room(counters, size, error) < 0)
        return -EINVAL;
    for (size_t i = 0; i < place_step(&counters->places); i++) {
        const perch_place *place = &counters->places.all.items[i];
        struct ring ring = {.size = size,
                            .aux_size = aux_size,
                            .cpu = place->cpu,
                            .tid = place->cpu < 0 ? place->tid : -1,
                            .watched_place = i};
        int status = add_ring(rings, ring, error);
        if (status < 0)
            return status;
    }
    if (aux_size && !has_aux(rings))
        return fail(error, PERCH_UNSUPPORTED, "none of these events writes to an AUX buffer");
    return 0;
}

void rings_free(struct rings *rings) {
    vec_each (ring, &rings->all) {
        if (ring->aux)
            munmap((void *)ring->aux, ring->aux_size);
        if (ring->page)
            munmap(ring->page, (size_t)getpagesize() + ring->size);
    }
    vec_free(&rings->all);
    close_descriptor(&rings->poll_fd);
    *rings = NO_RINGS;
}

void rings_check(struct rings *rings) {
    struct epoll_event ready[64];
    int count = epoll_wait(rings->poll_fd, ready, COUNT_OF(ready), 0);
    for (int i = 0; i < count; i++) {
        if (!(ready[i].events & (EPOLLHUP | EPOLLERR)))
            continue;
        struct ring *ring = &rings->all.items[ready[i].data.u64];
        epoll_ctl(rings->poll_fd, EPOLL_CTL_DEL, first_fd(rings->counters, ring->watched_place),
                  NULL);
        ring->watched_place += place_step(&rings->counters->places);
        if (!watch(rings, ring))
            rings->live_count--;
    }
}

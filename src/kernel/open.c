#include "kernel/open.h"

#include <errno.h>
#include <sys/syscall.h>

#include "base/macros.h"
#include "kernel/stand_in.h"

int event_open(const struct opening *opening) {
    struct attr wanted = opening->attr;
    stand_in_apply(opening->stand_in, &wanted);
    struct attr attr; /* with its flags as this host's compiler lays out bit fields */
    if (!attr_to_bytes(&wanted, &attr, wanted.size, HOST_BIG_ENDIAN))
        return -ENOMEM;
    bool in_cgroup = opening->cgroup_fd >= 0;
    unsigned long flags = PERF_FLAG_FD_CLOEXEC | (in_cgroup ? PERF_FLAG_PID_CGROUP : 0);
    long fd =
        syscall(SYS_perf_event_open, &attr, in_cgroup ? opening->cgroup_fd : opening->place->tid,
                opening->place->cpu, opening->group_fd, flags);
    return fd < 0 ? -errno : (int)fd;
}

int try_opening(const struct opening *opening) {
    AUTO_CLOSE int fd = event_open(opening);
    return MIN(fd, 0);
}

/* Apple's PMU refuses an event that does not leave guests out. */
static int try_on_self(struct attr attr) {
    attr.size = attr_stored_size(&attr);
    attr.flags |= ATTR_DISABLED | ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HV | ATTR_EXCLUDE_GUEST;
    return try_opening(&(struct opening){"", attr, &(perch_place){.cpu = -1}, -1, -1});
}

int event_probe(uint32_t type, uint64_t config) {
    return try_on_self((struct attr){.type = type, .config = config});
}

bool kernel_knows(struct attr bits) {
    bits.type = PERF_TYPE_SOFTWARE;
    bits.config = PERF_COUNT_SW_DUMMY;
    int status = try_on_self(bits);
    return status != -EINVAL && status != -E2BIG;
}

static bool is_rejection(int status) {
    return status == -EINVAL || status == -EOPNOTSUPP || status == -E2BIG;
}

/* Trying the event itself would not do. Before 5.13 the kernel ignores the PMU's number in a cache
 * event, and would count one kind of core twice. */
static bool cannot_be_aimed(const struct event_spec *spec, const struct attr *attr) {
    uint64_t aim = attr->config & ~(uint64_t)PERF_HW_EVENT_MASK;
    bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    if (!spec->is_core || !is_generic || !aim)
        return false;
    int status = event_probe(PERF_TYPE_HARDWARE, aim | PERF_COUNT_HW_CPU_CYCLES);
    return status == -ENOENT || status == -EINVAL;
}

/* Some PMUs insist on exclude_guest, and others refuse it. */
static int open_with_or_without_guests(const struct event_spec *spec, struct opening *opening) {
    int fd = event_open(opening);
    if (spec->has_guest || !is_rejection(fd))
        return fd;
    struct opening other = *opening;
    other.attr.flags ^= ATTR_EXCLUDE_GUEST;
    int other_fd = event_open(&other);
    /* A driver looks at the exclusions before it looks at the group, which gets EINVAL. */
    if (is_rejection(other_fd) && !(fd == -EOPNOTSUPP && other_fd == -EINVAL))
        return fd;
    *opening = other;
    return other_fd;
}

int open_nearest(const struct event_spec *spec, struct opening *opening) {
    struct attr *attr = &opening->attr;
    if (cannot_be_aimed(spec, attr)) {
        if (!spec->own_type)
            return -ENOENT;
        attr->type = spec->own_type;
        attr->config = spec->own_config;
    }
    int fd;
    while ((fd = open_with_or_without_guests(spec, opening)) < 0 && spec->most_precise &&
           attr->flags & ATTR_PRECISE_MASK)
        attr->flags -= ATTR_BIT(ATTR_PRECISE_SHIFT);
    return fd;
}

bool can_sample(const struct event_spec *spec) {
    const struct attr attr = {spec->attr.type, PERF_ATTR_SIZE_VER0, spec->attr.config,
                              .period = INT32_MAX, .flags = ATTR_DISABLED | ATTR_EXCLUDE_KERNEL};
    struct event_spec plain = *spec;
    plain.has_guest = false;
    AUTO_CLOSE int fd =
        open_nearest(&plain, &(struct opening){"", attr, &(perch_place){.cpu = -1}, -1, -1});
    return fd != -ENOENT && fd != -ENODEV && fd != -ENXIO && !is_rejection(fd);
}

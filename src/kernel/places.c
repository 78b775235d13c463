#include "kernel/places.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

char task_state(int32_t tid) {
    char line[128];
    if (file_read_line(line, sizeof line, "/proc/%d/stat", tid) < 0)
        return 0;
    const char *name_end = strrchr(line, ')');
    return name_end && name_end[1] ? name_end[2] : '?';
}

bool task_is_alive(int32_t tid) {
    char state = task_state(tid);
    return state && state != 'Z' && state != 'X';
}

/* 0 if there is no such thread. */
static int32_t process_of(int32_t tid) {
    int32_t pid = task_status_number(tid, "\nTgid:", 0);
    return MAX(pid, 0);
}

int parse_ids(const char *list, const char *what, id_list *ids, perch_error *error) {
    for (struct span item; text_next_item(&list, ',', &item);) {
        uint64_t id;
        if (!span_to_number(item, &id) || id == 0 || id > INT32_MAX)
            return fail(error, PERCH_SYNTAX, "'%.*s' is not the number of a %s", (int)item.length,
                        item.start, what);
        if (!vec_push(ids, (int32_t)id))
            return fail_memory(error);
    }
    return 0;
}

bool cpu_list_has(const char *list, int32_t cpu) {
    uint64_t first, last;
    for (struct span item; text_next_item(&list, ',', &item);)
        if (span_to_range(item, &first, &last) && first <= (uint64_t)cpu && (uint64_t)cpu <= last)
            return true;
    return false;
}

static int choose_cpus(id_list *cpus, const char *wanted, perch_error *error) {
    char online[4096];
    int status = file_read_line(online, sizeof online, "/sys/devices/system/cpu/online");
    if (status < 0)
        return fail_errno(error, status, "cannot read /sys/devices/system/cpu/online");
    const char *list = wanted ? wanted : online;
    for (struct span item; text_next_item(&list, ',', &item);) {
        uint64_t first, last;
        if (!span_to_range(item, &first, &last) || first > last)
            return fail(error, PERCH_SYNTAX, "'%s' is not a list of CPUs such as 0,2-3", wanted);
        for (uint64_t cpu = first; cpu <= last; cpu++) {
            if (cpu > INT32_MAX || !cpu_list_has(online, (int32_t)cpu))
                return fail(error, PERCH_NOT_FOUND, "CPU %" PRIu64 " is not online; these are: %s",
                            cpu, online);
            if (!has_id(cpus, (int32_t)cpu) && !vec_push(cpus, (int32_t)cpu))
                return fail_memory(error);
        }
    }
    return cpus->count ? 0 : fail(error, PERCH_SYNTAX, "the list of CPUs is empty");
}

/* The perf_event controller is in the unified hierarchy unless an old-style mount has taken it. */
void find_cgroup_mount(char mount[PATH_MAX]) {
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return;
    struct mntent entry;
    for (char line[PATH_MAX]; getmntent_r(mounts, &entry, line, sizeof line);) {
        bool is_old_style = text_equal(entry.mnt_type, "cgroup") && hasmntopt(&entry, "perf_event");
        if (is_old_style || (text_equal(entry.mnt_type, "cgroup2") && !mount[0]))
            snprintf(mount, PATH_MAX, "%s", entry.mnt_dir);
    }
    endmntent(mounts);
}

static int open_cgroup(struct places *places, const char *name, perch_error *error) {
    char mount[PATH_MAX] = "", path[2 * PATH_MAX];
    find_cgroup_mount(mount);
    if (!mount[0])
        return fail(error, PERCH_NOT_FOUND,
                    "no cgroups are mounted; try: sudo mount -t cgroup2 none /sys/fs/cgroup");
    snprintf(path, sizeof path, "%s/%s", text_starts_with(name, mount) ? "" : mount, name);
    places->cgroup_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (places->cgroup_fd < 0 && errno == ENOENT)
        return fail(error, PERCH_NOT_FOUND, "there is no cgroup %s below %s", name, mount);
    return places->cgroup_fd < 0 ? fail_errno(error, errno, "cannot open cgroup %s", name) : 0;
}

static int add_task(struct places *places, int32_t pid, int32_t tid, perch_error *error) {
    if (map_get(&places->known_tids, (uint32_t)tid))
        return 0;
    char name[64];
    bool has_name = tid > 0 && file_read_line(name, sizeof name, "/proc/%d/comm", tid) >= 0;
    const char *comm = has_name ? pool_text(&places->comms, name) : NULL;
    if ((has_name && !comm) || !map_put(&places->known_tids, (uint32_t)tid, true))
        return fail_memory(error);
    vec_each (cpu, &places->cpus)
        if (!vec_push(&places->all, (perch_place){pid, tid, *cpu, comm}))
            return fail_memory(error);
    return 0;
}

int places_add_new_threads(struct places *places, perch_error *error) {
    if (!search_processes(&places->search, &places->processes))
        return fail_memory(error);
    AUTO_VEC id_list tids = {0};
    vec_each (pid, &places->processes) {
        tids.count = 0;
        if (list_threads(*pid, &tids) == -ENOMEM)
            return fail_memory(error);
        vec_each (tid, &tids) {
            int status = add_task(places, *pid, *tid, error);
            if (status < 0)
                return status;
        }
    }
    return 0;
}

static int fail_to_find(const struct places *places, const perch_target *target,
                        perch_error *error) {
    char which[512];
    snprintf(which, sizeof which, "%s%.200s%s%s%.200s", target->names ? " named '" : "",
             target->names ? target->names : "", target->names ? "'" : "",
             target->user ? " of user " : "", target->user ? target->user : "");
    if (places->search.forbidden.count)
        return fail(error, PERCH_NOT_PERMITTED,
                    "no permission to measure a process%s; run as its user, or with sudo", which);
    return fail(error, PERCH_NOT_FOUND, "there is no process%s; `ps -eo user,comm` lists them",
                which);
}

/* Finding nothing is a failure even beside other targets, because it is most likely a misspelling.
 */
static int find_processes(struct places *places, const perch_target *target, perch_error *error) {
    struct process_search *search = &places->search;
    search->with_children = target->children;
    search->workload_pid = target->workload ? perch_workload_pid(target->workload) : 0;
    if (!target->names && !target->user)
        return 0;
    int status = target->user ? search_set_user(search, target->user, error) : 0;
    if (status < 0)
        return status;
    if ((target->names && !(search->names = strdup(target->names))) ||
        !search_processes(search, &places->processes))
        return fail_memory(error);
    return places->processes.count ? 0 : fail_to_find(places, target, error);
}

static int add_processes(struct places *places, const perch_target *target, perch_error *error) {
    int status = find_processes(places, target, error);
    size_t found = places->processes.count;
    if (status == 0)
        status = parse_ids(target->pids, "process", &places->processes, error);
    if (status < 0)
        return status;
    if (target->pid && !vec_push(&places->processes, target->pid))
        return fail_memory(error);
    if (target->children && !places->processes.count)
        return fail(error, PERCH_INVALID,
                    "--children goes with processes (-p), not with threads (-t)");
    for (size_t i = found; i < places->processes.count; i++) {
        int32_t *pid = &places->processes.items[i];
        int32_t process = process_of(*pid);
        if (!process)
            return fail(error, PERCH_NOT_FOUND, "there is no process %d", *pid);
        *pid = process;
    }
    return places_add_new_threads(places, error);
}

static int add_running_tasks(struct places *places, const perch_target *target,
                             perch_error *error) {
    AUTO_VEC id_list tids = {0};
    int status = parse_ids(target->tids, "thread", &tids, error);
    for (size_t i = 0; status == 0 && i < tids.count; i++) {
        int32_t tid = tids.items[i], pid = process_of(tid);
        status = pid ? add_task(places, pid, tid, error)
                     : fail(error, PERCH_NOT_FOUND, "there is no thread %d", tid);
    }
    if (status == 0)
        status = add_processes(places, target, error);
    if (status == 0 && !places->all.count)
        return fail(error, PERCH_INVALID, "the list of processes or threads is empty");
    return status;
}

static int add_tasks(struct places *places, const perch_target *target, perch_error *error) {
    switch (places->kind) {
    case OF_CALLER:
        return add_task(places, getpid(), gettid(), error);
    case OF_WORKLOAD:
        return add_task(places, perch_workload_pid(target->workload),
                        perch_workload_pid(target->workload), error);
    case OF_RUNNING_TASKS:
        return add_running_tasks(places, target, error);
    default:
        return add_task(places, -1, -1, error);
    }
}

static int resolve(struct places *places, const perch_target *target, enum spread spread,
                   perch_error *error) {
    bool names_tasks = target->pid || target->pids || target->tids || target->names || target->user;
    if (names_tasks && (target->all_cpus || target->cgroup))
        return fail(error, PERCH_INVALID,
                    "name either processes and threads (-p, -t, -u, --name) or all tasks (-a, -G), "
                    "not both");
    places->workload = target->workload;
    if (names_tasks)
        places->kind = OF_RUNNING_TASKS;
    else if (target->all_cpus || target->cpus || target->cgroup)
        places->kind = OF_ALL_TASKS;
    else if (target->workload)
        places->kind = OF_WORKLOAD;

    int status = 0;
    if (spread != BY_THREAD || target->cpus || places->kind == OF_ALL_TASKS)
        status = choose_cpus(&places->cpus, spread == ON_EVERY_CPU ? NULL : target->cpus, error);
    else if (!vec_push(&places->cpus, -1))
        status = fail_memory(error);
    if (status == 0 && target->cpus)
        status = choose_cpus(&places->named_cpus, target->cpus, error);
    if (status == 0 && target->cgroup)
        status = open_cgroup(places, target->cgroup, error);
    return status < 0 ? status : add_tasks(places, target, error);
}

int places_resolve(struct places *places, const perch_target *target, enum spread spread,
                   perch_error *error) {
    *places = (struct places){.cgroup_fd = -1};
    perch_target loaded;
    int status = load_options(&loaded, target, error);
    return status < 0 ? status : resolve(places, &loaded, spread, error);
}

void places_tell_of_forbidden(const struct places *places, const perch_listener *listener) {
    const id_list *forbidden = &places->search.forbidden;
    if (forbidden->count)
        notify(listener, "left out %zu process%s that this user may not measure, such as pid %d",
               forbidden->count, forbidden->count == 1 ? "" : "es", forbidden->items[0]);
}

void places_free(struct places *places) {
    search_free(&places->search);
    vec_free(&places->all);
    vec_free(&places->cpus);
    vec_free(&places->named_cpus);
    vec_free(&places->processes);
    close_descriptor(&places->cgroup_fd);
    map_free(&places->known_tids);
    pool_free(&places->comms);
}

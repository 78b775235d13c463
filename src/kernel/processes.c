#include "kernel/processes.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "kernel/host.h"

enum { KERNEL_NAME_LENGTH = 15 };

static int list_numbered(const char *folder, id_list *ids) {
    DIR *entries = opendir(folder);
    if (!entries)
        return -errno;
    int status = 0;
    for (struct dirent *entry; status == 0 && (entry = readdir(entries));) {
        int32_t id = (int32_t)strtol(entry->d_name, NULL, 10);
        if (id > 0 && !vec_push(ids, id))
            status = -ENOMEM;
    }
    closedir(entries);
    return status;
}

int list_processes(id_list *ids) {
    return list_numbered("/proc", ids);
}

int list_threads(int32_t pid, id_list *ids) {
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%d/task", pid);
    return list_numbered(folder, ids);
}

bool has_id(const id_list *ids, int32_t id) {
    vec_each (known, ids)
        if (*known == id)
            return true;
    return false;
}

/* Reads the start of a file of /proc/PID, which may hold line breaks and NULs. */
static size_t read_start(int32_t pid, const char *name, char *text, size_t size) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    AUTO_CLOSE int fd = file_open_regular(path);
    ssize_t length = fd < 0 ? 0 : read(fd, text, size - 1);
    text[MAX(length, 0)] = '\0';
    return (size_t)MAX(length, 0);
}

bool process_stat_read(int32_t pid, struct process_stat *stat) {
    char text[512];
    read_start(pid, "stat", text, sizeof text);
    const char *name = strchr(text, '('), *name_end = strrchr(text, ')');
    uint64_t ticks[4];
    if (!name || !name_end ||
        sscanf(name_end,
               ") %*c %" SCNd32 " %*s %*s %*s %*s %*s %*s %*s %*s %*s %" SCNu64 " %" SCNu64
               " %" SCNu64 " %" SCNu64,
               &stat->parent, &ticks[0], &ticks[1], &ticks[2], &ticks[3]) != 5)
        return false;
    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(name_end - name - 1), name + 1);
    stat->own_ticks = ticks[0] + ticks[1];
    stat->reaped_ticks = ticks[2] + ticks[3];
    return true;
}

int32_t task_status_number(int32_t tid, const char *key, unsigned column) {
    char text[1024];
    read_start(tid, "status", text, sizeof text);
    char *at = strstr(text, key);
    if (!at)
        return -1;
    at += strlen(key);
    while (column--)
        strtoul(at, &at, 10);
    return (int32_t)strtoul(at, NULL, 10);
}

bool add_descendants(id_list *pids) {
    AUTO_VEC id_list all = {0}, parents = {0};
    if (list_processes(&all) == -ENOMEM)
        return false;
    vec_each (pid, &all) {
        struct process_stat stat;
        bool is_candidate =
            *pid != getpid() && !has_id(pids, *pid) && process_stat_read(*pid, &stat);
        if (!vec_push(&parents, is_candidate ? stat.parent : 0))
            return false;
    }
    for (size_t next = 0; next < pids->count; next++) {
        for (size_t i = 0; i < parents.count; i++) {
            if (parents.items[i] != pids->items[next])
                continue;
            parents.items[i] = 0;
            if (!vec_push(pids, all.items[i]))
                return false;
        }
    }
    return true;
}

int search_set_user(struct process_search *search, const char *user, perch_error *error) {
    search->has_user = true;
    uint64_t number;
    if (span_to_number((struct span){user, strlen(user)}, &number) && number < UINT32_MAX) {
        search->user = (uid_t)number;
        return 0;
    }
    struct passwd entry, *found = NULL;
    char strings[16 << 10];
    getpwnam_r(user, &entry, strings, sizeof strings, &found);
    if (!found)
        return fail(error, PERCH_NOT_FOUND, "there is no user '%s'; give a name or a uid", user);
    search->user = found->pw_uid;
    return 0;
}

/* The kernel cuts a name short, and a server may change it, so the command line counts too. A
 * script's whole name stands there after its interpreter's. */
static bool is_called(int32_t pid, const char *names) {
    struct process_stat stat;
    if (!process_stat_read(pid, &stat))
        return false;
    if (text_equal(names, stat.name) || text_list_has(names, stat.name))
        return true;
    char words[2 * PATH_MAX];
    size_t size = read_start(pid, "cmdline", words, sizeof words);
    const char *script = strlen(words) < size ? path_name(words + strlen(words) + 1) : "";
    return text_list_has(names, words) || text_list_has(names, path_name(words)) ||
           (strlen(stat.name) == KERNEL_NAME_LENGTH && text_starts_with(script, stat.name) &&
            text_list_has(names, script));
}

static bool fits(const struct process_search *search, int32_t pid) {
    enum { EFFECTIVE = 1 };
    return pid != getpid() && pid != search->workload_pid &&
           (!search->has_user ||
            (uid_t)task_status_number(pid, "\nUid:", EFFECTIVE) == search->user) &&
           (!search->names || is_called(pid, search->names));
}

static bool add_fitting(const struct process_search *search, id_list *pids) {
    AUTO_VEC id_list all = {0};
    if (list_processes(&all) == -ENOMEM)
        return false;
    vec_each (pid, &all)
        if (!has_id(pids, *pid) && fits(search, *pid) && !vec_push(pids, *pid))
            return false;
    return true;
}

/* The kernel guards this link as it does a task's events. Even one's own ssh-agent is out of reach.
 */
static bool is_forbidden(int32_t pid) {
    char path[32], first;
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    return readlink(path, &first, 1) < 0 && errno == EACCES && !host_is_privileged();
}

bool search_processes(struct process_search *search, id_list *pids) {
    size_t kept = pids->count;
    if (((search->names || search->has_user) && !add_fitting(search, pids)) ||
        (search->with_children && !add_descendants(pids)))
        return false;
    for (size_t i = kept; i < pids->count; i++) {
        int32_t pid = pids->items[i];
        if (!is_forbidden(pid))
            pids->items[kept++] = pid;
        else if (!has_id(&search->forbidden, pid) && !vec_push(&search->forbidden, pid))
            return false;
    }
    pids->count = kept;
    return true;
}

void search_free(struct process_search *search) {
    free(search->names);
    vec_free(&search->forbidden);
}

#include "capture/procfs.h"

#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "kernel/host.h"

enum { LINE_SIZE = PATH_MAX + 128 };

/* Returns the address of the lowest module above `kernel_start`, or else the top of memory. */
static uint64_t announce_modules(const struct announcer *announcer, uint64_t kernel_start) {
    uint64_t lowest = UINT64_MAX;
    FILE *modules = fopen("/proc/modules", "re");
    if (!modules)
        return lowest;
    for (char line[LINE_SIZE]; fgets(line, sizeof line, modules);) {
        char name[64], path[sizeof name + 2];
        perch_record_mmap mapping = {.path = path};
        if (sscanf(line, "%63s %" SCNu64 " %*s %*s %*s %" SCNx64, name, &mapping.length,
                   &mapping.start) != 3 ||
            !mapping.start)
            continue;
        snprintf(path, sizeof path, "[%s]", name);
        announce_mapping(announcer, KERNEL_PID, 0, mapping);
        if (mapping.start > kernel_start)
            lowest = MIN(lowest, mapping.start);
    }
    fclose(modules);
    return lowest;
}

/* The end of the kernel's text stands at the far end of a list that takes 50 ms to read, and no
 * reader needs it to be exact. */
void announce_kernel(const struct announcer *announcer) {
    uint64_t start = host_kernel_start(), end = announce_modules(announcer, start);
    announce_mapping(
        announcer, KERNEL_PID, 0,
        (perch_record_mmap){start, start ? end - start : 0, start, "[kernel.kallsyms]_stext"});
}

/* A cgroup's id is the inode of its folder. */
void announce_cgroups(const struct announcer *announcer) {
    if (!(announcer->event->attr.sample_type & PERF_SAMPLE_CGROUP))
        return;
    char mount[PATH_MAX] = "";
    find_cgroup_mount(mount);
    FTS *walk = fts_open((char *[]){mount, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    if (!walk)
        return;
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info != FTS_D)
            continue;
        perch_record_cgroup cgroup = {entry->fts_statp->st_ino,
                                      entry->fts_level ? entry->fts_path + strlen(mount) : "/"};
        announce(announcer, &(perch_record){PERF_RECORD_CGROUP, .cgroup = &cgroup});
    }
    fts_close(walk);
}

/* Returns false if this thread shows no maps, as one that has exited does. */
static bool announce_maps(const struct announcer *announcer, int32_t pid, int32_t tid,
                          bool with_data_maps) {
    char line[LINE_SIZE];
    snprintf(line, sizeof line, "/proc/%d/task/%d/maps", pid, tid);
    FILE *maps = fopen(line, "re");
    if (!maps)
        return false;
    bool has_maps = false;
    for (perch_record *record; fgets(line, sizeof line, maps); has_maps = true) {
        if (perch_record_new_mapping(pid, line, NULL, &record, NULL) < 0)
            continue;
        if (with_data_maps || record->mmap->protection & PROT_EXEC)
            announce_mapping(announcer, pid, tid, *record->mmap);
        perch_record_free(record);
    }
    fclose(maps);
    return has_maps;
}

static bool announce_process(const struct announcer *announcer, int32_t pid, bool with_data_maps) {
    AUTO_VEC id_list tids = {0};
    if (list_threads(pid, &tids) == -ENOMEM)
        return false;
    vec_each (tid, &tids) {
        char name[64];
        if (file_read_line(name, sizeof name, "/proc/%d/task/%d/comm", pid, *tid) >= 0)
            announce_thread(announcer, pid, *tid, name);
    }
    vec_each (tid, &tids)
        if (announce_maps(announcer, pid, *tid, with_data_maps))
            break;
    return true;
}

bool announce_tasks(const struct announcer *announcer, const struct places *places,
                    bool with_data_maps) {
    AUTO_VEC id_list pids = {0};
    if (places->kind == OF_ALL_TASKS && list_processes(&pids) == -ENOMEM)
        return false;
    vec_each (place, &places->all)
        if (place->pid > 0 && !has_id(&pids, place->pid) && !vec_push(&pids, place->pid))
            return false;
    vec_each (pid, &pids)
        if (!announce_process(announcer, *pid, with_data_maps))
            return false;
    return true;
}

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

struct loaded_module {
    uint64_t start, size;
    char path[66]; /* its name in brackets */
};

typedef VEC(struct loaded_module) module_list;

static void list_modules(module_list *modules) {
    FILE *file = fopen("/proc/modules", "re");
    if (!file)
        return;
    for (char line[LINE_SIZE], name[64]; fgets(line, sizeof line, file);) {
        struct loaded_module module;
        if (sscanf(line, "%63s %" SCNu64 " %*s %*s %*s %" SCNx64, name, &module.size,
                   &module.start) != 3 ||
            !module.start)
            continue;
        snprintf(module.path, sizeof module.path, "[%s]", name);
        if (!vec_push(modules, module))
            break;
    }
    fclose(file);
}

static int compare_starts(const void *a, const void *b) {
    return COMPARE(((const struct loaded_module *)a)->start,
                   ((const struct loaded_module *)b)->start);
}

/* Returns the address of the lowest module above `kernel_start`, or else the top of memory. Since
 * Linux 6.4 a module's size includes data that lies elsewhere, so it may reach into the next. */
static uint64_t announce_modules(const struct announcer *announcer, uint64_t kernel_start) {
    AUTO_VEC module_list modules = {0};
    list_modules(&modules);
    if (modules.count)
        qsort(modules.items, modules.count, sizeof *modules.items, compare_starts);
    uint64_t lowest = UINT64_MAX;
    vec_each (module, &modules) {
        uint64_t next = module == vec_last(&modules) ? UINT64_MAX : module[1].start;
        announce_mapping(announcer, KERNEL_PID, 0,
                         (perch_record_mmap){module->start, MIN(module->size, next - module->start),
                                             .path = module->path});
        if (module->start > kernel_start)
            lowest = MIN(lowest, module->start);
    }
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

bool announce_maps(const struct announcer *announcer, int32_t pid, int32_t tid,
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

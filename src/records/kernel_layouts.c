/* The layouts of the records that the kernel writes, samples aside. */
#include "records/layout.h"

static void walk_mapped_range(struct walk *walk, perch_record_mmap *mmap) {
    walk_task(walk);
    walk_member(walk, mmap, start, HEX);
    walk_member(walk, mmap, length, HEX);
    walk_number(walk, "file_offset", mmap->offset, HEX);
}

static void walk_mmap(struct walk *walk) {
    walk_mapped_range(walk, walk->record->mmap);
    walk_text(walk, "path", &walk->record->mmap->path);
}

static void walk_mmap2(struct walk *walk) {
    perch_record_mmap *mmap = walk->record->mmap;
    walk_mapped_range(walk, mmap);
    if (walk->record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        uint8_t size = walk_value(walk, NULL, mmap->build_id.size, 1, DECIMAL);
        walk_padding(walk, 3);
        walk_build_id(walk, &mmap->build_id);
        if (walk->direction == DECODING)
            build_id_set_size(&mmap->build_id, size);
    } else {
        walk_member(walk, mmap, major, DECIMAL);
        walk_member(walk, mmap, minor, DECIMAL);
        walk_member(walk, mmap, inode, DECIMAL);
        walk_member(walk, mmap, inode_generation, DECIMAL);
    }
    walk_member(walk, mmap, protection, HEX);
    walk_member(walk, mmap, flags, HEX);
    walk_text(walk, "path", &mmap->path);
}

static void walk_lost(struct walk *walk) {
    walk_number(walk, "event_id", walk->record->lost->id, DECIMAL);
    walk_member(walk, walk->record->lost, count, DECIMAL);
}

static void walk_lost_samples(struct walk *walk) {
    walk_member(walk, walk->record->lost, count, DECIMAL);
}

static void walk_comm(struct walk *walk) {
    walk_task(walk);
    walk_text(walk, "name", &walk->record->comm->name);
}

static void walk_fork_or_exit(struct walk *walk) {
    perch_record *record = walk->record;
    walk_member(walk, record, pid, SIGNED);
    walk_member(walk, record->task, parent_pid, SIGNED);
    walk_member(walk, record, tid, SIGNED);
    walk_member(walk, record->task, parent_tid, SIGNED);
    walk_number(walk, "task_time", record->task->time, DECIMAL);
    walk_set(walk, record->known, record->known | PERF_SAMPLE_TID);
    walk->has_task = true;
}

static void walk_ksymbol(struct walk *walk) {
    perch_record_ksymbol *ksymbol = walk->record->ksymbol;
    walk_member(walk, ksymbol, start, HEX);
    walk_member(walk, ksymbol, length, DECIMAL);
    walk_member(walk, ksymbol, kind, DECIMAL);
    walk_member(walk, ksymbol, flags, HEX);
    walk_text(walk, "name", &ksymbol->name);
}

static void walk_cgroup(struct walk *walk) {
    walk_number(walk, "cgroup", walk->record->cgroup->id, DECIMAL);
    walk_text(walk, "path", &walk->record->cgroup->path);
}

static const struct layout layouts[] = {
    [PERF_RECORD_MMAP] = {"MMAP", walk_mmap, sizeof(perch_record_mmap)},
    [PERF_RECORD_LOST] = {"LOST", walk_lost, sizeof(perch_record_lost)},
    [PERF_RECORD_COMM] = {"COMM", walk_comm, sizeof(perch_record_comm)},
    [PERF_RECORD_EXIT] = {"EXIT", walk_fork_or_exit, sizeof(perch_record_task)},
    [PERF_RECORD_FORK] = {"FORK", walk_fork_or_exit, sizeof(perch_record_task)},
    [PERF_RECORD_SAMPLE] = {"SAMPLE", walk_sample, sizeof(perch_record_sample)},
    [PERF_RECORD_MMAP2] = {"MMAP2", walk_mmap2, sizeof(perch_record_mmap)},
    [PERF_RECORD_LOST_SAMPLES] = {"LOST_SAMPLES", walk_lost_samples, sizeof(perch_record_lost)},
    [PERF_RECORD_SWITCH] = {"SWITCH"},
    [PERF_RECORD_KSYMBOL] = {"KSYMBOL", walk_ksymbol, sizeof(perch_record_ksymbol)},
    [PERF_RECORD_CGROUP] = {"CGROUP", walk_cgroup, sizeof(perch_record_cgroup)},
};

const struct layout *layout_find(uint32_t type) {
    return type < COUNT_OF(layouts) && layouts[type].name ? &layouts[type] : NULL;
}

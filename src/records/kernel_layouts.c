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

static void walk_throttle(struct walk *walk) {
    perch_record_throttle *throttle = walk->record->throttle;
    walk_number(walk, "throttle_time", throttle->time, DECIMAL);
    walk_number(walk, "event_id", throttle->id, DECIMAL);
    walk_number(walk, "event_stream_id", throttle->stream_id, DECIMAL);
}

static void walk_read(struct walk *walk) {
    perch_record_read *read = walk->record->read;
    walk_task(walk);
    walk_read_values(walk, &read->time_enabled, &read->time_running, &read->values,
                     &read->value_count);
}

static void walk_aux(struct walk *walk) {
    perch_record_aux *aux = walk->record->aux;
    walk_number(walk, "aux_offset", aux->offset, DECIMAL);
    walk_number(walk, "aux_size", aux->size, DECIMAL);
    walk_member(walk, aux, flags, HEX);
}

static void walk_switch(struct walk *walk) {
    (void)walk; /* `misc` and the trailer say it all */
}

static void walk_switch_cpu_wide(struct walk *walk) {
    walk_member(walk, walk->record->context_switch, other_pid, SIGNED);
    walk_member(walk, walk->record->context_switch, other_tid, SIGNED);
}

static void walk_namespaces(struct walk *walk) {
    perch_record_namespaces *namespaces = walk->record->namespaces;
    walk_task(walk);
    walk_count(walk, &namespaces->count, WORD_SIZE, sizeof(perch_namespace));
    walk_each (item, walk, "namespaces", namespaces->items, namespaces->count) {
        walk_member(walk, item, device, DECIMAL);
        walk_member(walk, item, inode, DECIMAL);
    }
}

static void walk_bpf(struct walk *walk) {
    perch_record_bpf *bpf = walk->record->bpf;
    walk_member(walk, bpf, kind, DECIMAL);
    walk_member(walk, bpf, flags, HEX);
    walk_member(walk, bpf, program_id, DECIMAL);
    walk_bytes(walk, "tag", &bpf->tag, WORD_SIZE);
}

static void walk_text_poke(struct walk *walk) {
    perch_record_text_poke *poke = walk->record->text_poke;
    walk_member(walk, poke, ip, HEX);
    walk_count(walk, &poke->old_size, sizeof(uint16_t), 1);
    walk_count(walk, &poke->new_size, sizeof(uint16_t), 1);
    walk_bytes(walk, "old_bytes", &poke->old_bytes, poke->old_size);
    walk_bytes(walk, "new_bytes", &poke->new_bytes, poke->new_size);
    walk_align(walk, WORD_SIZE);
}

static void walk_aux_output(struct walk *walk) {
    walk_member(walk, walk->record->aux_output, hardware_id, DECIMAL);
}

static void walk_deferred(struct walk *walk) {
    perch_record_deferred *deferred = walk->record->deferred;
    walk_member(walk, deferred, cookie, HEX);
    walk_count(walk, &deferred->chain_count, WORD_SIZE, WORD_SIZE);
    walk_words(walk, "chain", &deferred->chain, deferred->chain_count, HEX);
}

static const struct layout layouts[] = {
    [PERF_RECORD_MMAP] = {"MMAP", walk_mmap, sizeof(perch_record_mmap)},
    [PERF_RECORD_LOST] = {"LOST", walk_lost, sizeof(perch_record_lost)},
    [PERF_RECORD_COMM] = {"COMM", walk_comm, sizeof(perch_record_comm)},
    [PERF_RECORD_EXIT] = {"EXIT", walk_fork_or_exit, sizeof(perch_record_task)},
    [PERF_RECORD_THROTTLE] = {"THROTTLE", walk_throttle, sizeof(perch_record_throttle)},
    [PERF_RECORD_UNTHROTTLE] = {"UNTHROTTLE", walk_throttle, sizeof(perch_record_throttle)},
    [PERF_RECORD_FORK] = {"FORK", walk_fork_or_exit, sizeof(perch_record_task)},
    [PERF_RECORD_READ] = {"READ", walk_read, sizeof(perch_record_read)},
    [PERF_RECORD_SAMPLE] = {"SAMPLE", walk_sample, sizeof(perch_record_sample)},
    [PERF_RECORD_MMAP2] = {"MMAP2", walk_mmap2, sizeof(perch_record_mmap)},
    [PERF_RECORD_AUX] = {"AUX", walk_aux, sizeof(perch_record_aux)},
    [PERF_RECORD_ITRACE_START] = {"ITRACE_START", walk_task},
    [PERF_RECORD_LOST_SAMPLES] = {"LOST_SAMPLES", walk_lost_samples, sizeof(perch_record_lost)},
    [PERF_RECORD_SWITCH] = {"SWITCH", walk_switch},
    [PERF_RECORD_SWITCH_CPU_WIDE] = {"SWITCH_CPU_WIDE", walk_switch_cpu_wide,
                                     sizeof(perch_record_switch)},
    [PERF_RECORD_NAMESPACES] = {"NAMESPACES", walk_namespaces, sizeof(perch_record_namespaces)},
    [PERF_RECORD_KSYMBOL] = {"KSYMBOL", walk_ksymbol, sizeof(perch_record_ksymbol)},
    [PERF_RECORD_BPF_EVENT] = {"BPF_EVENT", walk_bpf, sizeof(perch_record_bpf)},
    [PERF_RECORD_CGROUP] = {"CGROUP", walk_cgroup, sizeof(perch_record_cgroup)},
    [PERF_RECORD_TEXT_POKE] = {"TEXT_POKE", walk_text_poke, sizeof(perch_record_text_poke)},
    [PERF_RECORD_AUX_OUTPUT_HW_ID] = {"AUX_OUTPUT_HW_ID", walk_aux_output,
                                      sizeof(perch_record_aux_output)},
    [PERCH_RECORD_CALLCHAIN_DEFERRED] = {"CALLCHAIN_DEFERRED", walk_deferred,
                                         sizeof(perch_record_deferred)},
};

const struct layout_table kernel_layouts = {layouts, 0, COUNT_OF(layouts)};

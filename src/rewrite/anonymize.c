#include "rewrite/anonymize.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/hash.h"
#include "perfdata/format.h"
#include "rewrite/remap.h"

enum {
    FEATURE_BPF_PROGRAMS = 25, /* it has the addresses of their code */
    JIT_FILES_PID = -2, /* the made-up space for offsets into simpleperf's files of JIT code */
};

#define REVEALING_FIELDS                                                                           \
    (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_REGS_INTR |                      \
     PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_AUX)

struct anonymizer {
    perch_header *header;
    const perch_listener *listener;
    struct remap remap;
    VEC(struct name_table *) held_tables;
    struct map jit_paths; /* by their hash */
    VEC(uint64_t) chain;
    VEC(perch_branch) branches;
    bool has_kernel, kept_raw;
    uint64_t dropped;
};

static void strip_features(perch_header *header) {
    perch_header_remove_feature(header, PERCH_FEATURE_HOSTNAME);
    perch_header_remove_feature(header, PERCH_FEATURE_COMMAND_LINE);
    perch_header_remove_feature(header, FEATURE_AUXTRACE_INDEX);
    perch_header_remove_feature(header, FEATURE_BPF_PROGRAMS);
    for (unsigned number = FEATURE_SIMPLEPERF_FILES; number < PERCH_FEATURE_LIMIT; number++)
        perch_header_remove_feature(header, number);
    header->kallsyms = NULL;
}

struct anonymizer *anonymizer_new(perch_header *header, const perch_listener *listener) {
    struct anonymizer *anonymizer = calloc(1, sizeof *anonymizer);
    if (!anonymizer || !vec_append(&anonymizer->held_tables, header->name_tables.items,
                                   header->name_tables.count)) {
        free(anonymizer);
        return NULL;
    }
    header->name_tables.count = 0;
    anonymizer->header = header;
    anonymizer->listener = listener;
    strip_features(header);
    return anonymizer;
}

void anonymizer_free(struct anonymizer *anonymizer) {
    if (!anonymizer)
        return;
    vec_each (table, &anonymizer->held_tables)
        name_table_free(*table);
    vec_free(&anonymizer->held_tables);
    vec_free(&anonymizer->chain);
    vec_free(&anonymizer->branches);
    map_free(&anonymizer->jit_paths);
    remap_free(&anonymizer->remap);
    free(anonymizer);
}

void anonymize_attr(struct attr *attr) {
    attr->sample_type &= ~(uint64_t)REVEALING_FIELDS;
    attr->sample_regs_user = attr->sample_regs_intr = 0;
    attr->sample_stack_user = attr->aux_sample_size = 0;
    attr->sig_data = 0;
    if (attr->type == PERF_TYPE_BREAKPOINT)
        attr->config1 = 0;
}

static bool is_kernel_mapping(const perch_record *record) {
    perch_privilege privilege = perch_record_privilege(record);
    return privilege == PERCH_IN_KERNEL || privilege == PERCH_IN_GUEST_KERNEL ||
           record->pid == KERNEL_PID;
}

static void remap_kernel_mapping(struct anonymizer *anonymizer, perch_record_mmap *mmap) {
    /* The kernel's own mapping comes first. Its offset is the address of its text, and old
     * recorders start it far below that. */
    uint64_t below_text = mmap->offset - mmap->start;
    if (!anonymizer->has_kernel && mmap->offset > mmap->start && below_text < mmap->length) {
        mmap->start += below_text;
        mmap->length -= below_text;
    }
    anonymizer->has_kernel = true;
    mmap->offset = 0;
    if (mmap->start) /* or else the recorder was not told, and 0 would map to itself */
        mmap->start = remap_mapping(&anonymizer->remap, KERNEL_PID, mmap->start, mmap->length);
}

static void remap_user_mapping(struct anonymizer *anonymizer, int32_t pid,
                               perch_record_mmap *mmap) {
    /* Where there is no file, the kernel gives an address as the offset. */
    bool is_file = mmap->path[0] == '/' && mmap->path[1] != '/';
    if (!is_file || mmap->offset == mmap->start)
        mmap->offset = 0;
    /* The names of such a file are listed by ip. They and this offset get made-up ones alike. */
    if (mmap->protection & SIMPLEPERF_PROT_JIT) {
        mmap->protection &= ~SIMPLEPERF_PROT_JIT;
        mmap->offset = remap_mapping(&anonymizer->remap, JIT_FILES_PID, mmap->start, mmap->length);
        anonymizer->remap.out_of_memory |=
            !map_put(&anonymizer->jit_paths, hash_bytes(mmap->path, strlen(mmap->path)), 1);
    }
    mmap->start = remap_mapping(&anonymizer->remap, pid, mmap->start, mmap->length);
}

static bool remap_sample(struct anonymizer *anonymizer, int32_t pid, perch_record_sample *sample) {
    struct remap *remap = &anonymizer->remap;
    anonymizer->chain.count = anonymizer->branches.count = 0;
    if (!vec_append(&anonymizer->chain, sample->chain, sample->chain_count) ||
        !vec_append(&anonymizer->branches, sample->branches, sample->branch_count))
        return false;
    sample->chain = anonymizer->chain.items;
    sample->branches = anonymizer->branches.items;

    sample->ip = remap_address(remap, pid, sample->ip);
    sample->address = remap_address(remap, pid, sample->address);
    vec_each (entry, &anonymizer->chain)
        if (!is_context_marker(*entry))
            *entry = remap_address(remap, pid, *entry);
    vec_each (branch, &anonymizer->branches) {
        branch->from = remap_address(remap, pid, branch->from);
        branch->to = remap_address(remap, pid, branch->to);
    }
    anonymizer->kept_raw |= sample->raw_size > sizeof(uint32_t);
    return true;
}

/* Traces, code and whatever we cannot read may hold addresses that we cannot find. */
static bool is_safe_to_keep(const perch_record *record) {
    switch (record->type) {
    case PERF_RECORD_TEXT_POKE:
    case PERCH_RECORD_AUXTRACE_INFO:
    case PERCH_RECORD_AUXTRACE:
    case PERCH_RECORD_AUXTRACE_ERROR:
        return false;
    case PERCH_RECORD_FINISHED_INIT:
        return record->size == RECORD_HEADER_SIZE;
    default:
        return perch_record_type_name(record->type) && !is_simpleperf_type(record->type);
    }
}

int anonymize_record(struct anonymizer *anonymizer, perch_record *record, perch_error *error) {
    struct remap *remap = &anonymizer->remap;
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        if (!remap_sample(anonymizer, record->pid, record->sample))
            return fail_memory(error);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        if (is_kernel_mapping(record))
            remap_kernel_mapping(anonymizer, record->mmap);
        else
            remap_user_mapping(anonymizer, record->pid, record->mmap);
        break;
    case PERF_RECORD_KSYMBOL:
        record->ksymbol->start =
            remap_mapping(remap, KERNEL_PID, record->ksymbol->start, record->ksymbol->length);
        break;
    case PERF_RECORD_FORK:
        remap_fork(remap, record->task->parent_pid, record->pid);
        break;
    case PERCH_RECORD_HEADER_FEATURE: /* the reader has put it in the header */
        strip_features(anonymizer->header);
        break;
    default:
        anonymizer->dropped += !is_safe_to_keep(record);
        return is_safe_to_keep(record);
    }
    return remap->out_of_memory ? fail_memory(error) : 1;
}

struct move {
    const struct name_table *from;
    struct name_table *to;
    const struct name_entry *entry;
    const struct name_epoch *epoch;
    bool failed;
};

static void move_entry(void *context, struct remapped_range piece) {
    struct move *move = context;
    struct name_entry entry = *move->entry;
    entry.function_start += piece.new_start - piece.start;
    entry.start = piece.new_start;
    entry.end = piece.new_start + piece.length;
    const struct name_frame *frames =
        entry.frame_count ? &move->from->frames.items[entry.first_frame] : NULL;
    move->failed |= !name_table_add(move->to, entry, frames);
}

static void move_epoch(void *context, struct remapped_range piece) {
    struct move *move = context;
    struct name_epoch epoch = *move->epoch;
    epoch.start = piece.new_start;
    epoch.end = piece.new_start + piece.length;
    move->failed |= !vec_push(&move->to->epochs, epoch);
}

/* Replaces a table whose offsets are ips. The old one is kept, as the binaries still use it. */
static bool move_table(struct anonymizer *anonymizer, struct name_table **table, int32_t pid) {
    struct move move = {*table, name_table_new(&(*table)->key)};
    if (!move.to || !vec_push(&anonymizer->held_tables, *table)) {
        name_table_free(move.to);
        return false;
    }
    *table = move.to;
    move.to->key.anchor_ip = 0;
    vec_each (entry, &move.from->entries) {
        move.entry = entry;
        remap_each_piece(&anonymizer->remap, pid, entry->start, entry->end, move_entry, &move);
    }
    vec_each (epoch, &move.from->epochs) {
        move.epoch = epoch;
        remap_each_piece(&anonymizer->remap, pid, epoch->start, epoch->end, move_epoch, &move);
    }
    name_table_finish(move.to);
    return !move.failed;
}

static bool anonymize_table(struct anonymizer *anonymizer, struct name_table **table) {
    struct binary_key *key = &(*table)->key;
    if (key->kind == BINARY_KERNEL || key->kind == BINARY_JIT)
        return move_table(anonymizer, table, key->kind == BINARY_JIT ? key->pid : KERNEL_PID);
    if (map_get(&anonymizer->jit_paths, hash_bytes(key->path, strlen(key->path))))
        return move_table(anonymizer, table, JIT_FILES_PID);
    if (key->kind == BINARY_MODULE)
        key->anchor_ip = remap_address(&anonymizer->remap, KERNEL_PID, key->anchor_ip);
    return true;
}

/* Puts the held tables back, before any that were added meanwhile. */
static bool restore_tables(struct anonymizer *anonymizer) {
    perch_header *header = anonymizer->header;
    size_t held = anonymizer->held_tables.count, added = header->name_tables.count;
    if (!held)
        return true;
    if (!vec_reserve(&header->name_tables, held + added))
        return false;
    struct name_table **tables = header->name_tables.items;
    memmove(tables + held, tables, added * sizeof *tables);
    memcpy(tables, anonymizer->held_tables.items, held * sizeof *tables);
    header->name_tables.count += held;
    anonymizer->held_tables.count = 0;
    return true;
}

int anonymize_names(struct anonymizer *anonymizer, perch_error *error) {
    perch_header *header = anonymizer->header;
    strip_features(header);
    if (!restore_tables(anonymizer))
        return fail_memory(error);
    vec_each (table, &header->name_tables)
        if (!anonymize_table(anonymizer, table))
            return fail_memory(error);
    if (anonymizer->dropped)
        notify(anonymizer->listener,
               "left out %" PRIu64 " records, such as traces, whose addresses cannot be hidden",
               anonymizer->dropped);
    if (anonymizer->kept_raw)
        notify(anonymizer->listener,
               "the raw fields of samples are kept as they are, and may hold real addresses");
    return anonymizer->remap.out_of_memory ? fail_memory(error) : 0;
}

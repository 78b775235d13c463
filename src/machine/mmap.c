/* Which binary a mapping record stands for. */
#include <stdio.h>

#include "base/text.h"
#include "machine/machine.h"
#include "records/abi.h"

#define KERNEL_PATH "[kernel.kallsyms]"

const char *machine_listed_path(const char *path) {
    return text_starts_with(path, KERNEL_PATH) ? KERNEL_PATH : path;
}

bool is_jitdump_path(const char *path) {
    return text_starts_with(path_name(path), "jit-") && text_ends_with(path, ".dump");
}

bool is_kernel_mapping(const perch_record *record) {
    return record->pid == -1 ||
           (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

struct binary *machine_kernel(struct machine *machine) {
    if (!machine->kernel) {
        struct binary_key key = {.kind = BINARY_KERNEL, .path = KERNEL_PATH};
        machine->kernel = binary_set_intern(machine->binaries, &key);
    }
    return machine->kernel;
}

/* A copy that lasts as long as the machine. */
static const perch_record_mmap *keep_mapping(struct machine *machine,
                                             const perch_record_mmap *mmap) {
    perch_record_mmap *copy = arena_copy(&machine->names.arena, mmap, sizeof *mmap);
    return copy && (copy->path = pool_text(&machine->names, mmap->path)) ? copy : NULL;
}

static bool is_module_path(const char *path) {
    return path[0] == '[' || strstr(path_name(path), ".ko");
}

/* Since Linux 6.4 a module's size includes data that lies elsewhere, and perf passes it on. */
static void end_at_next_module(const struct space *modules, struct mapping *mapping) {
    size_t next = space_search(modules, mapping->start);
    if (next < modules->mappings.count && modules->mappings.items[next].start <= mapping->start)
        next++;
    if (next < modules->mappings.count)
        mapping->end = MIN(mapping->end, modules->mappings.items[next].start);
}

static bool map_in_kernel(struct machine *machine, struct binary_key *key,
                          const perch_record_mmap *mmap, struct mapping *mapping) {
    bool is_kallsyms = text_starts_with(key->path, KERNEL_PATH);
    if (is_kallsyms || text_starts_with(path_name(key->path), "vmlinux")) {
        /* The path ends in the name of a symbol, and the offset is that symbol's address. */
        const char *anchor = is_kallsyms ? key->path + strlen(KERNEL_PATH) : "";
        key->kind = BINARY_KERNEL;
        key->path = machine_listed_path(key->path);
        key->anchor = *anchor && mmap->offset ? anchor : NULL;
        key->anchor_ip = key->anchor ? mmap->offset : 0;
        machine->kernel = binary_set_intern(machine->binaries, key);
        machine->kernel_mapping = keep_mapping(machine, mmap);
        return machine->kernel && machine->kernel_mapping;
    }
    if (!is_module_path(key->path))
        return true;
    key->kind = BINARY_MODULE;
    key->anchor_ip = mapping->start;
    mapping->offset = 0;
    mapping->binary = binary_set_intern(machine->binaries, key);
    if (!machine->modules)
        machine->modules = maps_new(&machine->last_space_id);
    if (!mapping->binary || !machine->modules)
        return false;
    end_at_next_module(&machine->modules->space, mapping);
    return maps_insert(&machine->modules, mapping, &machine->last_space_id);
}

static bool is_anonymous(const struct binary_key *key) {
    static const char *const prefixes[] = {"//anon", "/anon_hugepage", "/dev/zero", "/SYSV",
                                           "[anon",  "[heap]",         "[stack",    "/memfd:"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(key->path, prefixes[i]))
            return !key->build_id.size;
    return !key->path[0];
}

static struct binary *jit_binary(struct machine *machine, const struct process *process) {
    char path[32];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", process->pid);
    struct binary_key key = {.kind = BINARY_JIT,
                             .path = path,
                             .pid = process->pid,
                             .generation = process->generation,
                             .birth = process->birth};
    if (!map_put(&machine->generations, (uint32_t)process->pid, process->generation + UINT64_C(1)))
        return NULL;
    struct binary *binary = binary_set_intern(machine->binaries, &key);
    if (binary && machine->live)
        binary_hold(binary, process->pid, 0, 0);
    return binary;
}

/* Loaders copy text to anonymous or huge pages at the same address. Unmapping leaves no record, so
 * plain anonymous memory over a library is more likely new JIT code; the program never goes away.
 */
static bool is_moved_text(const struct process *process, const struct mapping *old,
                          const char *path) {
    return old->executable && old->binary->key.kind == BINARY_FILE &&
           (old->binary == process->program || text_starts_with(path, "/anon_hugepage"));
}

static bool map_jit_code(struct machine *machine, struct process *process, const char *path,
                         struct mapping piece) {
    piece.binary = jit_binary(machine, process);
    if (!piece.binary)
        return false;
    for (uint64_t end = piece.end; piece.start < end;) {
        const struct space *space = &process->maps->space;
        uint64_t resume = piece.end = end;
        for (size_t i = space_search(space, piece.start); i < space->mappings.count; i++) {
            const struct mapping *old = &space->mappings.items[i];
            if (old->start >= end)
                break;
            if (is_moved_text(process, old, path)) {
                piece.end = old->start;
                resume = old->end;
                break;
            }
        }
        piece.offset = piece.start;
        if (!maps_insert(&process->maps, &piece, &machine->last_space_id))
            return false;
        piece.start = resume;
    }
    return true;
}

/* In a process that was already running, moved text shows as anonymous code that lies just where
 * an earlier part of the next file should be. */
static void claim_moved_text(const struct process *process, struct mapping *mapping) {
    const struct mapping *before;
    while ((before = space_find(&process->maps->space, mapping->start - 1)) &&
           before->binary->key.kind == BINARY_JIT && before->end == mapping->start &&
           before->end - before->start <= mapping->offset) {
        mapping->offset -= before->end - before->start;
        mapping->start = before->start;
    }
}

static bool add_jitdump(struct machine *machine, struct process *process,
                        const perch_record_mmap *mmap) {
    struct binary *jit = jit_binary(machine, process);
    if (jit && !machine->opens_no_files)
        binary_add_jitdump(jit, mmap->path);
    process->has_jitdump = true;
    process->jitdump = keep_mapping(machine, mmap);
    return jit && process->jitdump;
}

static enum binary_kind kind_of(const struct binary_key *key) {
    if (text_equal(key->path, "[vdso]"))
        return BINARY_VDSO;
    return key->path[0] == '[' || is_anonymous(key) ? BINARY_NONE : BINARY_FILE;
}

static bool map_in_process(struct machine *machine, const struct thread *thread,
                           struct binary_key *key, struct mapping *mapping) {
    struct process *process = thread->process;
    if (mapping->executable && is_anonymous(key))
        return map_jit_code(machine, process, key->path, *mapping);

    /* Moved text is plain writable memory until it has been copied. */
    const struct mapping *old = space_find(&process->maps->space, mapping->start);
    if (is_anonymous(key) && old && mapping->end <= old->end &&
        is_moved_text(process, old, key->path))
        return true;

    key->kind = kind_of(key);
    if (key->kind != BINARY_FILE) {
        *key = (struct binary_key){key->kind, key->path, key->build_id};
        key->is_32_bit = key->kind == BINARY_VDSO && mapping->end <= UINT32_MAX;
        mapping->offset = key->kind == BINARY_VDSO ? 0 : mapping->start;
    }
    mapping->binary = binary_set_intern(machine->binaries, key);
    if (!mapping->binary)
        return false;
    /* The thread leads to the file even when the main one has exited. */
    if (mapping->executable && key->kind != BINARY_NONE && machine->live)
        binary_hold(mapping->binary, thread->tid, mapping->start, mapping->end);
    if (mapping->executable && key->kind == BINARY_FILE) {
        claim_moved_text(process, mapping);
        if (!process->program)
            process->program = mapping->binary;
    }
    return maps_insert(&process->maps, mapping, &machine->last_space_id);
}

bool machine_apply_mmap(struct machine *machine, const perch_record *record,
                        const perch_build_id *listed) {
    const perch_record_mmap *mmap = record->mmap;
    struct mapping mapping = {
        .start = mmap->start,
        .end = mmap->start + MIN(mmap->length, UINT64_MAX - mmap->start),
        .offset = mmap->protection & SIMPLEPERF_PROT_JIT ? mmap->start : mmap->offset,
        .executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA),
        .protection = (uint8_t)mmap->protection,
        .flags = mmap->flags,
    };
    struct binary_key key = {
        .path = mmap->path,
        .build_id = mmap->build_id.size || !listed ? mmap->build_id : *listed,
        .major = mmap->major,
        .minor = mmap->minor,
        .inode = mmap->inode,
    };
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
        return true;
    if (is_kernel_mapping(record))
        return map_in_kernel(machine, &key, mmap, &mapping);
    struct thread *thread = machine_thread(machine, record->pid, record->tid);
    if (thread && is_jitdump_path(mmap->path))
        return add_jitdump(machine, thread->process, mmap);
    return thread && map_in_process(machine, thread, &key, &mapping);
}

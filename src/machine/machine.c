/* Records in, and the same state as records out. */
#include "machine/machine.h"

#include <sys/mman.h>

#include "records/abi.h"

static bool apply_ksymbol(struct machine *machine, const perch_record_ksymbol *record) {
    free(map_get_pointer(&machine->ksymbols, record->start));
    map_remove(&machine->ksymbols, record->start);
    if (record->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
        return true;
    size_t name_size = strlen(record->name) + 1;
    struct ksymbol *symbol = malloc(sizeof *symbol + name_size);
    if (!symbol || !map_put_pointer(&machine->ksymbols, record->start, symbol)) {
        free(symbol);
        return false;
    }
    symbol->record = *record;
    symbol->record.name = memcpy(symbol->name, record->name, name_size);
    struct binary *kernel = machine_kernel(machine);
    return kernel && binary_add_ksymbol(kernel, record->start, record->length, record->name);
}

bool machine_apply(struct machine *machine, const perch_record *record,
                   const perch_build_id *listed) {
    if (!record->body)
        return true;
    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
        return machine_apply_mmap(machine, record, listed);
    if (record->type == PERF_RECORD_KSYMBOL)
        return apply_ksymbol(machine, record->ksymbol);
    return machine_apply_task(machine, record);
}

static void write_mapping(const struct announcer *announcer, int32_t pid, int32_t tid,
                          const struct mapping *mapping) {
    const struct binary_key *key = &mapping->binary->key;
    perch_record_mmap mmap = {
        .start = mapping->start,
        .length = mapping->end - mapping->start,
        .offset = mapping->offset,
        .path = key->kind == BINARY_JIT ? "//anon" : key->path,
        .major = key->major,
        .minor = key->minor,
        .inode = key->inode,
        .build_id = key->build_id,
        .protection = mapping->protection | (mapping->executable ? PROT_EXEC : 0),
        .flags = mapping->flags,
    };
    announce_mapping(announcer, pid, tid, mmap);
}

static void write_kernel(const struct machine *machine, const struct announcer *announcer) {
    if (machine->modules)
        vec_each (module, &machine->modules->space.mappings)
            write_mapping(announcer, KERNEL_PID, 0, module);
    if (machine->kernel_mapping)
        announce_mapping(announcer, KERNEL_PID, 0, *machine->kernel_mapping);
    size_t position = 0;
    for (struct ksymbol *symbol; (symbol = map_next_pointer(&machine->ksymbols, &position));)
        announce(announcer, &(perch_record){PERF_RECORD_KSYMBOL, .ksymbol = &symbol->record});
}

/* The order matters. A reader takes the first file for the program, and generated code that is
 * already there just below a file for a part of that file. Apart from that, addresses rise, which
 * is the quickest to read. */
static void write_maps(const struct announcer *announcer, const struct process *process,
                       int32_t tid) {
    const struct space *space = &process->maps->space;
    const struct mapping *program = NULL;
    vec_each (mapping, &space->mappings)
        if (!program && mapping->binary == process->program && mapping->executable)
            write_mapping(announcer, process->pid, tid, program = mapping);
    const struct mapping *all = space->mappings.items;
    for (size_t first = 0, end; first < space->mappings.count; first = end + 1) {
        for (end = first; end < space->mappings.count && all[end].binary->key.kind == BINARY_JIT;)
            end++;
        if (end < space->mappings.count && &all[end] != program)
            write_mapping(announcer, process->pid, tid, &all[end]);
        for (size_t i = first; i < end; i++)
            write_mapping(announcer, process->pid, tid, &all[i]);
    }
    if (process->jitdump)
        announce_mapping(announcer, process->pid, tid, *process->jitdump);
}

/* A sample alone makes a thread, whose end may never be told. */
static bool is_known(const struct thread *thread) {
    return thread->tid > 0 && thread->comm[0] != ':';
}

bool machine_announce(const struct machine *machine, const struct announcer *announcer,
                      struct machine *next) {
    write_kernel(machine, announcer);
    CLEANUP(map_free) struct map written = {0};
    size_t position = 0;
    for (const struct thread *thread; (thread = machine_next_thread(machine, &position));) {
        const struct process *process = thread->process;
        if (process != machine_find_process(machine, process->pid))
            continue;
        if (is_known(thread))
            announce_thread(announcer, process->pid, thread->tid, thread->comm);
        /* Binaries are opened through a thread that lives, which the main one may not. */
        const struct thread *main = machine_find_thread(machine, process->pid);
        if ((main && !main->has_exited && main != thread) ||
            map_get(&written, (uint32_t)process->pid))
            continue;
        write_maps(announcer, process, thread->tid);
        if (!map_put(&written, (uint32_t)process->pid, 1) ||
            (process->birth && !map_put(&next->births, (uint32_t)process->pid, process->birth)))
            return false;
    }
    return announcer->records->status == 0;
}

/* Naming an address: which source answers for which kind of binary, and what is stored of it. */

#include "binary/elf_names.h"
#include "binary/jit.h"
#include "binary/kallsyms.h"
#include "binary/members.h"

bool binary_add_ksymbol(struct binary *binary, uint64_t start, uint64_t size, const char *name) {
    LOCKED(&binary->cached->codes_lock);
    return codes_add(&binary->own->ksymbols, (struct name_epoch){start, start + size},
                     (struct span){name, strlen(name)});
}

static void name_by_ksymbol(struct binary *kernel, uint64_t ip, struct lookup *lookup) {
    LOCKED(&kernel->cached->codes_lock);
    const struct code *code = codes_find(&kernel->own->ksymbols, ip, UINT64_MAX);
    if (code)
        lookup_add_function(lookup, code->name, code->epoch.start);
}

/* `binary` is the kernel or one of its modules. The caller holds the kernel's names_lock. */
static void name_by_kallsyms(struct binary *kernel, const struct binary *binary, uint64_t offset,
                             struct lookup *lookup) {
    struct kallsyms **kallsyms = &kernel->cached->kallsyms;
    binary_need_files(kernel);
    if (!*kallsyms && !(*kallsyms = kallsyms_read(kernel)))
        lookup->out_of_memory = true;
    else if (binary == kernel)
        kallsyms_name(*kallsyms, offset, lookup);
    else
        kallsyms_name_in_module(*kallsyms, binary, offset, lookup);
}

/* A vmlinux is large, so it comes before kallsyms only when it is asked for. */
static void name_in_kernel(struct binary *kernel, uint64_t ip, struct lookup *lookup) {
    name_by_ksymbol(kernel, ip, lookup);
    if (!lookup->frames.count && kernel->own->set->search.vmlinux)
        elf_name(kernel, ip, lookup);
    if (!lookup->frames.count)
        name_by_kallsyms(kernel, kernel, ip, lookup);
    if (!lookup->frames.count && binary_problem(kernel) != BINARY_FINE)
        elf_name(kernel, ip, lookup);
}

static void name_in_module(struct binary *module, uint64_t offset, struct lookup *lookup) {
    struct binary *kernel = module->own->set->kernel;
    if (kernel) {
        LOCKED(&kernel->cached->names_lock);
        name_by_kallsyms(kernel, module, offset, lookup);
        if (!lookup->frames.count && kernel->cached->problem != BINARY_FINE)
            module->cached->problem = kernel->cached->problem;
    }
    if (!lookup->frames.count)
        elf_name(module, offset, lookup);
}

static void name_in_file(struct binary *binary, uint64_t offset, struct lookup *lookup) {
    uint64_t inner = offset;
    struct binary *member = binary_member(binary, &inner);
    struct place place;
    if (member == binary) {
        elf_name(binary, offset, lookup);
    } else if (!binary_name(member, inner, 0, lookup->wants, &place)) {
        lookup->out_of_memory = true;
    } else if (!binary_has_lost_file(binary)) {
        lookup->has_start = place.has_start;
        lookup->function_start = place.function_start + (offset - inner);
        lookup->mangled = place.mangled;
        for (uint32_t i = 0; i < place.frame_count; i++)
            lookup_add_frame(lookup, place.frames[i]);
    }
}

static void name_from_files(struct binary *binary, uint64_t offset, uint32_t version,
                            struct lookup *lookup) {
    binary_need_files(binary);
    switch (binary->key.kind) {
    case BINARY_FILE:
    case BINARY_VDSO:
        (version == VERSION_OF_VARIABLES ? elf_name_variable : name_in_file)(binary, offset,
                                                                             lookup);
        break;
    case BINARY_KERNEL:
        name_in_kernel(binary, offset, lookup);
        break;
    case BINARY_MODULE:
        name_in_module(binary, offset, lookup);
        break;
    case BINARY_JIT:
        jit_name(binary, offset, version, lookup);
        break;
    case BINARY_NONE:
        if (binary->own->set->search.managed && is_managed_path(binary->key.path))
            managed_name(binary->own->set->search.managed, offset, lookup);
        break;
    }
}

static void name_from_table(const struct name_table *table, const struct name_entry *entry,
                            struct lookup *lookup) {
    lookup->has_start = true;
    lookup->function_start = entry->function_start;
    lookup->mangled = entry->mangled;
    for (uint32_t i = 0; i < entry->frame_count; i++)
        lookup_add_frame(lookup, table->frames.items[entry->first_frame + i]);
}

/* What a table lacks may come from a file that has appeared or grown since, if it can be checked.
 */
static bool may_add_to_table(const struct binary *binary) {
    return binary->key.build_id.size || binary->key.kind == BINARY_KERNEL ||
           binary->key.kind == BINARY_JIT;
}

static void gather(struct binary *binary, uint64_t offset, uint32_t version,
                   struct lookup *lookup) {
    const struct name_table *table = binary->own->stored;
    const struct name_entry *entry = table ? name_table_find(table, offset, version) : NULL;
    bool is_stored = entry && entry->frame_count;
    if (!is_stored && (!table || may_add_to_table(binary)))
        name_from_files(binary, offset, version, lookup);
    if (entry && !lookup->frames.count)
        name_from_table(table, entry, lookup);
}

/* Leaves the frames that were asked for, whatever their source gave. */
static void keep_wanted(struct lookup *lookup) {
    struct name_frame *frames = lookup->frames.items;
    if (lookup->wants & NAME_MANGLED && lookup->mangled && lookup->frames.count)
        vec_last(&lookup->frames)->function = lookup->mangled;
    if (!(lookup->wants & NAME_INLINES) && lookup->frames.count > 1) {
        /* The line stays that of the instruction, as perf shows it. */
        frames[0].function = vec_last(&lookup->frames)->function;
        lookup->frames.count = 1;
    }
    if (!(lookup->wants & NAME_LINES))
        vec_each (frame, &lookup->frames)
            *frame = (struct name_frame){frame->function};
}

bool binary_name(struct binary *binary, uint64_t offset, uint32_t version, unsigned wants,
                 struct place *place) {
    struct cached_binary *cached = binary->cached;
    LOCKED(&cached->names_lock);
    struct lookup lookup = {wants, &cached->strings};
    gather(binary, offset, version, &lookup);
    keep_wanted(&lookup);

    *place = (struct place){NULL, lookup.frames.count, lookup.has_start,
                            lookup.has_start ? lookup.function_start : 0, lookup.mangled};
    if (lookup.frames.count)
        place->frames = arena_copy(&binary->own->frames, lookup.frames.items,
                                   lookup.frames.count * sizeof *lookup.frames.items);
    vec_free(&lookup.frames);
    return !lookup.out_of_memory && !cached->out_of_memory &&
           (place->frames || !place->frame_count);
}

void binary_prepare_names(struct binary *binary, const uint64_t *offsets, size_t count,
                          unsigned wants, unsigned jobs) {
    if (binary->key.kind != BINARY_FILE || binary->own->stored || !(wants & ~NAME_MANGLED))
        return;
    LOCKED(&binary->cached->names_lock);
    elf_prepare(binary, offsets, count, jobs);
}

static bool store_name(struct name_table *table, struct binary *binary, struct binary_hit hit) {
    struct place place;
    if (!binary_name(binary, hit.offset, hit.version, NAME_INLINES | NAME_LINES, &place))
        return false;
    struct name_entry entry = {hit.offset,
                               hit.offset + 1,
                               place.function_start,
                               hit.version,
                               .frame_count = place.frame_count,
                               .mangled = place.mangled};
    return !place.has_start || name_table_add(table, entry, place.frames);
}

/* A runtime may list its code long after it ran, so the versions of the hits can be out of date.
 * With every version of an address stored, a reader finds the right one by time. */
static bool store_versions(struct name_table *table, struct binary *binary, uint64_t ip) {
    size_t first = table->epochs.count;
    if (!jit_list_epochs(binary, ip, table))
        return false;
    for (size_t i = first; i < table->epochs.count; i++)
        if (!store_name(table, binary, (struct binary_hit){ip, table->epochs.items[i].version}))
            return false;
    return table->epochs.count > first || store_name(table, binary, (struct binary_hit){ip});
}

static int compare_epochs(const void *left, const void *right) {
    const struct name_epoch *a = left, *b = right;
    return COMPARE(a->version, b->version);
}

static void drop_repeated_epochs(struct name_table *table) {
    vec_sort(&table->epochs, compare_epochs);
    size_t kept = 0;
    vec_each (epoch, &table->epochs)
        if (!kept || epoch->version != table->epochs.items[kept - 1].version)
            table->epochs.items[kept++] = *epoch;
    table->epochs.count = kept;
}

static struct name_table *make_table(struct binary *binary, const struct binary_hit *hits,
                                     size_t count) {
    struct name_table *table = name_table_new(&binary->key);
    bool ok = table;
    for (size_t i = 0; ok && i < count; i++) {
        if (binary->key.kind != BINARY_JIT)
            ok = store_name(table, binary, hits[i]);
        else if (i == 0 || hits[i].offset != hits[i - 1].offset)
            ok = store_versions(table, binary, hits[i].offset);
    }
    if (!ok) {
        name_table_free(table);
        return NULL;
    }
    table->key.build_id = binary_build_id(binary);
    drop_repeated_epochs(table);
    name_table_finish(table);
    return table;
}

struct name_table *binary_name_table(struct binary *binary, const struct binary_hit *hits,
                                     size_t count) {
    struct name_table *table = make_table(binary, hits, count);
    if (binary_confirm_names(binary))
        return table;
    name_table_free(table);
    return make_table(binary, hits, count);
}

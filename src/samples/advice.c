#include "samples/advice.h"

#include "records/event.h"

static bool is_in_kernel(const struct binary *binary) {
    return binary->key.kind == BINARY_KERNEL || binary->key.kind == BINARY_MODULE;
}

/* 0 also once the copies have been unwound and dropped. */
static uint32_t largest_copy(const perch_samples *samples) {
    uint32_t size = 0;
    vec_each (event, &samples->source.header->events.all)
        if ((*event)->attr.sample_type & PERF_SAMPLE_STACK_USER)
            size = MAX(size, (*event)->attr.sample_stack_user);
    return size;
}

/* Whether the stacks come from copies, and not from the kernel's frame pointers. */
static bool was_unwound(const perch_samples *samples) {
    const uint64_t *counts = samples->counts.by_state;
    return largest_copy(samples) || counts[PERCH_STACK_COMPLETE] || counts[PERCH_STACK_JOINED] ||
           counts[PERCH_STACK_CUT_BY_SIZE];
}

/* Whether every event that samples is one of the hardware's, and counts no kernel code. */
static bool can_only_skid_into_kernel(const perch_samples *samples) {
    bool has_any = false;
    vec_each (event, &samples->source.header->events.all) {
        const struct attr *attr = &(*event)->attr;
        if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY)
            continue;
        if (!(attr->flags & ATTR_EXCLUDE_KERNEL) || attr->type == PERF_TYPE_SOFTWARE ||
            attr->type == PERF_TYPE_TRACEPOINT)
            return false;
        has_any = true;
    }
    return has_any;
}

/* NULL if the file was found. */
static const char *advice_on_file(struct binary *binary) {
    enum binary_problem problem = binary_problem(binary);
    if (binary->key.kind == BINARY_VDSO && problem != BINARY_FINE)
        return "the vDSO is in no file; read the recording under the kernel that made it, or name "
               "a copy of perf's ~/.debug with --debug-dir";
    switch (problem) {
    case BINARY_MISSING:
        return "the file is not here; name its folder with --symfs or --debug-dir";
    case BINARY_OTHER_BUILD:
        return "the file here is another build; name the recorded one with --symfs or --debug-dir";
    case BINARY_DAMAGED:
        return "the file is damaged; name a whole copy with --symfs or --debug-dir";
    case BINARY_FORBIDDEN:
        return "the file cannot be read; run as a user who may read it";
    default:
        return NULL;
    }
}

static const char *advice_on_size(const perch_samples *samples) {
    enum { NEARLY_LARGEST_COPY = 60 * 1024 };
    if (largest_copy(samples) >= NEARLY_LARGEST_COPY)
        return "the copy of the stack ended, at the kernel's limit or at a page that was never "
               "touched; build with frame pointers or -fstack-clash-protection";
    if (!largest_copy(samples))
        return "the copy of the stack ended, at its size or at a page that was never touched; "
               "build with frame pointers or -fstack-clash-protection; if the copies were under 64 "
               "KiB, record with --call-graph dwarf,65528";
    return "the copy of the stack ended, at its size or at a page that was never touched; "
           "build with frame pointers or -fstack-clash-protection, or record a larger copy "
           "(up to --call-graph dwarf,65528)";
}

static const char *advice_on_depth(const perch_samples *samples) {
    if (samples->chain.has_used_branches)
        return "the CPU keeps only the innermost calls; record with --call-graph dwarf";
    if (was_unwound(samples))
        return "the stacks have over 4,096 frames, of which the innermost are kept; no setting "
               "gives more";
    return "the stacks pass the depth limit; raise kernel.perf_event_max_stack, or record "
           "with --call-graph dwarf";
}

const char *advice_on_cut(const perch_samples *samples, perch_stack_state state,
                          struct binary *binary) {
    if (state == PERCH_STACK_CUT_BY_SIZE)
        return advice_on_size(samples);
    if (state == PERCH_STACK_CUT_BY_DEPTH)
        return advice_on_depth(samples);
    if (!binary)
        return "the recording has no mapping for the code, as while a process runs exec or exits, "
               "or after records were lost; only the last is helped, by larger buffers (-m)";
    if (binary->key.kind == BINARY_JIT)
        return state == PERCH_STACK_SCANNED
                   ? "the generated code keeps no frame pointers, so its callers were found by "
                     "searching the stack, and some may be missing or stale; record with perch, or "
                     "have the runtime keep frame pointers or write a jitdump"
                   : "nothing describes the generated code's frames; have the runtime keep frame "
                     "pointers (Java: -XX:+PreserveFramePointer) or write a jitdump";
    if (is_in_kernel(binary))
        return "the kernel put off the user's part of the stack, and it never came; record with "
               "--call-graph dwarf";
    if (is_managed_path(binary->key.path))
        return "the runtime was between two frames, had ended, or keeps the callers on its heap, "
               "as for a virtual thread";
    if (binary->key.kind == BINARY_NONE)
        return "a return probe hides the caller; record without uretprobes";
    if (state == PERCH_STACK_SCANNED)
        return "code without unwind tables was passed by searching the stack, so some callers may "
               "be missing or stale; give it CFI or frame pointers";
    if (state != PERCH_STACK_CUT_NO_BINARY)
        return "the code's unwind tables are missing or wrong, or a return probe hides its caller; "
               "give it CFI or frame pointers";
    const char *advice = advice_on_file(binary);
    return advice
               ? advice
               : "the recorded build was not at hand when the stacks were unwound; unwind perf's "
                 "recording with --symfs, or record where the file can be read";
}

static const char *advice_on_unmapped(const perch_samples *samples, bool is_sampled) {
    if (is_sampled)
        return "the recording has no mapping for these addresses: they are a guest's, or records "
               "were lost, which larger buffers (-m) prevent";
    if (was_unwound(samples))
        return "these callers lie in no mapped code, as while a process runs exec or exits";
    return "the addresses lie in no mapped code; if they come from frame pointers, record "
           "with --call-graph dwarf";
}

static const char *advice_on_kernel(const perch_samples *samples, struct binary *binary) {
    enum binary_problem problem = binary_problem(binary);
    if (can_only_skid_into_kernel(samples))
        return "the event counts user code only, but its interrupts skidded into the kernel; a "
               "precise event (:upp) skids less, and --kallsyms names them";
    if (problem == BINARY_FORBIDDEN)
        return "kernel addresses are hidden; run as root, or see `perch doctor`";
    if (problem == BINARY_OTHER_BUILD)
        return "this is not the recorded kernel; give its --kallsyms or --vmlinux";
    return "the kernel's list has no symbol there, as for code that it generated or has "
           "unloaded; for BPF programs, set net.core.bpf_jit_kallsyms to 1";
}

static const char *advice_on_generated(struct binary *binary) {
    enum binary_problem problem = binary_problem(binary);
    if (problem == BINARY_FORBIDDEN)
        return "its perf map belongs to another user; read it as that user";
    if (problem == BINARY_DAMAGED)
        return "its perf map or jitdump is damaged; record again";
    return "the runtime had listed no names; turn on its perf map or jitdump, or read "
           "again once it has ended";
}

const char *advice_on_names(const perch_samples *samples, struct binary *binary, bool is_sampled) {
    if (!binary || binary->key.kind == BINARY_NONE)
        return advice_on_unmapped(samples, is_sampled);
    if (binary->key.kind == BINARY_JIT)
        return advice_on_generated(binary);
    if (is_in_kernel(binary))
        return advice_on_kernel(samples, binary);
    const char *advice = advice_on_file(binary);
    if (!advice && binary->key.kind == BINARY_VDSO)
        return "the vDSO names only its entry points; no package adds the rest";
    return advice ? advice : "the file is stripped; install its debug package, or try --debuginfod";
}

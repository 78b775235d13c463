/* CPython's frames: reading the chain of one thread, and placing it among the native frames. */
#include "runtimes/python.h"

#include "runtimes/visit.h"

enum { MAX_DEPTH = 1 << 14, MAX_THREAD_STATES = 1 << 14, MAX_BYTECODE_SIZE = 1 << 26, UNIT = 2 };

static bool open_python(void *state, const struct library *library) {
    struct python *python = state;
    struct elf_symbol evaluator = elf_find_export(library->image, python_runtime.function);
    uint64_t runtime = elf_find_export(library->image, "_PyRuntime").value;
    python->runtime = library->bias + runtime;
    python->evaluator = library->bias + evaluator.value;
    python->evaluator_size = evaluator.size;
    return runtime && python_read_layout(library, &python->layout);
}

static void close_python(void *state) {
    struct python *python = state;
    python_forget_codes(python);
    map_free(&python->threads);
    map_free(&python->evaluator_callers);
}

static bool is_in_evaluator(const struct python *python, uint64_t ip) {
    return ip - python->evaluator < python->evaluator_size;
}

/* Where a walk of one thread's frames has come to. */
struct chain {
    uint64_t frame;
    uint64_t call; /* in 3.11 and 3.12, a record in the native frame of the evaluator's call */
};

static bool is_state_of(const struct python *python, const struct visit *visit, uint64_t state) {
    enum { TID_IN_GLIBC = 720, TID_IN_MUSL = 48 };
    uint64_t id = memory_word(visit->memory, state + python->layout.thread.id);
    if (python->layout.minor >= 11)
        return id == (uint64_t)visit->tid;
    return memory_int(visit->memory, id + TID_IN_GLIBC) == visit->tid ||
           memory_int(visit->memory, id + TID_IN_MUSL) == visit->tid;
}

/* It has no frame unless this is the state of the sampled thread, and that runs Python. */
static struct chain chain_of(const struct python *python, const struct visit *visit,
                             uint64_t state) {
    const struct python_layout *layout = &python->layout;
    if (!state || !is_state_of(python, visit, state))
        return (struct chain){0};
    uint64_t top = memory_word(visit->memory, state + layout->thread.frame);
    if (layout->minor != 11 && layout->minor != 12)
        return (struct chain){top};
    return (struct chain){memory_word(visit->memory, top + layout->call.frame), top};
}

static struct chain search_threads(struct python *python, const struct visit *visit) {
    const struct python_layout *layout = &python->layout;
    struct memory *memory = visit->memory;
    size_t left = MAX_THREAD_STATES;
    uint64_t interpreter = memory_word(memory, python->runtime + layout->runtime.interpreters);
    for (; interpreter && left; left--) {
        uint64_t state = memory_word(memory, interpreter + layout->interpreter.threads);
        for (; state && left > 1; left--) {
            struct chain chain = chain_of(python, visit, state);
            if (chain.frame) {
                map_put(&python->threads, (uint32_t)visit->tid, state);
                return chain;
            }
            state = memory_word(memory, state + layout->thread.next);
        }
        interpreter = memory_word(memory, interpreter + layout->interpreter.next);
    }
    return (struct chain){0};
}

static bool may_run_python(const struct python *python, const struct visit *visit) {
    struct cursor stack = visit_stack(visit, visit_register(visit, REGISTER_SP));
    bool found = is_in_evaluator(python, visit_register(visit, REGISTER_IP));
    while (!found && cursor_left(&stack))
        found = is_in_evaluator(python, cursor_u64(&stack));
    return found;
}

static struct chain find_chain(struct python *python, const struct visit *visit) {
    if (python->threads.count >= MAX_REMEMBERED)
        map_free(&python->threads);
    struct chain chain = chain_of(python, visit, map_get(&python->threads, (uint32_t)visit->tid));
    /* The threads of native libraries have no state, and must not cost a search each time. */
    return chain.frame || !may_run_python(python, visit) ? chain : search_threads(python, visit);
}

struct instruction_pointer {
    uint64_t code, bytecode, address;
};

static struct instruction_pointer read_instruction(const struct python_layout *layout,
                                                   struct memory *memory, uint64_t frame) {
    enum { TAG_BITS = 3 };
    uint64_t code = memory_word(memory, frame + layout->frame.code) & ~(uint64_t)TAG_BITS;
    uint64_t bytecode = code + layout->code.bytecode;
    if (layout->minor <= 10) {
        int64_t last = memory_int(memory, frame + layout->frame.instruction);
        bytecode = memory_word(memory, bytecode) + layout->bytes.data;
        int64_t offset = layout->minor == 9 ? last : last * UNIT;
        return (struct instruction_pointer){code, bytecode, bytecode + (uint64_t)offset};
    }
    uint64_t copy = layout->frame.copy_index
                        ? (uint32_t)memory_int(memory, frame + layout->frame.copy_index)
                        : 0;
    if (copy)
        bytecode = memory_word(memory,
                               memory_word(memory, code + layout->code.copies) + WORD * (1 + copy));
    return (struct instruction_pointer){code, bytecode,
                                        memory_word(memory, frame + layout->frame.instruction)};
}

/* The highest sampled register within a range, or 0. */
static uint64_t register_in(const struct visit *visit, uint64_t start, uint64_t size) {
    const perch_registers *registers = &visit->sample->user_registers;
    uint64_t found = 0;
    for (int i = 0; i < __builtin_popcountll(registers->mask); i++)
        if (registers->values[i] - start <= size)
            found = MAX(found, registers->values[i]);
    return found;
}

/* The evaluator moves from function to function with hardly a trace on the stack. But it holds its
 * next instruction in a register, where its callees often leave it. */
static void ask_registers(struct python *python, struct visit *visit, struct instruction_pointer at,
                          struct snapshot *snapshot) {
    enum { REACH = 32 };
    const struct python_layout *layout = &python->layout;
    snapshot->has_moved = is_in_evaluator(python, visit_register(visit, REGISTER_IP)) &&
                          !register_in(visit, at.address, REACH);
    uint64_t size =
        layout->minor <= 10
            ? memory_word(visit->memory, at.bytecode - layout->bytes.data + layout->bytes.size)
            : memory_word(visit->memory, at.code + layout->bytes.size) * UNIT;
    uint64_t next = size <= MAX_BYTECODE_SIZE ? register_in(visit, at.bytecode, size) : 0;
    if (next > at.bytecode)
        snapshot->sampled_ip =
            python_code_ip(python, visit, at.code, (int64_t)(next - at.bytecode) / UNIT - 1);
}

static bool add_frame(struct python *python, struct visit *visit, uint64_t frame,
                      struct snapshot *snapshot) {
    struct instruction_pointer at = read_instruction(&python->layout, visit->memory, frame);
    /* A fresh frame stands one instruction before its first. */
    uint64_t past_fresh = at.address - at.bytecode + UNIT;
    if (past_fresh > MAX_BYTECODE_SIZE)
        return false;
    if (!snapshot->count && visit->is_late)
        ask_registers(python, visit, at, snapshot);
    uint64_t ip = python_code_ip(python, visit, at.code, (int64_t)(past_fresh / UNIT) - 1);
    return !ip || vec_push(snapshot, (struct snapshot_frame){ip});
}

/* Gives the frames that have no anchor yet to the evaluator's call that holds this address. */
static void anchor_frames(struct snapshot *snapshot, uint64_t anchor) {
    for (size_t i = snapshot->count; i-- && !snapshot->items[i].anchor;)
        snapshot->items[i].anchor = anchor;
}

static bool read_frame(struct python *python, struct visit *visit, struct chain *chain,
                       struct snapshot *snapshot) {
    enum { FIRST_OWNER_ON_STACK = 3 };
    const struct python_layout *layout = &python->layout;
    struct memory *memory = visit->memory;
    uint64_t frame = chain->frame;
    uint64_t entry =
        layout->minor >= 11 ? memory_number(memory, frame + layout->frame.entry, 1) : 0;
    chain->frame = memory_word(memory, frame + layout->frame.previous);
    if (layout->minor >= 12 && entry >= FIRST_OWNER_ON_STACK) {
        anchor_frames(snapshot, frame);
        return true;
    }
    if (!add_frame(python, visit, frame, snapshot))
        return false;
    if (layout->minor != 11 || !entry)
        return true;
    anchor_frames(snapshot, chain->call);
    chain->call = memory_word(memory, chain->call + layout->call.previous);
    return memory_word(memory, chain->call + layout->call.frame) == chain->frame;
}

static bool snap(void *state, struct visit *visit, struct snapshot *snapshot) {
    struct python *python = state;
    struct chain chain = find_chain(python, visit);
    visit->memory->has_failed = false;
    for (size_t depth = 0; chain.frame; depth++) {
        if (depth == MAX_DEPTH || !read_frame(python, visit, &chain, snapshot) ||
            visit->memory->has_failed)
            return false;
    }
    return !snapshot->count || python->layout.minor <= 10 || vec_last(snapshot)->anchor;
}

/* The compiler moves the evaluator's cold parts elsewhere, but they return to the same callers. */
static bool is_evaluator(struct python *python, const struct unwind_result *native, size_t i) {
    uint64_t caller = i + 1 < native->count ? native->frames[i + 1].ip : 0;
    if (!is_in_evaluator(python, native->frames[i].ip - !native->frames[i].is_exact))
        return map_get(&python->evaluator_callers, caller);
    if (caller && python->evaluator_callers.count < MAX_REMEMBERED)
        map_put(&python->evaluator_callers, caller, 1);
    return true;
}

static void add(frame_list *frames, struct unwind_frame frame) {
    frames->items[frames->count++] = frame;
}

static void add_managed(frame_list *frames, uint64_t ip) {
    add(frames, (struct unwind_frame){ip, .is_exact = !frames->count});
}

/* An evaluator that runs frames stands for all of itself. What is inlined at its true address is
 * called by the innermost of those frames, and would seem to call the outermost. */
static void add_native(const struct python *python, frame_list *frames, struct unwind_frame frame) {
    if (frames->count && is_managed_ip(vec_last(frames)->ip))
        frame = (struct unwind_frame){python->evaluator + 1, frame.sp};
    add(frames, frame);
}

/* Before 3.11 each frame has an evaluator's call to itself. Returns how many it has placed. */
static size_t place_by_count(struct python *python, const struct snapshot *snapshot,
                             const struct unwind_result *native, frame_list *frames) {
    size_t calls = 0, placed = 0;
    for (size_t i = 0; i < native->count; i++)
        calls += is_evaluator(python, native, i);
    /* The innermost call may not have linked its frame yet, or no longer. */
    bool skips = calls == snapshot->count + 1;
    for (size_t i = 0; i < native->count; i++) {
        if (placed < snapshot->count && is_evaluator(python, native, i)) {
            if (!skips)
                add_managed(frames, snapshot->items[placed++].ip);
            skips = false;
        }
        add_native(python, frames, native->frames[i]);
    }
    return placed;
}

static size_t place_by_anchor(const struct python *python, const struct visit *visit,
                              const struct snapshot *snapshot, const struct unwind_result *native,
                              frame_list *frames) {
    size_t placed = 0;
    for (size_t i = 0; i < native->count; i++) {
        const struct unwind_frame *frame = &native->frames[i];
        uint64_t end = i + 1 < native->count ? frame[1].sp : 0;
        uint64_t anchor = placed < snapshot->count ? snapshot->items[placed].anchor : 0;
        /* The frames that come from the kernel's chain have no stack pointer. */
        bool holds_it = anchor >= frame->sp &&
                        (end ? anchor < end && visit_code_kind(visit, frame->ip) == CODE_OWN
                             : is_in_evaluator(python, frame->ip));
        while (holds_it && placed < snapshot->count && snapshot->items[placed].anchor == anchor)
            add_managed(frames, snapshot->items[placed++].ip);
        add_native(python, frames, *frame);
    }
    return placed;
}

/* Returns false if the snapshot does not fit the native frames. */
static bool place(struct python *python, const struct visit *visit, const struct snapshot *snapshot,
                  const struct unwind_result *native, frame_list *frames) {
    size_t placed = python->layout.minor <= 10
                        ? place_by_count(python, snapshot, native, frames)
                        : place_by_anchor(python, visit, snapshot, native, frames);
    if (placed == snapshot->count)
        return true;
    /* Beyond a cut the native frames are missing, but those of Python are still in order. */
    uint64_t anchor = snapshot->items[placed].anchor;
    if (native->state < PERCH_STACK_CUT || (anchor && anchor < vec_last(frames)->sp))
        return false;
    while (placed < snapshot->count)
        add_managed(frames, snapshot->items[placed++].ip);
    return true;
}

static size_t count_evaluators(const struct python *python, const struct unwind_result *native) {
    size_t count = 0;
    for (size_t i = 0; i < native->count; i++)
        count += is_in_evaluator(python, native->frames[i].ip);
    return count;
}

/* The mark calls the outermost evaluator, so that the sample stays with the code that it hit. */
static void mark_unread(const struct python *python, const struct unwind_result *native,
                        size_t evaluators, frame_list *frames) {
    for (size_t i = 0; i < native->count; i++) {
        add(frames, native->frames[i]);
        if (evaluators && is_in_evaluator(python, native->frames[i].ip) && !--evaluators)
            add_managed(frames, managed_unread_ip(LANGUAGE_PYTHON));
    }
}

static void merge(void *state, struct visit *visit, const struct snapshot *snapshot,
                  const struct unwind_result *native, frame_list *frames) {
    struct python *python = state;
    /* With -X perf, the trampolines on the stack have the names already. */
    size_t evaluators = visit->has_own_names ? 0 : count_evaluators(python, native);
    if (!visit->has_own_names && snapshot && snapshot->count &&
        place(python, visit, snapshot, native, frames))
        return;
    frames->count = 0;
    mark_unread(python, native, evaluators, frames);
}

/* The trampolines of 3.12 have neither CFI nor a frame pointer. */
static enum guidance step(void *state, struct visit *visit, struct unwind_frame *frame,
                          struct unwind_frame *caller) {
    const struct python *python = state;
    if (visit_code_kind(visit, frame->ip) != CODE_GENERATED)
        return GUIDE_PASS;
    if (visit_follow_code(visit, frame, caller))
        return GUIDE_FOUND;
    /* Each is the same, and the last samples come by when the process has gone. */
    bool is_trampoline = python->layout.minor == 12 && visit->has_own_names;
    return is_trampoline && (visit_return(visit, frame, frame->sp + WORD, caller) ||
                             visit_return(visit, frame, frame->sp, caller))
               ? GUIDE_FOUND
               : GUIDE_PASS;
}

const struct runtime python_runtime = {
    .name = "Python",
    .versions = "CPython 3.9 to 3.14",
    .language = LANGUAGE_PYTHON,
    .function = "_PyEval_EvalFrameDefault",
    .state_size = sizeof(struct python),
    .shared_size = offsetof(struct python, threads),
    .open = open_python,
    .close = close_python,
    .step = step,
    .snap = snap,
    .merge = merge,
};

/* Stepping through HotSpot's frames. Compiled code keeps no frame pointer, but its blob has the
 * size of its frame. Interpreted frames hang on rbp. */
#include "runtimes/hotspot.h"

#include <stdio.h>

#include "base/text.h"
#include "runtimes/visit.h"

/* The slots of an interpreted frame, below its frame pointer. */
enum { CALLER_SP_SLOT = 1 * WORD, METHOD_SLOT = 3 * WORD, BYTECODE_SLOT = 8 * WORD };

enum { MAX_HEAPS = 8, MAX_SEGMENT_STEPS = 1 << 12, BLOB_NAME_SIZE = 64 };

/* Code that was on a stack is not freed and replaced within so many batches. */
enum { SITE_CHECK_AGES = 8 };

static bool open_hotspot(void *state, const struct library *library) {
    return hotspot_find_tables(state, library);
}

static void close_hotspot(void *state) {
    struct hotspot *hotspot = state;
    table_free(&hotspot->sites);
    hotspot_forget_methods(hotspot);
}

/* A heap has a byte for each segment, which says how far to step back towards the blob's first. */
static uint64_t blob_in_heap(const struct hotspot *hotspot, struct memory *memory, uint64_t heap,
                             uint64_t pc) {
    enum { FREE = 255 };
    const struct hotspot_place *fields = hotspot->layout.fields;
    uint64_t space = heap + fields[HEAP_MEMORY].offset;
    uint64_t low = hotspot_get(hotspot, memory, space, SPACE_LOW);
    if (pc < low || pc >= hotspot_get(hotspot, memory, space, SPACE_HIGH))
        return 0;
    uint64_t map = hotspot_get(hotspot, memory, heap + fields[HEAP_SEGMENT_MAP].offset, SPACE_LOW);
    unsigned shift = hotspot_get(hotspot, memory, heap, HEAP_SEGMENT_SHIFT) % 32;
    uint64_t segment = (pc - low) >> shift;
    for (size_t i = 0; i < MAX_SEGMENT_STEPS; i++) {
        uint64_t back = memory_number(memory, map + segment, 1);
        if (back == FREE || back > segment)
            return 0;
        if (!back)
            return low + (segment << shift) + hotspot->layout.sizes[HEAP_BLOCK];
        segment -= back;
    }
    return 0;
}

static uint64_t find_blob(const struct hotspot *hotspot, struct memory *memory, uint64_t pc) {
    uint64_t array = hotspot_get(hotspot, memory, 0, CODE_HEAPS), blob = 0;
    uint64_t count = hotspot_get(hotspot, memory, array, ARRAY_LENGTH);
    uint64_t heaps = hotspot_get(hotspot, memory, array, ARRAY_DATA);
    for (size_t i = 0; !blob && i < MIN(count, MAX_HEAPS); i++)
        blob = blob_in_heap(hotspot, memory, memory_word(memory, heaps + i * WORD), pc);
    return blob && pc - blob < hotspot_get(hotspot, memory, blob, BLOB_SIZE) ? blob : 0;
}

/* Later versions keep an offset from the blob where earlier ones have the address. */
static uint64_t address_in(const struct hotspot *hotspot, struct memory *memory, uint64_t blob,
                           enum hotspot_field address, enum hotspot_field offset) {
    return hotspot_has(hotspot, address) ? hotspot_get(hotspot, memory, blob, address)
                                         : blob + hotspot_get(hotspot, memory, blob, offset);
}

/* Blobs are freed, and others take their room. */
static uint64_t stamp_of(const struct hotspot *hotspot, struct memory *memory,
                         const struct hotspot_site *site) {
    enum hotspot_field field = site->kind == BLOB_COMPILED ? NMETHOD_COMPILE_ID : BLOB_SIZE;
    return hash_word(hotspot_get(hotspot, memory, site->blob, BLOB_NAME),
                     hotspot_get(hotspot, memory, site->blob, field) << 32);
}

static void describe_compiled(struct hotspot *hotspot, struct visit *visit,
                              struct hotspot_site *site, uint64_t code_begin) {
    struct memory *memory = visit->memory;
    uint64_t pc = site->key.pc, blob = site->blob;
    site->kind = BLOB_COMPILED;
    site->is_deoptimised =
        pc == address_in(hotspot, memory, blob, NMETHOD_DEOPT_BEGIN, NMETHOD_DEOPT_OFFSET) ||
        pc == address_in(hotspot, memory, blob, NMETHOD_HANDLE_DEOPT_BEGIN,
                         NMETHOD_HANDLE_DEOPT_OFFSET);
    site->original_pc_offset = (int64_t)hotspot_get(hotspot, memory, blob, NMETHOD_ORIGINAL_PC);
    site->ip = hotspot_compiled_ip(hotspot, visit, site, code_begin);
}

static void describe(struct hotspot *hotspot, struct visit *visit, struct hotspot_site *site) {
    struct memory *memory = visit->memory;
    uint64_t blob = find_blob(hotspot, memory, site->key.pc);
    *site = (struct hotspot_site){site->key, .blob = blob};
    if (!blob)
        return;
    uint64_t code_begin = address_in(hotspot, memory, blob, BLOB_CODE_BEGIN, BLOB_CODE_OFFSET);
    int64_t words = (int64_t)hotspot_get(hotspot, memory, blob, BLOB_FRAME_SIZE);
    site->frame_size = (uint64_t)MAX(words, 0) * WORD;
    site->frame_complete = code_begin + hotspot_get(hotspot, memory, blob, BLOB_FRAME_COMPLETE);

    char name[BLOB_NAME_SIZE], label[BLOB_NAME_SIZE + 2];
    memory_string(memory, hotspot_get(hotspot, memory, blob, BLOB_NAME), name, sizeof name);
    if (text_ends_with(name, "nmethod")) {
        describe_compiled(hotspot, visit, site, code_begin);
    } else {
        site->kind = text_equal(name, "Interpreter") ? BLOB_INTERPRETER : BLOB_STUB;
        bool is_entry = site->key.pc == hotspot_get(hotspot, memory, 0, CALL_STUB_RETURN);
        snprintf(label, sizeof label, "[%s]", is_entry ? "call_stub" : name);
        site->ip = managed_ip(visit->names, LANGUAGE_JAVA, (struct name_frame){label}, 0);
        site->is_entry = is_entry;
    }
    site->stamp = stamp_of(hotspot, memory, site);
}

static struct hotspot_site site_at(struct hotspot *hotspot, struct visit *visit, uint64_t pc,
                                   bool is_exact) {
    struct memory *memory = visit->memory;
    if (hotspot->sites.count >= MAX_REMEMBERED)
        table_free(&hotspot->sites);
    struct hotspot_site_key key = {pc, is_exact};
    uint32_t id = table_intern(&hotspot->sites, &key);
    if (id == NO_ID)
        return (struct hotspot_site){key};
    struct hotspot_site *site = &hotspot->sites.items[id];
    if (site->kind != BLOB_NONE && memory->age - site->checked_age < SITE_CHECK_AGES)
        return *site;
    if (site->kind == BLOB_NONE ||
        (site->stamp != stamp_of(hotspot, memory, site) && !memory_is_gone(memory)))
        describe(hotspot, visit, site);
    site->checked_age = memory->age;
    return *site;
}

/* Steps out of a frame that is whole. */
static enum guidance leave_whole(const struct visit *visit, const struct hotspot_site *site,
                                 const struct unwind_frame *frame, struct unwind_frame *caller) {
    if (site->kind != BLOB_INTERPRETER && site->frame_size)
        return visit_leave(visit, frame, frame->sp + site->frame_size, caller);
    enum guidance guidance = visit_leave(visit, frame, frame->fp + 2 * WORD, caller);
    /* An adapter or the method's variables have stretched the caller's frame. */
    if (guidance == GUIDE_FOUND && site->kind == BLOB_INTERPRETER)
        caller->sp = MAX(caller->sp, visit_stack_word(visit, frame->fp - CALLER_SP_SLOT));
    return guidance;
}

/* Stacks are full of old return addresses, so a guess must lead on for several frames. */
static bool is_likely_caller(struct hotspot *hotspot, struct visit *visit,
                             struct unwind_frame frame) {
    enum { FRAMES_AHEAD = 4 };
    for (size_t i = 0; i < FRAMES_AHEAD; i++) {
        if (visit_code_kind(visit, frame.ip) != CODE_GENERATED)
            return false;
        struct hotspot_site site = site_at(hotspot, visit, frame.ip, false);
        if (site.is_entry)
            return frame.fp > frame.sp;
        bool is_call = site.kind == BLOB_INTERPRETER
                           ? hotspot_method(hotspot, visit->memory,
                                            visit_stack_word(visit, frame.fp - METHOD_SLOT)) != NULL
                           : i > 0 || site.is_deoptimised || visit_follows_call(visit, frame.ip);
        struct unwind_frame caller;
        enum guidance guidance = leave_whole(visit, &site, &frame, &caller);
        if (site.kind == BLOB_NONE || !is_call || guidance != GUIDE_FOUND)
            return guidance == GUIDE_OFF_COPY && i > 0;
        frame = caller;
    }
    return true;
}

/* For code that has pushed a little, but has no frame. */
static bool find_return_address(struct hotspot *hotspot, struct visit *visit,
                                const struct unwind_frame *frame, size_t words,
                                struct unwind_frame *caller) {
    for (size_t i = 0; i < words; i++)
        if (visit_return(visit, frame, frame->sp + i * WORD, caller) &&
            is_likely_caller(hotspot, visit, *caller))
            return true;
    return false;
}

/* A slow path, such as a collector's barrier, saves registers below a whole frame. */
static bool leave_stretched(struct hotspot *hotspot, struct visit *visit,
                            const struct hotspot_site *site, const struct unwind_frame *frame,
                            struct unwind_frame *caller) {
    enum { MOST_SAVED = 128 * WORD };
    for (uint64_t saved = WORD; saved <= MOST_SAVED; saved += WORD)
        if (visit_leave(visit, frame, frame->sp + saved + site->frame_size, caller) ==
                GUIDE_FOUND &&
            is_likely_caller(hotspot, visit, *caller))
            return true;
    return false;
}

static bool leave_prologue(const struct visit *visit, const struct hotspot_site *site,
                           const struct unwind_frame *frame, struct unwind_frame *caller) {
    int64_t change;
    if (frame->ip >= site->frame_complete ||
        !visit_sp_change(visit, frame->ip, site->frame_complete, &change))
        return false;
    uint64_t end = frame->sp + (uint64_t)change + site->frame_size;
    if (frame->fp == end - 2 * WORD)
        return visit_leave(visit, frame, end, caller) == GUIDE_FOUND;
    return visit_return(visit, frame, end - WORD, caller);
}

/* An adapter or the interpreter's entry has the return address in rax while it moves arguments,
 * and the caller's stack pointer in r13. */
static bool leave_transition(struct hotspot *hotspot, struct visit *visit,
                             const struct unwind_frame *frame, struct unwind_frame *caller) {
    uint64_t sp = visit_register(visit, REGISTER_R13);
    if (sp < frame->sp || visit_stack(visit, sp).failed)
        return false;
    const struct unwind_frame guesses[] = {
        {visit_stack_word(visit, frame->sp), sp, frame->fp},
        {visit_register(visit, REGISTER_AX), sp, frame->fp},
        {visit_stack_word(visit, frame->sp + WORD), sp, visit_stack_word(visit, frame->sp)},
        {visit_stack_word(visit, frame->fp + WORD), sp, visit_stack_word(visit, frame->fp)},
    };
    for (size_t i = 0; i < COUNT_OF(guesses) - (frame->fp > sp); i++)
        if (is_likely_caller(hotspot, visit, *caller = guesses[i]))
            return true;
    return false;
}

/* The sampled frame may be only half there. */
static enum guidance leave_sampled(struct hotspot *hotspot, struct visit *visit,
                                   const struct hotspot_site *site,
                                   const struct unwind_frame *frame, struct unwind_frame *caller) {
    enum { FEW_WORDS = 2, MANY_WORDS = 48 };
    if ((site->frame_size && leave_prologue(visit, site, frame, caller)) ||
        visit_follow_code(visit, frame, caller))
        if (is_likely_caller(hotspot, visit, *caller))
            return GUIDE_FOUND;
    bool may_lack_frame = site->kind == BLOB_STUB || frame->ip < site->frame_complete;
    if (may_lack_frame && (find_return_address(hotspot, visit, frame, FEW_WORDS, caller) ||
                           leave_transition(hotspot, visit, frame, caller)))
        return GUIDE_FOUND;
    enum guidance guidance = leave_whole(visit, site, frame, caller);
    /* The stub through which the JVM calls Java, and some that it calls for itself. */
    if (guidance == GUIDE_FOUND && (visit_code_kind(visit, caller->ip) == CODE_OWN ||
                                    is_likely_caller(hotspot, visit, *caller)))
        return GUIDE_FOUND;
    bool is_found = find_return_address(hotspot, visit, frame,
                                        site->frame_size ? FEW_WORDS : MANY_WORDS, caller) ||
                    (site->frame_size && leave_stretched(hotspot, visit, site, frame, caller));
    return is_found ? GUIDE_FOUND : GUIDE_LOST;
}

static bool is_in_bytecode(const struct hotspot_method *method, uint64_t address) {
    return method && address - method->bytecode < method->bytecode_size;
}

static enum guidance step_interpreted(struct hotspot *hotspot, struct visit *visit,
                                      const struct hotspot_site *site, struct unwind_frame *frame,
                                      struct unwind_frame *caller) {
    uint64_t address = visit_stack_word(visit, frame->fp - METHOD_SLOT);
    uint64_t bytecode = visit_stack_word(visit, frame->fp - BYTECODE_SLOT);
    const struct hotspot_method *method = hotspot_method(hotspot, visit->memory, address);
    uint64_t r13 = frame->is_exact ? visit_register(visit, REGISTER_R13) : 0;
    uint64_t rbx = visit_register(visit, REGISTER_BX);
    if (is_in_bytecode(method, r13)) {
        bytecode = r13;
    } else if (frame->is_exact && leave_transition(hotspot, visit, frame, caller)) {
        bool has_method = hotspot_method(hotspot, visit->memory, rbx);
        frame->ip = has_method ? hotspot_method_ip(hotspot, visit, rbx, 0, 0) : site->ip;
        return GUIDE_FOUND;
    } else if (frame->is_exact &&
               /* On the way out, r13 has the return address and rbx the stack pointer. */
               (is_likely_caller(hotspot, visit,
                                 *caller = (struct unwind_frame){r13, rbx, frame->fp}) ||
                find_return_address(hotspot, visit, frame, 1, caller))) {
        frame->ip = site->ip;
        return GUIDE_FOUND;
    }
    enum guidance guidance = leave_whole(visit, site, frame, caller);
    method = hotspot_method(hotspot, visit->memory, address);
    if (method)
        frame->ip =
            hotspot_method_ip(hotspot, visit, address, (int64_t)(bytecode - method->bytecode), 0);
    else if (guidance != GUIDE_OFF_COPY)
        frame->ip = memory_is_gone(visit->memory) ? managed_unread_ip(LANGUAGE_JAVA) : site->ip;
    return method || guidance != GUIDE_FOUND || memory_is_gone(visit->memory) ? guidance
                                                                              : GUIDE_LOST;
}

static enum guidance leave_calling(struct hotspot *hotspot, struct visit *visit,
                                   const struct hotspot_site *site,
                                   const struct unwind_frame *frame, struct unwind_frame *caller) {
    enum guidance guidance = leave_whole(visit, site, frame, caller);
    if (guidance != GUIDE_FOUND)
        return guidance;
    enum code_kind kind = visit_code_kind(visit, caller->ip);
    if (kind == CODE_GENERATED || (kind != CODE_NONE && site->kind == BLOB_STUB))
        return GUIDE_FOUND;
    if (site->kind == BLOB_COMPILED)
        return leave_stretched(hotspot, visit, site, frame, caller) ? GUIDE_FOUND : GUIDE_LOST;
    /* A stub may have pushed a word before it set up its frame pointer. */
    *caller =
        (struct unwind_frame){visit_stack_word(visit, caller->sp), caller->sp + WORD, caller->fp};
    return is_likely_caller(hotspot, visit, *caller) ? GUIDE_FOUND : GUIDE_LOST;
}

static enum guidance step_compiled(struct hotspot *hotspot, struct visit *visit,
                                   const struct hotspot_site *site, struct unwind_frame *frame,
                                   struct unwind_frame *caller) {
    enum guidance guidance = frame->is_exact ? leave_sampled(hotspot, visit, site, frame, caller)
                                             : leave_calling(hotspot, visit, site, frame, caller);
    frame->ip = site->ip;
    if (site->is_deoptimised && !frame->is_exact) {
        uint64_t pc = visit_stack_word(visit, frame->sp + (uint64_t)site->original_pc_offset);
        struct hotspot_site original = site_at(hotspot, visit, pc, false);
        frame->ip = original.blob == site->blob ? original.ip : site->ip;
    }
    return guidance;
}

static enum guidance step(void *state, struct visit *visit, struct unwind_frame *frame,
                          struct unwind_frame *caller) {
    struct hotspot *hotspot = state;
    if (visit_code_kind(visit, frame->ip) != CODE_GENERATED)
        return GUIDE_PASS;
    if (!hotspot->layout.version && !hotspot_read_layout(hotspot, visit->memory)) {
        visit->is_unknown_version = !memory_is_gone(visit->memory);
        return GUIDE_PASS;
    }
    struct hotspot_site site = site_at(hotspot, visit, frame->ip, frame->is_exact);
    if (site.kind == BLOB_NONE && memory_is_gone(visit->memory) && !visit->has_own_names) {
        frame->ip = managed_unread_ip(LANGUAGE_JAVA);
        return GUIDE_LOST;
    }
    if (site.kind == BLOB_NONE)
        return GUIDE_PASS;
    return site.kind == BLOB_INTERPRETER ? step_interpreted(hotspot, visit, &site, frame, caller)
                                         : step_compiled(hotspot, visit, &site, frame, caller);
}

const struct runtime hotspot_runtime = {
    .name = "Java",
    .versions = "HotSpot 11 to 25",
    .language = LANGUAGE_JAVA,
    .function = "JVM_CurrentThread",
    .state_size = sizeof(struct hotspot),
    .shared_size = offsetof(struct hotspot, sites),
    .open = open_hotspot,
    .close = close_hotspot,
    .step = step,
};

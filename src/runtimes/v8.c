/* Stepping through V8's frames, which all hang on rbp.
 *
 * A frame's function object may have moved since the sample, so it is believed only if it still has
 * the frame's bytecode. Optimised code is found from the ip, and says itself whose it is. */
#include "runtimes/v8.h"

/* The slots of a frame, below its frame pointer. The last two are those of bytecode. */
enum { CONTEXT_SLOT = 8, FUNCTION_SLOT = 16, BYTECODE_SLOT = 32, OFFSET_SLOT = 40 };

/* Code that was on a stack is not collected and replaced within so many batches. */
enum { CHECK_AGES = 4 };

#define UNREAD managed_unread_ip(LANGUAGE_JAVASCRIPT)

static bool open_v8(void *state, const struct library *library) {
    return v8_read_layout(library, &((struct v8 *)state)->layout);
}

static void close_v8(void *state) {
    struct v8 *v8 = state;
    table_free(&v8->sites);
    map_free(&v8->owners);
    v8_forget_functions(v8);
}

static uint64_t slot(const struct visit *visit, uint64_t fp, uint64_t distance) {
    return visit_stack_word(visit, fp - distance);
}

/* In place of a context, the frames of stubs have an even number for their kind. */
static bool is_function_frame(const struct visit *visit, uint64_t fp) {
    return slot(visit, fp, CONTEXT_SLOT) & slot(visit, fp, FUNCTION_SLOT) & 1;
}

static uint64_t shared_in_frame(const struct v8 *v8, const struct visit *visit, uint64_t fp) {
    return v8_field(visit->memory, slot(visit, fp, FUNCTION_SLOT), v8->layout.function_shared);
}

/* The function that has a bytecode array, or 0. */
static uint64_t owner_of(struct v8 *v8, const struct visit *visit, uint64_t bytecode, uint64_t fp) {
    uint64_t shared = map_get(&v8->owners, bytecode);
    if (shared && v8_bytecode_of(v8, visit->memory, shared) == bytecode)
        return shared;
    shared = shared_in_frame(v8, visit, fp);
    if (!bytecode || v8_bytecode_of(v8, visit->memory, shared) != bytecode)
        return 0;
    if (v8->owners.count >= MAX_REMEMBERED)
        map_free(&v8->owners);
    map_put(&v8->owners, bytecode, shared);
    return shared;
}

/* NULL when memory runs out. It is lent until the next call. */
static struct v8_site *site_at(struct v8 *v8, uint64_t address, uint64_t offset) {
    if (v8->sites.count >= MAX_REMEMBERED)
        table_free(&v8->sites);
    struct v8_site_key key = {address, offset};
    uint32_t id = table_intern(&v8->sites, &key);
    return id == NO_ID ? NULL : &v8->sites.items[id];
}

/* `offset` counts from the array's pointer. Returns 0 if this is no bytecode. */
static uint64_t bytecode_ip(struct v8 *v8, struct visit *visit, uint64_t fp, uint64_t offset) {
    struct memory *memory = visit->memory;
    uint64_t bytecode = slot(visit, fp, BYTECODE_SLOT);
    struct v8_site *site = site_at(v8, bytecode, offset);
    if (!site || (site->ip && memory->age - site->checked_age < CHECK_AGES))
        return site ? site->ip : UNREAD;
    if (v8_type(memory, bytecode) != v8->layout.bytecode_type)
        return memory_is_gone(memory) ? site->ip : 0;
    uint64_t shared = owner_of(v8, visit, bytecode, fp);
    if (!shared)
        return UNREAD;
    uint64_t stamp = v8_field(memory, shared, v8->layout.shared_name);
    if (site->object != shared || site->stamp != stamp || site->ip == UNREAD)
        site->ip =
            v8_bytecode_ip(v8, visit, shared, (int64_t)offset + 1 - v8->layout.bytecode_data);
    *site = (struct v8_site){site->key, shared, stamp, memory->age, site->ip};
    return site->ip;
}

/* The managed frame of an interpreted one, or 0. The frame has the offset of the last bytecode that
 * made a call. */
static uint64_t interpreted_ip(struct v8 *v8, struct visit *visit, uint64_t fp) {
    uint64_t bytecode = slot(visit, fp, BYTECODE_SLOT), saved = slot(visit, fp, OFFSET_SLOT);
    if (!is_function_frame(visit, fp) || !(bytecode & 1) || (uint32_t)saved || !saved)
        return 0;
    return bytecode_ip(v8, visit, fp, saved >> 32);
}

/* The object that holds the instructions at `pc` begins with its map, on the same page. */
static uint64_t find_holder(const struct v8 *v8, struct memory *memory, uint64_t pc) {
    enum { PAGE_SIZE = 256 << 10, CHUNK_SIZE = 4096, ALIGNMENT = 16, ADDRESS_BITS = 47 };
    uint32_t type = v8->layout.stream_type ? v8->layout.stream_type : v8->layout.code_type;
    uint8_t bytes[CHUNK_SIZE];
    for (uint64_t end = pc - pc % ALIGNMENT, size; end % PAGE_SIZE; end -= size) {
        size = (end - 1) % CHUNK_SIZE + 1;
        if (!memory_copy(memory, end - size, bytes, size))
            return 0;
        struct cursor chunk = cursor_over(bytes, size, false);
        for (size_t at = size; at;) {
            cursor_seek(&chunk, at -= ALIGNMENT);
            uint64_t word = cursor_u64(&chunk), object = end - size + at + 1;
            bool may_be_map = word % WORD == 1 && word >> 16 && !(word >> ADDRESS_BITS);
            if (may_be_map && v8_type(memory, object) == type)
                return object;
        }
    }
    return 0;
}

static uint64_t code_of(const struct v8 *v8, struct memory *memory, uint64_t holder) {
    return v8->layout.stream_type ? v8_field(memory, holder, V8_STREAM_CODE) : holder;
}

static uint64_t stamp_of(const struct v8 *v8, struct memory *memory, uint64_t holder) {
    uint64_t code = code_of(v8, memory, holder);
    return hash_word(hash_word(v8_field(memory, holder, 0), code),
                     v8_field(memory, code, v8->layout.code_data));
}

/* Returns 0 for code that is not that of one function or pattern. */
static uint64_t describe(struct v8 *v8, struct visit *visit, uint64_t holder, uint64_t pc,
                         uint64_t fp) {
    enum { KIND = 15, REGEXP = 3 };
    const struct v8_layout *layout = &v8->layout;
    struct memory *memory = visit->memory;
    uint64_t code = code_of(v8, memory, holder), offset = pc - (holder - 1) - layout->header_size;
    if (v8_type(memory, code) != layout->code_type ||
        offset >= (uint32_t)memory_int(memory, code - 1 + layout->code_size))
        return 0;
    uint32_t kind = memory_int(memory, code - 1 + layout->code_flags) & KIND;
    if (kind == REGEXP)
        return managed_ip(visit->names, LANGUAGE_JAVASCRIPT, (struct name_frame){"js::<regexp>"},
                          0);
    if (kind != layout->baseline_kind)
        return kind > layout->baseline_kind ? v8_optimised_ip(v8, visit, code, offset) : 0;
    uint64_t shared = owner_of(v8, visit, v8_field(memory, code, layout->code_data), fp);
    return shared ? v8_baseline_ip(v8, visit, code, shared, offset) : UNREAD;
}

/* What is known of generated code at `pc`, whose frame is at `fp` if it has one. */
static struct v8_site compiled_site(struct v8 *v8, struct visit *visit, uint64_t pc, uint64_t fp) {
    struct memory *memory = visit->memory;
    struct v8_site *site = site_at(v8, pc, 0);
    if (!site)
        return (struct v8_site){.ip = UNREAD};
    /* That none was found is remembered too: WebAssembly has no header, and the search is long. */
    bool is_known = site->stamp && site->ip != UNREAD;
    if (is_known && memory->age - site->checked_age < CHECK_AGES)
        return *site;
    site->checked_age = memory->age;
    if ((is_known && site->object && site->stamp == stamp_of(v8, memory, site->object)) ||
        memory_is_gone(memory))
        return *site;
    site->object = find_holder(v8, memory, pc);
    site->ip = site->object ? describe(v8, visit, site->object, pc, fp) : 0;
    site->stamp = site->object ? stamp_of(v8, memory, site->object) : 1;
    return *site;
}

/* For generated code that was not found, as when the collector has moved it. A builtin, of which V8
 * may keep a copy there, has a number for its data. */
static uint64_t lost_code_ip(struct v8 *v8, struct visit *visit, uint64_t fp) {
    uint64_t shared = shared_in_frame(v8, visit, fp);
    bool is_builtin = v8_type(visit->memory, shared) == v8->layout.shared_type &&
                      !(v8_field(visit->memory, shared, V8_SHARED_DATA) & 1);
    return is_builtin || !is_function_frame(visit, fp) ? 0 : UNREAD;
}

/* Many builtins, and the handlers of bytecode, run in the frame of the function that called them.
 */
static bool find_owner_of_frame(struct v8 *v8, struct visit *visit,
                                const struct unwind_frame *frame, struct unwind_frame *caller) {
    enum { MOST_PUSHED = 12 };
    bool is_interpreted = interpreted_ip(v8, visit, frame->fp);
    for (uint64_t at = frame->sp; at < MIN(frame->fp, frame->sp + MOST_PUSHED * WORD); at += WORD) {
        if (!visit_return(visit, frame, at, caller))
            continue;
        enum code_kind kind = visit_code_kind(visit, caller->ip);
        if (is_interpreted && kind != CODE_OTHER)
            return true;
        if (kind == CODE_GENERATED && lost_code_ip(v8, visit, frame->fp) &&
            compiled_site(v8, visit, caller->ip - 1, frame->fp).ip)
            return true;
    }
    return false;
}

/* A function checks a little, or has a builtin set up its frame, before it has one. */
static bool leave_entry(const struct v8 *v8, const struct visit *visit, const struct v8_site *site,
                        const struct unwind_frame *frame, struct unwind_frame *caller) {
    enum { LONGEST_ENTRY = 64 };
    uint64_t offset = frame->ip - site->object - v8->layout.header_size + 1;
    bool lacks_frame = offset < LONGEST_ENTRY && visit_return(visit, frame, frame->sp, caller);
    return lacks_frame && visit_follows_call(visit, caller->ip) && frame->fp - frame->sp > WORD;
}

static enum guidance step(void *state, struct visit *visit, struct unwind_frame *frame,
                          struct unwind_frame *caller) {
    struct v8 *v8 = state;
    bool is_generated = visit_code_kind(visit, frame->ip) == CODE_GENERATED;
    struct v8_site site = {0};
    if (is_generated)
        site = compiled_site(v8, visit, frame->ip - !frame->is_exact, frame->fp);
    if (frame->is_exact && (visit_follow_code(visit, frame, caller) ||
                            (site.ip ? leave_entry(v8, visit, &site, frame, caller)
                                     : find_owner_of_frame(v8, visit, frame, caller)))) {
        frame->ip = site.ip ? site.ip : frame->ip;
        return GUIDE_FOUND;
    }
    uint64_t ip = site.ip ? site.ip : interpreted_ip(v8, visit, frame->fp);
    if (!site.ip && ip && !frame->is_exact)
        v8->interpreter_return = frame->ip;
    if (!ip && (is_generated || frame->ip == v8->interpreter_return))
        ip = is_generated ? lost_code_ip(v8, visit, frame->fp) : UNREAD;
    /* The unwinder has more ways to tell whether a builtin has a frame. */
    if (!ip && frame->is_exact && !is_generated)
        return GUIDE_PASS;
    enum guidance guidance = visit_leave(visit, frame, frame->fp + 2 * WORD, caller);
    if (ip && (site.ip || guidance != GUIDE_OFF_COPY))
        frame->ip = ip;
    return guidance;
}

const struct runtime v8_runtime = {
    .name = "JavaScript",
    .versions = "Node.js 18, 20, 22 or 24",
    .language = LANGUAGE_JAVASCRIPT,
    .function = "_ZN2v82V810GetVersionEv",
    .state_size = sizeof(struct v8),
    .shared_size = offsetof(struct v8, sites),
    .open = open_v8,
    .close = close_v8,
    .step = step,
};

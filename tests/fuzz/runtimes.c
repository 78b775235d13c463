/* The readers of a target's memory. The first byte picks one, and the rest is that memory, which
 * repeats every 64 KiB. It starts with the sample's stack, and then has its registers. */
#include <errno.h>

#include "fuzz/targets.h"
#include "runtimes/hotspot.h"
#include "runtimes/python.h"
#include "runtimes/v8.h"

enum { IMAGE_SIZE = 1 << 16, STACK_SIZE = 256, REGISTER_COUNT = 24, ROOT = 512, MAX_STEPS = 32 };
enum { STACK_START = 4 * IMAGE_SIZE, CODE_START = IMAGE_SIZE, CODE_END = 3 * IMAGE_SIZE };

static uint8_t image[IMAGE_SIZE];

static ssize_t fetch(pid_t pid, const struct iovec *local, unsigned long local_count,
                     const struct iovec *remote, unsigned long remote_count, unsigned long flags) {
    (void)pid, (void)local_count, (void)flags;
    ssize_t total = 0;
    for (size_t i = 0; i < remote_count; total += (ssize_t)remote[i++].iov_len) {
        uint64_t address = (uintptr_t)remote[i].iov_base;
        errno = address >> 63 ? ESRCH : EFAULT;
        if (address < STACK_SIZE || address >> 32 ||
            remote[i].iov_len > IMAGE_SIZE - address % IMAGE_SIZE)
            return total ? total : -1;
        for (size_t done = 0; done < remote[i].iov_len; done += local++->iov_len)
            memcpy(local->iov_base, image + address % IMAGE_SIZE + done, local->iov_len);
    }
    return total;
}

static void walk(const struct runtime *runtime, void *state, struct visit *visit,
                 struct unwind_frame *frames, struct unwind_result *result) {
    enum { REGISTER_BP = 6 };
    frames[0] = (struct unwind_frame){visit_register(visit, REGISTER_IP), STACK_START,
                                      visit_register(visit, REGISTER_BP), true};
    *result = (struct unwind_result){frames, 1, PERCH_STACK_CUT};
    while (result->count < MAX_STEPS && runtime->step(state, visit, &frames[result->count - 1],
                                                      &frames[result->count]) == GUIDE_FOUND)
        result->count++;
}

/* The second round finds what the first has remembered. */
static void visit_twice(const struct runtime *runtime, void *state, struct visit *visit) {
    for (int round = 0; round < 2; round++) {
        memory_renew_ahead(visit->memory);
        struct unwind_frame frames[MAX_STEPS];
        struct unwind_result native;
        walk(runtime, state, visit, frames, &native);
        AUTO_VEC struct snapshot snapshot = {0};
        AUTO_VEC frame_list merged = {0};
        bool is_read = runtime->snap && runtime->snap(state, visit, &snapshot);
        if (runtime->merge && vec_reserve(&merged, native.count + snapshot.count + 1))
            runtime->merge(state, visit, is_read ? &snapshot : NULL, &native, &merged);
        visit->is_late = true;
    }
    runtime->close(state);
}

static void visit_python(unsigned choice, struct visit *visit) {
    struct python python = {.runtime = ROOT, .evaluator = CODE_START, .evaluator_size = IMAGE_SIZE};
    python_old_layout(MIN(9 + choice, 12), &python.layout);
    if (9 + choice > 12) { /* as with free threading */
        python.layout.minor = 14;
        python.layout.frame.copy_index = 64;
        python.layout.code.copies = 184;
    }
    visit_twice(&python_runtime, &python, visit);
}

/* Each field is a word, at the place of its number. A static one counts from ROOT. */
static void visit_hotspot(bool is_new, struct visit *visit) {
    struct hotspot hotspot = {0};
    for (size_t i = 0; i < TABLE_PARTS; i++)
        hotspot.field_table[i] = hotspot.type_table[i] = ROOT + (CALL_STUB_RETURN + 1 + i) * WORD;
    hotspot_read_layout(&hotspot, visit->memory);
    hotspot.layout = (struct hotspot_layout){is_new ? 25 : 11, .sizes = {16, 256, 256, 256}};
    for (size_t i = 0; i < HOTSPOT_FIELD_COUNT; i++)
        hotspot.layout.fields[i] =
            (struct hotspot_place){i * WORD + (i <= CALL_STUB_RETURN ? ROOT : 0), WORD};
    hotspot.layout.fields[is_new ? NMETHOD_METADATA_OFFSET : NMETHOD_IMMUTABLE_DATA].size = 0;
    visit_twice(&hotspot_runtime, &hotspot, visit);
}

static void visit_v8(bool has_streams, struct visit *visit) {
    struct v8 v8 = {{.header_size = 64,
                     .code_data = 16,
                     .code_positions = 24,
                     .code_flags = 48,
                     .code_size = 40,
                     .literals_index = 0,
                     .inlining_index = 2,
                     .bytecode_positions = 24,
                     .function_shared = 24,
                     .shared_name = 16,
                     .shared_script = 32,
                     .bytecode_data = 56,
                     .scope_locals_index = 2,
                     .scope_first_index = 3,
                     .baseline_kind = 10,
                     .code_type = 128,
                     .stream_type = has_streams ? 129 : 0,
                     .bytecode_type = 130,
                     .shared_type = 131,
                     .scope_type = 132,
                     .script_type = 133}};
    memset(v8.layout.bytecode_sizes, 2, sizeof v8.layout.bytecode_sizes);
    visit_twice(&v8_runtime, &v8, visit);
}

void fuzz_runtimes(struct cursor input) {
    enum { PYTHONS = 5, OTHERS = 2 };
    unsigned choice = cursor_u8(&input) % (PYTHONS + 2 * OTHERS);
    memset(image, 0, sizeof image);
    cursor_copy(&input, image, MIN(cursor_left(&input), sizeof image));
    uint64_t registers[REGISTER_COUNT];
    memcpy(registers, image + STACK_SIZE, sizeof registers);
    registers[REGISTER_SP] = STACK_START;
    perch_record_sample sample = {.user_registers = {.mask = (1 << REGISTER_COUNT) - 1, registers},
                                  .stack = image,
                                  .stack_size = STACK_SIZE};
    struct mapping code = {CODE_START, CODE_END, .binary = &(struct binary){.key = {BINARY_JIT}},
                           .executable = true};
    AUTO_FREE struct memory *memory = calloc(1, sizeof *memory);
    struct visit visit = {memory, managed_names_new(), &sample, .tid = 1,
                          .space = &(struct space){1, {&code, 1}}};
    if (!memory || !visit.names)
        abort();
    memory->fetch = fetch;
    if (choice < PYTHONS)
        visit_python(choice, &visit);
    else if (choice < PYTHONS + OTHERS)
        visit_hotspot(choice % 2, &visit);
    else
        visit_v8(choice % 2, &visit);
    managed_names_free(visit.names);
}

#include "support/scene.h"

#include <dlfcn.h>
#include <elf.h>
#include <gnu/libc-version.h>
#include <linux/perf_event.h>

#include "base/file.h"
#include "support/testing.h"

/* The file is one segment at vaddr 0, with these parts. */
enum { CODE = 0x1000, FUNCTION_SIZE = 0x40, CFI_HEADER = 0x2000, CFI = 0x2010, FILE_SIZE = 0x4000 };
enum { LOAD_IP = 0x10000000 };

struct scene *scene_new(const struct arch *arch) {
    struct scene *scene = calloc(1, sizeof *scene);
    assert_non_null(scene);
    scene->arch = arch;
    scene->end_word = 128;
    return scene;
}

void scene_free(struct scene **variable) {
    struct scene *scene = *variable;
    unwinder_free(scene->unwinder);
    binary_set_free(scene->binaries);
    vec_free(&scene->space.mappings);
    out_free(&scene->code);
    out_free(&scene->cfi);
    unlink(scene->path);
    free(scene);
}

static void trap_until(struct scene *scene, size_t size) {
    out_repeat(&scene->code, scene->arch->link ? 0 : (char)0xcc, size - scene->code.size);
}

uint64_t scene_code(struct scene *scene, struct bytes code) {
    size_t start = scene->code.size;
    out_bytes(&scene->code, code.start, code.size);
    trap_until(scene, start + FUNCTION_SIZE);
    return LOAD_IP + CODE + start;
}

static uint64_t add_function(struct scene *scene, struct bytes program, bool is_signal_frame) {
    const struct arch *arch = scene->arch;
    size_t start = scene->code.size;
    struct bytes call = arch->link ? BYTES(1, 0, 0, 0x94) : BYTES(0xe8, 1, 0, 0, 0);
    trap_until(scene, start + AFTER_CALL - call.size);
    out_bytes(&scene->code, call.start, call.size);
    trap_until(scene, start + FUNCTION_SIZE);

    struct made_function function = {
        CODE + start,
        FUNCTION_SIZE,
        arch->link ? BYTES(DW_CFA_def_cfa, arch->sp, 0)
                   : BYTES(DW_CFA_def_cfa, arch->sp, arch->word_size, DW_CFA_offset | arch->ip, 1),
        program,
        arch->link ? arch->link : arch->ip,
        is_signal_frame};
    struct cfi_section section = {CFI_EH_FRAME, arch->word_size, .entries_vaddr = CFI};
    write_cfi(&scene->cfi, &section, &function);
    return LOAD_IP + function.start;
}

uint64_t scene_function(struct scene *scene, struct bytes cfi_program) {
    return add_function(scene, cfi_program, false);
}

uint64_t scene_signal_trampoline(struct scene *scene, struct bytes cfi_program) {
    return add_function(scene, cfi_program, true);
}

uint64_t scene_outermost(struct scene *scene) {
    const struct arch *arch = scene->arch;
    return scene_function(scene, BYTES(DW_CFA_undefined, arch->link ? arch->link : arch->ip));
}

uint64_t scene_address(const struct scene *scene, size_t word) {
    return SCENE_STACK + word * scene->arch->word_size;
}

static void write_segment(struct out *file, size_t word, uint32_t type, size_t start, size_t size) {
    out_u32(file, type);
    if (word == 8)
        out_u32(file, PF_R | PF_X);
    const size_t fields[] = {start, start, start, size, size};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        write_word(file, fields[i], word);
    out_repeat(file, 0, 8);
}

static void write_headers(const struct scene *scene, struct out *file) {
    enum { SEGMENTS = 0x40 };
    size_t word = scene->arch->word_size;
    out_bytes(file, (char[EI_NIDENT]){ELFMAG0, 'E', 'L', 'F', word / 4, ELFDATA2LSB, 1}, EI_NIDENT);
    out_u16(file, ET_DYN);
    out_u16(file, scene->arch->machine);
    out_u32(file, EV_CURRENT);
    write_word(file, scene->entry ? scene->entry - LOAD_IP : 0, word);
    write_word(file, SEGMENTS, word);
    out_repeat(file, 0, word + 6); /* no sections, flags or size */
    out_u16(file, word == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));
    out_u16(file, 2);
    out_repeat(file, 0, SEGMENTS - file->size);
    write_segment(file, word, PT_LOAD, 0, FILE_SIZE);
    write_segment(file, word, PT_GNU_EH_FRAME, CFI_HEADER, CFI - CFI_HEADER);
}

static void write_file(struct scene *scene) {
    AUTO_OUT struct out file = {0};
    write_headers(scene, &file);
    out_repeat(&file, 0, CODE - file.size);
    out_bytes(&file, scene->code.bytes, scene->code.size);
    out_repeat(&file, 0, CFI_HEADER - file.size);
    out_bytes(&file, (uint8_t[]){1, DW_EH_PE_udata4, DW_EH_PE_omit, DW_EH_PE_omit}, 4);
    out_u32(&file, CFI);
    out_repeat(&file, 0, CFI - file.size);
    out_bytes(&file, scene->cfi.bytes, scene->cfi.size);
    out_repeat(&file, 0, FILE_SIZE - file.size);

    strcpy(scene->path, "/tmp/perch-scene-XXXXXX");
    AUTO_CLOSE int fd = mkstemp(scene->path);
    assert_int_equal(file_write_all(fd, file.bytes, file.size), 0);
}

static void map(struct scene *scene, uint64_t ip, enum binary_kind kind, const char *path) {
    struct binary *binary = binary_set_intern(scene->binaries, &(struct binary_key){kind, path});
    assert_true(vec_push(&scene->space.mappings,
                         (struct mapping){ip, ip + FILE_SIZE, 0, binary, .executable = true}));
}

static void load(struct scene *scene) {
    write_file(scene);
    scene->binaries = binary_set_new(&(struct binary_search){0});
    scene->space.id = 1;
    map(scene, LOAD_IP, BINARY_FILE, scene->path);
    map(scene, SCENE_JIT, BINARY_JIT, "/nowhere/perf-1.map");
    map(scene, SCENE_MISSING, BINARY_FILE, "/nowhere/libgone.so");
    scene->unwinder = unwinder_new(scene->arch->link ? "aarch64" : "x86_64", !scene->no_stitch);
}

void scene_unwind(struct scene *scene, uint64_t ip) {
    const struct arch *arch = scene->arch;
    if (!scene->unwinder)
        load(scene);
    scene->registers[arch->ip] = ip;
    scene->registers[arch->sp] = scene_address(scene, scene->first_word);
    uint64_t values[CFI_REGISTER_COUNT] = {0};
    for (size_t i = 0; i < arch->register_count; i++)
        values[arch->perf_numbers[i]] = scene->registers[i];

    AUTO_OUT struct out stack = {0};
    for (size_t i = scene->first_word; i < scene->end_word; i++)
        write_word(&stack, scene->words[i], arch->word_size);
    uint64_t chain[2 + COUNT_OF(scene->chain)] = {PERF_CONTEXT_USER, ip};
    size_t length = 2;
    for (; scene->chain[length - 2]; length++)
        chain[length] = scene->chain[length - 2];

    uint64_t abi = arch->word_size == 8 ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32;
    perch_record_sample sample = {
        .user_registers = {abi, (UINT64_C(1) << CFI_REGISTER_COUNT) - 1, values},
        .stack = (const uint8_t *)stack.bytes,
        .stack_size = stack.size,
        .chain = chain,
        .chain_count = length};
    struct unwind_input input = {&scene->space, &sample, false, scene->thread};
    assert_true(unwind(scene->unwinder, &input, &scene->result));
}

void scene_check(struct scene *scene, uint64_t ip, perch_stack_state state,
                 const uint64_t *callers) {
    scene_unwind(scene, ip);
    const struct unwind_result *result = &scene->result;
    assert_int_equal(result->frames[0].ip, ip);
    for (size_t i = 1; i < result->count; i++)
        assert_int_equal(result->frames[i].ip, *callers++);
    assert_int_equal(*callers, 0);
    assert_int_equal(result->state, state);
}

struct binary *own_c_library(struct binary_set *set, const struct arch **arch) {
    Dl_info library;
    assert_true(dladdr(gnu_get_libc_version(), &library));
    struct binary *binary =
        binary_set_intern(set, &(struct binary_key){BINARY_FILE, library.dli_fname});
    const struct image *image = binary_image(binary);
    *arch = image->machine == EM_AARCH64 ? &arch_aarch64
            : image->is_64_bit           ? &arch_x86_64
                                         : &arch_i386;
    return binary;
}

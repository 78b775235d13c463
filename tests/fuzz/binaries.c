#include <elf.h>

#include "binary/files.h"
#include "binary/jit_formats.h"
#include "fuzz/targets.h"
#include "unwind/generated.h"

static void read_jit_file(struct cursor input, bool is_dump) {
    struct jit_file file = {0};
    struct jitdump_format format = {0};
    struct codes codes = {0};
    const char *path = fuzz_file(input);
    AUTO_CLOSE int fd = file_open_regular(path);
    if (jit_file_hold(&file, fd, path) < 0)
        abort();
    for (int pass = 0; pass < 2; pass++) { /* the second starts where the first stopped */
        if (is_dump)
            jitdump_read(&file, &format, &codes);
        else
            perf_map_read(&file, &codes);
    }
    vec_each (code, &codes.all)
        codes_find(&codes, code->epoch.end - 1, code->epoch.time);
    codes_free(&codes);
    jit_file_release(&file);
}

void fuzz_jitdump(struct cursor input) {
    read_jit_file(input, true);
}

void fuzz_perf_map(struct cursor input) {
    read_jit_file(input, false);
}

static bool read_register(void *context, uint64_t number, uint64_t *value) {
    (void)context;
    *value = number * UINT64_C(0x0800000000000000);
    return number < CFI_REGISTER_COUNT;
}

static bool read_memory(void *context, uint64_t address, size_t size, uint64_t *value) {
    (void)context;
    *value = ~address;
    return address % 64 != size;
}

static void evaluate(const struct cfi_rule *rule, uint8_t word_size) {
    const struct cfi_frame frame = {NULL, read_register, read_memory, word_size};
    uint64_t cfa = 0x7000, result;
    if (rule->kind == CFI_AT_EXPRESSION || rule->kind == CFI_IS_EXPRESSION)
        cfi_evaluate(rule, &frame, &cfa, &result);
}

static void run_function(const struct cfi_function *function, uint64_t vaddr) {
    struct cfi_row row;
    if (!cfi_row_at(function, vaddr, &row))
        return;
    evaluate(&row.cfa, function->encoding.word_size);
    for (size_t i = 0; i < CFI_REGISTER_COUNT; i++)
        evaluate(&row.registers[i], function->encoding.word_size);
}

/* The first byte gives the word size and the format. The rest serves as an expression, as a
 * function's program, and as a section. */
void fuzz_cfi(struct cursor input) {
    uint8_t choice = cursor_u8(&input), word_size = choice & 1 ? 4 : 8;
    struct cursor bytes = cursor_slice(&input, cursor_left(&input));
    evaluate(&(struct cfi_rule){CFI_IS_EXPRESSION, bytes.size, 0, bytes.bytes}, word_size);

    struct cfi_function function = {
        .end = 0x100,
        .code_factor = 1,
        .data_factor = -word_size,
        .encoding = {.word_size = word_size, .section = bytes.bytes},
        .common_program = cursor_over(NULL, 0, false),
        .program = bytes,
    };
    run_function(&function, function.end - 1);

    const struct cfi_section section = {choice & 2 ? CFI_DEBUG_FRAME : CFI_EH_FRAME, word_size,
                                        bytes};
    struct cfi *cfi = cfi_new(&section);
    for (uint64_t vaddr = 0; vaddr < 0x100; vaddr += 0x20)
        if (cfi_find(cfi, vaddr, &function))
            run_function(&function, vaddr);
    cfi_free(cfi);
}

static void look_up(struct binary *binary, const struct image *image, uint64_t vaddr) {
    uint64_t offset;
    struct place place;
    struct cfi_function function;
    struct go_frame go_frame;
    if (image_vaddr_to_offset(image, vaddr, &offset)) {
        binary_prepare_names(binary, &offset, vaddr % 2, NAME_INLINES | NAME_LINES, 1);
        binary_name(binary, offset, 0, NAME_INLINES | NAME_LINES, &place);
    }
    if (binary_find_cfi(binary, vaddr, &function))
        run_function(&function, vaddr);
    binary_go_frame(binary, vaddr, &go_frame);
}

/* Names addresses all over the file's code, from its symbols and DWARF, and finds their CFI. */
void fuzz_elf(struct cursor input) {
    enum { ADDRESSES_PER_SECTION = 24 };
    struct binary_set *set = binary_set_new(&(struct binary_search){.may_map = input.size % 2});
    struct binary *binary =
        binary_set_intern(set, &(struct binary_key){BINARY_FILE, fuzz_file(input)});
    const struct image *image = binary_image(binary);
    for (size_t i = 0; image && i < image->sections.count; i++) {
        const struct section *section = &image->sections.items[i];
        for (uint64_t j = 0; section->flags & SHF_EXECINSTR && j < ADDRESSES_PER_SECTION; j++)
            look_up(binary, image, section->vaddr + section->size * j / ADDRESSES_PER_SECTION);
    }
    binary_set_free(set);
}

/* The input follows a page of something else, as a library does in an archive. */
void fuzz_archive(struct cursor input) {
    enum { PAGE = 4096, ADDRESSES = 48 };
    AUTO_OUT struct out file = out_to_memory();
    out_repeat(&file, 'x', PAGE);
    out_bytes(&file, input.bytes, input.size);
    struct binary_set *set = binary_set_new(&(struct binary_search){0});
    const char *path = fuzz_file(cursor_over(file.bytes, file.size, false));
    struct binary *binary = binary_set_intern(set, &(struct binary_key){BINARY_FILE, path});
    for (uint64_t i = 0; i < ADDRESSES; i++) {
        uint64_t offset = file.size * i / ADDRESSES;
        binary_name(binary, offset, 0, NAME_INLINES | NAME_LINES, &(struct place){0});
        binary_vaddr(binary, offset, &offset);
    }
    binary_set_free(set);
}

/* Finds rules in the unwinding records and the code of a jitdump, where the seeds have theirs. */
void fuzz_generated(struct cursor input) {
    enum { START = 0x1000, SIZE = 0x20 };
    struct binary_set *set = binary_set_new(&(struct binary_search){0});
    struct binary *binary = binary_set_intern(set, &(struct binary_key){BINARY_JIT, "/nowhere"});
    binary_add_jitdump(binary, fuzz_file(input));
    const struct mapping mapping = {START, START + SIZE, START, binary};
    for (uint64_t ip = START; ip < START + SIZE; ip++)
        rule_of_generated(&arch_x86_64, &mapping, ip, ip % 2,
                          binary_version(binary, ip, UINT64_MAX / 2), &(struct rule){0});
    binary_set_free(set);
}

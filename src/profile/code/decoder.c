#include "profile/code/decoder.h"

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <stdio.h>

#include "base/error.h"
#include "unwind/x86_decode.h"

#define QUOTED(number) #number
#define LIBRARY_NAME(major) "libcapstone.so." QUOTED(major)

enum { LONGEST_INSTRUCTION = 15, AARCH64_INSTRUCTION = 4 };

/* Linking the library would relocate its tables at every start. */
struct capstone {
    __typeof__(cs_open) *open;
    __typeof__(cs_option) *option;
    __typeof__(cs_malloc) *malloc;
    __typeof__(cs_disasm_iter) *disasm_iter;
    __typeof__(cs_free) *free;
    __typeof__(cs_close) *close;
};

struct decoder {
    struct capstone cs;
    uint16_t machine;
    csh handle;
    cs_insn *instruction;
};

static bool load_library(struct capstone *cs) {
    void *handle = dlopen(LIBRARY_NAME(CS_API_MAJOR), RTLD_NOW);
    if (!handle)
        return false;
    cs->open = dlsym(handle, "cs_open");
    cs->option = dlsym(handle, "cs_option");
    cs->malloc = dlsym(handle, "cs_malloc");
    cs->disasm_iter = dlsym(handle, "cs_disasm_iter");
    cs->free = dlsym(handle, "cs_free");
    cs->close = dlsym(handle, "cs_close");
    return cs->open && cs->option && cs->malloc && cs->disasm_iter && cs->free && cs->close;
}

static bool start(struct decoder *decoder) {
    const struct capstone *cs = &decoder->cs;
    bool is_x86 = decoder->machine != EM_AARCH64;
    cs_mode mode = !is_x86 ? CS_MODE_ARM : decoder->machine == EM_386 ? CS_MODE_32 : CS_MODE_64;
    if (cs->open(is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64, mode, &decoder->handle) != CS_ERR_OK)
        return false;
    /* As perf, objdump and gdb write it. */
    if (is_x86)
        cs->option(decoder->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    return (decoder->instruction = cs->malloc(decoder->handle));
}

int decoder_open(uint16_t machine, struct decoder **result, perch_error *error) {
    if (machine != EM_X86_64 && machine != EM_386 && machine != EM_AARCH64)
        return fail(error, PERCH_UNSUPPORTED,
                    "only x86 and aarch64 code is disassembled, and this is for ELF machine %u",
                    machine);
    struct capstone cs;
    errno = 0;
    if (!load_library(&cs))
        return errno == ENOMEM ? fail_memory(error)
                               : fail(error, PERCH_UNSUPPORTED,
                                      "disassembly needs Capstone; install it (%s)", dlerror());
    struct decoder *decoder = malloc(sizeof *decoder);
    if (!decoder)
        return fail_memory(error);
    *decoder = (struct decoder){cs, machine};
    if (!start(decoder)) {
        decoder_close(decoder);
        return fail_memory(error);
    }
    *result = decoder;
    return 0;
}

void decoder_close(struct decoder *decoder) {
    if (!decoder)
        return;
    if (decoder->instruction)
        decoder->cs.free(decoder->instruction, 1);
    if (decoder->handle)
        decoder->cs.close(&decoder->handle);
    free(decoder);
}

static enum instruction_kind x86_kind(const char *mnemonic) {
    const char *prefix_end = strrchr(mnemonic, ' ');
    const char *word = prefix_end ? prefix_end + 1 : mnemonic;
    if (word[0] == 'j' || text_starts_with(word, "loop"))
        return INSTRUCTION_JUMP;
    if (text_starts_with(word, "call"))
        return INSTRUCTION_CALL;
    return text_starts_with(word, "ret") ? INSTRUCTION_RETURN : INSTRUCTION_PLAIN;
}

static enum instruction_kind aarch64_kind(const char *mnemonic) {
    if (text_list_has("b,br,cbz,cbnz,tbz,tbnz", mnemonic) || text_starts_with(mnemonic, "b."))
        return INSTRUCTION_JUMP;
    if (text_equal(mnemonic, "bl") || text_starts_with(mnemonic, "blr"))
        return INSTRUCTION_CALL;
    return text_starts_with(mnemonic, "ret") ? INSTRUCTION_RETURN : INSTRUCTION_PLAIN;
}

/* A target is the last operand: "0x1234", "#0x1234", or a slot as in "*0x12(%rip)". */
static void find_target(struct decoded *decoded, uint64_t next_vaddr) {
    char *blank = strrchr(decoded->operands, ' '), *end;
    char *last = blank ? blank + 1 : decoded->operands;
    const char *digits = last + (*last == '#' || *last == '*');
    uint64_t number = strtoull(digits, &end, 0);
    if (*last == '*' && text_equal(end, "(%rip)")) {
        decoded->target = TARGET_IN_SLOT;
        decoded->address = next_vaddr + number;
    } else if (*last != '*' && end > digits && !*end) {
        decoded->target = TARGET_DIRECT;
        decoded->address = number;
        *last = '\0';
    }
}

/* Capstone lacks some AVX-512 instructions that the C library's string functions use. The
 * unwinder knows their lengths, which keeps those after them right. */
static void decode_x86_bytes(struct cursor code, bool is_64_bit, struct decoded *decoded) {
    struct cursor rest = code;
    bool is_known = x86_decode(&rest, is_64_bit).flow != FLOW_LOST;
    decoded->size = is_known ? (uint32_t)(rest.at - code.at) : 1;
    snprintf(decoded->mnemonic, sizeof decoded->mnemonic, ".byte");
    for (size_t i = 0, used = 0; i < decoded->size; i++)
        used += (size_t)snprintf(decoded->operands + used, sizeof decoded->operands - used,
                                 "%s0x%02x", i ? "," : "", cursor_u8(&code));
}

static void decode_aarch64_word(struct cursor code, struct decoded *decoded) {
    decoded->size = (uint32_t)MIN(cursor_left(&code), AARCH64_INSTRUCTION);
    snprintf(decoded->mnemonic, sizeof decoded->mnemonic, ".inst");
    snprintf(decoded->operands, sizeof decoded->operands, "0x%08x", cursor_u32(&code));
}

void decoder_next(struct decoder *decoder, struct cursor *code, uint64_t vaddr,
                  struct decoded *decoded) {
    struct cursor window =
        cursor_range(code, code->at, MIN(cursor_left(code), LONGEST_INSTRUCTION));
    window.big_endian = false;
    const uint8_t *bytes = window.bytes;
    size_t size = window.size;
    cs_insn *found = decoder->instruction;
    bool is_x86 = decoder->machine != EM_AARCH64;
    *decoded = (struct decoded){0};
    if (decoder->cs.disasm_iter(decoder->handle, &bytes, &size, &vaddr, found)) {
        decoded->size = found->size;
        decoded->kind = is_x86 ? x86_kind(found->mnemonic) : aarch64_kind(found->mnemonic);
        snprintf(decoded->mnemonic, sizeof decoded->mnemonic, "%s", found->mnemonic);
        snprintf(decoded->operands, sizeof decoded->operands, "%s", found->op_str);
    } else if (is_x86) {
        decode_x86_bytes(window, decoder->machine == EM_X86_64, decoded);
    } else {
        decode_aarch64_word(window, decoded);
    }
    if (decoded->kind == INSTRUCTION_JUMP || decoded->kind == INSTRUCTION_CALL)
        find_target(decoded, vaddr);
    cursor_skip(code, decoded->size);
}

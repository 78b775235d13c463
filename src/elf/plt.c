/* Linkers order and size stubs in many ways. But each jumps through a slot of the global offset
 * table, and the slot's relocation says what it will hold. */
#include "elf/plt.h"

#include <elf.h>

#include "base/map.h"
#include "elf/symtab.h"

struct plt {
    const struct image *image;
    struct symbols *stubs;
    struct map stub_by_slot; /* to an index plus one */
};

static bool is_plt(const struct section *section) {
    return text_starts_with(section->name, ".plt") || text_equal(section->name, ".iplt");
}

bool plt_contains(const struct image *image, uint64_t vaddr) {
    vec_each (section, &image->sections)
        if (vaddr - section->vaddr < section->size && is_plt(section))
            return true;
    return false;
}

static bool add_stub(struct plt *plt, uint64_t start, uint32_t size, uint64_t slot) {
    return vec_push(&plt->stubs->all, (struct symbol){start, "", size}) &&
           map_put(&plt->stub_by_slot, slot, plt->stubs->all.count);
}

/* The two opcode bytes of "jmp *SLOT" and of 32-bit x86's "jmp *SLOT(%ebx)", as one number. */
enum { X86_JUMP = 0x25ff, X86_JUMP_BY_GOT = 0xa3ff };

static uint16_t x86_opcode_at(struct cursor code, size_t offset) {
    cursor_seek(&code, offset);
    return cursor_u16(&code);
}

static bool is_x86_jump(uint16_t opcode) {
    return opcode == X86_JUMP || opcode == X86_JUMP_BY_GOT;
}

static uint64_t x86_slot(const struct image *image, struct cursor stub, uint64_t start) {
    while (cursor_left(&stub) && !is_x86_jump(x86_opcode_at(stub, stub.at)))
        cursor_skip(&stub, 1);
    uint16_t opcode = cursor_u16(&stub);
    uint64_t operand = (uint64_t)cursor_signed(&stub, 4), got = 0;
    if (stub.failed)
        return 0;
    if (image->machine == EM_X86_64)
        return start + stub.at + operand;
    if (opcode == X86_JUMP_BY_GOT && !image_section(image, ".got.plt", &got).size)
        image_section(image, ".got", &got);
    return (uint32_t)(got + operand);
}

static bool read_x86_stubs(struct plt *plt, struct cursor code, uint64_t vaddr) {
    enum { SHORT_STUB = 8, LONG_STUB = 16 };
    bool are_short = code.size == SHORT_STUB || (is_x86_jump(x86_opcode_at(code, 0)) &&
                                                 is_x86_jump(x86_opcode_at(code, SHORT_STUB)));
    uint32_t size = are_short ? SHORT_STUB : LONG_STUB;
    for (; cursor_left(&code) >= size; vaddr += size) {
        uint64_t slot = x86_slot(plt->image, cursor_slice(&code, size), vaddr);
        if (slot && !add_stub(plt, vaddr, size, slot))
            return false;
    }
    return true;
}

/* A stub is: [bti c;] adrp x16, PAGE; ldr x17, [x16, OFFSET]; add; [authenticate;] br x17. */
static bool read_aarch64_stubs(struct plt *plt, struct cursor code, uint64_t vaddr) {
    const uint32_t adrp_x16 = 0x90000010, adrp_mask = 0x9f00001f, br_x17 = 0xd61f0220;
    const uint32_t ldr_x17 = 0xf9400211, ldr_mask = 0xffc003ff, bti_c = 0xd503245f;
    uint64_t start = vaddr, slot = 0;
    code.big_endian = false;
    for (uint32_t previous = 0; cursor_left(&code); vaddr += sizeof previous) {
        uint32_t instruction = cursor_u32(&code);
        if ((instruction & adrp_mask) == adrp_x16) {
            uint64_t pages = (instruction >> 5 & 0x7ffff) << 2 | (instruction >> 29 & 3);
            uint64_t sign = 1 << 20;
            start = previous == bti_c ? vaddr - sizeof previous : vaddr;
            slot = ((vaddr >> 12) + (pages ^ sign) - sign) << 12;
        } else if ((instruction & ldr_mask) == ldr_x17) {
            slot += (instruction >> 10 & 0xfff) * sizeof slot;
        } else if (instruction == br_x17 &&
                   !add_stub(plt, start, (uint32_t)(vaddr + sizeof instruction - start), slot)) {
            return false;
        }
        previous = instruction;
    }
    return true;
}

static bool read_stubs(struct plt *plt, const struct section *section) {
    struct cursor code = image_content(plt->image, section);
    switch (plt->image->machine) {
    case EM_X86_64:
    case EM_386:
        return read_x86_stubs(plt, code, section->vaddr);
    case EM_AARCH64:
        return read_aarch64_stubs(plt, code, section->vaddr);
    default:
        return true;
    }
}

static void name_stubs(struct plt *plt, const struct section *relocations,
                       struct symbols *functions) {
    const struct image *image = plt->image;
    struct elf_table imports = elf_table_open(image, ".dynsym");
    for (struct cursor entries = image_content(image, relocations); cursor_left(&entries);) {
        uint64_t stub = map_get(&plt->stub_by_slot, image_word(image, &entries));
        uint64_t info = image_word(image, &entries);
        uint64_t addend = relocations->type == SHT_RELA ? image_word(image, &entries) : 0;
        if (!stub)
            continue;
        /* Without a symbol, the addend is a resolver, which bears its function's name. */
        uint64_t import = image->is_64_bit ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
        const struct symbol *resolver = import ? NULL : symbols_find(functions, addend);
        plt->stubs->all.items[stub - 1].name =
            resolver && resolver->name ? resolver->name : elf_table_get(&imports, import).name;
    }
}

bool plt_read(const struct image *image, struct symbols *functions, struct symbols *stubs) {
    struct plt plt = {image, stubs};
    bool ok = true;
    vec_each (section, &image->sections)
        if (is_plt(section))
            ok = ok && read_stubs(&plt, section);
    vec_each (section, &image->sections)
        if (ok && section->flags & SHF_ALLOC &&
            (section->type == SHT_RELA || section->type == SHT_REL))
            name_stubs(&plt, section, functions);
    map_free(&plt.stub_by_slot);
    return ok && symbols_sort(stubs);
}

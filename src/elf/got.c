#include "elf/got.h"

#include <elf.h>

#include "elf/symtab.h"

static bool find_in(const struct image *image, const struct section *relocations, uint64_t slot,
                    struct got_entry *entry) {
    for (struct cursor rest = image_content(image, relocations); cursor_left(&rest);) {
        uint64_t place = image_word(image, &rest), info = image_word(image, &rest);
        uint64_t addend = image_word(image, &rest);
        if (place != slot || rest.failed)
            continue;
        struct elf_table imports = elf_table_open(image, ".dynsym");
        uint64_t import = image->is_64_bit ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
        *entry = (struct got_entry){elf_table_get(&imports, import).name, addend};
        return true;
    }
    return false;
}

/* A pointer in any other section is a variable, and its relocation only its first value. */
static bool is_in_got(const struct image *image, uint64_t slot) {
    vec_each (section, &image->sections)
        if (slot - section->vaddr < section->size && text_starts_with(section->name, ".got"))
            return true;
    return false;
}

bool got_find(const struct image *image, uint64_t slot, struct got_entry *entry) {
    if (!is_in_got(image, slot))
        return false;
    vec_each (section, &image->sections)
        if (section->type == SHT_RELA && section->flags & SHF_ALLOC &&
            find_in(image, section, slot, entry))
            return true;
    return false;
}

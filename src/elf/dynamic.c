#include "elf/dynamic.h"

#include <elf.h>

/* The addresses and sizes that the dynamic segment gives. */
struct dynamic {
    uint64_t symbols, names, names_size, hash, gnu_hash;
};

static struct dynamic read_dynamic(const struct image *image) {
    struct dynamic dynamic = {0};
    struct cursor entries = image_segment(image, PT_DYNAMIC, NULL);
    for (uint64_t tag; (tag = image_word(image, &entries)) != DT_NULL;) {
        uint64_t value = image_word(image, &entries);
        if (tag == DT_SYMTAB)
            dynamic.symbols = value;
        else if (tag == DT_STRTAB)
            dynamic.names = value;
        else if (tag == DT_STRSZ)
            dynamic.names_size = value;
        else if (tag == DT_HASH)
            dynamic.hash = value;
        else if (tag == DT_GNU_HASH)
            dynamic.gnu_hash = value;
    }
    return dynamic;
}

/* The chains follow the order of the symbols, so the last one ends at the last symbol. */
static uint64_t count_in_gnu_hash(const struct image *image, uint64_t vaddr) {
    enum { HEADER_SIZE = 16, WORD = sizeof(uint32_t) };
    struct cursor header = image_range(image, vaddr, HEADER_SIZE);
    uint64_t bucket_count = cursor_u32(&header), first = cursor_u32(&header), last = 0;
    vaddr += HEADER_SIZE + (uint64_t)cursor_u32(&header) * (image->is_64_bit ? 8 : 4);
    for (struct cursor buckets = image_range(image, vaddr, bucket_count * WORD);
         cursor_left(&buckets);) {
        uint64_t start = cursor_u32(&buckets);
        last = MAX(last, start);
    }
    if (last < first)
        return first;
    struct cursor chain = image_at(image, vaddr + (bucket_count + last - first) * WORD);
    while (!(cursor_u32(&chain) & 1) && !chain.failed)
        last++;
    return last + 1;
}

/* Only a hash table says how many symbols there are. */
static uint64_t count_symbols(const struct image *image, const struct dynamic *dynamic) {
    if (dynamic->gnu_hash)
        return count_in_gnu_hash(image, dynamic->gnu_hash);
    struct cursor header = image_range(image, dynamic->hash, 2 * sizeof(uint32_t));
    cursor_u32(&header); /* the number of buckets */
    return dynamic->hash ? cursor_u32(&header) : 0;
}

static bool add_section(struct image *image, struct section section) {
    return !image_vaddr_to_offset(image, section.vaddr, &section.offset) ||
           vec_push(&image->sections, section);
}

bool dynamic_add_sections(struct image *image) {
    struct dynamic dynamic = read_dynamic(image);
    uint64_t entry_size = image->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    if (!dynamic.symbols || !dynamic.names)
        return true;
    image->has_made_up_sections = true;
    bool ok = add_section(image, (struct section){".dynstr", SHT_STRTAB, .vaddr = dynamic.names,
                                                  .size = dynamic.names_size});
    if (image->sections.count)
        ok = add_section(
            image, (struct section){".dynsym", SHT_DYNSYM, .link = 0, .vaddr = dynamic.symbols,
                                    .size = count_symbols(image, &dynamic) * entry_size});
    vec_each (segment, &image->segments)
        if (ok && segment->type == PT_LOAD && segment->flags & PF_X)
            ok = add_section(
                image, (struct section){".text", SHT_PROGBITS, .flags = SHF_ALLOC | SHF_EXECINSTR,
                                        .vaddr = segment->vaddr, .size = segment->file_size});
    return ok;
}

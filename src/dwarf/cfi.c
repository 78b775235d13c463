/* Finds the entry of .eh_frame or .debug_frame that covers an address. */
#include "dwarf/cfi.h"

#include <dwarf.h>
#include <elf.h>

enum { FORM_TYPE_BITS = 0x0f, FORM_BASE_BITS = 0x70 };

/* The one layout of .eh_frame_hdr's table that linkers write: pairs of 32-bit offsets. */
enum { HEADER_VERSION = 1, TABLE_FORM = DW_EH_PE_datarel | DW_EH_PE_sdata4, TABLE_PAIR_SIZE = 8 };

struct index_entry {
    uint64_t start;
    uint64_t offset; /* of the function's entry in the section */
};

struct cfi {
    struct cfi_section section;
    size_t count;                  /* of functions, which are sorted by their start in... */
    struct cursor table;           /* ...the linker's table, */
    VEC(struct index_entry) index; /* or else in ours */
};

/* A CIE or an FDE. */
struct entry {
    bool is_common;
    uint64_t common_offset; /* where an FDE's CIE is */
    struct cursor body;
};

static uint64_t read_number(struct cursor *cursor, uint8_t form, uint8_t word_size) {
    switch (form & FORM_TYPE_BITS) {
    case DW_EH_PE_absptr:
        return cursor_unsigned(cursor, word_size);
    case DW_EH_PE_uleb128:
        return cursor_uleb(cursor);
    case DW_EH_PE_udata2:
        return cursor_u16(cursor);
    case DW_EH_PE_udata4:
        return cursor_u32(cursor);
    case DW_EH_PE_sleb128:
        return cursor_sleb(cursor);
    case DW_EH_PE_sdata2:
        return cursor_signed(cursor, 2);
    case DW_EH_PE_sdata4:
        return cursor_signed(cursor, 4);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(cursor);
    default:
        cursor_fail(cursor);
        return 0;
    }
}

uint64_t cfi_read_address(struct cursor *cursor, const struct cfi_encoding *encoding) {
    uint64_t here = encoding->section_vaddr + (cursor->bytes + cursor->at - encoding->section);
    uint64_t address = read_number(cursor, encoding->form, encoding->word_size);
    if ((encoding->form & FORM_BASE_BITS) == DW_EH_PE_pcrel)
        address += here;
    else if ((encoding->form & FORM_BASE_BITS) != DW_EH_PE_absptr)
        cursor_fail(cursor);
    return encoding->word_size == 4 ? (uint32_t)address : address;
}

/* Steps over one entry. Returns false at the end of the section. */
static bool read_entry(struct cursor *entries, enum cfi_format format, struct entry *entry) {
    uint64_t length = cursor_u32(entries);
    bool is_long = length == DWARF3_LENGTH_64_BIT;
    if (is_long)
        length = cursor_u64(entries);
    size_t body_offset = entries->at;
    entry->body = cursor_slice(entries, length);
    if (format == CFI_EH_FRAME) {
        uint32_t distance = cursor_u32(&entry->body);
        entry->is_common = distance == 0;
        entry->common_offset = body_offset - distance;
    } else {
        entry->common_offset = cursor_unsigned(&entry->body, is_long ? 8 : 4);
        entry->is_common = entry->common_offset == (is_long ? DW_CIE_ID_64 : DW_CIE_ID_32);
    }
    return !entry->body.failed;
}

static bool read_entry_at(const struct cfi_section *section, uint64_t offset, struct entry *entry) {
    struct cursor entries = section->entries;
    cursor_seek(&entries, offset);
    return read_entry(&entries, section->format, entry);
}

/* Each letter after the "z" announces a field of `data`, or is a flag. */
static void read_augmentation(const char *letters, struct cursor data,
                              struct cfi_function *function) {
    for (; *letters; letters++) {
        if (*letters == 'R') {
            function->encoding.form = cursor_u8(&data);
        } else if (*letters == 'S') {
            function->is_signal_frame = true;
        } else if (*letters == 'L') {
            cursor_u8(&data);
        } else if (*letters == 'P') {
            uint8_t personality_form = cursor_u8(&data);
            read_number(&data, personality_form, function->encoding.word_size);
        }
    }
}

static bool read_common(const struct cfi_section *section, uint64_t offset,
                        struct cfi_function *function, bool *is_augmented) {
    enum { MAX_LETTERS = 8 };
    struct entry entry;
    if (!read_entry_at(section, offset, &entry) || !entry.is_common)
        return false;
    struct cursor *body = &entry.body;
    *function = (struct cfi_function){.encoding = {DW_EH_PE_absptr, section->word_size,
                                                   section->entries.bytes, section->entries_vaddr}};
    uint8_t version = cursor_u8(body);
    const char *letters = cursor_string(body);
    if (strlen(letters) > MAX_LETTERS)
        return false;
    if (version >= 4) {
        function->encoding.word_size = cursor_u8(body);
        cursor_u8(body); /* the size of a segment selector, which Linux does not use */
    }
    function->code_factor = cursor_uleb(body);
    function->data_factor = cursor_sleb(body);
    function->return_column = version == 1 ? cursor_u8(body) : cursor_uleb(body);
    *is_augmented = letters[0] == 'z';
    if (*is_augmented)
        read_augmentation(letters + 1, cursor_slice(body, cursor_uleb(body)), function);
    else if (strcmp(letters, "S") == 0)
        function->is_signal_frame = true;
    else if (letters[0])
        return false;
    function->common_program = *body;
    return !body->failed && function->return_column < CFI_REGISTER_COUNT;
}

static bool read_function(const struct cfi_section *section, struct entry *entry,
                          struct cfi_function *function) {
    bool is_augmented;
    if (entry->is_common || !read_common(section, entry->common_offset, function, &is_augmented))
        return false;
    struct cursor *body = &entry->body;
    const struct cfi_encoding *encoding = &function->encoding;
    function->start = cfi_read_address(body, encoding);
    function->end = function->start + read_number(body, encoding->form, encoding->word_size);
    if (is_augmented)
        cursor_skip(body, cursor_uleb(body));
    function->program = *body;
    return !body->failed;
}

/* Reads where .eh_frame is, and leaves `header` at the table. Returns the table's length, which is
 * 0 if there is none that can be searched. */
static size_t read_header(const struct cfi_section *section, struct cursor *header,
                          uint64_t *entries_vaddr) {
    struct cfi_encoding encoding = {0, section->word_size, header->bytes, section->header_vaddr};
    uint8_t version = cursor_u8(header);
    encoding.form = cursor_u8(header);
    uint8_t count_form = cursor_u8(header);
    uint8_t table_form = cursor_u8(header);
    *entries_vaddr = cfi_read_address(header, &encoding);
    uint64_t count = read_number(header, count_form, section->word_size);
    bool is_usable = version == HEADER_VERSION && table_form == TABLE_FORM &&
                     cursor_expect(header, count, TABLE_PAIR_SIZE);
    return is_usable ? count : 0;
}

static int compare_starts(const void *left, const void *right) {
    const struct index_entry *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->offset, b->offset);
}

static bool build_index(struct cfi *cfi) {
    struct cursor entries = cfi->section.entries;
    struct entry entry;
    for (size_t at = 0; read_entry(&entries, cfi->section.format, &entry); at = entries.at) {
        struct cfi_function function;
        /* Linkers leave the entries of discarded functions at address 0. */
        if (read_function(&cfi->section, &entry, &function) && function.start &&
            function.start < function.end &&
            !vec_push(&cfi->index, (struct index_entry){function.start, at}))
            return false;
    }
    vec_sort(&cfi->index, compare_starts);
    cfi->count = cfi->index.count;
    return true;
}

struct cfi *cfi_new(const struct cfi_section *section) {
    struct cfi *cfi = malloc(sizeof *cfi);
    if (!cfi)
        return NULL;
    *cfi = (struct cfi){.section = *section, .table = section->header};
    uint64_t entries_vaddr;
    if (section->header.size)
        cfi->count = read_header(section, &cfi->table, &entries_vaddr);
    if (!cfi->count && !build_index(cfi)) {
        cfi_free(cfi);
        return NULL;
    }
    return cfi;
}

struct cfi *cfi_of_image(const struct image *image, enum cfi_format format) {
    struct cfi_section section = {.format = format, .word_size = image->is_64_bit ? 8 : 4};
    const char *name = format == CFI_EH_FRAME ? ".eh_frame" : ".debug_frame";
    section.entries = image_section(image, name, &section.entries_vaddr);
    if (format == CFI_EH_FRAME)
        section.header = image_segment(image, PT_GNU_EH_FRAME, &section.header_vaddr);
    if (section.header.size) {
        /* The header is what the program itself goes by, and needs no section table. */
        struct cursor header = section.header;
        uint64_t vaddr;
        bool has_table = read_header(&section, &header, &vaddr);
        if (!section.entries.size || (has_table && vaddr != section.entries_vaddr)) {
            section.entries = image_range(image, vaddr, UINT64_MAX);
            section.entries_vaddr = vaddr;
        }
    }
    return cfi_new(&section);
}

void cfi_free(struct cfi *cfi) {
    if (cfi)
        vec_free(&cfi->index);
    free(cfi);
}

static ALWAYS_INLINE struct index_entry index_entry_at(const struct cfi *cfi, size_t i) {
    if (cfi->index.count)
        return cfi->index.items[i];
    struct cursor table = cfi->table;
    cursor_skip(&table, i * TABLE_PAIR_SIZE);
    uint64_t start = cfi->section.header_vaddr + (int32_t)cursor_u32(&table);
    uint64_t entry_vaddr = cfi->section.header_vaddr + (int32_t)cursor_u32(&table);
    return (struct index_entry){start, entry_vaddr - cfi->section.entries_vaddr};
}

bool cfi_find(const struct cfi *cfi, uint64_t vaddr, struct cfi_function *function) {
    size_t low = 0, high = cfi ? cfi->count : 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (index_entry_at(cfi, middle).start <= vaddr)
            low = middle + 1;
        else
            high = middle;
    }
    struct entry entry;
    if (!low || !read_entry_at(&cfi->section, index_entry_at(cfi, low - 1).offset, &entry) ||
        !read_function(&cfi->section, &entry, function))
        return false;
    function->next_start = low < cfi->count ? index_entry_at(cfi, low).start : UINT64_MAX;
    return function->start <= vaddr && vaddr < function->end;
}

bool cfi_find_piece(const struct cfi_section *section, uint64_t start, uint64_t distance,
                    struct cfi_function *function, uint64_t *vaddr) {
    struct cursor entries = section->entries;
    struct cfi_function last = {0};
    size_t count = 0;
    *vaddr = start + distance;
    for (struct entry entry; read_entry(&entries, section->format, &entry);) {
        if (!read_function(section, &entry, function))
            continue;
        last = *function;
        count++;
        if (count > 1 && function->start <= *vaddr && *vaddr < function->end)
            return true;
        if (count == 1 && function->start == start && *vaddr < function->end)
            return true;
    }
    /* A lone function can only be this piece, and some runtimes get its address wrong. */
    *function = last;
    *vaddr = last.start + distance;
    return count == 1 && *vaddr < last.end;
}

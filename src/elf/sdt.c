#include "elf/sdt.h"

enum { NT_STAPSDT = 3, NOTE_ALIGNMENT = 4 };

struct sdt_reader sdt_open(const struct image *image) {
    return (struct sdt_reader){image, image_section(image, ".note.stapsdt", NULL)};
}

/* A tool that moves a program's sections leaves the notes as they are, so each note says where the
 * section .stapsdt.base was. */
static bool read_description(const struct image *image, struct cursor description,
                             struct sdt_note *note) {
    note->vaddr = image_word(image, &description);
    uint64_t old_base = image_word(image, &description);
    note->semaphore = image_word(image, &description);
    note->provider = cursor_string(&description);
    note->name = cursor_string(&description);
    note->arguments = cursor_string(&description);
    const struct section *base = image_find_section(image, ".stapsdt.base");
    uint64_t shift = base && old_base ? base->vaddr - old_base : 0;
    note->vaddr += note->vaddr ? shift : 0;
    note->semaphore += note->semaphore ? shift : 0;
    return !description.failed;
}

bool sdt_next(struct sdt_reader *reader, struct sdt_note *note) {
    struct cursor *notes = &reader->notes;
    while (cursor_left(notes)) {
        uint32_t owner_size = cursor_u32(notes), size = cursor_u32(notes), type = cursor_u32(notes);
        struct span owner = cursor_padded_text(notes, align_up(owner_size, NOTE_ALIGNMENT));
        struct cursor description = cursor_slice(notes, size);
        cursor_skip(notes, MIN(align_up(size, NOTE_ALIGNMENT) - size, cursor_left(notes)));
        if (notes->failed || type != NT_STAPSDT || !span_equals(owner, "stapsdt"))
            continue;
        if (!read_description(reader->image, description, note))
            cursor_fail(notes);
        else if (note->vaddr) /* or else the linker has discarded its code */
            return true;
    }
    return false;
}

/* From 3.13 CPython describes its own layout. That of earlier versions is in their headers. */
#include "runtimes/python.h"

enum { FIRST_MINOR = 9, FIRST_DESCRIBED = 13, LAST_MINOR = 14 };

static const struct python_layout OLD_LAYOUTS[] = {
    {9, .runtime = {32}, .interpreter = {0, 8}, .thread = {8, 176, 24}, .frame = {24, 32, 104},
     .code = {112, 104, 40, 120, 48}, .text = {16, 32, 48, 72, 2}, .bytes = {16, 32}},
    {10, .runtime = {32}, .interpreter = {0, 8}, .thread = {8, 176, 24}, .frame = {24, 32, 96},
     .code = {112, 104, 40, 120, 48}, .text = {16, 32, 48, 72, 2}, .bytes = {16, 32}},
    {11, .runtime = {40}, .interpreter = {0, 16}, .thread = {8, 160, 56}, .call = {8, 16},
     .frame = {48, 32, 56, 68}, .code = {128, 112, 72, 136, 184}, .text = {16, 32, 48, 72, 2},
     .bytes = {16, 32}},
    {12, .runtime = {40}, .interpreter = {0, 72}, .thread = {8, 144, 56}, .call = {0, 8},
     .frame = {8, 0, 56, 70}, .code = {128, 112, 68, 136, 192}, .text = {16, 32, 40, 56, 2},
     .bytes = {16, 32}},
};

/* For 3.13 and 3.14: the word of _Py_DebugOffsets at which each of its parts begins. */
static const struct parts {
    uint8_t runtime, interpreter, thread, frame, code, bytes, text;
} PARTS[] = {{3, 6, 19, 28, 34, 64, 67}, {3, 6, 22, 31, 39, 74, 77}};

bool python_old_layout(unsigned minor, struct python_layout *layout) {
    if (minor < FIRST_MINOR || minor >= FIRST_DESCRIBED)
        return false;
    *layout = OLD_LAYOUTS[minor - FIRST_MINOR];
    return true;
}

static uint16_t word_at(struct cursor *offsets, unsigned index) {
    cursor_seek(offsets, index * sizeof(uint64_t));
    return (uint16_t)cursor_u64(offsets);
}

static bool read_debug_offsets(struct cursor all, unsigned minor, struct python_layout *layout) {
    enum { FREE_THREADED = 2, COMPACT_EXTRA = 16 };
    const uint8_t *cookie = cursor_bytes(&all, strlen("xdebugpy"));
    if (!cookie || memcmp(cookie, "xdebugpy", strlen("xdebugpy")) != 0)
        return false;
    struct parts at = PARTS[minor - FIRST_DESCRIBED];
    bool has_copies = minor >= 14 && word_at(&all, FREE_THREADED);
    *layout = (struct python_layout){
        minor,
        .runtime = {word_at(&all, at.runtime + 2)},
        .interpreter = {word_at(&all, at.interpreter + 2), word_at(&all, at.interpreter + 3)},
        .thread = {word_at(&all, at.thread + 2), word_at(&all, at.thread + 6),
                   word_at(&all, at.thread + 4)},
        .frame = {word_at(&all, at.frame + 1), word_at(&all, at.frame + 2),
                  word_at(&all, at.frame + 3), word_at(&all, at.frame + 5),
                  has_copies ? word_at(&all, at.frame + 7) : 0},
        .code = {word_at(&all, at.code + 3), word_at(&all, at.code + 1), word_at(&all, at.code + 5),
                 word_at(&all, at.code + 4), word_at(&all, at.code + 9),
                 has_copies ? word_at(&all, at.code + 10) : 0},
        .text = {word_at(&all, at.text + 2), word_at(&all, at.text + 1), word_at(&all, at.text + 3),
                 word_at(&all, at.text + 3) + COMPACT_EXTRA, has_copies ? 8 : 2},
        .bytes = {word_at(&all, at.bytes + 1), word_at(&all, at.bytes + 2)},
    };
    return !all.failed;
}

static struct cursor content_of(const struct library *library, const char *symbol) {
    return image_at(library->image, elf_find_export(library->image, symbol).value);
}

/* Py_Version came with 3.11. Of the versions without it, each added a function. */
static unsigned minor_version(const struct library *library) {
    if (elf_find_export(library->image, "Py_Version").value) {
        struct cursor content = content_of(library, "Py_Version");
        uint32_t version = cursor_u32(&content);
        return version >> 24 == 3 ? version >> 16 & 0xff : 0;
    }
    if (elf_find_export(library->image, "Py_NewRef").value)
        return 10;
    return elf_find_export(library->image, "PyFrame_GetBack").value ? 9 : 0;
}

bool python_read_layout(const struct library *library, struct python_layout *layout) {
    unsigned minor = minor_version(library);
    if (minor >= FIRST_DESCRIBED && minor <= LAST_MINOR)
        return read_debug_offsets(content_of(library, "_PyRuntime"), minor, layout);
    /* This build option puts two more words at the start of every object. */
    bool traces_references = elf_find_export(library->image, "_Py_ForgetReference").value;
    return !traces_references && python_old_layout(minor, layout);
}

/* A function is called, or else nothing leads to it from the code before. The bytes of x86 are only
 * searched, not decoded: the distance that a match must have makes a false one rare. */
#include "elf/labels.h"

#include <elf.h>

/* How far from a label its callers are sought. Only its own source file can name it. */
enum { REACH = 32 * 1024 };

struct transfer {
    enum { TRANSFER_NONE, TRANSFER_CALL, TRANSFER_JUMP } kind;
    int64_t distance; /* from the start of the instruction */
};

static struct transfer read_x86(struct cursor code) {
    enum {
        ESCAPE = 0x0f,
        BRANCH = 0x70,
        BRANCH_NEAR = 0x80,
        LOOP = 0xe0,
        CALL = 0xe8,
        JUMP_NEAR = 0xe9,
        JUMP = 0xeb
    };
    uint8_t opcode = cursor_u8(&code);
    if (opcode == CALL || opcode == JUMP_NEAR)
        return (struct transfer){opcode == CALL ? TRANSFER_CALL : TRANSFER_JUMP,
                                 5 + cursor_signed(&code, 4)};
    if ((opcode & 0xf0) == BRANCH || (opcode & 0xfc) == LOOP || opcode == JUMP)
        return (struct transfer){TRANSFER_JUMP, 2 + cursor_signed(&code, 1)};
    if (opcode == ESCAPE && (cursor_u8(&code) & 0xf0) == BRANCH_NEAR)
        return (struct transfer){TRANSFER_JUMP, 6 + cursor_signed(&code, 4)};
    return (struct transfer){TRANSFER_NONE};
}

static int64_t aarch64_distance(uint32_t word, unsigned low, unsigned width) {
    int64_t sign = INT64_C(1) << (width - 1);
    return (((word >> low & ((1u << width) - 1)) ^ sign) - sign) * (int64_t)sizeof word;
}

static struct transfer read_aarch64(struct cursor code) {
    uint32_t word = cursor_u32(&code);
    if ((word & 0x7c000000) == 0x14000000) /* b, bl */
        return (struct transfer){word >> 31 ? TRANSFER_CALL : TRANSFER_JUMP,
                                 aarch64_distance(word, 0, 26)};
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz */
        return (struct transfer){TRANSFER_JUMP, aarch64_distance(word, 5, 19)};
    if ((word & 0x7e000000) == 0x36000000) /* tbz */
        return (struct transfer){TRANSFER_JUMP, aarch64_distance(word, 5, 14)};
    return (struct transfer){TRANSFER_NONE};
}

/* Whether a return, a jump or padding comes just before the label. */
static bool follows_an_end(const struct image *image, uint64_t label) {
    struct cursor code = image_range(image, label - 5, 5);
    code.big_endian = false;
    uint8_t first = cursor_u8(&code);
    uint32_t word = cursor_u32(&code);
    uint8_t last = word >> 24, last_but_one = word >> 16 & 0xff;
    if (image->machine == EM_AARCH64) /* ret or br; b; nop; zeros */
        return (word & 0xffbff000) == 0xd61f0000 || (word & 0xfc000000) == 0x14000000 ||
               word == 0xd503201f || !word;
    /* ret; int3; the ends of the nops; jmp */
    return last == 0xc3 || last == 0xcc || last == 0x90 || !last || last_but_one == 0xeb ||
           first == 0xe9;
}

static bool is_aimed_at(const struct image *image, uint64_t from, uint64_t label, unsigned kind) {
    bool is_aarch64 = image->machine == EM_AARCH64;
    size_t step = is_aarch64 ? sizeof(uint32_t) : 1;
    struct cursor code = image_range(image, from, label + REACH - from);
    code.big_endian = false;
    for (; cursor_left(&code); cursor_skip(&code, step)) {
        struct transfer transfer = is_aarch64 ? read_aarch64(code) : read_x86(code);
        if (transfer.kind == kind && from + code.at + (uint64_t)transfer.distance == label)
            return true;
    }
    return false;
}

static uint64_t start_of_search(const struct image *image, uint64_t label) {
    vec_each (segment, &image->segments)
        if (segment->type == PT_LOAD && label - segment->vaddr < segment->file_size)
            return label - MIN(label - segment->vaddr, REACH);
    return label;
}

bool label_is_inner(const struct image *image, uint64_t label) {
    if (image->machine != EM_X86_64 && image->machine != EM_386 && image->machine != EM_AARCH64)
        return false;
    uint64_t from = start_of_search(image, label);
    return !is_aimed_at(image, from, label, TRANSFER_CALL) &&
           (!follows_an_end(image, label) || is_aimed_at(image, from, label, TRANSFER_JUMP));
}

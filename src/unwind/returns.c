/* A probe inside an instruction would corrupt the program. So the code is read only within the
 * bounds that CFI gives, must fill them exactly, and must agree with CFI at each return. */
#include "unwind/returns.h"

#include <elf.h>

#include "unwind/arch.h"

enum { MAX_PARTS = 16 };

/* Compilers move the rare paths of a function elsewhere, under an entry of their own in the CFI. */
struct part {
    struct cfi_function code;
    bool may_be_foreign; /* it may be another function, which is harmless if it never returns */
};

struct sweep {
    struct binary *binary;
    const struct arch *arch;
    struct part parts[MAX_PARTS];
    size_t count;
    vaddr_list *returns;
};

static const struct arch *arch_of(const struct image *image) {
    const struct arch *const known[] = {&arch_x86_64, &arch_i386, &arch_aarch64};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i]->machine == image->machine)
            return known[i];
    return NULL;
}

/* Whether the stack is as it was on entry. Where that is not known, the answer is `otherwise`. */
static bool has_no_frame(const struct sweep *sweep, const struct part *part, uint64_t vaddr,
                         bool otherwise) {
    const struct arch *arch = sweep->arch;
    struct cfi_row row;
    if (!cfi_row_at(&part->code, vaddr, &row))
        return otherwise;
    return row.cfa.kind == CFI_IS_REGISTER && row.cfa.number == arch->sp &&
           row.cfa.offset == (arch->link ? 0 : arch->word_size);
}

static bool is_cold_part(struct binary *binary, uint64_t vaddr) {
    uint64_t offset;
    struct place place;
    if (!image_vaddr_to_offset(binary_image(binary), vaddr, &offset) ||
        !binary_name(binary, offset, 0, 0, &place) || !place.frame_count)
        return false;
    const char *name = place.mangled ? place.mangled : place.frames[0].function;
    return name && strstr(name, ".cold");
}

static bool follow_jump(struct sweep *sweep, const struct part *from, uint64_t vaddr,
                        uint64_t target) {
    if (target == sweep->parts[0].code.start)
        return false; /* it would count as an entry that never returns */
    for (size_t i = 0; i < sweep->count; i++)
        if (sweep->parts[i].code.start <= target && target < sweep->parts[i].code.end)
            return true;
    struct part part = {.may_be_foreign = from->may_be_foreign};
    if (sweep->count == MAX_PARTS || !binary_find_cfi(sweep->binary, target, &part.code))
        return false;
    part.may_be_foreign |=
        has_no_frame(sweep, from, vaddr, true) && !is_cold_part(sweep->binary, target);
    sweep->parts[sweep->count++] = part;
    return true;
}

/* Returns as function_returns does. */
static int look_at(struct sweep *sweep, const struct part *part, uint64_t vaddr,
                   struct instruction instruction) {
    if (instruction.is_unknown)
        return 0;
    if (instruction.jumps_indirectly)
        return !has_no_frame(sweep, part, vaddr, true); /* within a frame, it is a switch */
    if (instruction.flow == FLOW_JUMP || instruction.flow == FLOW_BRANCH)
        return follow_jump(sweep, part, vaddr, vaddr + (uint64_t)instruction.distance);
    if (instruction.flow != FLOW_RETURN)
        return 1;
    /* Two probes on one instruction come in no sure order. */
    if (part->may_be_foreign || vaddr == sweep->parts[0].code.start ||
        !has_no_frame(sweep, part, vaddr, false))
        return 0;
    return vec_push(sweep->returns, vaddr) ? 1 : -1;
}

int function_returns(struct binary *binary, uint64_t start, vaddr_list *returns) {
    const struct image *image = binary_image(binary);
    struct sweep sweep = {binary, image ? arch_of(image) : NULL, .count = 1, .returns = returns};
    if (!sweep.arch || !binary_find_cfi(binary, start, &sweep.parts[0].code) ||
        sweep.parts[0].code.start != start)
        return 0;
    int status = 1;
    for (const struct part *part = sweep.parts; status > 0 && part < sweep.parts + sweep.count;
         part++) {
        struct cursor rest = image_at(image, part->code.start);
        struct cursor code = cursor_slice(&rest, part->code.end - part->code.start);
        while (status > 0 && cursor_left(&code)) {
            uint64_t vaddr = part->code.start + code.at;
            status = look_at(&sweep, part, vaddr, sweep.arch->decode(&code));
        }
        if (code.failed)
            return MIN(status, 0);
    }
    return status;
}

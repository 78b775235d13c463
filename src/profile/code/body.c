#include "profile/code/body.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/escape.h"
#include "base/table.h"

struct body_reader {
    struct body *body;
    struct arena *arena;
    struct machine_code code;
    struct decoder *decoder;
};

static void reader_free(struct body_reader *reader) {
    decoder_close(reader->decoder);
    machine_code_free(&reader->code);
}

struct body_instruction *body_at(const struct body *body, uint64_t distance) {
    struct body_instruction *all = body->instructions.items;
    for (size_t low = 0, high = body->instructions.count; low < high;) {
        size_t middle = (low + high) / 2;
        uint64_t start = all[middle].vaddr - all[0].vaddr;
        if (distance < start)
            high = middle;
        else if (distance - start >= all[middle].size)
            low = middle + 1;
        else
            return &all[middle];
    }
    return NULL;
}

static bool add_instruction(struct body_reader *reader, uint64_t vaddr, const struct place *place) {
    struct decoded decoded;
    decoder_next(reader->decoder, &reader->code.bytes, vaddr, &decoded);
    struct body_instruction instruction = {
        .vaddr = vaddr,
        .size = decoded.size,
        .kind = decoded.kind,
        .mnemonic = arena_text(reader->arena, decoded.mnemonic, strlen(decoded.mnemonic)),
        .operands = arena_text(reader->arena, decoded.operands, strlen(decoded.operands)),
        .is_direct = decoded.target == TARGET_DIRECT,
        .target_vaddr = decoded.address,
        .target = NO_ID,
    };
    if (place->frame_count)
        instruction.line = place->frames[place->frame_count - 1];
    if (place->frame_count > 1)
        instruction.inlined = place->frames[0];
    if (decoded.target == TARGET_IN_SLOT &&
        !machine_code_name_slot(&reader->code, decoded.address, reader->arena, &instruction.callee))
        return false;
    return instruction.mnemonic && instruction.operands &&
           vec_push(&reader->body->instructions, instruction);
}

/* Names tell where a function ends. They may be poorer than when it was recorded, so the samples
 * tell how far it goes at least. */
static bool read_instructions(struct body_reader *reader) {
    struct machine_code *code = &reader->code;
    const struct body *body = reader->body;
    uint64_t start = body->origin->start;
    for (uint64_t offset = start;
         cursor_left(&code->bytes) && body->instructions.count < MAX_BODY_INSTRUCTIONS;
         offset += vec_last(&body->instructions)->size) {
        struct place place;
        if (!binary_name(code->binary, offset, code->version, NAME_INLINES | NAME_LINES, &place))
            return false;
        if (offset > body->last_offset && !(place.has_start && place.function_start == start))
            break;
        if (!add_instruction(reader, code->vaddr + (offset - start), &place))
            return false;
    }
    return true;
}

static bool find_targets(struct body_reader *reader) {
    struct body *body = reader->body;
    vec_each (instruction, &body->instructions) {
        if (!instruction->is_direct)
            continue;
        uint64_t vaddr = instruction->target_vaddr;
        const struct body_instruction *inside = body_at(body, vaddr - reader->code.vaddr);
        if (inside && instruction->kind == INSTRUCTION_JUMP)
            instruction->target = (uint32_t)(inside - body->instructions.items);
        else if (!machine_code_name(&reader->code, vaddr, reader->arena, &instruction->callee))
            return false;
    }
    return true;
}

int body_read(struct body *body, struct binary_set *binaries, uint64_t recorded_by,
              struct arena *arena, perch_error *error) {
    CLEANUP(reader_free) struct body_reader reader = {body, arena, {body->origin, recorded_by}};
    int status = machine_code_find(binaries, &reader.code, error);
    if (status == 0)
        status = decoder_open(reader.code.machine, &reader.decoder, error);
    if (status == 0 && !(read_instructions(&reader) && find_targets(&reader)))
        status = fail_memory(error);
    if (status == 0 && !binary_confirm_names(reader.code.binary))
        return fail(error, PERCH_DAMAGED, "%s has changed while it was read",
                    reader.code.binary->key.path);
    return status;
}

void body_write_target(const struct body_instruction *instruction, struct out *out) {
    const struct code_target *callee = &instruction->callee;
    if (callee->function) {
        out_text(out, instruction->is_direct ? "" : "  # ");
        out_plain(out, callee->function);
        if (callee->distance)
            out_format(out, "+0x%" PRIx64, callee->distance);
    } else if (instruction->is_direct) {
        out_hex(out, instruction->target_vaddr);
    }
    if (!callee->function && instruction->sampled_callee) {
        out_text(out, "  # sampled: ");
        out_plain(out, instruction->sampled_callee);
        out_text(out, instruction->has_other_callees ? ", and others" : "");
    }
}

#include "support/made_cfi.h"

void write_word(struct out *out, uint64_t value, size_t word_size) {
    if (word_size == 8)
        out_u64(out, value);
    else
        out_u32(out, (uint32_t)value);
}

static void write_common(struct out *out, const struct cfi_section *section,
                         const struct made_function *function) {
    bool is_eh = section->format == CFI_EH_FRAME;
    AUTO_OUT struct out body = {.big_endian = out->big_endian};
    out_u32(&body, is_eh ? 0 : DW_CIE_ID_32);
    out_char(&body, is_eh ? 1 : 4);
    out_text(&body, is_eh ? "zPLR" : "");
    out_text(&body, function->is_signal_frame ? "S" : "");
    out_char(&body, 0);
    if (!is_eh)
        out_bytes(&body, (uint8_t[]){section->word_size, 0}, 2);
    out_bytes(&body, (uint8_t[]){1, SLEB(-section->word_size), function->return_column}, 3);
    if (is_eh) {
        uint8_t form = DW_EH_PE_pcrel | DW_EH_PE_sdata4;
        out_bytes(&body, (uint8_t[]){7, DW_EH_PE_indirect | form, 1, 2, 3, 4, form, form}, 8);
    }
    out_bytes(&body, function->common_program.start, function->common_program.size);
    out_u32(out, body.size);
    out_bytes(out, body.bytes, body.size);
}

size_t write_cfi(struct out *out, const struct cfi_section *section,
                 const struct made_function *function) {
    size_t common_offset = out->size;
    write_common(out, section, function);
    size_t offset = out->size;
    AUTO_OUT struct out body = {.big_endian = out->big_endian};
    if (section->format == CFI_EH_FRAME) {
        out_u32(&body, offset + 4 - common_offset);
        out_u32(&body, function->start - (section->entries_vaddr + offset + 8));
        out_u32(&body, function->size);
        out_bytes(&body, (uint8_t[]){4, 0xff, 0xff, 0xff, 0xff}, 5); /* its exception table */
    } else {
        out_u32(&body, common_offset);
        write_word(&body, function->start, section->word_size);
        write_word(&body, function->size, section->word_size);
    }
    out_bytes(&body, function->program.start, function->program.size);
    out_u32(out, body.size);
    out_bytes(out, body.bytes, body.size);
    return offset;
}

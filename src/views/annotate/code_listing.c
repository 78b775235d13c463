/* A function's instructions, with their costs, their source lines and where they jump. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/escape.h"
#include "views/annotate/arrows.h"
#include "views/annotate/listing.h"

enum { SHARES_WIDTH = 18, ADDRESS_WIDTH = 9, MNEMONIC_WIDTH = 7 };

struct body_writer {
    struct listing *listing;
    const struct disassembly *disassembly;
    const struct body *body;
    struct arrows arrows;
    size_t address_width;
    struct name_frame line, inlined; /* the last that were written */
};

static bool is_same_line(const struct name_frame *a, const struct name_frame *b) {
    return a->line == b->line &&
           (a->file && b->file ? text_equal(a->file, b->file) : a->file == b->file);
}

static struct span without_indent(struct span text) {
    while (text.length && (*text.start == ' ' || *text.start == '\t'))
        text = (struct span){text.start + 1, text.length - 1};
    return text;
}

static void write_source(struct body_writer *writer, size_t index, const struct name_frame *frame,
                         bool is_inlined) {
    if (!frame->file || !frame->line)
        return;
    struct listing *listing = writer->listing;
    struct out *out = &listing->text;
    struct span text =
        without_indent(source_line(listing_source(listing, frame->file), frame->line));
    out_repeat(out, ' ', SHARES_WIDTH + writer->address_width + 2);
    if (writer->arrows.rows)
        arrows_write_above(&writer->arrows, index, out);
    out_text(out, is_inlined ? "  " : "");
    out_plain(out, path_name(frame->file));
    out_format(out, ":%" PRIu32 "%s", frame->line, text.length ? "  " : "");
    listing_write_source(listing, text);
    if (is_inlined && frame->function) {
        out_text(out, "  [inlined ");
        out_plain(out, frame->function);
        out_char(out, ']');
    }
    listing_end_row(listing, (struct listing_row){ROW_CONTEXT, 0, frame->file, frame->line});
}

static void write_new_lines(struct body_writer *writer, size_t index) {
    const struct body_instruction *instruction = &writer->body->instructions.items[index];
    bool is_new = !is_same_line(&writer->line, &instruction->line);
    bool has_left_inlined = writer->inlined.file && !instruction->inlined.file;
    if (is_new || has_left_inlined)
        write_source(writer, index, &instruction->line, false);
    if (is_new || !is_same_line(&writer->inlined, &instruction->inlined))
        write_source(writer, index, &instruction->inlined, true);
    writer->line = instruction->line;
    writer->inlined = instruction->inlined;
}

static const char *sign_of(const struct body_instruction *instruction, size_t index) {
    if (instruction->target != NO_ID)
        return instruction->target <= index ? "↑" : "↓";
    return instruction->kind == INSTRUCTION_PLAIN    ? " "
           : instruction->kind == INSTRUCTION_RETURN ? "←"
                                                     : "→";
}

/* People lay this column beside perf's, so it rounds as printf does: 3.125 is 3.12. */
static void write_local_share(struct listing *listing, uint64_t part, uint64_t whole) {
    if (!part) {
        listing_write_share(listing, 0, whole);
        return;
    }
    char rounded[32];
    snprintf(rounded, sizeof rounded, "%.2f", percent_of(part, whole));
    listing_write_percent(listing, strtod(rounded, NULL));
}

static void write_instruction(struct body_writer *writer, size_t index) {
    const struct body *body = writer->body;
    const struct body_instruction *all = body->instructions.items, *instruction = &all[index];
    struct listing *listing = writer->listing;
    struct out *out = &listing->text;
    write_local_share(listing, instruction->self, body->self);
    listing_write_share(listing, instruction->total,
                        writer->disassembly->profile->events.items[0].weight);
    out_hex_padded(out, instruction->vaddr, writer->address_width, ' ');
    out_text(out, ": ");
    if (writer->arrows.rows)
        arrows_write(&writer->arrows, index, out);
    bool has_operands = instruction->operands[0] || instruction->is_direct;
    out_format(out, "  %s ", sign_of(instruction, index));
    out_plain_left(out, instruction->mnemonic, has_operands ? MNEMONIC_WIDTH : 0);
    out_text(out, has_operands ? " " : "");
    out_plain(out, instruction->operands);
    body_write_target(instruction, out);
    listing_end_row(listing,
                    (struct listing_row){
                        .kind = ROW_INSTRUCTION,
                        .heat = percent_of(instruction->total, writer->disassembly->total),
                        .file = instruction->line.file,
                        .line = instruction->line.line,
                        .instruction = instruction,
                        .target = instruction->target == NO_ID ? NULL : &all[instruction->target],
                    });
}

static void write_remarks(const struct body_writer *writer) {
    const struct body *body = writer->body;
    struct listing *listing = writer->listing;
    struct out *out = &listing->text;
    out_char(out, '#');
    listing_end_remark(listing);
    if (writer->disassembly->bodies.count > 1 || body->label != writer->disassembly->function) {
        out_text(out, "# ");
        listing_write_costs(listing, writer->disassembly->profile, body->label, body->total,
                            body->self);
        listing_end_remark(listing);
    }
    if (body->problem) {
        out_text(out, "# Not shown: ");
        out_plain(out, body->problem);
        listing_end_remark(listing);
    }
    if (body->misplaced) {
        out_text(out, "# ");
        out_fixed(out, percent_of(body->misplaced, body->self), 0, 2);
        out_text(out, "% of its own samples lie at the start of no instruction below: the code "
                      "holds data, or changed as it ran");
        listing_end_remark(listing);
    }
}

static void write_body(struct listing *listing, const struct disassembly *disassembly,
                       const struct body *body) {
    struct body_writer writer = {listing, disassembly, body};
    write_remarks(&writer);
    if (!body->instructions.count)
        return;
    int digits = snprintf(NULL, 0, "%" PRIx64, vec_last(&body->instructions)->vaddr);
    writer.address_width = (size_t)MAX(ADDRESS_WIDTH, digits + 2);
    out_format(&listing->text, "#   Local    Total%*s  ", (int)writer.address_width, "Address");
    out_plain(&listing->text, body->binary_name);
    listing_end_row(listing, (struct listing_row){ROW_HEADING});
    if (!listing->hides_arrows && !arrows_lay_out(&writer.arrows, body))
        listing->text.status = -ENOMEM;
    for (size_t i = 0; i < body->instructions.count; i++) {
        write_new_lines(&writer, i);
        write_instruction(&writer, i);
    }
    arrows_free(&writer.arrows);
}

bool listing_of_code(struct listing *listing, const struct disassembly *disassembly) {
    listing_write_title(listing, disassembly->profile, disassembly->function, disassembly->total,
                        disassembly->self);
    out_text(&listing->text,
             "# Local is of the function's own samples; Total, with calls, of the profile");
    listing_end_remark(listing);
    vec_each (body, &disassembly->bodies)
        write_body(listing, disassembly, body);
    if (disassembly->minor_count) {
        out_format(&listing->text, "# Left out: %zu more place%s, with under 1%% of its cost each",
                   disassembly->minor_count, plural(disassembly->minor_count));
        listing_end_remark(listing);
    }
    const struct body *first = disassembly->bodies.items;
    if (first->instructions.count)
        listing_note_unreadable(listing,
                                listing_source(listing, first->instructions.items[0].line.file));
    return listing->text.status == 0;
}

#include "unwind/generated.h"

#include "binary/generated.h"

/* An unwinding record is written as if it followed the code, at this alignment. */
enum { CFI_ALIGNMENT = 8 };

static bool rule_from_record(const struct arch *arch, const struct generated_code *code,
                             uint64_t distance, struct rule *rule) {
    struct cfi_section section = {CFI_EH_FRAME, arch->word_size,
                                  cursor_over(code->cfi.bytes, code->cfi.size, code->big_endian),
                                  .entries_vaddr = code->ip + align_up(code->size, CFI_ALIGNMENT)};
    struct cfi_function function;
    struct full_rule full = {0};
    if (!cfi_find_piece(&section, code->ip, distance, &function, &distance) ||
        !cfi_row_at(&function, distance, &full.row))
        return false;
    full.return_column = function.return_column;
    *rule = rule_of_row(arch, &full);
    rule->is_inferred = true; /* other code may have taken its place */
    return rule->kind <= RULE_FROM_FP;
}

bool rule_of_generated(const struct arch *arch, const struct mapping *mapping, uint64_t ip,
                       bool is_exact, uint32_t version, struct rule *rule) {
    CLEANUP(generated_code_free) struct generated_code code = {0};
    binary_read_generated(mapping->binary, ip - !is_exact, version, mapping->start, mapping->end,
                          &code);
    if (code.cfi.size && rule_from_record(arch, &code, ip - !is_exact - code.start, rule))
        return true;
    struct site site = {arch, .vaddr = ip, .is_exact = is_exact,
                        .piece = cursor_over(code.bytes.bytes, code.bytes.size, false),
                        .piece_vaddr = code.start};
    return code.bytes.size && rule_from_return(&site, rule);
}

#include "support/testing.h"

#include "support/made_cfi.h"

enum { BX = 3, BP = 6, SP = 7, IP = 16 };
enum { START = 0x1000, ENTRIES = 0x8000, HEADER = 0x7000 };
#define ON_ENTRY BYTES(DW_CFA_def_cfa, SP, 8, DW_CFA_offset | IP, 1)

/* Functions of 0x80 bytes at START + 0x200, START and START + 0x100, in that order. */
static void write_three(struct cfi_section *section, struct out *entries, struct out *header) {
    size_t offsets[3];
    for (size_t i = 0; i < 3; i++) {
        size_t place = (i + 2) % 3;
        struct made_function function = {
            START + place * 0x100,
            0x80,
            ON_ENTRY,
            BYTES(DW_CFA_advance_loc | 1, DW_CFA_remember_state, DW_CFA_def_cfa_expression, 3,
                  DW_OP_breg7, 8, DW_OP_deref, DW_CFA_advance_loc | 9, DW_CFA_restore_state),
            IP,
            .is_signal_frame = place == 1};
        offsets[place] = write_cfi(entries, section, &function);
    }
    section->entries = cursor_over(entries->bytes, entries->size, entries->big_endian);
    if (!header)
        return;
    out_bytes(header, (uint8_t[]){1, DW_EH_PE_udata4, DW_EH_PE_udata4, 0x3b}, 4);
    out_u32(header, ENTRIES);
    out_u32(header, 3);
    for (size_t i = 0; i < 3; i++) {
        out_u32(header, START + i * 0x100 - HEADER);
        out_u32(header, ENTRIES + offsets[i] - HEADER);
    }
    section->header = cursor_over(header->bytes, header->size, header->big_endian);
}

static void check_search(enum cfi_format format, bool has_header, uint8_t word, bool big_endian) {
    struct cfi_section section = {format, word, .entries_vaddr = ENTRIES, .header_vaddr = HEADER};
    AUTO_OUT struct out entries = {.big_endian = big_endian}, header = entries;
    write_three(&section, &entries, has_header ? &header : NULL);
    struct cfi *cfi = cfi_new(&section);
    for (uint64_t vaddr = START - 1; vaddr < START + 0x400; vaddr++) {
        struct cfi_function function;
        bool is_inside = vaddr >= START && vaddr < START + 0x300 && vaddr % 0x100 < 0x80;
        assert_int_equal(cfi_find(cfi, vaddr, &function), is_inside);
        if (!is_inside)
            continue;
        assert_int_equal(function.start, vaddr - vaddr % 0x100);
        assert_int_equal(function.end, function.start + 0x80);
        assert_int_equal(function.is_signal_frame, function.start == START + 0x100);
        struct cfi_row row;
        assert_true(cfi_row_at(&function, vaddr, &row));
        assert_int_equal(row.registers[IP].offset, -word);
    }
    cfi_free(cfi);
}

TEST(functions_are_found_in_every_layout) {
    for (uint8_t word = 4; word <= 8; word += 4) {
        for (int big_endian = 0; big_endian <= 1; big_endian++) {
            check_search(CFI_EH_FRAME, true, word, big_endian);
            check_search(CFI_EH_FRAME, false, word, big_endian);
            check_search(CFI_DEBUG_FRAME, false, word, big_endian);
        }
    }
}

static bool run_program(struct bytes program, uint64_t distance, struct cfi_row *row) {
    struct bytes common = ON_ENTRY;
    struct cfi_function function = {START, START + 0x100000, .code_factor = 2, .data_factor = -8};
    function.encoding = (struct cfi_encoding){DW_EH_PE_udata2, 8, program.start};
    function.common_program = cursor_over(common.start, common.size, false);
    function.program = cursor_over(program.start, program.size, false);
    return cfi_row_at(&function, START + distance, row);
}

static struct cfi_row row_after(struct bytes program, uint64_t distance) {
    struct cfi_row row;
    assert_true(run_program(program, distance, &row));
    return row;
}

static void assert_rule(struct cfi_rule rule, unsigned kind, uint32_t number, int64_t offset) {
    assert_int_equal(rule.kind, kind);
    assert_int_equal(rule.number, number);
    assert_int_equal(rule.offset, offset);
}

#define BX_AFTER(...) row_after(BYTES(__VA_ARGS__), 0).registers[BX]
#define CFA_AFTER(...) row_after(BYTES(__VA_ARGS__), 0).cfa

TEST(every_rule_for_a_register) {
    assert_rule(BX_AFTER(DW_CFA_nop, DW_CFA_GNU_args_size, 9), CFI_SAME, 0, 0);
    assert_rule(BX_AFTER(DW_CFA_AARCH64_negate_ra_state, DW_CFA_offset | BX, 2), CFI_AT_OFFSET, 0,
                -16);
    assert_rule(BX_AFTER(DW_CFA_offset_extended, BX, 3), CFI_AT_OFFSET, 0, -24);
    assert_rule(BX_AFTER(DW_CFA_offset_extended_sf, BX, SLEB(-3)), CFI_AT_OFFSET, 0, 24);
    assert_rule(BX_AFTER(DW_CFA_GNU_negative_offset_extended, BX, 2), CFI_AT_OFFSET, 0, 16);
    assert_rule(BX_AFTER(DW_CFA_val_offset, BX, 1), CFI_IS_OFFSET, 0, -8);
    assert_rule(BX_AFTER(DW_CFA_val_offset_sf, BX, SLEB(-1)), CFI_IS_OFFSET, 0, 8);
    assert_rule(BX_AFTER(DW_CFA_register, BX, BP), CFI_IS_REGISTER, BP, 0);
    assert_rule(BX_AFTER(DW_CFA_undefined, BX), CFI_UNDEFINED, 0, 0);
    assert_rule(BX_AFTER(DW_CFA_undefined, BX, DW_CFA_same_value, BX), CFI_SAME, 0, 0);
    assert_rule(BX_AFTER(DW_CFA_undefined, BX, DW_CFA_restore | BX), CFI_SAME, 0, 0);
    assert_rule(BX_AFTER(DW_CFA_expression, BX, 1, DW_OP_lit1), CFI_AT_EXPRESSION, 1, 0);
    assert_rule(BX_AFTER(DW_CFA_val_expression, BX, 1, DW_OP_lit1), CFI_IS_EXPRESSION, 1, 0);
    assert_rule(BX_AFTER(DW_CFA_offset_extended, 72, 1, DW_CFA_restore_extended, 72), CFI_SAME, 0,
                0);
    struct cfi_row row = row_after(BYTES(DW_CFA_undefined, IP, DW_CFA_restore_extended, IP), 0);
    assert_rule(row.registers[IP], CFI_AT_OFFSET, 0, -8);
}

TEST(every_rule_for_the_cfa) {
    assert_rule(CFA_AFTER(DW_CFA_def_cfa, BP, 16), CFI_IS_REGISTER, BP, 16);
    assert_rule(CFA_AFTER(DW_CFA_def_cfa_sf, BP, SLEB(-4)), CFI_IS_REGISTER, BP, 32);
    assert_rule(CFA_AFTER(DW_CFA_def_cfa_register, BX), CFI_IS_REGISTER, BX, 8);
    assert_rule(CFA_AFTER(DW_CFA_def_cfa_offset, 0x80, 1), CFI_IS_REGISTER, SP, 128);
    assert_rule(CFA_AFTER(DW_CFA_def_cfa_offset_sf, SLEB(-2)), CFI_IS_REGISTER, SP, 16);
    assert_int_equal(CFA_AFTER(DW_CFA_def_cfa_expression, 1, DW_OP_lit1).kind, CFI_IS_EXPRESSION);
    assert_rule(CFA_AFTER(DW_CFA_def_cfa_expression, 1, DW_OP_lit1, DW_CFA_def_cfa_register, SP),
                CFI_IS_REGISTER, SP, 8);
    assert_rule(CFA_AFTER(DW_CFA_remember_state, DW_CFA_def_cfa, BP, 16, DW_CFA_restore_state),
                CFI_IS_REGISTER, SP, 8);
}

TEST(a_row_applies_from_its_own_address) {
    struct bytes program =
        BYTES(DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 16, DW_CFA_advance_loc1, 3,
              DW_CFA_def_cfa_offset, 24, DW_CFA_set_loc, 0x20, 0x10, DW_CFA_def_cfa_offset, 32,
              DW_CFA_advance_loc2, 0, 1, DW_CFA_def_cfa_offset, 40, DW_CFA_advance_loc4, 0, 0, 1, 0,
              DW_CFA_def_cfa_offset, 48);
    const uint64_t changes[] = {2, 8, 0x20, 0x220, 0x20220};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        assert_int_equal(row_after(program, changes[i] - 1).cfa.offset, 8 + 8 * i);
        assert_int_equal(row_after(program, changes[i]).cfa.offset, 16 + 8 * i);
    }
}

TEST(damaged_programs_are_refused) {
    struct cfi_row row;
    assert_false(run_program(BYTES(DW_CFA_restore_state), 0, &row));
    assert_false(run_program(BYTES(DW_CFA_def_cfa, SP), 0, &row));
    assert_false(run_program(BYTES(DW_CFA_def_cfa_expression, 9, DW_OP_lit1), 0, &row));
    assert_false(run_program(BYTES(DW_CFA_high_user, 0, 0), 0, &row));
    uint8_t nested[100];
    memset(nested, DW_CFA_remember_state, sizeof nested);
    assert_false(run_program((struct bytes){nested, sizeof nested}, 0, &row));
}

static bool read_register(void *context, uint64_t number, uint64_t *value) {
    (void)context;
    *value = 1000 * number;
    return number <= IP;
}

static bool read_memory(void *context, uint64_t address, size_t size, uint64_t *value) {
    (void)context;
    *value = address + size;
    return address > 0;
}

enum { CFA = 500, FAILS = 12345 };

static int64_t evaluate(struct bytes code, uint8_t word_size) {
    struct cfi_rule rule = {CFI_IS_EXPRESSION, code.size, .expression = code.start};
    struct cfi_frame frame = {NULL, read_register, read_memory, word_size};
    uint64_t cfa = CFA, result;
    return cfi_evaluate(&rule, &frame, &cfa, &result) ? (int64_t)result : FAILS;
}

#define assert_gives(value, ...) assert_int_equal(evaluate(BYTES(__VA_ARGS__), 8), value)
#define assert_combines(left, opcode, right, value)                                                \
    assert_gives(value, DW_OP_consts, SLEB(left), DW_OP_consts, SLEB(right), opcode)

TEST(expressions_load_values) {
    assert_gives(CFA, DW_OP_nop);
    assert_gives(31, DW_OP_lit31);
    assert_gives(255, DW_OP_const1u, 0xff);
    assert_gives(-1, DW_OP_const1s, 0xff);
    assert_gives(0xff01, DW_OP_const2u, 1, 0xff);
    assert_gives(-2, DW_OP_const4s, 0xfe, 0xff, 0xff, 0xff);
    assert_gives(INT64_C(1) << 56, DW_OP_const8u, 0, 0, 0, 0, 0, 0, 0, 1);
    assert_gives(258, DW_OP_addr, 2, 1, 0, 0, 0, 0, 0, 0);
    assert_gives(128, DW_OP_constu, 0x80, 1);
    assert_gives(6992, DW_OP_breg7, SLEB(-8));
    assert_gives(16001, DW_OP_bregx, IP, 1);
    assert_gives(3000, DW_OP_reg3);
    assert_gives(6000, DW_OP_regx, BP);
    assert_gives(CFA + 8, DW_OP_deref);
    assert_gives(CFA + 2, DW_OP_deref_size, 2);
}

TEST(expressions_compute) {
    assert_combines(7, DW_OP_plus, -2, 5);
    assert_combines(7, DW_OP_minus, 9, -2);
    assert_combines(7, DW_OP_mul, -2, -14);
    assert_combines(-7, DW_OP_div, 2, -3);
    assert_combines(7, DW_OP_mod, 4, 3);
    assert_combines(6, DW_OP_and, 3, 2);
    assert_combines(6, DW_OP_or, 3, 7);
    assert_combines(6, DW_OP_xor, 3, 5);
    assert_combines(1, DW_OP_shl, 3, 8);
    assert_combines(1, DW_OP_shl, -1, 0);
    assert_combines(-1, DW_OP_shr, 60, 15);
    assert_combines(-16, DW_OP_shra, 2, -4);
    for (int left = -1; left <= 1; left++) {
        assert_combines(left, DW_OP_lt, 0, left < 0);
        assert_combines(left, DW_OP_le, 0, left <= 0);
        assert_combines(left, DW_OP_gt, 0, left > 0);
        assert_combines(left, DW_OP_ge, 0, left >= 0);
        assert_combines(left, DW_OP_eq, 0, left == 0);
        assert_combines(left, DW_OP_ne, 0, left != 0);
    }
    assert_gives(-CFA, DW_OP_neg);
    assert_gives(CFA, DW_OP_neg, DW_OP_abs);
    assert_gives(~CFA, DW_OP_not);
    assert_gives(CFA + 3, DW_OP_plus_uconst, 3);
    assert_int_equal(evaluate(BYTES(DW_OP_lit1, DW_OP_neg), 4), UINT32_MAX);
    assert_int_equal(evaluate(BYTES(DW_OP_lit1, DW_OP_neg, DW_OP_lit0, DW_OP_lt), 4), 1);
}

TEST(expressions_rearrange_and_branch) {
    assert_gives(2 * CFA, DW_OP_dup, DW_OP_plus);
    assert_gives(CFA, DW_OP_lit1, DW_OP_drop);
    assert_gives(1 - CFA, DW_OP_lit1, DW_OP_over, DW_OP_minus);
    assert_gives(1 - CFA, DW_OP_lit1, DW_OP_swap, DW_OP_minus);
    assert_gives(CFA, DW_OP_lit1, DW_OP_lit2, DW_OP_pick, 2);
    assert_gives(2 - (CFA - 1), DW_OP_lit1, DW_OP_lit2, DW_OP_rot, DW_OP_minus, DW_OP_minus);
    assert_gives(CFA, DW_OP_skip, 1, 0, DW_OP_lit1);
    assert_gives(CFA, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_lit2);
    assert_gives(2, DW_OP_lit0, DW_OP_bra, 1, 0, DW_OP_lit2);
}

TEST(bad_expressions_fail) {
    assert_gives(FAILS, DW_OP_drop);
    assert_gives(FAILS, DW_OP_plus);
    assert_gives(FAILS, DW_OP_swap);
    assert_gives(FAILS, DW_OP_pick, 1);
    assert_gives(FAILS, DW_OP_lit0, DW_OP_div);
    assert_gives(FAILS, DW_OP_lit0, DW_OP_mod);
    assert_gives(FAILS, DW_OP_lit0, DW_OP_deref);
    assert_gives(FAILS, DW_OP_breg17, 0);
    assert_gives(FAILS, DW_OP_const2u, 1);
    assert_gives(FAILS, DW_OP_lit1, DW_OP_call_frame_cfa);
    assert_gives(FAILS, DW_OP_skip, 0xfd, 0xff);            /* for ever */
    assert_gives(FAILS, DW_OP_dup, DW_OP_skip, 0xfc, 0xff); /* ever deeper */
    assert_gives(FAILS, DW_OP_skip, 0xf0, 0xff);
    assert_gives(INT64_MIN, DW_OP_const8u, 0, 0, 0, 0, 0, 0, 0, 0x80, DW_OP_consts, SLEB(-1),
                 DW_OP_div);
}

/* Returns whether there was a row. */
static bool use_damaged(const struct cfi *cfi, uint64_t vaddr) {
    struct cfi_function function;
    struct cfi_row row;
    if (!cfi_find(cfi, vaddr, &function) || !cfi_row_at(&function, vaddr, &row))
        return false;
    assert_true(function.start <= vaddr && vaddr < function.end);
    assert_true(function.return_column < CFI_REGISTER_COUNT);
    if (row.cfa.kind == CFI_IS_EXPRESSION)
        evaluate((struct bytes){row.cfa.expression, row.cfa.number}, 8);
    return true;
}

TEST(damage_costs_only_the_functions_that_it_hits) {
    enum { ROUNDS = 30000 };
    uint64_t seed = 1;
    size_t found = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct cfi_section section = {round % 3 == 2, 8, .entries_vaddr = ENTRIES, HEADER};
        AUTO_OUT struct out entries = {0}, header = {0};
        write_three(&section, &entries, round % 3 == 0 ? &header : NULL);
        struct out *victim = round % 6 == 0 ? &header : &entries;
        size_t at = next_random(&seed) % victim->size;
        victim->bytes[at] = (char)next_random(&seed);
        struct cfi *cfi = cfi_new(&section);
        for (uint64_t vaddr = START + 5; vaddr < START + 0x300; vaddr += 0x100)
            found += use_damaged(cfi, vaddr);
        cfi_free(cfi);
    }
    assert_in_range(found, 2 * ROUNDS, 3 * ROUNDS - 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_are_found_in_every_layout),
        cmocka_unit_test(every_rule_for_a_register),
        cmocka_unit_test(every_rule_for_the_cfa),
        cmocka_unit_test(a_row_applies_from_its_own_address),
        cmocka_unit_test(damaged_programs_are_refused),
        cmocka_unit_test(expressions_load_values),
        cmocka_unit_test(expressions_compute),
        cmocka_unit_test(expressions_rearrange_and_branch),
        cmocka_unit_test(bad_expressions_fail),
        cmocka_unit_test(damage_costs_only_the_functions_that_it_hits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

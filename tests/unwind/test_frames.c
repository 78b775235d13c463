/* Each kind of frame that CFI describes, on made-up stacks. */
#include "support/testing.h"

#include "support/scene.h"

enum { RBX = 3, RDI = 5, RBP = 6, RSP = 7, RIP = 16 };
enum { X29 = 29, X30 = 30, SP = 31 };

#define WITH_RECORD BYTES(DW_CFA_def_cfa, RBP, 16, DW_CFA_offset | RBP, 2)

TEST(every_instruction_of_a_prologue_and_an_epilogue) {
    const struct arch *archs[] = {&arch_x86_64, &arch_i386};
    for (size_t i = 0; i < COUNT_OF(archs); i++) {
        AUTO_SCENE struct scene *scene = scene_new(archs[i]);
        uint8_t word = archs[i]->word_size, sp = archs[i]->sp, fp = archs[i]->fp;
        uint64_t leaf = scene_function(
            scene, BYTES(DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 2 * word,
                         DW_CFA_offset | fp, 2, DW_CFA_advance_loc | 1, DW_CFA_def_cfa_register, fp,
                         DW_CFA_advance_loc | 1, DW_CFA_def_cfa, sp, word));
        uint64_t caller = scene_function(scene, BYTES(DW_CFA_def_cfa, fp, 2 * word)) + AFTER_CALL;
        uint64_t root = scene_outermost(scene) + AFTER_CALL;
        scene->words[4] = scene_address(scene, 20);
        scene->words[5] = caller;
        scene->words[21] = root;

        const size_t sp_words[] = {5, 4, 0, 5}, fp_words[] = {20, 20, 4, 20};
        for (size_t step = 0; step < COUNT_OF(sp_words); step++) {
            scene->first_word = sp_words[step];
            scene->registers[fp] = scene_address(scene, fp_words[step]);
            assert_stack(scene, leaf + step, COMPLETE, caller, root);
        }
    }
}

TEST(a_call_may_end_its_function) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    uint64_t leaf = scene_function(scene, BYTES(DW_CFA_nop));
    uint64_t caller = scene_function(scene, BYTES(DW_CFA_def_cfa_offset, 16));
    uint64_t next = scene_function(scene, BYTES(DW_CFA_def_cfa_offset, 64));
    memcpy(scene->code.bytes + (next - leaf) - 2, (uint8_t[]){0xff, 0xd0}, 2); /* call *%rax */
    assert_true(next > caller);
    scene->words[0] = next;
    scene->words[2] = scene_outermost(scene) + AFTER_CALL;
    assert_stack(scene, leaf, COMPLETE, next, scene->words[2]);
    assert_false(scene->result.frames[1].is_exact);
}

TEST(a_plt_stub_before_and_after_its_push) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    uint64_t stub = scene_function(
        scene, BYTES(DW_CFA_def_cfa_expression, 11, DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15,
                     DW_OP_and, DW_OP_lit11, DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus));
    uint64_t root = scene->words[1] = scene_outermost(scene) + AFTER_CALL;
    assert_stack(scene, stub + 11, COMPLETE, root);
    scene->first_word = 1;
    assert_stack(scene, stub + 6, COMPLETE, root);
}

TEST(a_realigned_frame) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    uint64_t leaf =
        scene_function(scene, BYTES(DW_CFA_def_cfa_expression, 3, DW_OP_breg6, SLEB(-8),
                                    DW_OP_deref, DW_CFA_expression, RBP, 2, DW_OP_breg6, 0));
    scene->registers[RBP] = scene_address(scene, 8);
    scene->words[7] = scene_address(scene, 16);
    scene->words[8] = scene_address(scene, 30);
    scene->words[15] = scene_function(scene, WITH_RECORD) + AFTER_CALL;
    scene->words[31] = scene_outermost(scene) + AFTER_CALL;
    assert_stack(scene, leaf, COMPLETE, scene->words[15], scene->words[31]);
}

TEST(a_register_is_traced_to_the_frame_that_saved_it) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    uint64_t plain = scene_function(scene, BYTES(DW_CFA_nop));
    uint64_t saver =
        scene_function(scene, BYTES(DW_CFA_def_cfa_offset, 16, DW_CFA_offset | RBX, 2));
    uint64_t resolver = scene_function(scene, BYTES(DW_CFA_def_cfa, RBX, 16)) + AFTER_CALL;
    uint64_t root = scene_outermost(scene) + AFTER_CALL;
    scene->words[0] = scene_address(scene, 40);
    scene->words[1] = plain + AFTER_CALL;
    scene->words[2] = resolver;
    scene->words[41] = root;
    assert_stack(scene, saver, COMPLETE, plain + AFTER_CALL, resolver, root);

    scene->first_word = 2;
    scene->registers[RBX] = scene_address(scene, 40);
    assert_stack(scene, plain, COMPLETE, resolver, root);
}

TEST(vfork_keeps_its_return_address_in_a_register) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    uint64_t leaf =
        scene_function(scene, BYTES(DW_CFA_def_cfa_offset, 0, DW_CFA_register, RIP, RDI));
    scene->registers[RDI] = scene_outermost(scene) + AFTER_CALL;
    assert_stack(scene, leaf, COMPLETE, scene->registers[RDI]);
}

TEST(a_signal_interrupts_a_first_instruction) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    uint64_t handler = scene_function(scene, BYTES(DW_CFA_nop));
    uint64_t trampoline =
        scene_signal_trampoline(scene,
                                BYTES(DW_CFA_def_cfa_expression, 3, DW_OP_breg7, 8, DW_OP_deref,
                                      DW_CFA_expression, RIP, 2, DW_OP_breg7, 16)) +
        1;
    uint64_t interrupted = scene_function(scene, BYTES(DW_CFA_nop));
    scene->words[0] = trampoline;
    scene->words[2] = scene_address(scene, 50);
    scene->words[3] = interrupted;
    scene->words[50] = scene_outermost(scene) + AFTER_CALL;
    assert_stack(scene, handler, COMPLETE, trampoline, interrupted, scene->words[50]);
    assert_true(scene->result.frames[2].is_exact);
    assert_false(scene->result.frames[3].is_exact);

    scene->words[2] = SCENE_STACK - 0x100000; /* the handler is on an alternate stack */
    assert_stack(scene, handler, CUT_BY_SIZE, trampoline, interrupted);
}

TEST(x86_64_signal_frames_need_no_cfi) {
    enum { CONTEXT_RSP = 1 + 160 / 8, CONTEXT_RIP };
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    uint64_t handler = scene_function(scene, BYTES(DW_CFA_nop));
    uint64_t trampoline = scene_code(scene, BYTES(0x90, 0x48, 0xc7, 0xc0, 15, 0, 0, 0, 15, 5)) + 1;
    uint64_t root = scene_outermost(scene);
    scene->words[0] = trampoline;
    scene->words[CONTEXT_RSP] = scene_address(scene, 50);
    scene->words[CONTEXT_RIP] = handler + 1;
    scene->words[50] = root + AFTER_CALL;
    assert_stack(scene, handler, COMPLETE, trampoline, handler + 1, root + AFTER_CALL);
    scene->first_word = 1;
    assert_stack(scene, trampoline + 9, COMPLETE, handler + 1, root + AFTER_CALL);
}

TEST(a_coroutine_begins_at_its_trampoline) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    uint64_t task = scene_function(scene, BYTES(DW_CFA_nop));
    scene->words[0] = scene_function(scene, BYTES(DW_CFA_nop));
    scene->words[1] = task + AFTER_CALL; /* left over */
    assert_stack(scene, task, COMPLETE, scene->words[0]);
    assert_true(scene->result.frames[1].is_exact);
}

#define SIGNED(ip) ((ip) | UINT64_C(0x007d000000000000))
#define WITH_PAIR                                                                                  \
    BYTES(DW_CFA_AARCH64_negate_ra_state, DW_CFA_def_cfa_offset, 48, DW_CFA_offset | X29, 6,       \
          DW_CFA_offset | X30, 5)

TEST(aarch64_link_register_and_signed_addresses) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_aarch64);
    uint64_t leaf = scene_function(scene, BYTES(DW_CFA_nop));
    uint64_t caller = scene_function(scene, WITH_PAIR) + AFTER_CALL;
    uint64_t root = scene_outermost(scene) + AFTER_CALL;
    scene->registers[X30] = SIGNED(caller);
    scene->words[1] = SIGNED(root);
    assert_stack(scene, leaf, COMPLETE, caller, root);

    scene->words[1] = leaf + AFTER_CALL; /* the link register is long gone there */
    assert_stack(scene, leaf, CUT, caller, leaf + AFTER_CALL);
}

TEST(aarch64_signal_frames_bring_back_the_link_register) {
    enum { CONTEXT_X0 = 312 / 8 };
    AUTO_SCENE struct scene *scene = scene_new(&arch_aarch64);
    uint64_t leaf = scene_function(scene, BYTES(DW_CFA_nop));
    uint64_t trampoline =
        scene_code(scene, BYTES(0x1f, 0x20, 3, 0xd5, 0x68, 0x11, 0x80, 0xd2, 1, 0, 0, 0xd4)) + 4;
    uint64_t caller = scene_function(scene, WITH_PAIR) + AFTER_CALL;
    scene->registers[X30] = trampoline;
    scene->words[CONTEXT_X0 + X30] = caller;
    scene->words[CONTEXT_X0 + SP] = scene_address(scene, 100);
    scene->words[CONTEXT_X0 + SP + 1] = leaf;
    scene->words[101] = scene_outermost(scene) + AFTER_CALL;
    assert_stack(scene, leaf + 4, COMPLETE, trampoline, leaf, caller, scene->words[101]);
}

TEST(jit_frames_go_by_their_records) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    scene->registers[RBP] = scene_address(scene, 2);
    scene->words[2] = scene_address(scene, 6);
    scene->words[3] = SCENE_JIT + 50;
    scene->words[7] = scene_function(scene, BYTES(DW_CFA_def_cfa_offset, 24)) + AFTER_CALL;
    scene->words[10] = scene_outermost(scene) + AFTER_CALL;
    assert_stack(scene, SCENE_JIT, COMPLETE, SCENE_JIT + 50, scene->words[7], scene->words[10]);

    scene->words[7]++; /* a pointer to code, but no call returns there */
    assert_stack(scene, SCENE_JIT, SCANNED, SCENE_JIT + 50, scene->words[10]);
    scene->words[10] = 0;
    assert_stack(scene, SCENE_JIT, CUT, SCENE_JIT + 50);
    scene->words[2] = scene_address(scene, 2);
    assert_stack(scene, SCENE_JIT, CUT, SCENE_JIT + 50);
    scene->registers[RBP] = 0;
    scene->words[3] = 0;
    assert_stack(scene, SCENE_JIT, CUT, 0);
}

TEST(jit_frames_without_records_are_scanned_and_marked) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    uint64_t native = scene_function(scene, BYTES(DW_CFA_def_cfa_offset, 24)) + AFTER_CALL;
    uint64_t linked = scene_function(scene, BYTES(DW_CFA_def_cfa, RBP, 16)) + AFTER_CALL;
    uint64_t root = scene->words[21] = scene_outermost(scene) + AFTER_CALL;
    scene->registers[RBP] = scene_address(scene, 20);
    scene->words[0] = native; /* left over: it leads nowhere */
    scene->words[1] = SCENE_JIT + 50;
    scene->words[5] = native;
    scene->words[8] = linked;
    assert_stack(scene, SCENE_JIT, SCANNED, SCENE_JIT + 50, native, linked, root);

    /* The code has saved the frame pointer, and uses its register for data. */
    scene->words[4] = scene->registers[RBP];
    scene->registers[RBP] = 7;
    assert_stack(scene, SCENE_JIT, SCANNED, SCENE_JIT + 50, native, linked, root);
}

TEST(a_record_above_what_may_be_a_return_address_is_not_believed_at_first) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    uint64_t root = scene->words[5] = scene_outermost(scene) + AFTER_CALL;
    uint64_t stale_record[] = {scene_address(scene, 4), SCENE_JIT + 50};
    scene->registers[RBP] = scene_address(scene, 4);
    memcpy(&scene->words[1], stale_record, sizeof stale_record);
    assert_stack(scene, SCENE_JIT, UNCHECKED, root);
    scene->words[2] = 0;
    assert_stack(scene, SCENE_JIT, COMPLETE, root);
    memcpy(&scene->words[1], stale_record, sizeof stale_record);
    assert_stack(scene, SCENE_JIT, COMPLETE, root);
}

TEST(aarch64_finds_the_stack_pointer_again_after_a_jit_frame) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_aarch64);
    uint64_t caller = scene_function(scene, WITH_PAIR) + AFTER_CALL;
    scene->registers[X29] = scene_address(scene, 0);
    scene->words[0] = scene_address(scene, 20); /* the JIT frame has 18 words above its record */
    scene->words[1] = scene->words[21] = caller;
    scene->words[27] = scene_outermost(scene) + AFTER_CALL;
    assert_stack(scene, SCENE_JIT, COMPLETE, caller, caller, scene->words[27]);
}

TEST(a_cut_stack_says_why) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    uint64_t leaf = scene_function(scene, BYTES(DW_CFA_nop));
    uint64_t stuck = scene_function(scene, BYTES(DW_CFA_same_value, RIP));
    scene->registers[RBP] = scene_address(scene, 2);
    scene->words[3] = scene_outermost(scene) + AFTER_CALL;
    assert_stack(scene, leaf, CUT, 0);
    assert_stack(scene, stuck, CUT, 0);
    assert_stack(scene, 0x1234, CUT, 0);
    scene->words[0] = SCENE_MISSING + 5;
    assert_stack(scene, leaf, CUT_NO_BINARY, SCENE_MISSING + 5);
    scene->end_word = 0;
    assert_stack(scene, leaf, CUT_BY_SIZE, 0);

    for (; scene->end_word < COUNT_OF(scene->words); scene->end_word++)
        scene->words[scene->end_word] = leaf + AFTER_CALL;
    scene_unwind(scene, leaf);
    assert_int_equal(scene->result.count, UNWIND_MAX_FRAMES);
    assert_int_equal(scene->result.state, PERCH_STACK_CUT_BY_DEPTH);
}

TEST(rules_are_not_kept_across_a_change_of_mappings) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    uint64_t leaf = scene_function(scene, BYTES(DW_CFA_nop));
    scene->words[0] = scene_outermost(scene) + AFTER_CALL;
    assert_stack(scene, leaf, COMPLETE, scene->words[0]);
    scene->space.mappings.items[0].binary = vec_last(&scene->space.mappings)->binary;
    scene->space.id++;
    assert_stack(scene, leaf, CUT_NO_BINARY, 0);
}

static struct bytes random_bytes(uint8_t *room, size_t size, uint8_t mask, uint64_t *seed) {
    for (size_t i = 0; i < size; i++)
        room[i] = next_random(seed) & mask;
    return (struct bytes){room, size};
}

TEST(random_code_cfi_and_stacks_are_survived) {
    enum { FUNCTIONS = 32, SIZE = 0x40 };
    const struct arch *archs[] = {&arch_x86_64, &arch_i386, &arch_aarch64};
    uint64_t seed = 1;
    size_t callers = 0;
    for (int round = 0; round < 150; round++) {
        AUTO_SCENE struct scene *scene = scene_new(archs[round % COUNT_OF(archs)]);
        uint64_t first = scene_outermost(scene);
        uint8_t room[SIZE];
        for (int i = 0; i < FUNCTIONS / 2; i++) {
            scene_code(scene, random_bytes(room, SIZE, 0xff, &seed));
            scene_function(scene, random_bytes(room, 1 + i % 6, 0x1f, &seed));
        }
        for (uint64_t ip = first; ip < first + FUNCTIONS * SIZE; ip += 7) {
            for (size_t i = 0; i < 32; i++) {
                uint64_t choice = next_random(&seed);
                scene->words[i] = scene->registers[i] = choice % 2
                                                            ? first + choice % (FUNCTIONS * SIZE)
                                                            : scene_address(scene, choice / 2 % 32);
            }
            scene_unwind(scene, ip);
            for (size_t i = 1; i < scene->result.count; i++, callers++)
                assert_in_range(scene->result.frames[i].ip, first, first + FUNCTIONS * SIZE);
        }
    }
    assert_true(callers > 1000);
}

TEST(the_registers_to_sample) {
    assert_int_equal(unwind_registers("x86_64"), 0xff01ff);
    assert_int_equal(unwind_registers("i686"), 0x1ff);
    assert_int_equal(unwind_registers("aarch64"), 0x1ffffffff);
    assert_int_equal(unwind_registers("s390x"), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_instruction_of_a_prologue_and_an_epilogue),
        cmocka_unit_test(a_call_may_end_its_function),
        cmocka_unit_test(a_plt_stub_before_and_after_its_push),
        cmocka_unit_test(a_realigned_frame),
        cmocka_unit_test(a_register_is_traced_to_the_frame_that_saved_it),
        cmocka_unit_test(vfork_keeps_its_return_address_in_a_register),
        cmocka_unit_test(a_signal_interrupts_a_first_instruction),
        cmocka_unit_test(x86_64_signal_frames_need_no_cfi),
        cmocka_unit_test(a_coroutine_begins_at_its_trampoline),
        cmocka_unit_test(aarch64_link_register_and_signed_addresses),
        cmocka_unit_test(aarch64_signal_frames_bring_back_the_link_register),
        cmocka_unit_test(jit_frames_go_by_their_records),
        cmocka_unit_test(jit_frames_without_records_are_scanned_and_marked),
        cmocka_unit_test(a_record_above_what_may_be_a_return_address_is_not_believed_at_first),
        cmocka_unit_test(aarch64_finds_the_stack_pointer_again_after_a_jit_frame),
        cmocka_unit_test(a_cut_stack_says_why),
        cmocka_unit_test(rules_are_not_kept_across_a_change_of_mappings),
        cmocka_unit_test(random_code_cfi_and_stacks_are_survived),
        cmocka_unit_test(the_registers_to_sample),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

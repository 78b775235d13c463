/* Code without CFI. */
#include "support/testing.h"

#include "support/scene.h"
#include "unwind/rule.h"

enum { RBP = 6, X29 = 29, X30 = 30 };

/* Where the stack pointer and the frame pointer are, in words, before an instruction. */
struct moment {
    size_t offset, sp, fp;
};

/* The function's return address is in word 9, and its caller's frame record in word 20. */
static void check_moments(const struct arch *arch, struct bytes code, const struct moment *moments,
                          size_t count) {
    AUTO_SCENE struct scene *scene = scene_new(arch);
    uint64_t function = scene_code(scene, code);
    uint8_t word = arch->word_size, link = arch->link ? arch->link : arch->ip;
    uint64_t caller = AFTER_CALL + scene_function(scene, BYTES(DW_CFA_def_cfa, arch->fp, 2 * word,
                                                               DW_CFA_offset | link, 1));
    uint64_t root = scene->words[21] = scene_outermost(scene) + AFTER_CALL;
    scene->words[8] = scene_address(scene, 20);
    scene->words[9] = caller;
    for (size_t i = 0; i < count; i++) {
        scene->first_word = moments[i].sp;
        scene->registers[arch->fp] = scene_address(scene, moments[i].fp);
        scene->registers[X30] = moments[i].sp == 10 ? caller : 0;
        assert_stack(scene, function + moments[i].offset, COMPLETE, caller, root);
    }
}

#define CHECK(arch, code, ...)                                                                     \
    check_moments(arch, code, (struct moment[]){__VA_ARGS__},                                      \
                  COUNT_OF(((struct moment[]){__VA_ARGS__})))

TEST(x86_with_a_frame_pointer) {
    struct bytes code = BYTES(0x55,             /* 0: push %ebp */
                              0x89, 0xe5,       /* 1: mov %esp, %ebp */
                              0x83, 0xe4, 0xf0, /* 3: and $-16, %esp */
                              0xff, 0xd0,       /* 6: call *%eax */
                              0xc9,             /* 8: leave */
                              0xc3);            /* 9: ret */
    CHECK(&arch_i386, code, {0, 9, 20}, {1, 8, 20}, {3, 8, 8}, {6, 4, 8}, {8, 4, 8}, {9, 9, 20});
}

TEST(x86_64_that_uses_the_frame_pointer_for_data) {
    struct bytes code = BYTES(0x55,                   /* 0: push %rbp */
                              0x48, 0x83, 0xec, 0x18, /* 1: sub $24, %rsp */
                              0xc5, 0xf9, 0xef, 0xc0, /* 5: vpxor %xmm0, %xmm0, %xmm0 */
                              0xff, 0xcd,             /* 9: dec %ebp */
                              0x74, 0x02,             /* 11: jz 15 */
                              0xeb, 0xf6,             /* 13: jmp 5 */
                              0x48, 0x83, 0xc4, 0x18, /* 15: add $24, %rsp */
                              0x5d,                   /* 19: pop %rbp */
                              0xff, 0x25, 0, 0, 0, 0  /* 20: jmp *0(%rip) */
    );
    CHECK(&arch_x86_64, code, {0, 9, 20}, {1, 8, 20}, {5, 5, 0}, {13, 5, 0}, {19, 8, 0},
          {20, 9, 20});
}

TEST(x86_64_that_leaves_its_frame_for_a_tail_call) {
    struct bytes code = BYTES(0x48, 0x8b, 0x6d, 0x00, /* mov (%rbp), %rbp */
                              0x48, 0x83, 0xc4, 0x20, /* add $32, %rsp */
                              0xc3);
    CHECK(&arch_x86_64, code, {0, 5, 8});
}

/* The old stack pointer, which points at word 8, is kept in word 4 or in a register. */
static void check_realigned(struct bytes code, const struct moment *moments, size_t count) {
    enum { RAX = 0, R11 = 11 };
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    uint64_t function = scene_code(scene, code);
    uint64_t caller = AFTER_CALL + scene_function(scene, BYTES(DW_CFA_def_cfa, RBP, 16));
    uint64_t root = scene->words[21] = scene_outermost(scene) + AFTER_CALL;
    scene->registers[RAX] = scene->registers[R11] = scene->words[4] = scene_address(scene, 8);
    scene->words[8] = scene_address(scene, 20);
    scene->words[9] = caller;
    for (size_t i = 0; i < count; i++) {
        scene->first_word = moments[i].sp;
        scene->registers[RBP] = scene_address(scene, moments[i].fp);
        assert_stack(scene, function + moments[i].offset, COMPLETE, caller, root);
    }
}

TEST(x86_64_that_keeps_its_old_stack_pointer_elsewhere) {
    struct bytes by_fp = BYTES(0x55,                   /* 0: push %rbp */
                               0x48, 0x89, 0xe0,       /* 1: mov %rsp, %rax */
                               0x48, 0x83, 0xe4, 0xe0, /* 4: and $-32, %rsp */
                               0x48, 0x89, 0x04, 0x24, /* 8: mov %rax, (%rsp) */
                               0x48, 0x89, 0xe5,       /* 12: mov %rsp, %rbp */
                               0x53,                   /* 15: push %rbx */
                               0x75, 0xfe,             /* 16: jne 16 */
                               0x48, 0x89, 0xec,       /* 18: mov %rbp, %rsp */
                               0x5c, 0x5d, 0xc3);      /* 21: pop %rsp; pop %rbp; ret */
    const struct moment moments[] = {{0, 9, 20}, {1, 8, 20}, {4, 8, 20}, {8, 4, 20}, {12, 4, 20},
                                     {16, 3, 4}, {21, 4, 4}, {22, 8, 4}, {23, 9, 20}};
    check_realigned(by_fp, moments, COUNT_OF(moments));
    /* mov 16(%rsp), %rsp; pop %rbp; ret */
    check_realigned(BYTES(0x48, 0x8b, 0x64, 0x24, 0x10, 0x5d, 0xc3), &(struct moment){0, 2, 0}, 1);
    /* mov (%r11), %rbp; lea 8(%r11), %rsp; ret */
    check_realigned(BYTES(0x49, 0x8b, 0x2b, 0x49, 0x8d, 0x63, 0x08, 0xc3),
                    &(struct moment){0, 2, 0}, 1);
}

TEST(x86_64_that_saves_a_register_before_its_frame_pointer) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    /* mov %rbp, %rsp; pop %rbp; pop %rbx; ret */
    uint64_t function = scene_code(scene, BYTES(0x48, 0x89, 0xec, 0x5d, 0x5b, 0xc3));
    scene->registers[RBP] = scene_address(scene, 4);
    scene->words[6] = scene_outermost(scene) + AFTER_CALL;
    assert_stack(scene, function, COMPLETE, scene->words[6]);
}

TEST(a_coroutine_begins_where_its_maker_left_no_way_back) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    uint64_t leaf = scene_code(scene, BYTES(0xc3));
    uint64_t task = scene_function(scene, BYTES(DW_CFA_nop)) + AFTER_CALL;
    /* nop; xor %edi, %edi; call *%rax; hlt */
    uint64_t finish = scene_code(scene, BYTES(0x90, 0x31, 0xff, 0xff, 0xd0, 0xf4)) + 1;
    scene->words[0] = task;
    assert_stack(scene, leaf, COMPLETE, task);
    scene->registers[RBP] = 1; /* a zero alone may be any word */
    assert_stack(scene, leaf, CUT, task);
    scene->words[1] = finish;
    assert_stack(scene, leaf, COMPLETE, task, finish);
}

TEST(aarch64_function_and_plt_stub) {
    struct bytes code = BYTES(0xfd, 0x7b, 0xbf, 0xa9, /* 0: stp x29, x30, [sp, #-16]! */
                              0xff, 0x83, 0x00, 0xd1, /* 4: sub sp, sp, #32 */
                              0x00, 0x00, 0x3f, 0xd6, /* 8: blr x0 */
                              0xff, 0x83, 0x00, 0x91, /* 12: add sp, sp, #32 */
                              0xfd, 0x7b, 0xc1, 0xa8, /* 16: ldp x29, x30, [sp], #16 */
                              0x20, 0x02, 0x1f, 0xd6  /* 20: br x17 */
    );
    CHECK(&arch_aarch64, code, {0, 10, 20}, {4, 8, 20}, {8, 4, 0}, {16, 8, 0}, {20, 10, 20});
}

TEST(the_entry_point_and_a_threads_start_have_no_caller) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    uint64_t leaf = scene_code(scene, BYTES(0xc3));
    /* call *%rax; hlt; and the next function: jmp . */
    scene->entry = scene_code(scene, BYTES(0xff, 0xd0, 0xf4, 0xeb, 0xfe));
    /* xor %ebp, %ebp; call *%rax; hlt */
    uint64_t clone = scene_code(scene, BYTES(0x31, 0xed, 0xff, 0xd0, 0xf4));
    scene->words[0] = scene->entry + 2;
    assert_stack(scene, leaf, COMPLETE, scene->entry + 2);
    scene->words[0] = clone + 4;
    assert_stack(scene, leaf, COMPLETE, clone + 4);
    assert_stack(scene, scene->entry + 3, SCANNED, clone + 4);
}

TEST(a_caller_that_no_call_bears_out_is_refused) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    uint64_t leaf = scene_code(scene, BYTES(0xc3));
    scene->words[0] = scene_outermost(scene) + AFTER_CALL + 1;
    assert_stack(scene, leaf, CUT, 0);
}

struct tally {
    size_t agreeing, differing, undecided;
};

static void compare_with_cfi(const struct site *site, struct tally *tally) {
    struct rule known = rule_at(site, &(struct reach){0}), read = rule_from_code(site);
    if (known.kind != RULE_FROM_SP)
        return;
    if (read.kind != RULE_FROM_SP)
        tally->undecided++;
    else if (read.cfa_offset == known.cfa_offset)
        tally->agreeing++;
    else
        tally->differing++;
}

/* Returns whether the last instruction ends where the function does. */
static bool compare_function(struct site site, uint64_t end, struct tally *tally) {
    enum { STRIDE = 5 };
    struct cursor code = image_at(site.image, site.vaddr);
    uint64_t start = site.vaddr;
    for (size_t i = 0; site.vaddr < end && !code.failed; i++, site.vaddr = start + code.at) {
        if (i % STRIDE == 0)
            compare_with_cfi(&site, tally);
        site.arch->decode(&code);
    }
    return site.vaddr == end;
}

TEST(reading_the_c_librarys_code_agrees_with_its_cfi) {
    struct binary_set *set = binary_set_new(&(struct binary_search){0});
    const struct arch *arch;
    struct binary *binary = own_c_library(set, &arch);
    const struct image *image = binary_image(binary);
    struct tally tally = {0};
    size_t functions = 0, well_decoded = 0;
    uint64_t vaddr, size = image_section(image, ".text", &vaddr).size;
    for (uint64_t end = vaddr + size; vaddr < end; vaddr++) {
        struct cfi_function function;
        if (!binary_find_cfi(binary, vaddr, &function))
            continue;
        functions++;
        well_decoded +=
            compare_function((struct site){arch, binary, image, vaddr, true}, function.end, &tally);
        vaddr = function.end - 1;
    }
    print_message("%zu of %zu functions decode; %zu rules agree, %zu differ, %zu are undecided\n",
                  well_decoded, functions, tally.agreeing, tally.differing, tally.undecided);
    assert_true(well_decoded > 1000 && well_decoded > functions * 0.995);
    /* They differ in padding, and before calls that never return. */
    assert_true(tally.agreeing > 50 * tally.differing);
    assert_true(tally.agreeing > 10 * tally.undecided);
    binary_set_free(set);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(x86_with_a_frame_pointer),
        cmocka_unit_test(x86_64_that_uses_the_frame_pointer_for_data),
        cmocka_unit_test(x86_64_that_leaves_its_frame_for_a_tail_call),
        cmocka_unit_test(x86_64_that_keeps_its_old_stack_pointer_elsewhere),
        cmocka_unit_test(x86_64_that_saves_a_register_before_its_frame_pointer),
        cmocka_unit_test(a_coroutine_begins_where_its_maker_left_no_way_back),
        cmocka_unit_test(aarch64_function_and_plt_stub),
        cmocka_unit_test(the_entry_point_and_a_threads_start_have_no_caller),
        cmocka_unit_test(a_caller_that_no_call_bears_out_is_refused),
        cmocka_unit_test(reading_the_c_librarys_code_agrees_with_its_cfi),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

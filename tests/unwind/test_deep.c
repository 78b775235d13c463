/* Stacks that go on past their copy. */
#include "support/testing.h"

#include "support/scene.h"

enum { RBP = 6 };

/* Return addresses in functions whose frames have two words. */
struct program {
    uint64_t linked, plain, other, root;
};

static struct program add_functions(struct scene *scene) {
    struct program program;
    program.linked = scene_function(scene, BYTES(DW_CFA_def_cfa, RBP, 16, DW_CFA_offset | RBP, 2));
    program.plain = scene_function(scene, BYTES(DW_CFA_def_cfa_offset, 16));
    program.other = scene_function(scene, BYTES(DW_CFA_def_cfa_offset, 16));
    program.root = scene_outermost(scene);
    return (struct program){program.linked + AFTER_CALL, program.plain + AFTER_CALL,
                            program.other + AFTER_CALL, program.root + AFTER_CALL};
}

/* Lays out frames from word 0 up: each returns to the next of `callers`. */
static void lay_out(struct scene *scene, const uint64_t *callers) {
    scene->registers[RBP] = scene_address(scene, 0);
    for (size_t i = 0; callers[i]; i++) {
        scene->words[2 * i] = scene_address(scene, 2 * i + 2);
        scene->words[2 * i + 1] = callers[i];
    }
}

#define LAY_OUT(scene, ...) lay_out(scene, (const uint64_t[]){__VA_ARGS__, 0})
#define KERNEL_FINDS(scene, ...)                                                                   \
    memcpy((scene)->chain, (const uint64_t[16]){__VA_ARGS__}, sizeof(scene)->chain)

/* The copy has the frames from `first` up to `end`. */
static void copy_frames(struct scene *scene, size_t first, size_t end) {
    scene->first_word = 2 * first;
    scene->end_word = 2 * end;
}

TEST(the_kernels_chain_goes_on_from_where_the_copy_ends) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    struct program p = add_functions(scene);
    LAY_OUT(scene, p.linked, SCENE_JIT + 9, p.linked, p.root);
    KERNEL_FINDS(scene, p.linked, SCENE_JIT + 9, p.linked, p.root, p.other);
    /* Only a copy that holds the generated code's frame can show that it keeps a record. */
    copy_frames(scene, 0, 0);
    assert_stack(scene, p.linked, UNCHECKED, p.linked, SCENE_JIT + 9, p.linked, p.root);
    for (size_t end = 4; end--;) {
        copy_frames(scene, 0, end);
        assert_stack(scene, p.linked, COMPLETE, p.linked, SCENE_JIT + 9, p.linked, p.root);
    }
}

TEST(the_chain_is_left_at_a_function_without_a_record) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    struct program p = add_functions(scene);
    LAY_OUT(scene, p.linked, p.plain, p.linked, p.root);
    KERNEL_FINDS(scene, p.linked, p.plain, p.root); /* it skips plain's caller */
    copy_frames(scene, 0, 1);
    assert_stack(scene, p.linked, CUT_BY_SIZE, p.linked, p.plain);
    copy_frames(scene, 0, 2);
    assert_stack(scene, p.linked, CUT_BY_SIZE, p.linked, p.plain);
}

TEST(a_chain_that_disagrees_with_the_copy_is_not_used) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    struct program p = add_functions(scene);
    LAY_OUT(scene, p.linked, p.root);
    copy_frames(scene, 0, 1);
    KERNEL_FINDS(scene, p.other, p.root);
    assert_stack(scene, p.linked, CUT_BY_SIZE, p.linked);
    KERNEL_FINDS(scene, p.linked, p.other + 1); /* no call returns there */
    assert_stack(scene, p.linked, CUT_BY_SIZE, p.linked);
}

TEST(a_cut_stack_joins_earlier_ones) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    struct program p = add_functions(scene);
    LAY_OUT(scene, p.plain, p.plain, p.other, p.plain, p.root);
    copy_frames(scene, 0, 2);
    assert_stack(scene, p.plain, CUT_BY_SIZE, p.plain, p.plain);
    copy_frames(scene, 2, 5);
    assert_stack(scene, p.plain, COMPLETE, p.other, p.plain, p.root);
    copy_frames(scene, 1, 3);
    assert_stack(scene, p.plain, JOINED, p.plain, p.other, p.plain, p.root);
    copy_frames(scene, 0, 2);
    assert_stack(scene, p.plain, JOINED, p.plain, p.plain, p.other, p.plain, p.root);

    scene->thread++;
    assert_stack(scene, p.plain, CUT_BY_SIZE, p.plain, p.plain);
    unwinder_forget(scene->unwinder, --scene->thread);
    assert_stack(scene, p.plain, CUT_BY_SIZE, p.plain, p.plain);
}

TEST(the_stack_pointer_must_agree) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    struct program p = add_functions(scene);
    LAY_OUT(scene, p.plain, p.plain, p.plain, p.root);
    copy_frames(scene, 2, 4);
    assert_stack(scene, p.plain, COMPLETE, p.plain, p.root);
    copy_frames(scene, 0, 1);
    assert_stack(scene, p.plain, CUT_BY_SIZE, p.plain);
}

TEST(a_frame_that_has_had_two_callers_is_not_joined) {
    for (size_t end = 3; end <= 4; end++) { /* the second is seen in a cut stack, or a whole one */
        AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
        struct program p = add_functions(scene);
        LAY_OUT(scene, p.plain, p.plain, p.plain, p.root);
        assert_stack(scene, p.plain, COMPLETE, p.plain, p.plain, p.plain, p.root);
        LAY_OUT(scene, p.plain, p.plain, p.other, p.root);
        copy_frames(scene, 0, end);
        scene_unwind(scene, p.plain);
        copy_frames(scene, 0, 1);
        assert_stack(scene, p.plain, CUT_BY_SIZE, p.plain);
    }
}

TEST(an_earlier_stack_must_agree_with_the_kernels_chain) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    struct program p = add_functions(scene);
    LAY_OUT(scene, p.linked, p.plain, p.root);
    assert_stack(scene, p.linked, COMPLETE, p.linked, p.plain, p.root);
    copy_frames(scene, 0, 1);
    KERNEL_FINDS(scene, p.linked, p.plain);
    assert_stack(scene, p.linked, JOINED, p.linked, p.plain, p.root);
    KERNEL_FINDS(scene, p.linked, p.other);
    assert_stack(scene, p.linked, CUT_BY_SIZE, p.linked, p.other);
}

TEST(joining_can_be_turned_off) {
    AUTO_SCENE struct scene *scene = scene_new(&arch_x86_64);
    struct program p = add_functions(scene);
    scene->no_stitch = true;
    LAY_OUT(scene, p.plain, p.root);
    assert_stack(scene, p.plain, COMPLETE, p.plain, p.root);
    copy_frames(scene, 0, 1);
    assert_stack(scene, p.plain, CUT_BY_SIZE, p.plain);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kernels_chain_goes_on_from_where_the_copy_ends),
        cmocka_unit_test(the_chain_is_left_at_a_function_without_a_record),
        cmocka_unit_test(a_chain_that_disagrees_with_the_copy_is_not_used),
        cmocka_unit_test(a_cut_stack_joins_earlier_ones),
        cmocka_unit_test(the_stack_pointer_must_agree),
        cmocka_unit_test(a_frame_that_has_had_two_callers_is_not_joined),
        cmocka_unit_test(an_earlier_stack_must_agree_with_the_kernels_chain),
        cmocka_unit_test(joining_can_be_turned_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "support/testing.h"

#include "unwind/histories.h"

enum { THREADS = 300, DEPTH = 24, KEPT_BY_A_CUT = 6, STACKS = 400000 };

/* The outer frames are mostly the same, so some joins work and others meet several callers. */
static void make_up_stack(struct unwind_frame *frames, uint64_t thread, uint64_t *seed) {
    uint64_t ip = thread;
    for (size_t depth = 0; depth < DEPTH; depth++) {
        bool varies = next_random(seed) % (depth < DEPTH - KEPT_BY_A_CUT ? 64 : 2) == 0;
        ip = hash_word(ip, varies) % 512;
        frames[DEPTH - 1 - depth] = (struct unwind_frame){ip, 0x10000 - 16 * depth};
    }
}

/* The hash of the joined stack, or 0. */
static uint64_t join(struct histories *histories, uint64_t thread, const struct unwind_frame *cut) {
    static struct unwind_frame frames[UNWIND_MAX_FRAMES];
    size_t count = KEPT_BY_A_CUT;
    memcpy(frames, cut, count * sizeof *frames);
    struct history *history = histories_get(histories, thread);
    assert_true(history && history_add(history, frames, count, false));
    return history_join(history, frames, &count) ? hash_of_callers(frames, count) : 0;
}

TEST(another_thread_changes_no_join) {
    struct histories *both[] = {histories_new(), histories_new()};
    histories_work_apart(both[1]);
    size_t joined = 0, refused = 0;
    for (uint64_t seed = 1, i = 0; i < STACKS; i++) {
        struct unwind_frame frames[DEPTH];
        uint64_t thread = 1 + next_random(&seed) % THREADS;
        make_up_stack(frames, thread, &seed);
        /* In some stretches cuts are rare enough for batches to fill up. */
        if (next_random(&seed) % (i / 20000 % 2 ? 20 : 2000) == 0) {
            uint64_t expected = join(both[0], thread, frames);
            assert_int_equal(join(both[1], thread, frames), expected);
            ++*(expected ? &joined : &refused);
            continue;
        }
        bool ends = next_random(&seed) % 1000 == 0;
        for (size_t side = 0; side < COUNT_OF(both); side++) {
            assert_true(histories_add_complete(both[side], thread, frames, DEPTH,
                                               hash_of_callers(frames, DEPTH)));
            if (ends)
                histories_forget(both[side], thread);
        }
    }
    assert_true(joined > 500 && refused > 500);
    histories_free(both[0]);
    histories_free(both[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_thread_changes_no_join),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

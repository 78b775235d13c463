/* Sharing out a thread's time on run queues, and the reasons that stacks give. */
#include "analysis/run_queue.h"
#include "analysis/wait_reasons.h"
#include "support/testing.h"

enum { TID = 7, ROUNDS = 500, ROUND = 10000 };

static void add_event(struct run_queues *queues, uint64_t time, int kind) {
    assert_true(run_queues_add_event(queues, (struct run_queue_event){time, TID, kind}));
}

static void add_reading(struct run_queues *queues, uint64_t time, uint64_t delay, uint64_t turns) {
    struct run_queue_reading reading = {time, time + 1, delay, turns};
    assert_true(run_queues_add_reading(queues, TID, reading));
}

/* A wait that a timer ends, a preemption of 300, and a wake-up that takes 200. */
static void add_round(struct run_queues *queues, uint64_t start) {
    add_event(queues, start + 100, FALLS_ASLEEP);
    add_event(queues, start + 2000, GETS_CPU);
    add_event(queues, start + 3000, IS_PREEMPTED);
    add_event(queues, start + 3300, GETS_CPU);
    add_event(queues, start + 4000, FALLS_ASLEEP);
    add_event(queues, start + 5000, IS_WOKEN);
    add_event(queues, start + 5200, GETS_CPU);
}

TEST(what_is_not_explained_goes_to_the_unseen_wake_up) {
    struct run_queues queues = {0};
    uint64_t delay = 12345;
    add_reading(&queues, ROUND, delay, 10);
    for (uint64_t round = 1; round <= ROUNDS; round++) {
        uint64_t start = round * ROUND;
        add_round(&queues, start);
        add_reading(&queues, start + ROUND, delay += round + 500, 10 + 3 * round);
        assert_int_equal(run_queues_estimate(&queues, TID, start + 2000, 1900), round);
        assert_int_equal(run_queues_estimate(&queues, TID, start + 3300, 300), 0);
        assert_int_equal(run_queues_estimate(&queues, TID, start + 5200, 1200), 0);
    }
    run_queues_free(&queues);
}

TEST(several_share_it_as_far_as_it_fits) {
    struct run_queues queues = {0};
    add_reading(&queues, 10, 0, 1);
    add_event(&queues, 100, FALLS_ASLEEP);
    add_event(&queues, 200, GETS_CPU);
    add_event(&queues, 300, FALLS_ASLEEP);
    add_event(&queues, 2000, GETS_CPU);
    add_reading(&queues, 3000, 1000, 3);
    assert_int_equal(run_queues_estimate(&queues, TID, 200, 100), 100);
    assert_int_equal(run_queues_estimate(&queues, TID, 2000, 1700), 900);
    run_queues_free(&queues);
}

TEST(nothing_is_guessed_after_lost_records_or_without_a_reading) {
    struct run_queues queues = {0};
    add_reading(&queues, ROUND, 0, 1);
    for (uint64_t round = 1; round <= 3; round++)
        add_round(&queues, round * ROUND);
    add_reading(&queues, 2 * (uint64_t)ROUND, 900, 6);
    add_reading(&queues, 3 * (uint64_t)ROUND, 1500, 9);
    assert_int_equal(run_queues_estimate(&queues, TID, ROUND + 2000, 1900), 0);
    assert_int_equal(run_queues_estimate(&queues, TID, 2 * ROUND + 2000, 1900), 100);
    assert_int_equal(run_queues_estimate(&queues, TID, 3 * ROUND + 2000, 1900), 0);
    run_queues_free(&queues);
}

TEST(the_strongest_clue_names_a_wait) {
    static const struct {
        const char *kernel[3], *user[2], *reason;
    } stacks[] = {
        {{"io_schedule", "filemap_fault", "handle_mm_fault"}, {"memcpy"}, "page fault"},
        {{"io_schedule", "filemap_read", "tcp_sendmsg"}, {"sendfile"}, "disk"},
        {{"schedule", "jbd2_log_wait_commit"}, {"fsync"}, "disk"},
        {{"rwsem_down_write_slowpath", "ext4_buffered_write_iter"}, {"write"}, "lock"},
        {{"schedule_timeout", "inet_csk_accept"}, {"accept"}, "network"},
        {{"futex_wait"}, {"pthread_cond_wait", "worker"}, "condition"},
        {{"futex_wait"}, {"pthread_cond_timedwait", "take_gil"}, "lock"},
        {{"futex_wait"}, {"__pthread_clockjoin_ex"}, "child"},
        {{"do_nanosleep"}, {"nanosleep", "pthread_mutex_retry"}, "sleep"},
        {{"schedule", "drm_wait_vblank"}, {"ioctl"}, "other"},
        {{NULL}, {"epoll_wait", "main"}, "poll"},
        {{NULL}, {"futex_wait", "pthread_cond_wait"}, "condition"},
        {{NULL}, {"read", "poll_queue"}, "unknown"},
    };
    for (size_t i = 0; i < sizeof stacks / sizeof stacks[0]; i++) {
        struct wait_clues clues = {0};
        for (size_t j = 0; j < 3; j++)
            wait_clues_add(&clues, stacks[i].kernel[j], true);
        for (size_t j = 0; j < 2; j++)
            wait_clues_add(&clues, stacks[i].user[j], false);
        assert_string_equal(wait_reason_name(wait_clues_reason(&clues, WAIT_UNKNOWN)),
                            stacks[i].reason);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_not_explained_goes_to_the_unseen_wake_up),
        cmocka_unit_test(several_share_it_as_far_as_it_fits),
        cmocka_unit_test(nothing_is_guessed_after_lost_records_or_without_a_reading),
        cmocka_unit_test(the_strongest_clue_names_a_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

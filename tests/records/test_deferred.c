#include "support/testing.h"

#include <perch/sample_fields.h>

#include "records/deferred.h"

#define KERNEL ((uint64_t)PERF_CONTEXT_KERNEL)
#define USER ((uint64_t)PERF_CONTEXT_USER)

static const perch_event event = {
    .name = "clock",
    .attr = {.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN,
             .flags = ATTR_SAMPLE_ID_ALL}};

static int offer(struct deferred *deferred, uint32_t type, int32_t tid, uint64_t time, void *body) {
    perch_record record = {
        type,        .event = &event, .known = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .pid = 1,    .tid = tid,      .time = time,
        .body = body};
    return deferred_offer(deferred, &record, NULL);
}

static int offer_plain(struct deferred *deferred, uint64_t time) {
    perch_record_sample sample = {.chain = (uint64_t[]){USER, 5}, .chain_count = 2};
    return offer(deferred, PERF_RECORD_SAMPLE, 9, time, &sample);
}

static void offer_waiting(struct deferred *deferred, int32_t tid, uint64_t time, uint64_t cookie) {
    perch_record_sample sample = {
        .chain = (uint64_t[]){KERNEL, time, CONTEXT_USER_DEFERRED, cookie}, .chain_count = 4};
    assert_int_equal(offer(deferred, PERF_RECORD_SAMPLE, tid, time, &sample), 1);
}

static void offer_chain(struct deferred *deferred, int32_t tid, uint64_t cookie) {
    perch_record_deferred chain = {cookie, (uint64_t[]){cookie + 1, cookie + 2}, 2};
    assert_int_equal(offer(deferred, PERCH_RECORD_CALLCHAIN_DEFERRED, tid, 0, &chain), 1);
}

static const perch_record *take(struct deferred *deferred, uint64_t time) {
    const perch_record *record = deferred_next(deferred);
    assert_non_null(record);
    assert_int_equal(record->time, time);
    return record;
}

static void take_joined(struct deferred *deferred, uint64_t time, uint64_t cookie) {
    const uint64_t chain[] = {KERNEL, time, USER, cookie + 1, cookie + 2};
    const perch_record *record = take(deferred, time);
    assert_int_equal(record->sample->chain_count, COUNT_OF(chain));
    assert_memory_equal(record->sample->chain, chain, sizeof chain);
    assert_int_equal(perch_record_stack_state(record), PERCH_STACK_UNCHECKED);
}

static void take_cut(struct deferred *deferred, uint64_t time) {
    const perch_record *record = take(deferred, time);
    assert_int_equal(record->sample->chain_count, 2);
    assert_int_equal(perch_record_stack_state(record), PERCH_STACK_CUT);
}

TEST(chains_join_their_samples_and_the_order_is_kept) {
    struct deferred deferred = {0};
    for (int i = 0; i < 3; i++) {
        assert_int_equal(offer_plain(&deferred, 1), 0);
        offer_waiting(&deferred, 1, 2, 100);
        offer_waiting(&deferred, 2, 3, 200);
        assert_int_equal(offer_plain(&deferred, 4), 1);
        offer_waiting(&deferred, 1, 5, 100);
        offer_chain(&deferred, 2, 200);
        assert_null(deferred_next(&deferred));

        offer_chain(&deferred, 1, 100);
        take_joined(&deferred, 2, 100);
        take_joined(&deferred, 3, 200);
        take(&deferred, 4);
        take_joined(&deferred, 5, 100);
        assert_null(deferred_next(&deferred));
    }
    deferred_free(&deferred);
}

TEST(a_sample_whose_chain_was_lost_is_marked_cut) {
    struct deferred deferred = {0};
    offer_waiting(&deferred, 1, 1, 100);
    offer_waiting(&deferred, 1, 2, 200);
    offer_chain(&deferred, 1, 200);
    take_cut(&deferred, 1);
    take_joined(&deferred, 2, 200);

    offer_waiting(&deferred, 1, 3, 300);
    assert_int_equal(offer(&deferred, PERF_RECORD_EXIT, 1, 4, &(perch_record_task){0}), 1);
    take_cut(&deferred, 3);
    take(&deferred, 4);

    offer_waiting(&deferred, 2, 5, 400);
    offer_waiting(&deferred, 3, 6, 500);
    deferred_give_up_before(&deferred, 5);
    take_cut(&deferred, 5);
    assert_null(deferred_next(&deferred));
    deferred_give_up(&deferred);
    take_cut(&deferred, 6);
    deferred_free(&deferred);
}

TEST(a_thread_that_never_returns_does_not_hold_the_rest_for_good) {
    struct deferred deferred = {0};
    offer_waiting(&deferred, 1, 1, 100);
    const perch_record *first = NULL;
    for (int i = 0; i < 1000000 && !first; i++) {
        assert_int_equal(offer_plain(&deferred, 2), 1);
        first = deferred_next(&deferred);
    }
    assert_true(first && first->time == 1);
    deferred_free(&deferred);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chains_join_their_samples_and_the_order_is_kept),
        cmocka_unit_test(a_sample_whose_chain_was_lost_is_marked_cut),
        cmocka_unit_test(a_thread_that_never_returns_does_not_hold_the_rest_for_good),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "support/testing.h"

#include <errno.h>
#include <perch/sample_fields.h>

#include "records/event.h"

#define KERNEL ((uint64_t)PERF_CONTEXT_KERNEL)
#define USER ((uint64_t)PERF_CONTEXT_USER)

#define assert_chain(sample, ...)                                                                  \
    (assert_int_equal((sample)->chain_count, COUNT_OF(((uint64_t[]){__VA_ARGS__}))),               \
     assert_memory_equal((sample)->chain, ((uint64_t[]){__VA_ARGS__}), (sample)->chain_count * 8))

static void assert_frame(const perch_record *record, perch_chain_frame *frame, uint64_t ip,
                         perch_privilege privilege, int32_t pid, bool follows_break) {
    assert_true(perch_record_next_frame(record, frame));
    assert_int_equal(frame->ip, ip);
    assert_int_equal(frame->privilege, privilege);
    assert_int_equal(frame->pid, pid);
    assert_int_equal(frame->follows_break, follows_break);
}

TEST(frames_know_their_context_and_their_server) {
    const uint64_t chain[] = {KERNEL, 1, 2, USER, 3, USER, 4, 5, CONTEXT_USER_DEFERRED, 99};
    perch_record_sample sample = {.chain = chain,
                                  .chain_count = COUNT_OF(chain),
                                  .server_pids = (uint64_t[]){20, 21},
                                  .server_pid_count = 2};
    perch_record record = {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, .pid = 7,
                           .sample = &sample};
    perch_chain_frame frame = {0};
    assert_int_equal(perch_record_privilege(&record), PERCH_IN_KERNEL);
    assert_frame(&record, &frame, 1, PERCH_IN_KERNEL, 20, false);
    assert_frame(&record, &frame, 2, PERCH_IN_KERNEL, 20, false);
    assert_frame(&record, &frame, 3, PERCH_IN_USER, 21, false);
    assert_frame(&record, &frame, 4, PERCH_IN_USER, 7, true);
    assert_frame(&record, &frame, 5, PERCH_IN_USER, 7, false);
    assert_false(perch_record_next_frame(&record, &frame));
}

TEST(unwound_frames_replace_a_stack_dump) {
    const perch_event event = {.attr.sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER};
    perch_record *record;
    assert_int_equal(perch_record_new(PERF_RECORD_SAMPLE, &event, &record, NULL), 0);
    *record->sample = (perch_record_sample){.chain = (uint64_t[]){KERNEL, 1, USER, 2},
                                            .chain_count = 4,
                                            .stack = (uint8_t[8]){0},
                                            .stack_size = 8};
    const uint64_t ips[] = {8, 9};
    assert_int_equal(perch_record_replace_stack(record, ips, 2, PERCH_STACK_JOINED, true, NULL), 0);
    assert_chain(record->sample, KERNEL, 1, USER, 8, 9);
    assert_int_equal(record->sample->stack_size, 0);
    assert_int_equal(perch_record_stack_state(record), PERCH_STACK_JOINED);

    assert_int_equal(perch_record_replace_stack(record, ips, 1, PERCH_STACK_CUT, false, NULL), 0);
    assert_chain(record->sample, USER, 8);
    assert_int_equal(perch_record_stack_state(record), PERCH_STACK_CUT);
    perch_record_free(record);
}

TEST(a_stack_id_stands_for_its_chain) {
    const uint64_t deep[] = {KERNEL, 0x7f123456789a, 0, 3}, shallow[] = {0, 3};
    perch_record_sample first = {.chain = deep, .chain_count = 4}, again = first;
    perch_record_sample caller = {.chain = shallow, .chain_count = 2};
    perch_stack_table *table;
    assert_int_equal(perch_stack_table_new(&table, NULL), 0);
    assert_int_equal(perch_stack_table_intern(table, &first, NULL), 0);
    assert_int_equal(perch_stack_table_intern(table, &caller, NULL), 0);
    assert_int_equal(perch_stack_table_intern(table, &again, NULL), 0);
    assert_int_equal(first.chain_count, 0);
    assert_int_equal(first.stack_id, again.stack_id);
    assert_int_not_equal(first.stack_id, caller.stack_id);

    assert_int_equal(perch_stack_table_restore(table, &first, NULL), 0);
    assert_chain(&first, KERNEL, 0x7f123456789a, 0, 3);
    assert_int_equal(perch_stack_table_restore(table, &caller, NULL), 0);
    assert_chain(&caller, 0, 3);
    again.stack_id = 1000;
    assert_int_equal(perch_stack_table_restore(table, &again, NULL), -ENOENT);
    perch_stack_table_free(table);
}

static void assert_part(perch_part part, uint64_t word, uint32_t value, const char *words) {
    char text[PERCH_PART_TEXT_SIZE];
    assert_int_equal(perch_part_value(part, word), value);
    assert_string_equal(perch_part_format(part, word, text), words);
}

TEST(packed_words_come_apart_as_the_kernel_packs_them) {
    uint64_t source = (union perf_mem_data_src){.mem_op = PERF_MEM_OP_LOAD,
                                                .mem_lvl = PERF_MEM_LVL_HIT | PERF_MEM_LVL_L2,
                                                .mem_snoop = PERF_MEM_SNOOP_HITM,
                                                .mem_lock = PERF_MEM_LOCK_LOCKED,
                                                .mem_dtlb = PERF_MEM_TLB_MISS | PERF_MEM_TLB_WK,
                                                .mem_lvl_num = PERF_MEM_LVLNUM_RAM,
                                                .mem_remote = 1,
                                                .mem_snoopx = PERF_MEM_SNOOPX_PEER,
                                                .mem_blk = PERF_MEM_BLK_ADDR,
                                                .mem_hops = PERF_MEM_HOPS_2}
                          .val;
    assert_part(PERCH_MEMORY_OPERATION, source, PERF_MEM_OP_LOAD, "load");
    assert_part(PERCH_MEMORY_LEVEL, source, PERF_MEM_LVL_HIT | PERF_MEM_LVL_L2, "hit l2");
    assert_part(PERCH_MEMORY_SNOOP, source, PERF_MEM_SNOOP_HITM, "hit_modified");
    assert_part(PERCH_MEMORY_LOCK, source, PERF_MEM_LOCK_LOCKED, "locked");
    assert_part(PERCH_MEMORY_TLB, source, PERF_MEM_TLB_MISS | PERF_MEM_TLB_WK, "miss walker");
    assert_part(PERCH_MEMORY_LEVEL_NUMBER, source, PERF_MEM_LVLNUM_RAM, "ram");
    assert_part(PERCH_MEMORY_REMOTE, source, 1, "yes");
    assert_part(PERCH_MEMORY_SNOOP_EXTRA, source, PERF_MEM_SNOOPX_PEER, "peer");
    assert_part(PERCH_MEMORY_BLOCKED, source, PERF_MEM_BLK_ADDR, "address");
    assert_part(PERCH_MEMORY_HOPS, source, PERF_MEM_HOPS_2, "other_socket");

    uint64_t abort =
        PERF_TXN_TRANSACTION | PERF_TXN_CONFLICT | UINT64_C(255) << PERF_TXN_ABORT_SHIFT;
    assert_part(PERCH_TRANSACTION_FLAGS, abort, (uint32_t)abort, "transaction conflict");
    assert_part(PERCH_TRANSACTION_ABORT_CODE, abort, 255, "255");
    assert_part((perch_part)1000, abort, 0, "0");
}

TEST(the_longest_words_fit) {
    char text[PERCH_PART_TEXT_SIZE];
    for (perch_part part = 0; part <= PERCH_TRANSACTION_ABORT_CODE; part++)
        assert_true(strlen(perch_part_format(part, UINT64_MAX, text)) < sizeof text - 1);
}

TEST(hypervisors_and_guests_are_told_apart) {
    const uint64_t chain[] = {PERF_CONTEXT_HV,         1, PERF_CONTEXT_GUEST_KERNEL, 2,
                              PERF_CONTEXT_GUEST_USER, 3};
    perch_record_sample sample = {.chain = chain, .chain_count = COUNT_OF(chain)};
    perch_record record = {PERF_RECORD_SAMPLE,
                           PERF_RECORD_MISC_GUEST_USER | PERF_RECORD_MISC_EXACT_IP, .pid = 7,
                           .sample = &sample};
    perch_chain_frame frame = {0};
    assert_int_equal(perch_record_privilege(&record), PERCH_IN_GUEST_USER);
    assert_frame(&record, &frame, 1, PERCH_IN_HYPERVISOR, 7, false);
    assert_frame(&record, &frame, 2, PERCH_IN_GUEST_KERNEL, 7, false);
    assert_frame(&record, &frame, 3, PERCH_IN_GUEST_USER, 7, false);
}

TEST(a_branch_has_its_flags_from_the_lowest_bit_on) {
    const struct {
        perch_part part;
        uint64_t flags, value;
    } cases[] = {
        {PERCH_BRANCH_PREDICTED, 1 << 1, 1},
        {PERCH_BRANCH_IN_TRANSACTION, 1 << 2, 1},
        {PERCH_BRANCH_ABORTED, 1 << 3, 1},
        {PERCH_BRANCH_NEW_TYPE, 15 << 26, 15},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t k = 0; k < COUNT_OF(cases); k++)
            assert_int_equal(perch_part_value(cases[k].part, cases[i].flags),
                             k == i ? cases[i].value : 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_know_their_context_and_their_server),
        cmocka_unit_test(unwound_frames_replace_a_stack_dump),
        cmocka_unit_test(a_stack_id_stands_for_its_chain),
        cmocka_unit_test(packed_words_come_apart_as_the_kernel_packs_them),
        cmocka_unit_test(the_longest_words_fit),
        cmocka_unit_test(hypervisors_and_guests_are_told_apart),
        cmocka_unit_test(a_branch_has_its_flags_from_the_lowest_bit_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The codec against bytes that are spelled out by hand, which a round trip cannot vouch for. */
#include "support/testing.h"

#include <errno.h>
#include <perch/codec.h>
#include <perch/sample_fields.h>
#include <sys/mman.h>

#include "records/codec.h"

#define WORDS(...) (const uint64_t[]){__VA_ARGS__}, COUNT_OF(((uint64_t[]){__VA_ARGS__}))

struct bench {
    perch_decoder *decoder;
    struct out bytes;
    size_t position;
    perch_record *record;
    perch_error error;
};

static void bench_free(struct bench *bench) {
    perch_decoder_free(bench->decoder);
    out_free(&bench->bytes);
}

#define BENCH(name, order)                                                                         \
    CLEANUP(bench_free) struct bench name = {.bytes.big_endian = (order)};                         \
    assert_int_equal(perch_decoder_new(order, &(name).decoder, NULL), 0)

static const perch_event *add_event(struct bench *bench, struct perf_event_attr attr, uint64_t id) {
    const perch_event *event;
    attr.size = sizeof attr;
    assert_ok(perch_decoder_add_event(bench->decoder, NULL, &attr, &id, 1, &event, &bench->error),
              bench->error);
    return event;
}

static void put_header(struct bench *bench, uint32_t type, uint16_t misc, size_t body_size) {
    out_u32(&bench->bytes, type);
    out_u16(&bench->bytes, misc);
    out_u16(&bench->bytes, RECORD_HEADER_SIZE + body_size);
}

static void put_record(struct bench *bench, uint32_t type, const uint64_t *words, size_t count) {
    put_header(bench, type, 0, count * sizeof *words);
    for (size_t i = 0; i < count; i++)
        out_u64(&bench->bytes, words[i]);
}

static int next(struct bench *bench) {
    return perch_decoder_next(bench->decoder, bench->bytes.bytes, bench->bytes.size,
                              &bench->position, &bench->record, &bench->error);
}

static void assert_encodes_to_its_bytes(const perch_record *record) {
    static uint8_t buffer[2 * RECORD_MAX_SIZE];
    size_t size;
    assert_int_equal(
        perch_record_encode(record, record->big_endian, buffer, sizeof buffer, &size, NULL), 0);
    assert_int_equal(size, record->size + record->payload_size);
    assert_memory_equal(buffer, record->bytes, size);
}

TEST(sample_fields_come_in_the_kernels_order) {
    BENCH(bench, false);
    add_event(&bench,
              (struct perf_event_attr){.sample_type = (PERF_SAMPLE_MAX - 1) & ~PERF_SAMPLE_WEIGHT,
                                       .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID |
                                                      PERF_FORMAT_TOTAL_TIME_RUNNING,
                                       .branch_sample_type =
                                           PERF_SAMPLE_BRANCH_HW_INDEX | SAMPLE_BRANCH_COUNTERS,
                                       .sample_regs_user = 0x5,
                                       .sample_regs_intr = 0x2},
              1);
    put_record(&bench, PERF_RECORD_SAMPLE,
               WORDS(1, 0xa0, 0x300000002, 4, 0xa5, 1, 6, 7, 8, /* up to the period */
                     1, 9, 10, 1,                               /* a group of one */
                     2, 0xb1, 0xb2,                             /* the chain */
                     0x6463626100000004,                        /* raw */
                     1, 11, 0xc1, 0xc2, 0x600051, 12,           /* one branch */
                     2, 0xd1, 0xd2,                             /* user registers */
                     16, 0x0807060504030201, 0, 3,              /* the stack */
                     0x000f000e0000000d, 0x2, 0x21,             /* weights, source, abort */
                     1, 0xe1,                                   /* interrupt registers */
                     0xf0, 16, 4096, 8192, 8, 0xff));
    assert_int_equal(next(&bench), 1);
    AUTO_FREE char *text = NULL;
    assert_int_equal(perch_record_describe(bench.record, PERCH_JSON_LINE, &text, NULL), 0);
    assert_string_equal(
        text,
        "{\"type\":\"SAMPLE\",\"offset\":0,\"size\":336,\"misc\":\"0x0\",\"event\":\"cycles\","
        "\"ip\":\"0xa0\",\"pid\":2,\"tid\":3,\"time\":4,\"address\":\"0xa5\",\"id\":1,"
        "\"stream_id\":6,\"cpu\":7,\"period\":8,\"time_running\":9,"
        "\"values\":[{\"value\":10,\"id\":1}],\"chain\":[\"0xb1\",\"0xb2\"],\"raw\":\"61626364\","
        "\"branch_index\":11,\"branches\":[{\"from\":\"0xc1\",\"to\":\"0xc2\","
        "\"flags\":\"0x600051\",\"mispredicted\":true,\"cycles\":5,\"type\":\"return\"}],"
        "\"branch_counters\":[\"0xc\"],"
        "\"user_registers\":{\"abi\":2,\"mask\":\"0x5\",\"values\":[\"0xd1\",\"0xd2\"]},"
        "\"stack_room\":16,\"stack\":\"010203\",\"stack_size\":3,"
        "\"weight\":13,\"weight2\":14,\"weight3\":15,"
        "\"data_source\":\"0x2\",\"memory\":{\"operation\":[\"load\"]},"
        "\"transaction\":\"0x21\",\"abort\":{\"flags\":[\"elision\",\"conflict\"]},"
        "\"interrupt_registers\":{\"abi\":1,\"mask\":\"0x2\",\"values\":[\"0xe1\"]},"
        "\"physical_address\":\"0xf0\",\"cgroup\":16,\"data_page_size\":4096,"
        "\"code_page_size\":8192,\"aux\":\"ff00000000000000\"}\n");
}

TEST(big_endian_bit_fields_start_at_the_top) {
    BENCH(bench, true);
    add_event(&bench, (struct perf_event_attr){.sample_type = PERF_SAMPLE_BRANCH_STACK}, 1);
    put_record(&bench, PERF_RECORD_SAMPLE, WORDS(1, 0xc1, 0xc2, 0x8123464100000000));
    assert_int_equal(next(&bench), 1);
    uint64_t flags = bench.record->sample->branches[0].flags;
    assert_int_equal(perch_part_value(PERCH_BRANCH_MISPREDICTED, flags), 1);
    assert_int_equal(perch_part_value(PERCH_BRANCH_CYCLES, flags), 0x1234);
    assert_int_equal(perch_part_value(PERCH_BRANCH_TYPE, flags), PERF_BR_RET);
    assert_int_equal(perch_part_value(PERCH_BRANCH_SPECULATION, flags), 1);
    assert_int_equal(perch_part_value(PERCH_BRANCH_PRIVILEGE, flags), PERF_BR_PRIV_KERNEL);
    assert_encodes_to_its_bytes(bench.record);

    uint8_t stored[PERF_ATTR_SIZE_VER0] = {[7] = sizeof stored, [40] = 0x80, 0x01, 0x20};
    struct perf_event_attr attr;
    assert_int_equal(
        perch_attr_convert(stored, sizeof stored, true, &attr, sizeof attr, HOST_BIG_ENDIAN, NULL),
        0);
    assert_true(attr.size == sizeof attr && attr.disabled && attr.precise_ip == 2 &&
                attr.sample_id_all);
    attr.config2 = 1;
    assert_int_equal(
        perch_attr_convert(&attr, sizeof attr, HOST_BIG_ENDIAN, stored, sizeof stored, true, NULL),
        -E2BIG);
}

TEST(an_id_finds_its_event_and_its_trailer) {
    BENCH(bench, false);
    struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_IDENTIFIER, .sample_id_all = 1};
    add_event(&bench, attr, 10);
    attr.sample_type |= PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
    attr.config = PERF_COUNT_HW_INSTRUCTIONS;
    const perch_event *second = add_event(&bench, attr, 11);
    put_record(&bench, PERF_RECORD_FORK,
               WORDS(0x200000001, 0x400000003, 50, 0x400000002, 51, 1, 11));
    put_record(&bench, PERF_RECORD_SAMPLE, WORDS(12, 0));
    put_record(&bench, PERF_RECORD_SAMPLE, WORDS(11, 0));
    put_record(&bench, PERF_RECORD_LOST_SAMPLES, WORDS(5, 0));

    assert_int_equal(next(&bench), 1);
    const perch_record *record = bench.record;
    assert_ptr_equal(record->event, second);
    assert_true(record->pid == 1 && record->tid == 3 && record->task->parent_tid == 4);
    assert_true(record->running_pid == 2 && record->time == 51 && record->cpu == 1);
    assert_encodes_to_its_bytes(record);

    assert_int_equal(next(&bench), -EBADMSG);
    assert_contains(bench.error.message, "offset 64: a sample belongs to none");
    assert_int_equal(next(&bench), -EBADMSG);
    assert_contains(bench.error.message, "SAMPLE record run past its 24 bytes");
    assert_int_equal(next(&bench), 1);
    assert_int_equal(perch_event_index(bench.record->event), 0);
    assert_int_equal(next(&bench), 0);

    const uint64_t *ids;
    struct perf_event_attr copy;
    assert_string_equal(perch_event_name(second), "instructions");
    assert_true(perch_event_ids(second, &ids) == 1 && ids[0] == 11);
    assert_int_equal(perch_event_attr(second, &copy, sizeof copy, NULL), 0);
    attr.size = sizeof attr;
    assert_memory_equal(&copy, &attr, sizeof attr);
}

TEST(unknown_types_and_payloads_pass_through) {
    BENCH(bench, false);
    add_event(&bench, (struct perf_event_attr){.sample_type = PERF_SAMPLE_TIME, .sample_id_all = 1},
              1);
    put_record(&bench, 40, WORDS(1, 2, 3));
    put_record(&bench, 200, WORDS(4));
    put_record(&bench, PERCH_RECORD_FINISHED_INIT, WORDS(5));
    put_record(&bench, PERCH_RECORD_AUXTRACE, WORDS(8, 0, 0, 0, 0));
    out_text(&bench.bytes, "12345678");
    put_record(&bench, PERCH_RECORD_AUXTRACE, WORDS(UINT64_MAX, 0, 0, 0, 0));
    for (int i = 0; i < 4; i++) {
        assert_int_equal(next(&bench), 1);
        assert_int_equal(bench.record->time, i == 0 ? 3 : 0);
        assert_encodes_to_its_bytes(bench.record);
    }
    assert_memory_equal(bench.record->payload, "12345678", 8);
    assert_int_equal(next(&bench), 0);
}

TEST(simpleperf_keeps_half_of_the_size_in_misc) {
    enum { TEXT_SIZE = 70000 };
    BENCH(bench, false);
    put_header(&bench, SIMPLEPERF_KERNEL_SYMBOL, 1, sizeof(uint32_t) + TEXT_SIZE);
    out_u32(&bench.bytes, TEXT_SIZE);
    out_repeat(&bench.bytes, 'k', TEXT_SIZE);
    assert_int_equal(next(&bench), 1);
    assert_int_equal(bench.record->size, bench.bytes.size);
    assert_encodes_to_its_bytes(bench.record);
}

static void assert_cpus(struct bench *bench, const char *expected) {
    AUTO_FREE char *text = NULL;
    assert_int_equal(next(bench), 1);
    assert_int_equal(perch_record_describe(bench->record, PERCH_JSON_LINE, &text, NULL), 0);
    assert_contains(text, expected);
}

TEST(every_form_of_cpu_map_becomes_a_list) {
    BENCH(bench, false);
    put_record(&bench, PERCH_RECORD_CPU_MAP, WORDS(0xffff000700020000));
    put_record(&bench, PERCH_RECORD_CPU_MAP, WORDS(0x0005000400020001, 0x10000));
    put_record(&bench, PERCH_RECORD_CPU_MAP, WORDS(0x0000000800010001, 0x30000, 0x8000));
    put_record(&bench, PERCH_RECORD_CPU_MAP, WORDS(0x0004000200010002));
    assert_cpus(&bench, "\"cpus\":[7,-1]");
    assert_cpus(&bench, "\"cpus\":[0,2,32]");
    assert_cpus(&bench, "\"cpus\":[0,1,63]");
    assert_cpus(&bench, "\"cpus\":[-1,2,3,4]");
}

TEST(what_cannot_be_encoded_is_refused) {
    static const uint64_t chain[8190];
    static uint8_t buffer[2 * RECORD_MAX_SIZE];
    BENCH(bench, false);
    const perch_event *event = add_event(
        &bench,
        (struct perf_event_attr){.sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER,
                                 .sample_regs_user = 1},
        1);
    perch_record *record;
    size_t size;
    assert_int_equal(perch_record_new(PERF_RECORD_SAMPLE, NULL, &record, NULL), -EINVAL);
    assert_int_equal(perch_record_new(PERF_RECORD_SAMPLE, event, &record, NULL), 0);
    record->sample->chain = chain;
    record->sample->chain_count = 8188;
    assert_int_equal(perch_record_encode(record, false, NULL, 0, &size, NULL), -ENOSPC);
    assert_int_equal(size, 65528);
    record->sample->chain_count++;
    assert_int_equal(perch_record_encode(record, false, buffer, sizeof buffer, &size, NULL),
                     -E2BIG);
    record->sample->chain_count = 0;
    record->sample->user_registers = (perch_registers){PERF_SAMPLE_REGS_ABI_64, 3, chain};
    assert_int_equal(perch_record_encode(record, false, buffer, sizeof buffer, &size, NULL),
                     -EINVAL);
    perch_record_free(record);
}

TEST(a_stack_changes_byte_order_by_words) {
    BENCH(little, false);
    BENCH(big, true);
    struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_STACK_USER};
    add_event(&little, attr, 1);
    put_record(&little, PERF_RECORD_SAMPLE, WORDS(8, 0x1122334455667788, 8));
    put_record(&big, PERF_RECORD_SAMPLE, WORDS(8, 0x1122334455667788, 8));
    assert_int_equal(next(&little), 1);
    uint8_t buffer[32];
    size_t size;
    assert_int_equal(perch_record_encode(little.record, true, buffer, sizeof buffer, &size, NULL),
                     0);
    assert_memory_equal(buffer, big.bytes.bytes, sizeof buffer);
}

TEST(a_maps_line_becomes_a_mapping) {
    perch_record *record;
    const char *line = "7f00a000-7f00c000 r-xp 00003000 fe:01 1234    /opt/my app (deleted)\r\n";
    assert_int_equal(perch_record_new_mapping(7, line, NULL, &record, NULL), 0);
    const perch_record_mmap *mmap = record->mmap;
    assert_string_equal(mmap->path, "/opt/my app (deleted)");
    assert_true(mmap->start == 0x7f00a000 && mmap->length == 0x2000 && mmap->offset == 0x3000);
    assert_true(mmap->major == 0xfe && mmap->minor == 1 && mmap->inode == 1234 && record->pid == 7);
    assert_true(mmap->protection == (PROT_READ | PROT_EXEC) && mmap->flags == MAP_PRIVATE);
    perch_record_free(record);

    assert_int_equal(perch_record_new_mapping(7, "1000-2000 rw-s 0 00:00 0", NULL, &record, NULL),
                     0);
    assert_string_equal(record->mmap->path, "//anon");
    assert_true(record->misc & PERF_RECORD_MISC_MMAP_DATA && record->mmap->flags == MAP_SHARED);
    perch_record_free(record);
    assert_int_equal(perch_record_new_mapping(7, "Size: 4 kB", NULL, &record, NULL), -EINVAL);
}

TEST(text_is_indented_and_inert) {
    perch_record *record;
    assert_int_equal(perch_record_new(PERCH_RECORD_THREAD_MAP, NULL, &record, NULL), 0);
    *record->thread_map =
        (perch_record_thread_map){(perch_thread_entry[]){{1, "a\033b"}, {-1, "c"}}, 2};
    AUTO_FREE char *text = NULL;
    assert_int_equal(perch_record_describe(record, PERCH_INDENTED, &text, NULL), 0);
    assert_string_equal(text, "THREAD_MAP:\n  offset: 0\n  size: 0\n  misc: 0x0\n  threads:\n"
                              "    - tid: 1\n      name: a\\x1bb\n    - tid: -1\n      name: c\n");
    perch_record_free(record);
}

TEST(types_are_found_by_name_or_number) {
    uint32_t type;
    assert_true(perch_record_type_parse("mmap2", &type, NULL) == 0 && type == PERF_RECORD_MMAP2);
    assert_true(perch_record_type_parse("PERF_RECORD_AUXTRACE", &type, NULL) == 0 && type == 71);
    assert_true(perch_record_type_parse("200", &type, NULL) == 0 && type == 200);
    assert_int_equal(perch_record_type_parse("MMAP3", &type, NULL), -ENOENT);
    assert_string_equal(perch_record_type_name(HIPERF_CALLSTACK), "HIPERF_CALLSTACK");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sample_fields_come_in_the_kernels_order),
        cmocka_unit_test(big_endian_bit_fields_start_at_the_top),
        cmocka_unit_test(an_id_finds_its_event_and_its_trailer),
        cmocka_unit_test(unknown_types_and_payloads_pass_through),
        cmocka_unit_test(simpleperf_keeps_half_of_the_size_in_misc),
        cmocka_unit_test(every_form_of_cpu_map_becomes_a_list),
        cmocka_unit_test(what_cannot_be_encoded_is_refused),
        cmocka_unit_test(a_stack_changes_byte_order_by_words),
        cmocka_unit_test(a_maps_line_becomes_a_mapping),
        cmocka_unit_test(text_is_indented_and_inert),
        cmocka_unit_test(types_are_found_by_name_or_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

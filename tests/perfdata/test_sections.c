#include "perfdata/made_up.h"

#include <errno.h>
#include <sys/utsname.h>
#include <time.h>

#include "perfdata/dialects.h"
#include "perfdata/own_sections.h"

static const perch_writer_options other_order = {.byte_order = HOST_BIG_ENDIAN ? PERCH_LITTLE_ENDIAN
                                                                               : PERCH_BIG_ENDIAN};

TEST(features_survive_a_change_of_byte_order) {
    perch_header *header = new_header();
    perch_error error;
    perch_node cpus = {PERCH_NODE_TEXT, .text = "0-3"};
    perch_node free_memory = {PERCH_NODE_NUMBER, .number = 5, .next = &cpus};
    perch_node total = {PERCH_NODE_NUMBER, .number = UINT64_C(1) << 40, .next = &free_memory};
    perch_node number = {PERCH_NODE_NUMBER, .number = 1, .next = &total};
    perch_node node = {PERCH_NODE_STRUCT, .first = &number},
               list = {PERCH_NODE_LIST, .first = &node};
    assert_int_equal(perch_header_set_content(header, PERCH_FEATURE_NUMA_TOPOLOGY, &node, NULL),
                     -EINVAL);
    assert_ok(perch_header_set_content(header, PERCH_FEATURE_NUMA_TOPOLOGY, &list, &error), error);
    assert_ok(perch_header_set_bytes(header, 200, "odd", 3, &error), error);
    assert_ok(perch_header_set_label(header, "service", "shop", &error), error);
    assert_ok(perch_header_set_label(header, "service", "bank", &error), error);
    perch_header_remove_feature(header, PERCH_FEATURE_HOSTNAME);
    AUTO_OUT struct out file = record_samples(header, other_order, 1);
    perch_header_free(header);

    perch_reader *reader = open_bytes(&file);
    header = perch_reader_header(reader);
    const perch_node *stored = perch_header_feature(header, PERCH_FEATURE_NUMA_TOPOLOGY)->content;
    assert_int_equal(perch_node_member(stored->first, "total_kib")->number, total.number);
    assert_string_equal(perch_node_member(stored->first, "cpus")->text, "0-3");
    assert_memory_equal(perch_header_feature(header, 200)->bytes, "odd", 3);
    assert_null(perch_header_text(header, PERCH_FEATURE_HOSTNAME));
    const char *key, *value;
    assert_true(perch_header_label(header, 0, &key, &value));
    assert_string_equal(value, "bank");
    assert_false(perch_header_label(header, 1, &key, &value));
    perch_reader_close(reader);
}

TEST(the_host_is_described) {
    perch_header *header = new_header();
    header->events.all.items[0]->attr.flags |= ATTR_USE_CLOCKID;
    header->events.all.items[0]->attr.clockid = CLOCK_MONOTONIC;
    perch_error error;
    time_t before = time(NULL);
    assert_ok(perch_header_set_host(header, (const char *[]){"a", "b", NULL}, &error), error);
    struct utsname system;
    uname(&system);
    assert_string_equal(header->arch, system.machine);
    assert_string_equal(header->command_line, "a b");
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t wall;
    assert_true(perch_header_wall_time(header, now.tv_sec * NS_PER_SECOND + now.tv_nsec, &wall));
    assert_in_range(wall / NS_PER_SECOND, before - 1, time(NULL) + 1);
    perch_header_free(header);
}

static struct name_table *random_table(uint64_t seed) {
    struct binary_key key = {BINARY_JIT, "/tmp/perf-7.map", {2, {9, 8}}, 1, 2, 3, -7, 4, true, "_t",
                             5};
    struct name_table *table = name_table_new(&key);
    const char *texts[] = {NULL, "main", "a.c", "", "std::vector<int>::at"};
    for (int i = 0; i < 500; i++) {
        struct name_frame frames[3];
        for (size_t j = 0; j < COUNT_OF(frames); j++)
            frames[j] = (struct name_frame){texts[next_random(&seed) % 5],
                                            texts[next_random(&seed) % 5], (uint32_t)seed};
        uint64_t start = next_random(&seed);
        struct name_entry entry = {start, start + 1 + i % 3, start - i, i % 2, 0, i % 4};
        entry.mangled = i % 5 ? NULL : "_Z4areai";
        assert_true(name_table_add(table, entry, frames));
    }
    assert_true(vec_push(&table->epochs, (struct name_epoch){10, 20, 30, 1}));
    name_table_finish(table);
    return table;
}

static void assert_same_text(const char *a, const char *b) {
    assert_true(a && b ? text_equal(a, b) : a == b);
}

TEST(name_tables_read_back) {
    perch_header *header = new_header();
    const struct name_table *a = random_table(1);
    assert_true(header_add_name_table(header, (struct name_table *)a));
    AUTO_OUT struct out file = record_samples(header, other_order, 1);
    perch_reader *reader = open_bytes(&file);
    const struct name_table *b = perch_reader_header(reader)->name_tables.items[0];
    assert_string_equal(b->key.path, a->key.path);
    assert_true(b->key.kind == BINARY_JIT && b->key.pid == -7 && b->key.generation == 4);
    assert_true(b->key.is_32_bit && b->key.anchor_ip == 5 && b->key.inode == 3);
    assert_true(perch_build_id_equal(&a->key.build_id, &b->key.build_id));
    assert_true(b->epochs.items[0].end == 20 && b->epochs.items[0].time == 30);
    assert_int_equal(b->entries.count, a->entries.count);
    for (size_t i = 0; i < a->entries.count; i++) {
        const struct name_entry *x = &a->entries.items[i], *y = &b->entries.items[i];
        assert_string_equal(x->mangled ? x->mangled : "", y->mangled ? y->mangled : "");
        assert_true(x->start == y->start && x->end == y->end && x->version == y->version);
        assert_true(x->function_start == y->function_start && x->frame_count == y->frame_count);
        for (uint32_t j = 0; j < x->frame_count; j++) {
            struct name_frame before = a->frames.items[x->first_frame + j];
            struct name_frame after = b->frames.items[y->first_frame + j];
            assert_same_text(before.function, after.function);
            assert_same_text(before.file, after.file);
            assert_int_equal(before.line, after.line);
        }
    }
    perch_reader_close(reader);
    perch_header_free(header);
}

TEST(own_sections_are_bounded_and_versioned) {
    AUTO_OUT struct out zeros = out_to_memory(), section = out_to_memory(), back = out_to_memory();
    out_repeat(&zeros, '\0', MEBIBYTE);
    own_section_pack(&zeros, &section);
    assert_int_equal(
        own_section_unpack(cursor_over(section.bytes, section.size, false), &back, NULL), 0);
    assert_int_equal(back.size, MEBIBYTE);
    assert_int_equal(own_section_unpack(cursor_over(section.bytes, 1000, false), &back, NULL),
                     -EBADMSG);
    section.bytes[0] = 2;
    assert_int_equal(
        own_section_unpack(cursor_over(section.bytes, section.size, false), &back, NULL),
        -EOPNOTSUPP);
}

static void read_section(perch_header *header, unsigned number, const void *bytes, size_t size) {
    perch_error error;
    assert_ok(section_read(header, number, cursor_over(bytes, size, false), NULL, &error), error);
}

static const char *stored_name(const perch_header *header, size_t index, uint64_t offset) {
    const struct name_table *table = header->name_tables.items[index];
    const struct name_entry *entry = name_table_find(table, offset, 0);
    return entry ? table->frames.items[entry->first_frame].function : "none";
}

TEST(dialect_symbols_become_names_by_offset) {
    perch_header *header = new_header();
    AUTO_OUT struct out hiperf = {0};
    out_u32(&hiperf, 1);
    out_counted_text(&hiperf, "/lib/a.so");
    out_u32(&hiperf, 3);
    out_section(&hiperf, (struct file_section){0x5000, 0x1000}); /* its text's vaddr and offset */
    out_counted_text(&hiperf, "abcd");
    out_u32(&hiperf, 1);
    out_u64(&hiperf, 0x5010);
    out_u32(&hiperf, 8);
    out_counted_text(&hiperf, "(anonymous namespace)::T::operator()(void (*)(int)) const");
    read_section(header, FEATURE_HIPERF_SYMBOLS, hiperf.bytes, hiperf.size);
    assert_string_equal(stored_name(header, 0, 0x1017), "(anonymous namespace)::T::operator()");
    assert_string_equal(stored_name(header, 0, 0x1018), "none");

    const char protobuf[] = "\x15\0\0\0"
                            "\x0a\x02/b\x10\x02\x18\x50"        /* an ELF file; code at 0x50 */
                            "\x22\x07\x08\x58\x10\x04\x1a\x01z" /* z at 0x58, 4 bytes */
                            "\x32\x02\x08\x10";                 /* the code's offset is 0x10 */
    read_section(header, FEATURE_SIMPLEPERF_FILES2, protobuf, sizeof protobuf - 1);
    assert_string_equal(stored_name(header, 1, 0x1b), "z");
    assert_string_equal(stored_name(header, 1, 0x1c), "none");
    perch_header_free(header);
}

TEST(hiperf_stack_ids_are_restored) {
    AUTO_OUT struct out table = {0};
    const uint32_t counts[] = {1, 7, 4096, 2}; /* tables, pid, size, nodes */
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        out_u32(&table, counts[i]);
    out_u32(&table, 5);
    out_u64(&table, UINT64_C(1) << 63 | UINT64_C(9) << 40 | 0x1234);
    out_u32(&table, 9);
    out_u64(&table, 0x5678);
    struct hiperf_stacks stacks = {0};
    assert_int_equal(hiperf_stacks_read(&stacks, cursor_over(table.bytes, table.size, false), NULL),
                     0);
    perch_record_sample sample = {.stack_id = 3 << 23 | 5};
    assert_true(hiperf_stacks_restore(&stacks, &(perch_record){.pid = 7, .sample = &sample}));
    assert_int_equal(sample.chain_count, 2);
    assert_int_equal(sample.chain[0], 0xffffff0000001234);
    assert_int_equal(sample.chain[1], 0x5678);
    hiperf_stacks_free(&stacks);
}

TEST(a_header_comes_back_through_a_descriptor) {
    perch_error error;
    perch_header *written = new_header();
    const perch_build_id id = {4, {0xca, 0xfe, 0xf0, 0x0d}};
    assert_ok(perch_header_set_build_id(written, "/bin/wren", &id, &error), error);
    perch_writer_options options = {sizeof options, .byte_order = PERCH_BIG_ENDIAN};
    AUTO_OUT struct out file = record_samples(written, options, 2);
    perch_header_free(written);

    AUTO_CLOSE int fd = new_file();
    assert_int_equal(file_write_all(fd, file.bytes, file.size), 0);
    perch_reader *reader;
    assert_ok(perch_reader_open_fd(fd, NULL, &reader, &error), error);
    const perch_header *header = perch_reader_header(reader);
    assert_true(perch_header_is_big_endian(header));
    assert_int_equal(perch_header_event_count(header), 2);
    const char *path;
    perch_build_id found;
    assert_true(perch_header_build_id(header, 0, &path, &found));
    assert_string_equal(path, "/bin/wren");
    assert_memory_equal(&found, &id, sizeof id);
    assert_false(perch_header_build_id(header, 1, &path, &found));
    perch_reader_close(reader);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(features_survive_a_change_of_byte_order),
        cmocka_unit_test(the_host_is_described),
        cmocka_unit_test(name_tables_read_back),
        cmocka_unit_test(own_sections_are_bounded_and_versioned),
        cmocka_unit_test(dialect_symbols_become_names_by_offset),
        cmocka_unit_test(hiperf_stack_ids_are_restored),
        cmocka_unit_test(a_header_comes_back_through_a_descriptor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "perfdata/made_up.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "perfdata/writer.h"

TEST(every_form_reads_back) {
    perch_header *header = new_header();
    for (unsigned form = 0; form < 8; form++) {
        bool pipe = form & 1, big_endian = form & 2;
        perch_writer_options options = {.pipe = pipe,
                                        .compression = form & 4,
                                        .byte_order =
                                            big_endian ? PERCH_BIG_ENDIAN : PERCH_LITTLE_ENDIAN};
        AUTO_OUT struct out file = record_samples(header, options, 9000);
        assert_memory_equal(file.bytes, big_endian ? "2ELIFREP" : "PERFILE2", MAGIC_SIZE);
        perch_reader *reader = open_bytes(&file);
        assert_int_equal(perch_reader_is_pipe(reader), pipe);
        assert_string_equal(perch_reader_header(reader)->hostname, "wren");
        assert_string_equal(perch_header_event(perch_reader_header(reader), 1)->name, "second");
        struct findings found = {0};
        read_samples(reader, &found);
        assert_int_equal(found.status, 0);
        assert_int_equal(found.samples, 9000);
    }
    perch_header_free(header);
}

static void expect_unfinished(const struct out *file, uint64_t least, uint64_t most) {
    struct findings found = read_bytes(file->bytes, file->size, false);
    assert_int_equal(found.status, 0);
    assert_in_range(found.samples, least, most);
    assert_int_equal(found.notes, 1);
    assert_true(found.has_names && !found.complete);
}

/* The file as it is when a kill comes after the first `done` bytes of a flush. */
static struct out interrupt_flush(const struct out *before, const struct out *after, size_t done) {
    struct out file = out_to_memory();
    out_bytes(&file, before->bytes, FILE_HEADER_SIZE);
    out_bytes(&file, after->bytes + FILE_HEADER_SIZE, done - FILE_HEADER_SIZE);
    if (done < before->size)
        out_bytes(&file, before->bytes + done, before->size - done);
    return file;
}

TEST(a_kill_at_any_byte_of_a_flush_keeps_the_earlier_ones) {
    perch_header *header = new_header();
    for (unsigned compression = 0; compression <= 1; compression++) {
        AUTO_CLOSE int fd = new_file();
        perch_error error;
        perch_writer *writer;
        perch_writer_options options = {sizeof options, .compression = compression};
        assert_ok(perch_writer_open_fd(fd, header, &options, &writer, &error), error);
        AUTO_OUT struct out fresh = file_content(fd);
        expect_unfinished(&fresh, 0, 0);
        write_samples(writer, header, 1, 10);
        assert_ok(perch_writer_flush(writer, &error), error);
        AUTO_OUT struct out before = file_content(fd);
        write_samples(writer, header, 11, 20);
        assert_ok(perch_writer_flush(writer, &error), error);
        AUTO_OUT struct out after = file_content(fd);
        perch_writer_close(writer);

        expect_unfinished(&after, 20, 20);
        struct file_section data = data_section(&before);
        for (size_t done = data.offset + data.size; done <= after.size; done++) {
            AUTO_OUT struct out file = interrupt_flush(&before, &after, done);
            expect_unfinished(&file, done == after.size ? 20 : 10, 20);
        }
    }
    perch_header_free(header);
}

TEST(a_full_disk_keeps_the_records_that_fit) {
    perch_header *header = new_header();
    enum { DEPTH = 6, SAMPLE_SIZE = 56 + DEPTH * 8, HEADER_ROOM = 2000 };
    for (size_t capacity = 5000; capacity < 700000; capacity = capacity * 3 + 1) {
        AUTO_FREE char *disk = malloc(capacity);
        perch_error error;
        perch_writer *writer;
        assert_ok(perch_writer_open_memory(disk, capacity, header, NULL, &writer, &error), error);
        for (uint64_t time = 1; write_sample(writer, header, time, DEPTH) == 0;)
            time++;
        assert_int_equal(perch_writer_finish(writer, &error), -ENOSPC);
        assert_contains(error.message, "No space left");
        expect_unfinished(&(struct out){disk, perch_writer_size(writer)},
                          (capacity - HEADER_ROOM) / SAMPLE_SIZE, capacity / SAMPLE_SIZE);
        perch_writer_close(writer);
    }
    perch_header_free(header);
}

/* Returns how much of the disk was used, once it is full or has 100,000 samples. */
static size_t fill_disk(char *disk, size_t capacity, unsigned compression, bool writes_behind) {
    enum { SAMPLE_SIZE = 56 + 6 * 8, HEADER_ROOM = 2000 };
    perch_header *header = new_header();
    perch_error error;
    perch_writer *writer;
    perch_writer_options options = {sizeof options, .compression = compression};
    assert_ok(perch_writer_open_memory(disk, capacity, header, &options, &writer, &error), error);
    if (writes_behind)
        writer_write_behind(writer);
    int status = 0;
    for (uint64_t time = 1; status == 0 && time <= 100000; time++) {
        status = write_sample(writer, header, time, 6);
        if (status == 0 && !compression)
            assert_in_range(perch_writer_size(writer) - time * SAMPLE_SIZE, 0, HEADER_ROOM);
    }
    assert_true(status == 0 || status == -ENOSPC);
    status = perch_writer_finish(writer, &error);
    size_t size = (size_t)perch_writer_size(writer);
    assert_int_equal(status, capacity - size < RECORD_MAX_SIZE ? -ENOSPC : 0);
    perch_writer_close(writer);
    perch_header_free(header);
    return size;
}

TEST(writing_behind_gives_the_same_file) {
    enum { ROOMY = 16 << 20 };
    AUTO_FREE char *expected = malloc(ROOMY), *found = malloc(ROOMY);
    for (size_t capacity = ROOMY; capacity > 500000; capacity /= 3) {
        size_t size = fill_disk(expected, capacity, 0, false);
        assert_int_equal(fill_disk(found, capacity, 0, true), size);
        assert_memory_equal(found, expected, size);
    }
    struct findings packed = read_bytes(found, fill_disk(found, ROOMY, 1, true), false);
    assert_int_equal(packed.status, 0);
    assert_int_equal(packed.samples, 100000);
}

TEST(what_is_learnt_while_writing_is_stored) {
    for (int pipe = 0; pipe <= 1; pipe++) {
        perch_header *header = new_header();
        AUTO_CLOSE int fd = new_file();
        perch_error error;
        perch_writer *writer;
        perch_writer_options options = {sizeof options, .pipe = pipe};
        assert_ok(perch_writer_open_fd(fd, header, &options, &writer, &error), error);
        write_samples(writer, header, 1, 5);
        perch_build_id id = {3, {1, 2, 3}}, stored;
        assert_ok(perch_header_set_build_id(header, "/bin/late", &id, &error), error);
        assert_ok(perch_header_set_text(header, PERCH_FEATURE_HOSTNAME, "kite", &error), error);
        struct attr attr = perch_header_event(header, 0)->attr;
        const perch_event *late;
        assert_int_equal(
            perch_header_add_event(header, "late", &attr, &(uint64_t){5}, 1, &late, NULL), 0);
        assert_int_equal(perch_event_index(late), 2);
        assert_ok(perch_writer_finish(writer, &error), error);
        assert_int_equal(write_sample(writer, header, 6, 0), -EINVAL);
        perch_writer_close(writer);
        perch_header_free(header);

        AUTO_OUT struct out file = file_content(fd);
        perch_recording *recording;
        assert_ok(perch_recording_load(open_bytes(&file), &recording, &error), error);
        header = perch_recording_header(recording);
        assert_true(perch_header_find_build_id(header, "/bin/late", &stored));
        assert_memory_equal(&stored, &id, sizeof id);
        assert_string_equal(perch_header_text(header, PERCH_FEATURE_HOSTNAME), "kite");
        assert_string_equal(perch_event_name(perch_header_find_event(header, 5)), "late");
        perch_recording_free(recording);
    }
}

TEST(a_new_file_is_private) {
    char folder[] = "/tmp/perch-test-XXXXXX", path[64];
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/perf.data", folder);
    perch_header *header = new_header();
    perch_error error;
    perch_writer *writer;
    assert_ok(perch_writer_open(path, header, NULL, &writer, &error), error);
    struct stat file;
    assert_int_equal(stat(path, &file), 0);
    assert_int_equal(file.st_mode & 0777, 0600);
    perch_writer_close(writer);
    perch_header_free(header);
    unlink(path);
    rmdir(folder);
}

static void insert_mapping(perch_recording *recording, const char *path) {
    perch_error error;
    perch_record_mmap mapping = {0x1000, 0x1000, 0, path};
    perch_record record = {PERF_RECORD_MMAP, .mmap = &mapping,
                           .event = perch_header_event(perch_recording_header(recording), 0)};
    assert_ok(perch_recording_insert(recording, 0, &record, &error), error);
}

TEST(a_recording_is_edited_in_memory) {
    perch_header *header = new_header();
    AUTO_OUT struct out original = record_samples(header, (perch_writer_options){0}, 10);
    perch_header_free(header);
    perch_error error;
    perch_recording *recording;
    assert_ok(perch_recording_load(open_bytes(&original), &recording, &error), error);
    perch_recording_remove(recording, 4, SIZE_MAX);
    perch_recording_record(recording, 3)->sample->period = 77;
    insert_mapping(recording, "/b");
    insert_mapping(recording, "/a");
    insert_mapping(recording, "/b");

    uint64_t size;
    assert_ok(perch_recording_size(recording, NULL, &size, &error), error);
    AUTO_OUT struct out edited = {malloc(size), size};
    perch_writer *writer;
    assert_ok(perch_writer_open_memory(edited.bytes, size, perch_recording_header(recording), NULL,
                                       &writer, &error),
              error);
    assert_ok(perch_recording_write(recording, writer, &error), error);
    assert_int_equal(perch_writer_size(writer), size);
    perch_writer_close(writer);
    perch_recording_free(recording);

    assert_ok(perch_recording_load(open_bytes(&edited), &recording, &error), error);
    assert_int_equal(perch_recording_count(recording), 7);
    assert_int_equal(perch_recording_record(recording, 6)->sample->period, 77);
    assert_null(perch_recording_record(recording, 7));
    const char *const *paths;
    assert_int_equal(perch_recording_mapped_files(recording, &paths, &error), 2);
    assert_string_equal(paths[0], "/a");
    assert_string_equal(paths[1], "/b");
    perch_recording_free(recording);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_reads_back),
        cmocka_unit_test(a_kill_at_any_byte_of_a_flush_keeps_the_earlier_ones),
        cmocka_unit_test(a_full_disk_keeps_the_records_that_fit),
        cmocka_unit_test(writing_behind_gives_the_same_file),
        cmocka_unit_test(what_is_learnt_while_writing_is_stored),
        cmocka_unit_test(a_new_file_is_private),
        cmocka_unit_test(a_recording_is_edited_in_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

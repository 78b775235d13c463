#include "perfdata/made_up.h"

#include <errno.h>
#include <stdio.h>
#include <zlib.h>
#include <zstd.h>

#include "perfdata/reader.h"

/* Writes 1 to `count` as two CPUs would: runs of odd times, then of even ones. */
static struct out record_two_cpus(uint64_t count, uint64_t run, size_t depth, bool with_rounds) {
    perch_header *header = new_header();
    AUTO_CLOSE int fd = new_file();
    perch_error error;
    perch_writer *writer;
    assert_ok(perch_writer_open_fd(fd, header, NULL, &writer, &error), error);
    for (uint64_t start = 1; start <= count; start += run) {
        for (uint64_t cpu = 0; cpu < 2; cpu++)
            for (uint64_t time = start + cpu; time < start + run; time += 2)
                assert_int_equal(write_sample(writer, header, time, depth), 0);
        if (with_rounds)
            assert_ok(perch_writer_end_round(writer, &error), error);
    }
    assert_ok(perch_writer_finish(writer, &error), error);
    perch_writer_close(writer);
    perch_header_free(header);
    return file_content(fd);
}

TEST(records_come_by_time_or_as_stored) {
    AUTO_OUT struct out file = record_two_cpus(1000, 50, 2, true);
    assert_int_equal(read_bytes(file.bytes, file.size, true).samples, 1000);

    perch_error error;
    perch_reader *reader;
    perch_reader_options options = {sizeof options, .file_order = true};
    assert_ok(perch_reader_open_memory(file.bytes, file.size, &options, &reader, &error), error);
    const perch_record *record;
    for (uint64_t time = 1; time < 50; time += 2) {
        assert_int_equal(perch_reader_next(reader, &record, &error), 1);
        assert_int_equal(record->time, time);
        assert_ptr_equal(record->bytes, file.bytes + record->offset);
    }
    perch_reader_close(reader);
}

TEST(a_large_file_without_rounds_is_sorted_as_it_is_read) {
    enum { COUNT = 8000, RUN = 400 };
    AUTO_OUT struct out file = record_two_cpus(COUNT, RUN, 1000, false);
    perch_reader *reader = open_bytes(&file);
    const perch_record *record;
    uint64_t time = 0;
    while (perch_reader_next(reader, &record, NULL) > 0) {
        assert_int_equal(record->time, ++time);
        if (time > COUNT / 2)
            assert_in_range(order_waiting(&reader->waiting.order), 0, 2 * RUN);
    }
    assert_int_equal(time, COUNT);
    perch_reader_close(reader);
}

/* Writes 1 to `count` in rounds of 6 MiB and less. Every 50th record is late by a round. */
static struct out record_long_rounds(uint64_t count) {
    perch_header *header = new_header();
    AUTO_CLOSE int fd = new_file();
    perch_error error;
    perch_writer *writer;
    assert_ok(perch_writer_open_fd(fd, header, NULL, &writer, &error), error);
    for (uint64_t before = 1, start = 1, round = 0; before <= count; round++) {
        uint64_t end = MIN(start + (round % 3 ? round * 37 % 300 : 800), count + 1);
        for (uint64_t time = start; time < end; time++)
            if (time % 50)
                assert_int_equal(write_sample(writer, header, time, 1000), 0);
        for (uint64_t time = before; time < start; time++)
            if (time % 50 == 0)
                assert_int_equal(write_sample(writer, header, time, 1000), 0);
        assert_ok(perch_writer_end_round(writer, &error), error);
        before = start;
        start = end;
    }
    assert_ok(perch_writer_finish(writer, &error), error);
    perch_writer_close(writer);
    perch_header_free(header);
    return file_content(fd);
}

TEST(a_survey_keeps_only_a_few_rounds_ahead_and_misses_no_late_record) {
    enum { COUNT = 16001, MOST_STEPS_AHEAD = 24 };
    AUTO_OUT struct out file = record_long_rounds(COUNT);
    for (int works_ahead = 0; works_ahead < 2; works_ahead++) {
        perch_reader *reader = open_bytes(&file);
        if (works_ahead)
            reader_read_ahead(reader);
        const struct part *part = reader->parts.items[0];
        const perch_record *record;
        uint64_t time = 0;
        while (perch_reader_next(reader, &record, NULL) > 0) {
            if (record->type != PERF_RECORD_SAMPLE)
                continue;
            assert_int_equal(record->time, ++time);
            assert_true(part->steps.count <= part->taken / STEP_SIZE + MOST_STEPS_AHEAD);
        }
        assert_int_equal(time, COUNT);
        assert_non_null(part->survey);
        perch_reader_close(reader);
    }
}

/* Writes 1 to `count` as a thread that moves between two CPUs would, with no rounds. */
static struct out record_migrations(uint64_t count, uint64_t stay) {
    perch_header *header = new_header();
    AUTO_CLOSE int fd = new_file();
    perch_error error;
    perch_writer *writer;
    assert_ok(perch_writer_open_fd(fd, header, NULL, &writer, &error), error);
    for (uint64_t cpu = 0; cpu < 2; cpu++)
        for (uint64_t time = 1; time <= count; time++)
            if (time / stay % 2 == cpu)
                assert_int_equal(write_sample(writer, header, time, 1000), 0);
    assert_ok(perch_writer_finish(writer, &error), error);
    perch_writer_close(writer);
    perch_header_free(header);
    return file_content(fd);
}

TEST(stretches_that_are_in_order_pass_the_queue_and_overtake_nothing) {
    enum { COUNT = 8000 };
    for (uint64_t stay = 700; stay < COUNT; stay += 1100) {
        AUTO_OUT struct out file = record_migrations(COUNT, stay);
        perch_reader *reader = open_bytes(&file);
        const perch_record *record;
        uint64_t time = 0, passed = 0;
        while (perch_reader_next(reader, &record, NULL) > 0) {
            assert_int_equal(record->time, ++time);
            passed +=
                record->offset + record->size == stream_offset(&reader->parts.items[0]->stream);
        }
        assert_int_equal(time, COUNT);
        assert_in_range(passed, COUNT / 8, COUNT);
        perch_reader_close(reader);
    }
}

TEST(a_cut_file_gives_every_whole_record_and_one_warning) {
    perch_header *header = new_header();
    header->kallsyms = "so that a section ends the file";
    AUTO_OUT struct out file = record_samples(header, (perch_writer_options){0}, 30);
    perch_header_free(header);
    struct file_section data = data_section(&file);
    uint64_t whole = 0, end = data.offset;
    for (size_t size = data.offset; size < file.size; size++) {
        if (whole < 30 &&
            size == end + record_stated_size((uint8_t *)file.bytes + end, HOST_BIG_ENDIAN)) {
            whole++;
            end = size;
        }
        struct findings found = read_bytes(file.bytes, size, false);
        assert_int_equal(found.status, 0);
        assert_int_equal(found.samples, whole);
        assert_int_equal(found.notes, 1);
        assert_false(found.complete);
        assert_int_equal(read_bytes(file.bytes, size, true).status, -EBADMSG);
    }
}

TEST(damage_is_reported_with_its_offset_after_the_whole_records) {
    perch_header *header = new_header();
    AUTO_OUT struct out file = record_samples(header, (perch_writer_options){.pipe = true}, 5);
    perch_header_free(header);
    char offset[32];
    snprintf(offset, sizeof offset, "offset %zu", file.size);
    out_record_header(&file, 0x1234, 0, RECORD_HEADER_SIZE);
    assert_true(read_bytes(file.bytes, file.size, true).complete);

    file.size -= RECORD_HEADER_SIZE;
    out_record_header(&file, PERF_RECORD_SAMPLE, 0, 3);
    struct findings found = read_bytes(file.bytes, file.size, true);
    assert_int_equal(found.samples, 5);
    assert_int_equal(found.error.reason, PERCH_DAMAGED);
    assert_contains(found.error.message, offset);
}

static struct out gzip(const struct out *plain) {
    z_stream stream = {.next_in = (Bytef *)plain->bytes, .avail_in = (uInt)plain->size};
    assert_int_equal(deflateInit2(&stream, 6, Z_DEFLATED, 31, 8, Z_DEFAULT_STRATEGY), Z_OK);
    struct out packed = out_to_memory();
    stream.avail_out = (uInt)deflateBound(&stream, plain->size);
    stream.next_out = (Bytef *)out_room(&packed, stream.avail_out);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    packed.size = stream.total_out;
    deflateEnd(&stream);
    return packed;
}

TEST(gzip_is_undone) {
    perch_header *header = new_header();
    AUTO_OUT struct out file = record_samples(header, (perch_writer_options){0}, 9000);
    perch_header_free(header);
    AUTO_OUT struct out packed = gzip(&file);
    assert_int_equal(read_bytes(packed.bytes, packed.size, true).samples, 9000);
    struct findings cut = read_bytes(packed.bytes, packed.size / 2, false);
    assert_in_range(cut.samples, 4000, 5000);
    assert_int_equal(cut.notes, 1);
}

/* Appends bytes as COMPRESSED2 records with `step` bytes of zstd data each. */
static void append_chunks(struct out *pipe, const char *bytes, size_t size, size_t step) {
    AUTO_FREE char *packed = malloc(ZSTD_compressBound(size));
    size_t packed_size = ZSTD_compress(packed, ZSTD_compressBound(size), bytes, size, 1);
    for (size_t done = 0; done < packed_size; done += step) {
        size_t part = MIN(step, packed_size - done), padded = align_up(part, 8);
        out_record_header(pipe, PERCH_RECORD_COMPRESSED2, 0, RECORD_HEADER_SIZE + 8 + padded);
        out_u64(pipe, part);
        out_bytes(pipe, packed + done, part);
        out_repeat(pipe, '\0', padded - part);
    }
}

TEST(records_span_chunks) {
    perch_header *header = new_header();
    AUTO_OUT struct out pipe = record_samples(header, (perch_writer_options){.pipe = true}, 0);
    AUTO_OUT struct out full = record_samples(header, (perch_writer_options){.pipe = true}, 9000);
    perch_header_free(header);
    append_chunks(&pipe, full.bytes + pipe.size, full.size - pipe.size, 1001);
    assert_int_equal(read_bytes(pipe.bytes, pipe.size, true).samples, 9000);
}

TEST(a_zstd_bomb_is_refused) {
    perch_header *header = new_header();
    AUTO_OUT struct out pipe = record_samples(header, (perch_writer_options){.pipe = true}, 0);
    perch_header_free(header);
    AUTO_OUT struct out filler = out_to_memory();
    while (filler.size < 16 * MEBIBYTE) {
        out_record_header(&filler, 63, 0, 32768);
        out_repeat(&filler, '\0', 32768 - RECORD_HEADER_SIZE);
    }
    for (int i = 0; i < 8; i++)
        append_chunks(&pipe, filler.bytes, filler.size, 60000);
    assert_int_equal(read_bytes(pipe.bytes, pipe.size, false).error.reason, PERCH_TOO_LARGE);
}

TEST(simpleperf_split_records_are_joined) {
    perch_header *header = new_header();
    AUTO_OUT struct out pipe = record_samples(header, (perch_writer_options){.pipe = true}, 0);
    perch_header_free(header);
    enum { TEXT_SIZE = 100000, SIZE = RECORD_HEADER_SIZE + 4 + TEXT_SIZE, PIECE = 60000 };
    AUTO_OUT struct out large = out_to_memory();
    out_record_header(&large, SIMPLEPERF_KERNEL_SYMBOL, SIZE >> 16, SIZE);
    out_u32(&large, TEXT_SIZE);
    out_repeat(&large, 'k', TEXT_SIZE);
    for (size_t done = 0; done < SIZE; done += PIECE) {
        size_t part = MIN(PIECE, SIZE - done);
        out_record_header(&pipe, SIMPLEPERF_SPLIT, 0, RECORD_HEADER_SIZE + part);
        out_bytes(&pipe, large.bytes + done, part);
    }
    out_record_header(&pipe, SIMPLEPERF_SPLIT_END, 0, RECORD_HEADER_SIZE);
    perch_reader *reader = open_bytes(&pipe);
    assert_int_equal(strlen(perch_reader_header(reader)->kallsyms), TEXT_SIZE);
    perch_reader_close(reader);
}

TEST(changed_bytes_end_in_records_or_an_error) {
    perch_header *header = new_header();
    assert_int_equal(perch_header_set_host(header, NULL, NULL), 0);
    assert_int_equal(perch_header_set_label(header, "a", "b", NULL), 0);
    uint64_t seed = 1;
    for (unsigned form = 0; form < 4; form++) {
        perch_writer_options options = {.pipe = form & 1, .compression = form & 2};
        AUTO_OUT struct out file = record_samples(header, options, 8);
        for (int round = 0; round < 1500; round++) {
            AUTO_FREE uint8_t *copy = memcpy(malloc(file.size), file.bytes, file.size);
            for (int i = 0; i < 3; i++)
                copy[next_random(&seed) % (i ? file.size : 256)] = (uint8_t)next_random(&seed);
            perch_error error = {0};
            perch_reader *reader;
            const perch_record *record;
            int status = perch_reader_open_memory(copy, file.size, NULL, &reader, &error);
            while (status >= 0 && (status = perch_reader_next(reader, &record, &error)) > 0)
                assert_true(record->size >= RECORD_HEADER_SIZE);
            assert_true(status == 0 || (status == error.code && status != -ENOMEM));
            perch_reader_close(reader);
        }
    }
    perch_header_free(header);
}

TEST(what_we_compress_is_never_taken_for_a_bomb) {
    enum { COUNT = 300000 };
    perch_header *header = new_header();
    AUTO_CLOSE int fd = new_file();
    perch_error error;
    perch_writer *writer;
    perch_writer_options options = {sizeof options, .compression = 3};
    assert_ok(perch_writer_open_fd(fd, header, &options, &writer, &error), error);
    for (int i = 0; i < COUNT; i++)
        assert_int_equal(write_sample(writer, header, 1, 100), 0);
    assert_ok(perch_writer_finish(writer, &error), error);
    perch_writer_close(writer);
    perch_header_free(header);

    AUTO_OUT struct out file = file_content(fd);
    perch_reader *reader = open_bytes(&file);
    const perch_record *record;
    int samples = 0, status;
    while ((status = perch_reader_next(reader, &record, &error)) > 0)
        samples += record->type == PERF_RECORD_SAMPLE;
    assert_ok(status, error);
    assert_int_equal(samples, COUNT);
    perch_reader_close(reader);
}

TEST(the_old_section_of_event_types_gives_names) {
    enum { ATTR_ENTRY_SIZE = PERF_ATTR_SIZE_VER0 + SECTION_ENTRY_SIZE, TYPE_SIZE = 8 + 64 };
    enum { TYPES_AT = FILE_HEADER_SIZE + ATTR_ENTRY_SIZE };
    const struct perf_event_attr attr = {PERF_TYPE_TRACEPOINT, PERF_ATTR_SIZE_VER0, .config = 42};
    AUTO_OUT struct out file = out_to_memory();
    out_u64(&file, FILE_MAGIC);
    out_u64(&file, FILE_HEADER_SIZE);
    out_u64(&file, ATTR_ENTRY_SIZE);
    out_section(&file, (struct file_section){FILE_HEADER_SIZE, ATTR_ENTRY_SIZE});
    out_section(&file, (struct file_section){TYPES_AT + TYPE_SIZE, RECORD_HEADER_SIZE});
    out_section(&file, (struct file_section){TYPES_AT, TYPE_SIZE});
    out_repeat(&file, '\0', FILE_HEADER_SIZE - file.size);
    out_bytes(&file, &attr, PERF_ATTR_SIZE_VER0);
    out_section(&file, (struct file_section){0});
    out_u64(&file, attr.config);
    out_bytes(&file, (char[64]){"old:name"}, 64);
    out_record_header(&file, PERCH_RECORD_FINISHED_ROUND, 0, RECORD_HEADER_SIZE);
    perch_reader *reader = open_bytes(&file);
    assert_string_equal(perch_event_name(perch_header_event(perch_reader_header(reader), 0)),
                        "old:name");
    perch_reader_close(reader);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_come_by_time_or_as_stored),
        cmocka_unit_test(a_large_file_without_rounds_is_sorted_as_it_is_read),
        cmocka_unit_test(a_survey_keeps_only_a_few_rounds_ahead_and_misses_no_late_record),
        cmocka_unit_test(stretches_that_are_in_order_pass_the_queue_and_overtake_nothing),
        cmocka_unit_test(a_cut_file_gives_every_whole_record_and_one_warning),
        cmocka_unit_test(damage_is_reported_with_its_offset_after_the_whole_records),
        cmocka_unit_test(gzip_is_undone),
        cmocka_unit_test(records_span_chunks),
        cmocka_unit_test(a_zstd_bomb_is_refused),
        cmocka_unit_test(simpleperf_split_records_are_joined),
        cmocka_unit_test(changed_bytes_end_in_records_or_an_error),
        cmocka_unit_test(what_we_compress_is_never_taken_for_a_bomb),
        cmocka_unit_test(the_old_section_of_event_types_gives_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

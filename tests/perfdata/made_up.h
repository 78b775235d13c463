/* Made-up recordings, and what a reader finds in them. */
#pragma once

#include "support/testing.h"

#include <perch/recording.h>
#include <sys/mman.h>

#include "base/file.h"
#include "perfdata/format.h"
#include "perfdata/header.h"

enum { FIRST_ID = 100, FIRST_IP = 0x400000 };

static inline perch_header *new_header(void) {
    perch_error error;
    perch_header *header;
    assert_ok(perch_header_new(&header, &error), error);
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .sample_id_all = 1,
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                       PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN,
    };
    const char *names[] = {"first", "second"};
    for (uint64_t i = 0; i < COUNT_OF(names); i++, attr.config++)
        assert_ok(perch_header_add_event(header, names[i], &attr, &(uint64_t){FIRST_ID + i}, 1,
                                         NULL, &error),
                  error);
    assert_ok(perch_header_set_text(header, PERCH_FEATURE_HOSTNAME, "wren", &error), error);
    return header;
}

/* Everything in a sample follows from its time, so a reader can check it. */
static inline int write_sample(perch_writer *writer, const perch_header *header, uint64_t time,
                               size_t depth) {
    static uint64_t chain[1024];
    uint64_t seed = time;
    for (size_t i = 0; i < depth; i++)
        chain[i] = next_random(&seed);
    perch_record_sample sample = {
        .ip = FIRST_IP + time, .period = 1, .chain = chain, .chain_count = depth};
    perch_record record = {PERF_RECORD_SAMPLE,
                           PERF_RECORD_MISC_USER,
                           .event = perch_header_event(header, time % 2),
                           .pid = 7,
                           .tid = 7,
                           .time = time,
                           .id = FIRST_ID + time % 2,
                           .sample = &sample};
    return perch_writer_write(writer, &record, NULL);
}

static inline void write_samples(perch_writer *writer, const perch_header *header, uint64_t first,
                                 uint64_t last) {
    for (uint64_t time = first; time <= last; time++)
        assert_int_equal(write_sample(writer, header, time, time % 9), 0);
}

static inline int new_file(void) {
    int fd = memfd_create("recording", MFD_CLOEXEC);
    assert_true(fd >= 0);
    return fd;
}

static inline struct out file_content(int fd) {
    struct out content = out_to_memory();
    assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
    assert_int_equal(file_read_all(fd, SIZE_MAX, &content), 0);
    return content;
}

/* A finished recording of the samples from 1 to `count`. */
static inline struct out record_samples(const perch_header *header, perch_writer_options options,
                                        uint64_t count) {
    AUTO_CLOSE int fd = new_file();
    perch_error error;
    perch_writer *writer;
    options.size = sizeof options;
    assert_ok(perch_writer_open_fd(fd, header, &options, &writer, &error), error);
    write_samples(writer, header, 1, count);
    assert_ok(perch_writer_finish(writer, &error), error);
    struct out content = file_content(fd);
    assert_int_equal(content.size, perch_writer_size(writer));
    perch_writer_close(writer);
    return content;
}

struct findings {
    int status;
    perch_error error;
    uint64_t samples; /* they had the times 1, 2, 3 and so on, and the right content */
    unsigned notes;
    bool complete, has_names;
};

static inline void count_note(void *findings, const char *message) {
    assert_true(message[0]);
    ((struct findings *)findings)->notes++;
}

static inline void check_sample(const perch_record *record, uint64_t time) {
    assert_int_equal(record->time, time);
    assert_int_equal(record->event->index, time % 2);
    assert_int_equal(record->sample->ip, FIRST_IP + time);
    uint64_t seed = time;
    for (size_t i = 0; i < record->sample->chain_count; i++)
        assert_int_equal(record->sample->chain[i], next_random(&seed));
}

static inline void read_samples(perch_reader *reader, struct findings *found) {
    const perch_record *record;
    while ((found->status = perch_reader_next(reader, &record, &found->error)) > 0)
        if (record->type == PERF_RECORD_SAMPLE)
            check_sample(record, ++found->samples);
    found->complete = perch_reader_is_complete(reader);
    found->has_names = perch_header_has_event_names(perch_reader_header(reader));
    perch_reader_close(reader);
}

static inline struct findings read_bytes(const void *bytes, size_t size, bool strict) {
    struct findings found = {0};
    perch_listener listener = {sizeof listener, &found, count_note};
    perch_reader_options options = {sizeof options, &listener, .strict = strict};
    perch_reader *reader;
    found.status = perch_reader_open_memory(bytes, size, &options, &reader, &found.error);
    if (found.status >= 0)
        read_samples(reader, &found);
    return found;
}

static inline perch_reader *open_bytes(const struct out *bytes) {
    perch_error error;
    perch_reader *reader;
    perch_reader_options options = {sizeof options, .strict = true};
    assert_ok(perch_reader_open_memory(bytes->bytes, bytes->size, &options, &reader, &error),
              error);
    return reader;
}

enum { DATA_SECTION_OFFSET = 40 };

static inline struct file_section data_section(const struct out *file) {
    struct cursor header = cursor_over(file->bytes, file->size, HOST_BIG_ENDIAN);
    cursor_seek(&header, DATA_SECTION_OFFSET);
    return cursor_section(&header);
}

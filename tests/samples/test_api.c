/* <perch/samples.h>, as a small tool uses it. */
#include "perfdata/made_up.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <perch/capture.h>
#include <perch/export.h>
#include <perch/sample_fields.h>
#include <stdio.h>

static perch_error error;

static int recording_of(uint64_t sample_count) {
    int fd = memfd_create("recording", MFD_CLOEXEC);
    perch_header *header = new_header();
    perch_writer *writer;
    assert_ok(perch_writer_open_fd(fd, header, NULL, &writer, &error), error);
    perch_record comm = {PERF_RECORD_COMM, .event = perch_header_event(header, 0),
                         .pid = 7,         .tid = 7,
                         .id = FIRST_ID,   .comm = &(perch_record_comm){"map<a, b>"}};
    assert_ok(perch_writer_write(writer, &comm, &error), error);
    write_samples(writer, header, 1, sample_count);
    perch_record lost = {PERF_RECORD_LOST, .event = comm.event, .time = sample_count,
                         .id = FIRST_ID, .lost = &(perch_record_lost){FIRST_ID, 5}};
    assert_ok(perch_writer_write(writer, &lost, &error), error);
    assert_ok(perch_writer_finish(writer, &error), error);
    perch_writer_close(writer);
    perch_header_free(header);
    return fd;
}

static size_t count_samples(int fd, perch_input input) {
    input.size = sizeof input;
    perch_samples *samples;
    const perch_sample *sample;
    assert_ok(perch_samples_open_fd(fd, &input, &samples, &error), error);
    size_t count = 0;
    while (perch_samples_next(samples, &sample, &error) > 0)
        count++;
    perch_samples_close(samples);
    return count;
}

TEST(other_records_come_in_order_between_the_samples) {
    AUTO_CLOSE int fd = recording_of(3);
    perch_reader *reader;
    perch_samples *samples;
    perch_input input = {sizeof input, .events = "second"};
    assert_ok(perch_reader_open_fd(fd, NULL, &reader, &error), error);
    assert_ok(perch_samples_open_reader(reader, &input, &samples, &error), error);
    char seen[16] = "";
    const perch_record *record;
    const perch_sample *sample;
    while (perch_samples_next_record(samples, &record, &sample, &error) > 0) {
        if (record->type <= PERF_RECORD_SAMPLE)
            seen[strlen(seen)] = sample ? 'S' : "??lc?????s"[record->type];
        assert_int_equal(perch_samples_lost(samples), strchr(seen, 'l') ? 5 : 0);
    }
    assert_string_equal(seen, "cSsSl");
    perch_samples_close(samples);
}

TEST(names_in_arrays_may_hold_commas) {
    AUTO_CLOSE int fd = recording_of(4);
    const char *const names[] = {"other", "map<a, b>", NULL}, *const half[] = {"map<a", NULL};
    const char *const unknown[] = {"[unknown]", NULL};
    assert_int_equal(count_samples(fd, (perch_input){.comm_names = names}), 4);
    assert_int_equal(count_samples(fd, (perch_input){.comm_names = half}), 0);
    assert_int_equal(count_samples(fd, (perch_input){.function_names = unknown}), 4);
    assert_int_equal(count_samples(fd, (perch_input){.function_names = names}), 0);
    assert_int_equal(count_samples(fd, (perch_input){.binary_names = unknown}), 4);
    assert_int_equal(count_samples(fd, (perch_input){.binary_names = names}), 0);
}

static bool cancel_at_once(void *calls) {
    return ++*(int *)calls;
}

TEST(a_long_call_can_be_cancelled) {
    AUTO_CLOSE int fd = recording_of(100000), null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    int calls = 0;
    perch_listener listener = {sizeof listener, &calls, .is_cancelled = cancel_at_once};
    perch_input input = {sizeof input, path, .listener = &listener};
    assert_int_equal(perch_export(&input, NULL, null, &error), -ECANCELED);
    assert_int_equal(error.reason, PERCH_CANCELLED);
    assert_int_equal(calls, 1);
    input.more_paths = (const char *[]){path, path, NULL};
    assert_int_equal(perch_export(&input, NULL, null, &error), -ECANCELED);

    listener.size = offsetof(perch_listener, is_cancelled); /* as an older program has it */
    input.more_paths = NULL;
    assert_ok(perch_export(&input, NULL, null, &error), error);
}

TEST(registers_are_read_by_name) {
    perch_registers registers = {2, 1 << 0 | 1 << 7 | 1 << 16, (const uint64_t[]){10, 20, 30}};
    uint64_t value;
    const char *const names[] = {"ax", "RSP", "r8"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_ok(perch_register_value(&registers, "x86_64", names[i], &value, &error), error);
        assert_int_equal(value, registers.values[i]);
    }
    assert_ok(perch_register_value(&registers, "aarch64", "x16", &value, &error), error);
    assert_int_equal(value, 30);
    assert_int_equal(perch_register_value(&registers, "x86_64", "ip", &value, &error), -ENOENT);
    assert_int_equal(perch_register_value(&registers, "x86_64", "x0", &value, &error), -ENOENT);
    assert_int_equal(perch_register_value(&registers, "vax", "r0", &value, &error), -EOPNOTSUPP);
}

__attribute__((noinline)) static void spin_here(void) {
    for (volatile int count = 0; count < 3000000; count = count + 1)
        continue;
}

static int note_load_address(struct dl_phdr_info *info, size_t size, void *address) {
    (void)size;
    *(uintptr_t *)address = info->dlpi_addr;
    return 1;
}

TEST(a_live_sample_is_waited_for_and_its_frame_leads_to_the_file) {
    perch_capture *capture;
    perch_samples *samples;
    perch_capture_options options = {sizeof options, .call_graph = "none"};
    assert_ok(perch_capture_open(NULL, NULL, &options, &capture, &error), error);
    assert_ok(perch_capture_samples(capture, NULL, &samples, &error), error);
    const perch_sample *sample;
    const perch_frame *const *frames;
    for (int i = 0; i < 20; i++)
        spin_here();
    do {
        assert_int_equal(perch_samples_wait(samples, 60000, &sample, &error), 1);
        assert_ok(perch_samples_frames(samples, sample->stack, &frames, &error), error);
    } while (strcmp(frames[0]->label, "spin_here") != 0);

    uintptr_t load_address;
    uint64_t vaddr;
    perch_build_id id;
    dl_iterate_phdr(note_load_address, &load_address);
    assert_int_equal(frames[0]->kind, PERCH_FRAME_FILE);
    assert_true(perch_samples_vaddr(samples, frames[0], &vaddr));
    assert_int_equal(load_address + vaddr, sample->record->sample->ip);
    assert_true(perch_samples_build_id(samples, frames[0], &id));
    assert_in_range(id.size, 8, 20);

    perch_capture_request(capture, PERCH_REQUEST_DISABLE);
    int status;
    while ((status = perch_samples_wait(samples, 50, &sample, &error)) > 0)
        continue;
    assert_int_equal(status, -EAGAIN);
    perch_capture_request(capture, PERCH_REQUEST_STOP);
    while ((status = perch_samples_wait(samples, -1, &sample, &error)) > 0)
        continue;
    assert_int_equal(status, 0);
    perch_samples_close(samples);
    perch_capture_close(capture);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_records_come_in_order_between_the_samples),
        cmocka_unit_test(names_in_arrays_may_hold_commas),
        cmocka_unit_test(a_long_call_can_be_cancelled),
        cmocka_unit_test(registers_are_read_by_name),
        cmocka_unit_test(a_live_sample_is_waited_for_and_its_frame_leads_to_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

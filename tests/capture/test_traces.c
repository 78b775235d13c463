/* Stock perf decodes the records that we make of a hardware trace. The trace is made up. */
#include "support/testing.h"

#include <perch/writer.h>
#include <stdio.h>

#include "base/file.h"
#include "capture/traces.h"
#include "perfdata/header.h"
#include "records/codec.h"

enum { PMU_TYPE = 77, EVENT_ID = 5 };

static perch_error error;

static void make_records(const char *pmu, const perch_event *event, const perch_aux_chunk *chunk,
                         struct out *records) {
    struct counter counter = {{.pmu = pmu}, event->attr};
    perch_counters counters = {.all = {&counter, 1}};
    struct ring ring = {&(struct perf_event_mmap_page){0}};
    struct announcer announcer = {event, records};
    traces_announce(&announcer, &(struct rings){&counters, {&ring, 1}});
    traces_add_chunk(&announcer, chunk, 0);
    announce_loss(&announcer, PERF_RECORD_LOST, 4242, 1);
}

static void write_recording(int fd, const char *pmu, const perch_aux_chunk *chunk) {
    perch_header *header;
    assert_ok(perch_header_new(&header, &error), error);
    struct attr attr = {PMU_TYPE, PERF_ATTR_SIZE_VER7, .period = 1,
                        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
                        .flags = ATTR_SAMPLE_ID_ALL | ATTR_CONTEXT_SWITCH};
    perch_event *event = event_list_add(&header->events, &attr, pmu);
    assert_true(event && event_list_add_id(&header->events, event, EVENT_ID));
    AUTO_OUT struct out records = out_to_memory();
    make_records(pmu, event, chunk, &records);

    perch_writer *writer;
    assert_ok(perch_writer_open_fd(fd, header, NULL, &writer, &error), error);
    struct decoder *decoder = decoder_new(&header->events, HOST_BIG_ENDIAN);
    perch_record *record;
    for (size_t at = 0; next_record_of(&records, &at, decoder, &record, &error) > 0;)
        assert_ok(perch_writer_write(writer, record, &error), error);
    assert_ok(perch_writer_finish(writer, &error), error);
    perch_writer_close(writer);
    decoder_free(decoder);
    perch_header_free(header);
}

static void assert_perf_sees(const char *pmu, const uint8_t *trace, size_t size,
                             const char *const *words) {
    char path[] = "/tmp/perch-test-XXXXXX", command[64];
    AUTO_CLOSE int fd = mkstemp(path);
    write_recording(fd, pmu, &(perch_aux_chunk){trace, size, .offset = 0x4000, .tid = -1});
    snprintf(command, sizeof command, "perf report -D -i %s 2>&1", path);
    FILE *perf = popen(command, "r");
    AUTO_OUT struct out said = out_to_memory();
    assert_int_equal(file_read_all(fileno(perf), SIZE_MAX, &said), 0);
    pclose(perf);
    unlink(path);
    assert_contains(out_string(&said), "offset: 0x4000");
    assert_contains(out_string(&said), "lost:4242"); /* so the trace's padding was right */
    for (; *words; words++)
        assert_contains(out_string(&said), *words);
}

TEST(arm_spe) {
    static const uint8_t address_and_end[] = {0xb0, 0x34, 0x12, 0x40, 0, 0, 0, 0, 0x80, 0x01};
    assert_perf_sees("arm_spe_0", address_and_end, sizeof address_and_end,
                     (const char *[]){"PMU Type           77", "PC 0x401234", NULL});
}

TEST(intel_pt) {
    static const uint8_t timestamp[] = {0x19, 0x56, 0x34, 0x12, 0, 0, 0, 0, 0};
    assert_perf_sees("intel_pt", timestamp, sizeof timestamp,
                     (const char *[]){"TSC bit             0x400", "Per-cpu maps        1",
                                      "CYC bit             0x2", "TSC 0x123456", NULL});
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(arm_spe), cmocka_unit_test(intel_pt)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What a recording says of its machine and events, under perf's keys, without reading its samples.
 */
#include <inttypes.h>
#include <perch/header.h>

#include "base/escape.h"
#include "views/report/table.h"

static void write_line(struct out *out, const char *key, const char *text) {
    if (!text)
        return;
    out_format(out, "# %s", key);
    out_plain(out, text);
    out_char(out, '\n');
}

static const perch_node *content_of_feature(const perch_header *header, unsigned number) {
    const perch_feature *feature = perch_header_feature(header, number);
    return feature ? feature->content : NULL;
}

static void write_header(const perch_header *header, struct out *out) {
    write_line(out, "hostname : ", header->hostname);
    write_line(out, "os release : ", header->os_release);
    write_line(out, "perf version : ", perch_header_text(header, PERCH_FEATURE_VERSION));
    write_line(out, "arch : ", header->arch);
    const perch_node *cpus = content_of_feature(header, PERCH_FEATURE_CPU_COUNTS);
    if (cpus)
        out_format(out, "# nrcpus online : %" PRIu64 "\n# nrcpus avail : %" PRIu64 "\n",
                   perch_node_member(cpus, "online")->number,
                   perch_node_member(cpus, "available")->number);
    write_line(out, "cpudesc : ", perch_header_text(header, PERCH_FEATURE_CPU_DESCRIPTION));
    write_line(out, "cpuid : ", perch_header_text(header, PERCH_FEATURE_CPU_ID));
    const perch_node *memory = content_of_feature(header, PERCH_FEATURE_MEMORY);
    if (memory)
        out_format(out, "# total memory : %" PRIu64 " kB\n", memory->number);
    write_line(out, "cmdline : ", header->command_line);
    vec_each (event, &header->events.all)
        write_line(out, "event : name = ", (*event)->name);
    out_text(out, "# `perch info` shows the rest\n");
}

int report_write_header(const perch_input *input, int fd, perch_error *error) {
    perch_input lean = *input;
    lean.no_stacks = true;
    perch_samples *samples;
    int status = perch_samples_open(&lean, &samples, error);
    if (status < 0)
        return status;
    /* In a pipe, the header comes as records before the first sample. */
    const perch_record *record;
    const perch_sample *sample;
    while ((status = perch_samples_next_record(samples, &record, &sample, error)) > 0 &&
           record->type != PERF_RECORD_SAMPLE)
        continue;
    AUTO_OUT struct out out = out_to_fd(fd);
    if (status >= 0)
        write_header(perch_samples_header(samples), &out);
    perch_samples_close(samples);
    return status < 0 ? status : out_flush(&out, error);
}

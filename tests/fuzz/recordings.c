#include <perch/export.h>
#include <perch/info.h>
#include <perch/latency.h>
#include <perch/report.h>
#include <perch/rewrite.h>
#include <perch/script.h>

#include "fuzz/targets.h"
#include "perfdata/own_sections.h"
#include "profile/script_line.h"

/* Reads every record, describes it, and writes it in the other byte order. */
void fuzz_records(struct cursor input) {
    const perch_reader_options reading = {sizeof reading, .file_order = input.size % 2};
    perch_reader *reader;
    if (perch_reader_open_memory(input.bytes, input.size, &reading, &reader, NULL) < 0)
        return;
    const perch_writer_options writing = {sizeof writing, .byte_order = PERCH_BIG_ENDIAN};
    perch_writer *writer = NULL;
    perch_writer_open_memory(NULL, SIZE_MAX, perch_reader_header(reader), &writing, &writer, NULL);

    for (const perch_record *record; perch_reader_next(reader, &record, NULL) > 0;) {
        AUTO_FREE char *text = NULL;
        perch_record_describe(record, PERCH_JSON_LINE, &text, NULL);
        if (writer)
            perch_writer_write(writer, record, NULL);
    }
    if (writer)
        perch_writer_finish(writer, NULL);
    perch_writer_close(writer);
    perch_reader_close(reader);
}

static perch_input input_of(struct cursor input) {
    /* This machine's kernel symbols would take most of the time. */
    return (perch_input){sizeof(perch_input), fuzz_file(input), .jobs = 1, .kallsyms = "/dev/null"};
}

static void export_as(const perch_input *input, const char *format) {
    const perch_export_options options = {sizeof options, format};
    perch_export(input, &options, fuzz_null_device(), NULL);
}

static void run_script(const perch_input *input) {
    perch_script(input, NULL, fuzz_null_device(), NULL);
}

static void run_report(const perch_input *input) {
    perch_report(input, NULL, fuzz_null_device(), NULL);
}

static void run_info(const perch_input *input) {
    perch_info(input, NULL, fuzz_null_device(), NULL);
}

static void run_rewrite(const perch_input *input) {
    const perch_writer_options output = {sizeof output, .pipe = true};
    const perch_rewrite_options options = {sizeof options, &output, .unwind = true,
                                           .embed_symbols = true, .anonymize = true};
    perch_rewrite(input, &options, fuzz_null_device(), NULL);
}

/* The first byte chooses a consumer, and the rest is a recording. */
static void run_latency(const perch_input *input) {
    perch_latency_options options = {sizeof options, .histograms = true, .stacks = true};
    perch_latency(input, &options, fuzz_null_device(), NULL);
}

void fuzz_samples(struct cursor input) {
    static void (*const commands[])(const perch_input *) = {run_script, run_report, run_info,
                                                            run_rewrite, run_latency};
    static const char *const formats[] = {"folded", "svg",   "html",        "pprof", "speedscope",
                                          "trace",  "jsonl", "perf-decode", "stacks"};
    size_t choice = cursor_u8(&input) % (COUNT_OF(commands) + COUNT_OF(formats));
    const perch_input recording = input_of(input);
    if (choice < COUNT_OF(commands))
        commands[choice](&recording);
    else
        export_as(&recording, formats[choice - COUNT_OF(commands)]);
}

void fuzz_folded(struct cursor input) {
    const perch_input text = input_of(input);
    run_report(&text);
    export_as(&text, "folded");
    export_as(&text, "svg");
}

/* Each line also serves as each kind of line, whatever the reader would take it for. */
void fuzz_script_text(struct cursor input) {
    const perch_input text = input_of(input);
    run_report(&text);
    export_as(&text, "html");
    for (struct span line; cursor_line(&input, &line);) {
        script_read_head(line);
        script_read_call(line, &(struct script_call){0});
        script_read_source(line, &(struct span){0}, &(uint32_t){0});
    }
}

static void read_own_sections(struct cursor section) {
    perch_header *header = header_new();
    names_read(header, section, NULL);
    labels_read(header, section, NULL);
    kallsyms_section_read(header, section, NULL);
    vec_each (table, &header->name_tables)
        vec_each (entry, &(*table)->entries)
            name_table_find(*table, entry->start, entry->version);
    AUTO_OUT struct out again = out_to_memory();
    names_write(header, &again);
    header_free(header);
}

/* The input serves as a section, and as a section's content: few changes get through zstd. */
void fuzz_own_sections(struct cursor input) {
    read_own_sections(input);
    AUTO_OUT struct out content = out_to_memory();
    AUTO_OUT struct out section = out_to_memory();
    out_bytes(&content, input.bytes, input.size);
    own_section_pack(&content, &section);
    read_own_sections(cursor_over(section.bytes, section.size, false));
}

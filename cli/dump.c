/* perch dump: every record and field. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

struct dump {
    perch_notation notation;
    uint32_t *types; /* NULL for all */
    size_t type_count;
    bool payloads; /* write the bytes of AUX traces, not descriptions */
    unsigned buffer;
    FILE *file;
};

enum { EVERY_BUFFER = -1 };

static void choose_types(struct dump *dump, const char *list) {
    perch_error error;
    char *names = strcpy(allocate(strlen(list) + 1), list);
    dump->types = allocate(strlen(list) * sizeof *dump->types);
    for (char *name = strtok(names, ", "); name; name = strtok(NULL, ", "))
        if (perch_record_type_parse(name, &dump->types[dump->type_count++], &error) < 0)
            wrong_call(&dump_command, "%s", error.message);
}

static bool is_chosen(const struct dump *dump, const perch_record *record) {
    if (dump->payloads)
        return record->type == PERCH_RECORD_AUXTRACE &&
               (dump->buffer == (unsigned)EVERY_BUFFER || dump->buffer == record->auxtrace->index);
    for (size_t i = 0; i < dump->type_count; i++)
        if (dump->types[i] == record->type)
            return true;
    return dump->type_count == 0;
}

static int check_written(bool written, perch_error *error) {
    return written ? 0 : fail_with_errno(error, "cannot write");
}

static int write_record(const struct dump *dump, const perch_record *record, perch_error *error) {
    if (dump->payloads)
        return check_written(!record->payload_size ||
                                 fwrite(record->payload, record->payload_size, 1, dump->file),
                             error);
    char *text;
    int status = perch_record_describe(record, dump->notation, &text, error);
    if (status < 0)
        return status;
    status = check_written(fputs(text, dump->file) >= 0, error);
    free(text);
    return status;
}

static int write_records(const struct dump *dump, perch_reader *reader, perch_error *error) {
    const perch_record *record;
    bool found = false;
    int status;
    while ((status = perch_reader_next(reader, &record, error)) > 0) {
        if (!is_chosen(dump, record))
            continue;
        found = true;
        if ((status = write_record(dump, record, error)) < 0)
            return status;
    }
    if (status == 0 && !found)
        say("the recording has no such %s", dump->payloads ? "trace" : "records");
    return status < 0 ? status : check_written(fflush(dump->file) == 0, error);
}

static int run(int argc, char **argv) {
    struct dump dump = {.buffer = EVERY_BUFFER};
    perch_reader_options options = {sizeof options, &terminal_listener, .file_order = true};
    const char **paths = NULL, *output_path = NULL, *types = NULL;
    bool json = false;
    const struct flag flags[] = {
        {'i', "input", "FILE", FLAG_FILES, &paths, "the recording (perf.data); - is a pipe"},
        {'o', "output", "FILE", FLAG_TEXT, &output_path, "where to write (standard output)"},
        {0, "json", NULL, FLAG_ON, &json, "one JSON object a line"},
        {0, "type", "LIST", FLAG_LIST, &types, "only these records, as in MMAP2,COMM"},
        {0, "order", NULL, FLAG_OFF, &options.file_order, "by time, not as stored"},
        {0, "aux", NULL, FLAG_ON, &dump.payloads, "write the bytes of the AUX traces instead"},
        {0, "aux-index", "N", FLAG_UNSIGNED, &dump.buffer, "the same, for one buffer's trace"},
        {0, "strict", NULL, FLAG_ON, &options.strict, "fail on a damaged recording"},
        {0, "force", NULL, FLAG_IGNORED},
        {0},
    };
    parse_flags(&dump_command, flags, false, argc, argv);
    if (paths && paths[1])
        wrong_call(&dump_command, "one recording is dumped at a time");
    const char *path = paths ? paths[0] : "perf.data";
    protect_inputs(&dump_command, output_path, &(perch_input){.path = path});
    dump.notation = json ? PERCH_JSON_LINE : PERCH_INDENTED;
    dump.payloads |= dump.buffer != (unsigned)EVERY_BUFFER;
    if (types)
        choose_types(&dump, types);
    if (dump.payloads && (json || types))
        wrong_call(&dump_command, "--aux writes bytes, so it goes with neither --json nor --type");
    if (dump.payloads && !output_path && isatty(STDOUT_FILENO))
        wrong_call(&dump_command, "a trace is not text; name a file with -o");

    perch_error error;
    perch_reader *reader;
    int status = perch_reader_open(path, &options, &reader, &error);
    if (status < 0)
        return exit_status(status, &error);
    struct output output = output_open(output_path);
    dump.file = fdopen(dup(output.fd), "w");
    status = dump.file ? write_records(&dump, reader, &error) : check_written(false, &error);
    if (dump.file)
        fclose(dump.file);
    perch_reader_close(reader);
    return output_close(&output, status, &error);
}

const struct command dump_command = {"dump", NULL, "Print every record and field", run};

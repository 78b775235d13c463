/* Opening and closing a reader. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"
#include "perfdata/reader.h"

/* The caller opens the part's input next. NULL when memory runs out. */
static struct part *add_part(perch_reader *reader) {
    struct part *part = calloc(1, sizeof *part);
    if (part && vec_push(&reader->parts, part))
        return part;
    free(part);
    return NULL;
}

static int new_reader(const char *name, const perch_reader_options *options, perch_reader **result,
                      perch_error *error) {
    perch_reader *reader = *result = calloc(1, sizeof *reader);
    if (!reader)
        return fail_memory(error);
    int status = load_options(&reader->options, options, error);
    if (status < 0)
        return status;
    reader->name = strdup(name);
    reader->header = header_new();
    reader->part = reader->name && reader->header ? add_part(reader) : NULL;
    reader->damage =
        (struct damage){reader->name, reader->options.listener, reader->options.strict};
    return reader->part ? 0 : fail_memory(error);
}

void perch_reader_close(perch_reader *reader) {
    if (!reader)
        return;
    reader_stop(reader);
    vec_each (part, &reader->parts)
        part_free(*part);
    vec_free(&reader->parts);
    hiperf_stacks_free(&reader->contents.stacks);
    decoder_free(reader->decoder);
    header_free(reader->header);
    free(reader->name);
    free(reader);
}

static void start_part(perch_reader *reader, struct part *part, struct file_section data) {
    part_start(part, data, reader->header->big_endian, &reader->windows);
    part->stream.hollows = reader->decoder;
    /* Its recorder may still be running. */
    if (reader->is_pipe || reader->damage.found)
        input_let_grow(&part->input, data);
}

static int read_header(perch_reader *reader, perch_error *error) {
    perch_header *header = reader->header;
    struct input *input = &reader->part->input;
    if (!magic_byte_order(input->head, input->head_size, &header->big_endian))
        return fail_not_a_recording(input->head, input->head_size, error);
    header->author = input->author;
    reader->decoder = decoder_new(&header->events, header->big_endian);
    if (!reader->decoder)
        return fail_memory(error);

    struct cursor head = cursor_over(input->head, input->head_size, header->big_endian);
    cursor_skip(&head, MAGIC_SIZE);
    reader->is_pipe = cursor_u64(&head) == PIPE_HEADER_SIZE;
    struct file_section *data = &reader->contents.data;
    int status = 0;
    if (reader->is_pipe)
        *data = (struct file_section){PIPE_HEADER_SIZE, input->size - PIPE_HEADER_SIZE};
    else
        status = file_header_read(input, header, &reader->contents, &reader->damage, error);
    if (status < 0)
        return status;
    start_part(reader, reader->part, *data);
    if (input->pipe >= 0)
        return 0;
    CLEANUP(stream_free)
    struct stream records = stream_over(input, *data, header->big_endian, &reader->windows);
    return simpleperf_place_tables(header, &records, reader->decoder) ? 0 : fail_memory(error);
}

/* `perf record --threads` leaves a header in "data", and bare records in "data.0" and up. */
static int add_thread_parts(perch_reader *reader, int folder, perch_error *error) {
    for (unsigned number = 0;; number++) {
        char name[32];
        snprintf(name, sizeof name, "data.%u", number);
        struct stat file;
        if (fstatat(folder, name, &file, 0) < 0 || !S_ISREG(file.st_mode))
            return 0;
        struct part *part = add_part(reader);
        int status = part ? input_open_path(&part->input, folder, name, error) : fail_memory(error);
        if (status < 0)
            return fail_within(error, status, "%s", name);
        start_part(reader, part, (struct file_section){0, part->input.size});
    }
}

/* A recording that was cut has lost the name of its architecture, and unwinding needs it. */
static const char *arch_from_registers(const perch_header *header) {
    enum { X86_64_REGISTERS = 0xff0fff };
    const uint64_t aarch64_registers = (UINT64_C(1) << 33) - 1;
    vec_each (event, &header->events.all) {
        uint64_t registers = (*event)->attr.sample_regs_user;
        if (registers == X86_64_REGISTERS)
            return "x86_64";
        if ((registers & aarch64_registers) == aarch64_registers)
            return "aarch64";
    }
    return NULL;
}

/* Completes a reader whose first input has been opened with `status`. `folder` may be -1. */
static int finish_opening(perch_reader **result, int status, int folder, perch_error *error) {
    perch_reader *reader = *result;
    if (status >= 0)
        status = read_header(reader, error);
    if (status >= 0 && folder >= 0)
        status = add_thread_parts(reader, folder, error);
    if (status >= 0)
        status = reader_start(reader, error);
    if (status >= 0) {
        if (!reader->header->arch)
            reader->header->arch = arch_from_registers(reader->header);
        return 0;
    }
    if (reader && reader->name)
        fail_within(error, status, "%s", reader->name);
    perch_reader_close(reader);
    *result = NULL;
    return status;
}

static int open_descriptor(int fd, const char *name, const perch_reader_options *options,
                           perch_reader **reader, perch_error *error) {
    int status = new_reader(name, options, reader, error);
    if (status >= 0)
        status = input_open_fd(&(*reader)->part->input, fd, error);
    return finish_opening(reader, status, -1, error);
}

int perch_reader_open(const char *path, const perch_reader_options *options, perch_reader **reader,
                      perch_error *error) {
    if (text_equal(path, "-"))
        return open_descriptor(STDIN_FILENO, "standard input", options, reader, error);
    AUTO_CLOSE int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int status = new_reader(path, options, reader, error);
    if (status >= 0)
        status = input_open_path(&(*reader)->part->input, folder < 0 ? AT_FDCWD : folder,
                                 folder < 0 ? path : "data", error);
    if (status == -ENOENT && folder >= 0)
        status = fail(error, PERCH_NOT_A_RECORDING,
                      "it is a folder, and this takes one recording; name a file in it");
    return finish_opening(reader, status, folder, error);
}

int perch_reader_open_fd(int fd, const perch_reader_options *options, perch_reader **reader,
                         perch_error *error) {
    return open_descriptor(fd, "the recording", options, reader, error);
}

int perch_reader_open_memory(const void *bytes, size_t size, const perch_reader_options *options,
                             perch_reader **reader, perch_error *error) {
    int status = new_reader("the recording", options, reader, error);
    if (status >= 0)
        status = input_open_memory(&(*reader)->part->input, bytes, size, error);
    return finish_opening(reader, status, -1, error);
}

perch_header *perch_reader_header(perch_reader *reader) {
    return reader->header;
}

bool perch_reader_is_pipe(const perch_reader *reader) {
    return reader->is_pipe;
}

bool perch_reader_is_complete(const perch_reader *reader) {
    return !reader->damage.found;
}

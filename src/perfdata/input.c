#include "perfdata/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/encoding.h"
#include "base/error.h"
#include "base/file.h"
#include "base/gzip.h"
#include "base/hash.h"

enum {
    COPY_SIZE = 256 * 1024,
    WITNESS_SIZE = 2048,
    PIPE_SIZE = MEBIBYTE, /* the most that a user may have, as a rule */
};

static const struct input NO_INPUT = {.file = -1, .pipe = -1, .owned_pipe = -1};

static bool starts_with(const uint8_t *bytes, size_t size, const char *prefix) {
    return size >= strlen(prefix) && memcmp(bytes, prefix, strlen(prefix)) == 0;
}

bool magic_byte_order(const uint8_t *bytes, size_t size, bool *big_endian) {
    struct cursor little = cursor_over(bytes, size, false);
    uint64_t magic = cursor_u64(&little);
    if (starts_with(bytes, size, OLD_FILE_MAGIC)) {
        /* It reads the same in both orders, but the header's size that follows is small. */
        *big_endian = cursor_u64(&little) > UINT32_MAX;
        return true;
    }
    *big_endian = magic == __builtin_bswap64(FILE_MAGIC);
    return *big_endian || magic == FILE_MAGIC;
}

int fail_not_a_recording(const uint8_t *bytes, size_t size, perch_error *error) {
    static const struct {
        const char *magic, *advice;
    } lookalikes[] = {
        {"\177ELF", "it is a program; profile it with `perch record -- PROGRAM`"},
        {"\x28\xb5\x2f\xfd", "it is packed with zstd; unpack it first"},
        {"\3757zXZ", "it is packed with xz; unpack it first"},
        {"BZh", "it is packed with bzip2; unpack it first"},
        {"PK\3\4", "it is a zip archive; unpack it first"},
        {"version https://git-lfs", "it is a Git LFS pointer; fetch it with `git lfs pull`"},
    };
    if (size == 0)
        return fail(error, PERCH_NOT_A_RECORDING,
                    "it is empty; the recorder wrote nothing, so record again");
    const char *encoding = wide_encoding(bytes, size);
    if (wide_starts_with(bytes, size, "PERFILE2"))
        return fail(error, PERCH_NOT_A_RECORDING,
                    "it is a recording that was saved as %s text, as PowerShell's > does, and that "
                    "has lost bytes; write it with -o FILE, and copy that with scp",
                    encoding);
    if (encoding)
        return fail(error, PERCH_NOT_A_RECORDING,
                    "not a perf.data recording: it is %s text; folded stacks can be saved as UTF-8",
                    encoding);
    const char *advice = "name a file from `perch record`, `perf record`, simpleperf or hiperf";
    for (size_t i = 0; i < COUNT_OF(lookalikes); i++)
        if (starts_with(bytes, size, lookalikes[i].magic))
            advice = lookalikes[i].advice;
    return fail(error, PERCH_NOT_A_RECORDING, "not a perf.data recording: %s", advice);
}

int fail_to_read(int status, perch_error *error) {
    if (status == -ESTALE)
        return fail(error, PERCH_DAMAGED, "it was cut or overwritten while it was read");
    return status == -ENOMEM ? fail_memory(error) : fail_errno(error, status, "cannot read it");
}

/* Puts a file in place of the input's bytes. `fd` stays the caller's. */
static int use_file(struct input *input, int fd, perch_error *error) {
    close_descriptor(&input->file);
    input->bytes = NULL;
    input->file = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (input->file < 0 || fstat(fd, &input->status) < 0)
        return fail_errno(error, errno, "cannot read it");
    input->size = (uint64_t)input->status.st_size;
    input->head_size = MIN(input->size, sizeof input->head);
    int status = input_read(input, 0, input->head, input->head_size);
    return status < 0 ? fail_to_read(status, error) : 0;
}

static int fail_temporary(int code, perch_error *error) {
    return fail_errno(error, code, "cannot copy it to a temporary file in %s", P_tmpdir);
}

/* Uses, in place of the input's bytes, a temporary file that `fill` writes. */
static int use_temporary(struct input *input, int (*fill)(struct input *, int fd, perch_error *),
                         perch_error *error) {
    FILE *file = tmpfile();
    if (!file)
        return fail_temporary(errno, error);
    int status = fill(input, fileno(file), error);
    if (status >= 0)
        status = use_file(input, fileno(file), error);
    fclose(file);
    return status;
}

struct unpacking {
    int fd;
    bool has_begun, has_failed;
    perch_error *error;
};

static int write_piece(void *context, const uint8_t *piece, size_t size) {
    struct unpacking *unpacking = context;
    bool big_endian;
    int status;
    if (!unpacking->has_begun && !magic_byte_order(piece, size, &big_endian))
        status = fail_not_a_recording(piece, size, unpacking->error);
    else if ((status = file_write_all(unpacking->fd, piece, size)) < 0)
        status = fail_temporary(status, unpacking->error);
    unpacking->has_begun = true;
    unpacking->has_failed = status < 0;
    return status;
}

/* A cut or damaged stream gives what unpacks before the fault, which reads as a cut recording. */
static int fill_from_gzip(struct input *input, int fd, perch_error *error) {
    struct unpacking unpacking = {fd, .error = error};
    int status = input->bytes
                     ? gzip_unpack(input->bytes, input->size, COPY_SIZE, write_piece, &unpacking)
                     : gzip_unpack_file(input->file, COPY_SIZE, write_piece, &unpacking);
    if (unpacking.has_failed)
        return status;
    if (status == -ENOMEM)
        return fail_memory(error);
    if (status == -EFBIG)
        return fail(error, PERCH_TOO_LARGE,
                    "it unpacks to over %d times its size; if you trust it, gunzip it first",
                    MAX_GZIP_EXPANSION);
    if (unpacking.has_begun)
        return 0;
    return status < 0 ? fail(error, PERCH_DAMAGED, "its gzip data is damaged from the start")
                      : fail_not_a_recording(input->head, 0, error);
}

static int undo_gzip(struct input *input, perch_error *error) {
    return is_gzip(input->head, input->head_size) ? use_temporary(input, fill_from_gzip, error) : 0;
}

static int fill_from_pipe(struct input *input, int fd, perch_error *error) {
    AUTO_FREE uint8_t *buffer = malloc(COPY_SIZE);
    if (!buffer)
        return fail_memory(error);
    int status = file_write_all(fd, input->head, input->head_size);
    while (status >= 0) {
        ssize_t size = TEMP_FAILURE_RETRY(read(input->pipe, buffer, COPY_SIZE));
        if (size <= 0)
            return size ? fail_errno(error, errno, "cannot read it") : 0;
        status = file_write_all(fd, buffer, (size_t)size);
    }
    return fail_temporary(status, error);
}

static int open_pipe(struct input *input, int fd, perch_error *error) {
    if (isatty(fd))
        return fail(error, PERCH_NOT_A_RECORDING, "it is a terminal; pipe a recording into it");
    input->pipe = fd;
    /* With the usual 64 KiB, the two ends take turns. */
    if (fcntl(fd, F_GETPIPE_SZ) < PIPE_SIZE)
        fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);
    for (ssize_t size = 1; size && input->size < PIPE_HEADER_SIZE; input->size += (size_t)size) {
        size =
            TEMP_FAILURE_RETRY(read(fd, input->head + input->size, PIPE_HEADER_SIZE - input->size));
        if (size < 0)
            return fail_errno(error, errno, "cannot read it");
    }
    input->head_size = input->size;
    bool big_endian = false;
    if (!magic_byte_order(input->head, input->head_size, &big_endian) &&
        !is_gzip(input->head, input->head_size))
        return fail_not_a_recording(input->head, input->head_size, error);

    struct cursor header = cursor_over(input->head, input->head_size, big_endian);
    cursor_skip(&header, MAGIC_SIZE);
    if (cursor_u64(&header) == PIPE_HEADER_SIZE)
        return 0;
    int status = use_temporary(input, fill_from_pipe, error);
    input->pipe = -1;
    return status;
}

int input_open_memory(struct input *input, const void *bytes, size_t size, perch_error *error) {
    *input = NO_INPUT;
    input->bytes = size ? bytes : input->head;
    input->size = size;
    input->head_size = MIN(size, sizeof input->head);
    memmove(input->head, input->bytes, input->head_size);
    return undo_gzip(input, error);
}

int input_open_fd(struct input *input, int fd, perch_error *error) {
    *input = NO_INPUT;
    struct stat file;
    if (fstat(fd, &file) < 0)
        return fail_errno(error, errno, "cannot read it");
    input->author = S_ISREG(file.st_mode) ? file.st_uid : 0;
    int status = S_ISREG(file.st_mode) ? use_file(input, fd, error) : open_pipe(input, fd, error);
    return status < 0 ? status : undo_gzip(input, error);
}

static int fail_to_open(int code, perch_error *error) {
    if (code == ENOENT)
        return fail(error, PERCH_NOT_FOUND,
                    "no such file; name an existing recording, or make one with `perch record`");
    if (code == EACCES)
        return fail(error, PERCH_NOT_PERMITTED,
                    "permission denied; read it as its owner, or make it yours with chown");
    return fail_errno(error, code, "cannot open it");
}

int input_open_path(struct input *input, int folder, const char *path, perch_error *error) {
    *input = NO_INPUT;
    int fd = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return fail_to_open(errno, error);
    int status = input_open_fd(input, fd, error);
    if (input->pipe == fd)
        input->owned_pipe = fd;
    else
        close(fd);
    return status;
}

void input_map(struct input *input) {
    if (input->file < 0 || input->mapping || input->size > SIZE_MAX / 2)
        return;
    void *mapping = mmap(NULL, input->size, PROT_READ, MAP_PRIVATE, input->file, 0);
    input->mapping = mapping == MAP_FAILED ? NULL : mapping;
}

const uint8_t *input_touch(struct input *input, uint64_t offset, size_t size) {
    enum { RELEASE_INTERVAL = 8 * MEBIBYTE };
    size_t before = atomic_fetch_add(&input->touched, size);
    if (before / RELEASE_INTERVAL != (before + size) / RELEASE_INTERVAL)
        madvise((void *)input->mapping, input->size, MADV_DONTNEED);
    return input->mapping + offset;
}

void input_close(struct input *input) {
    if (input->mapping)
        munmap((void *)input->mapping, input->size);
    close_descriptor(&input->file);
    close_descriptor(&input->owned_pipe);
}

int input_read(struct input *input, uint64_t offset, void *bytes, size_t size) {
    input->is_unchecked = true;
    ssize_t found = file_read_at(input->file, bytes, size, offset);
    return found < 0 ? (int)found : (size_t)found < size ? -ESTALE : 0;
}

struct cursor input_range(struct input *input, struct file_section range, bool big_endian,
                          struct out *copy) {
    bool is_inside = range.offset <= input->size && range.size <= input->size - range.offset;
    if (is_inside && input->bytes)
        return cursor_over(input->bytes + range.offset, range.size, big_endian);
    copy->size = 0;
    char *room = is_inside && range.size < SIZE_MAX / 2 ? out_room(copy, range.size) : NULL;
    bool is_read = room && input_read(input, range.offset, room, range.size) == 0;
    struct cursor bytes = cursor_over(room, is_read ? range.size : 0, big_endian);
    bytes.failed = !is_read;
    return bytes;
}

static uint64_t find_witness(struct input *input) {
    uint8_t ends[2 * WITNESS_SIZE];
    struct file_section records = input->growing;
    size_t size = MIN(records.size, WITNESS_SIZE);
    bool is_whole = input_read(input, records.offset, ends, size) == 0 &&
                    input_read(input, records.offset + records.size - size, ends + size, size) == 0;
    return is_whole ? hash_bytes(ends, 2 * size) : 0;
}

void input_let_grow(struct input *input, struct file_section records) {
    if (input->file < 0)
        return;
    input->growing = records;
    input->witness = find_witness(input);
}

bool input_is_unchanged(struct input *input) {
    struct stat now;
    if (!input->is_unchecked)
        return true;
    if (fstat(input->file, &now) < 0)
        return false;
    if (was_written(&input->status, &now) &&
        (!input->witness || find_witness(input) != input->witness))
        return false;
    input->status = now;
    input->is_unchecked = false;
    return true;
}

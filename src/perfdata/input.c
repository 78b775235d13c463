#include "perfdata/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/encoding.h"
#include "base/error.h"
#include "base/file.h"
#include "base/gzip.h"

enum {
    COPY_SIZE = 256 * 1024,
};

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

static void unmap(struct input *input) {
    if (input->is_mapped)
        munmap((void *)input->bytes, input->size);
    input->is_mapped = false;
    input->size = 0;
}

/* Replaces the input's bytes. */
static int map_file(struct input *input, int fd, perch_error *error) {
    unmap(input);
    struct stat file;
    if (fstat(fd, &file) < 0)
        return fail_errno(error, errno, "cannot read it");
    if ((uint64_t)file.st_size > SIZE_MAX / 2)
        return fail(error, PERCH_TOO_LARGE, "it is too large for a 32-bit program to map");
    if (file.st_size == 0)
        return 0;
    void *bytes = mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return fail_errno(error, errno, "cannot map it");
    input->bytes = bytes;
    input->size = (size_t)file.st_size;
    input->is_mapped = true;
    return 0;
}

static int fail_temporary(int code, perch_error *error) {
    return fail_errno(error, code, "cannot copy it to a temporary file in %s", P_tmpdir);
}

/* Maps, in place of the input's bytes, a temporary file that `fill` writes. */
static int map_temporary(struct input *input, int (*fill)(struct input *, int fd, perch_error *),
                         perch_error *error) {
    FILE *file = tmpfile();
    if (!file)
        return fail_temporary(errno, error);
    int status = fill(input, fileno(file), error);
    if (status >= 0)
        status = map_file(input, fileno(file), error);
    input->is_copy = true;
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
    int status = gzip_unpack(input->bytes, input->size, COPY_SIZE, write_piece, &unpacking);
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
                      : fail_not_a_recording(input->bytes, 0, error);
}

static int undo_gzip(struct input *input, perch_error *error) {
    return is_gzip(input->bytes, input->size) ? map_temporary(input, fill_from_gzip, error) : 0;
}

static int fill_from_pipe(struct input *input, int fd, perch_error *error) {
    AUTO_FREE uint8_t *buffer = malloc(COPY_SIZE);
    if (!buffer)
        return fail_memory(error);
    int status = file_write_all(fd, input->bytes, input->size);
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
    input->bytes = input->pipe_header;
    for (ssize_t size = 1; size && input->size < PIPE_HEADER_SIZE; input->size += (size_t)size) {
        size = TEMP_FAILURE_RETRY(
            read(fd, input->pipe_header + input->size, PIPE_HEADER_SIZE - input->size));
        if (size < 0)
            return fail_errno(error, errno, "cannot read it");
    }
    bool big_endian = false;
    if (!magic_byte_order(input->bytes, input->size, &big_endian) &&
        !is_gzip(input->bytes, input->size))
        return fail_not_a_recording(input->bytes, input->size, error);

    struct cursor header = cursor_over(input->bytes, input->size, big_endian);
    cursor_skip(&header, MAGIC_SIZE);
    if (cursor_u64(&header) == PIPE_HEADER_SIZE)
        return 0;
    int status = map_temporary(input, fill_from_pipe, error);
    input->pipe = -1;
    return status;
}

int input_open_memory(struct input *input, const void *bytes, size_t size, perch_error *error) {
    *input = (struct input){bytes, size, .pipe = -1, .owned_fd = -1};
    return undo_gzip(input, error);
}

int input_open_fd(struct input *input, int fd, perch_error *error) {
    *input = (struct input){.pipe = -1, .owned_fd = -1};
    struct stat file;
    if (fstat(fd, &file) < 0)
        return fail_errno(error, errno, "cannot read it");
    int status = S_ISREG(file.st_mode) ? map_file(input, fd, error) : open_pipe(input, fd, error);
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
    *input = (struct input){.pipe = -1, .owned_fd = -1};
    int fd = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return fail_to_open(errno, error);
    int status = input_open_fd(input, fd, error);
    if (input->pipe == fd || (input->is_mapped && !input->is_copy))
        input->owned_fd = fd;
    else
        close(fd);
    return status;
}

void input_close(struct input *input) {
    unmap(input);
    close_descriptor(&input->owned_fd);
}

bool input_peek(const struct input *input, uint64_t offset, void *bytes, size_t size) {
    return input->owned_fd >= 0 &&
           pread(input->owned_fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

void input_release(const struct input *input, uint64_t start, uint64_t end) {
    start = start / MEBIBYTE * MEBIBYTE;
    end = MIN(end, input->size) / MEBIBYTE * MEBIBYTE;
    if (input->is_mapped && start < end)
        madvise((void *)(input->bytes + start), end - start, MADV_DONTNEED);
}

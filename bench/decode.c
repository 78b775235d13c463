/* The floor under every reading command, and the library's rate above it: decode RECORDING */
#include <fcntl.h>
#include <perch/reader.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { DATA_SECTION_AT = 40, SIZE_IN_RECORD_AT = 6 };

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Steps from header to header, in a file that the library has already found to be sound. */
static long walk(const char *path) {
    int fd = open(path, O_RDONLY);
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (bytes == MAP_FAILED)
        return -1;
    struct {
        uint64_t offset, size;
    } data;
    memcpy(&data, bytes + DATA_SECTION_AT, sizeof data);
    long count = 0;
    uint16_t step = 1;
    for (uint64_t at = data.offset; at < data.offset + data.size && step; at += step, count++)
        memcpy(&step, bytes + at + SIZE_IN_RECORD_AT, sizeof step);
    munmap(bytes, size);
    return count;
}

static long decode(const char *path) {
    perch_reader *reader = NULL;
    const perch_record *record;
    perch_error error;
    long count = 0;
    int status = perch_reader_open(path, NULL, &reader, &error);
    while (status >= 0 && (status = perch_reader_next(reader, &record, &error)) > 0)
        count++;
    if (status < 0)
        fprintf(stderr, "%s\n", error.message);
    perch_reader_close(reader);
    return status < 0 ? -1 : count;
}

int main(int argc, char **argv) {
    const char *path = argc > 1 ? argv[1] : "perf.data";
    double start = seconds();
    long decoded = decode(path);
    double middle = seconds();
    long walked = decoded < 0 ? -1 : walk(path);
    if (walked < 0)
        return 1;
    printf("bare walk of %ld records %.3f s | in time order and decoded %.3f s, %.1f million a "
           "second\n",
           walked, seconds() - middle, middle - start, (double)decoded / (middle - start) / 1e6);
    return 0;
}

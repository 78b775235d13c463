/* An MMAP2 record from a line of /proc/PID/maps. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/error.h"
#include "records/owned.h"

/* Returns where the path starts, or NULL if this is no such line. */
static const char *parse_numbers(const char *line, perch_record_mmap *mmap) {
    char access[5] = "";
    uint64_t end = 0;
    int length = 0;
    sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %" SCNx32 ":%" SCNx32 " %" SCNu64 "%n",
           &mmap->start, &end, access, &mmap->offset, &mmap->major, &mmap->minor, &mmap->inode,
           &length);
    if (!length || end < mmap->start)
        return NULL;
    mmap->length = end - mmap->start;
    mmap->protection = (access[0] == 'r' ? PROT_READ : 0) | (access[1] == 'w' ? PROT_WRITE : 0) |
                       (access[2] == 'x' ? PROT_EXEC : 0);
    mmap->flags = access[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
    return line + length + strspn(line + length, " \t");
}

int perch_record_new_mapping(int32_t pid, const char *line, const perch_event *event,
                             perch_record **result, perch_error *error) {
    perch_record_mmap mmap = {0};
    const char *path = parse_numbers(line, &mmap);
    if (!path)
        return fail(error, PERCH_SYNTAX, "\"%s\" is not a line of /proc/PID/maps", line);
    perch_record *record;
    int status = perch_record_new(PERF_RECORD_MMAP2, event, &record, error);
    if (status < 0)
        return status;

    size_t length = strcspn(path, "\r\n");
    mmap.path = length ? arena_text(&owner_of(record)->arena, path, length) : "//anon";
    if (!mmap.path) {
        perch_record_free(record);
        return fail_memory(error);
    }
    *record->mmap = mmap;
    record->misc =
        PERF_RECORD_MISC_USER | (mmap.protection & PROT_EXEC ? 0 : PERF_RECORD_MISC_MMAP_DATA);
    record->known = PERF_SAMPLE_TID;
    record->pid = record->tid = pid;
    *result = record;
    return 0;
}

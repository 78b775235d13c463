#include <perch/recording.h>

#include "base/error.h"
#include "perfdata/header.h"

struct perch_recording {
    perch_reader *reader; /* owns the header */
    VEC(perch_record *) records;
    VEC(const char *) paths;
};

static int load_records(perch_recording *recording, perch_error *error) {
    const perch_record *record;
    int status;
    while ((status = perch_reader_next(recording->reader, &record, error)) > 0) {
        status = perch_recording_insert(recording, recording->records.count, record, error);
        if (status < 0)
            break;
    }
    return status;
}

int perch_recording_load(perch_reader *reader, perch_recording **result, perch_error *error) {
    perch_recording *recording = *result = calloc(1, sizeof *recording);
    if (!recording) {
        perch_reader_close(reader);
        return fail_memory(error);
    }
    recording->reader = reader;
    int status = load_records(recording, error);
    if (status < 0) {
        perch_recording_free(recording);
        *result = NULL;
    }
    return status;
}

void perch_recording_free(perch_recording *recording) {
    if (!recording)
        return;
    perch_recording_remove(recording, 0, recording->records.count);
    vec_free(&recording->records);
    vec_free(&recording->paths);
    perch_reader_close(recording->reader);
    free(recording);
}

perch_header *perch_recording_header(perch_recording *recording) {
    return perch_reader_header(recording->reader);
}

size_t perch_recording_count(const perch_recording *recording) {
    return recording->records.count;
}

perch_record *perch_recording_record(perch_recording *recording, size_t index) {
    return index < recording->records.count ? recording->records.items[index] : NULL;
}

int perch_recording_insert(perch_recording *recording, size_t index, const perch_record *record,
                           perch_error *error) {
    size_t count = recording->records.count;
    if (index > count)
        return fail(error, PERCH_INVALID, "cannot insert at %zu among %zu records", index, count);
    if (!vec_reserve(&recording->records, count + 1))
        return fail_memory(error);
    perch_record *copy, **place = recording->records.items + index;
    int status = perch_record_copy(record, &copy, error);
    if (status < 0)
        return status;
    memmove(place + 1, place, (count - index) * sizeof *place);
    *place = copy;
    recording->records.count++;
    return 0;
}

void perch_recording_remove(perch_recording *recording, size_t index, size_t count) {
    if (index >= recording->records.count)
        return;
    count = MIN(count, recording->records.count - index);
    perch_record **place = recording->records.items + index;
    for (size_t i = 0; i < count; i++)
        perch_record_free(place[i]);
    recording->records.count -= count;
    memmove(place, place + count, (recording->records.count - index) * sizeof *place);
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

int perch_recording_mapped_files(perch_recording *recording, const char *const **result,
                                 perch_error *error) {
    recording->paths.count = 0;
    vec_each (each, &recording->records) {
        const perch_record *record = *each;
        bool is_mapping = record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
        if (is_mapping && !vec_push(&recording->paths, record->mmap->path))
            return fail_memory(error);
    }
    vec_sort(&recording->paths, compare_paths);
    const char **paths = recording->paths.items;
    int distinct = 0;
    vec_each (path, &recording->paths)
        if (!distinct || !text_equal(*path, paths[distinct - 1]))
            paths[distinct++] = *path;
    *result = paths;
    return distinct;
}

int perch_recording_write(const perch_recording *recording, perch_writer *writer,
                          perch_error *error) {
    vec_each (record, &recording->records) {
        int status = perch_writer_write(writer, *record, error);
        if (status < 0)
            return status;
    }
    return perch_writer_finish(writer, error);
}

int perch_recording_size(const perch_recording *recording, const perch_writer_options *options,
                         uint64_t *size, perch_error *error) {
    perch_writer *writer;
    int status = perch_writer_open_memory(NULL, 0, perch_reader_header(recording->reader), options,
                                          &writer, error);
    if (status >= 0)
        status = perch_recording_write(recording, writer, error);
    *size = status < 0 ? 0 : perch_writer_size(writer);
    perch_writer_close(writer);
    return status;
}

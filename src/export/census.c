#include "export/census.h"

#include <errno.h>
#include <stdio.h>

#include "base/error.h"

static bool cover_events(struct census *census) {
    while (census->events.count < census->header->events.all.count)
        if (!vec_push(&census->events, (struct event_count){0}))
            return false;
    return true;
}

static bool count_sample(struct census *census, const perch_record *record) {
    if (!cover_events(census))
        return false;
    struct event_count *event = &census->events.items[record->event->index];
    event->samples++;
    event->period += record->sample->period;
    census->samples++;
    census->chain_entries += record->sample->chain_count;
    census->branch_entries += record->sample->branch_count;
    if (record->time && (!census->first_time || record->time < census->first_time))
        census->first_time = record->time;
    census->last_time = MAX(census->last_time, record->time);
    return true;
}

static bool count_mapping(struct census *census, const perch_record_mmap *mapping) {
    char digits[PERCH_BUILD_ID_TEXT_SIZE];
    /* The kernel's mapping has the name of a symbol attached. */
    bool is_kernel = text_starts_with(mapping->path, "[kernel.kallsyms]");
    struct mapped_file_key key = {
        pool_text(&census->strings, is_kernel ? "[kernel.kallsyms]" : mapping->path),
        pool_text(&census->strings, perch_build_id_format(&mapping->build_id, digits)),
    };
    return key.path && key.build_id && table_intern(&census->files, &key) != NO_ID;
}

static bool count_record(struct census *census, const perch_record *record) {
    uint32_t id = table_intern(&census->records, &record->type);
    if (id == NO_ID)
        return false;
    census->records.items[id].count++;
    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
        return count_mapping(census, record->mmap);
    return record->type != PERF_RECORD_SAMPLE || count_sample(census, record);
}

static int next_counted(void *context, const perch_record **record, perch_error *error) {
    struct census *census = context;
    int status = perch_reader_next(census->reader, record, error);
    return status > 0 && !count_record(census, *record) ? fail_memory(error) : status;
}

static int read_everything(struct census *census, const perch_input *input, perch_error *error) {
    struct source source = {census, next_counted, perch_reader_header(census->reader)};
    perch_samples *samples;
    int status = samples_open_source(&source, input, &samples, error);
    if (status < 0)
        return status;
    const perch_sample *sample;
    do
        status = perch_samples_next(samples, &sample, error);
    while (status > 0);
    if (status == 0 || status == -ENODATA)
        status = samples_add_quality(samples, &census->quality, error);
    perch_samples_close(samples);
    return status;
}

static int compare_types(const void *a, const void *b) {
    return COMPARE(((const struct record_count *)a)->key, ((const struct record_count *)b)->key);
}

static int compare_files(const void *left, const void *right) {
    const struct mapped_file *a = left, *b = right;
    int by_path = strcmp(a->key.path, b->key.path);
    return by_path ? by_path : strcmp(a->key.build_id, b->key.build_id);
}

int census_take(struct census *census, const perch_input *input, perch_error *error) {
    census->path = input->path ? input->path : "perf.data";
    perch_reader_options options = {sizeof options, input->listener, .strict = input->strict};
    int status = perch_reader_open(census->path, &options, &census->reader, error);
    if (status < 0)
        return status;
    census->header = perch_reader_header(census->reader);
    status = read_everything(census, input, error);
    if (status < 0)
        return status;
    vec_sort(&census->records, compare_types);
    vec_sort(&census->files, compare_files);
    return cover_events(census) ? 0 : fail_memory(error);
}

void census_free(struct census *census) {
    quality_free(&census->quality);
    pool_free(&census->strings);
    table_free(&census->files);
    vec_free(&census->events);
    table_free(&census->records);
    perch_reader_close(census->reader);
}

const char *census_build_id(const struct census *census, const struct mapped_file *file,
                            char text[PERCH_BUILD_ID_TEXT_SIZE]) {
    if (file->key.build_id[0])
        return file->key.build_id;
    const perch_build_id *listed = header_find_build_id(census->header, file->key.path);
    if (listed)
        return perch_build_id_format(listed, text);
    /* hiperf keeps its ids with its symbols. */
    vec_each (table, &census->header->name_tables)
        if ((*table)->key.build_id.size && text_equal((*table)->key.path, file->key.path))
            return perch_build_id_format(&(*table)->key.build_id, text);
    return NULL;
}

const char *census_record_name(uint32_t type, char text[NUMBERED_NAME_SIZE]) {
    const char *name = perch_record_type_name(type);
    snprintf(text, NUMBERED_NAME_SIZE, "%u", type);
    return name ? name : text;
}

const char *census_feature_name(const perch_feature *feature, char text[NUMBERED_NAME_SIZE]) {
    snprintf(text, NUMBERED_NAME_SIZE, "feature_%u", feature->number);
    return feature->name ? feature->name : text;
}

#include "views/stats.h"

#include <errno.h>
#include <stdio.h>

#include "base/error.h"

static bool cover_events(struct stats *stats) {
    while (stats->events.count < stats->header->events.all.count)
        if (!vec_push(&stats->events, (struct event_count){0}))
            return false;
    return true;
}

static bool count_sample(struct stats *stats, const perch_record *record) {
    if (!cover_events(stats))
        return false;
    struct event_count *event = &stats->events.items[record->event->index];
    event->samples++;
    event->period += record->sample->period;
    stats->samples++;
    stats->chain_entries += record->sample->chain_count;
    stats->branch_entries += record->sample->branch_count;
    if (record->time && (!stats->first_time || record->time < stats->first_time))
        stats->first_time = record->time;
    stats->last_time = MAX(stats->last_time, record->time);
    return true;
}

static bool count_mapping(struct stats *stats, const perch_record_mmap *mapping) {
    char digits[PERCH_BUILD_ID_TEXT_SIZE];
    /* The kernel's mapping has the name of a symbol attached. */
    bool is_kernel = text_starts_with(mapping->path, "[kernel.kallsyms]");
    struct mapped_file_key key = {
        pool_text(&stats->strings, is_kernel ? "[kernel.kallsyms]" : mapping->path),
        pool_text(&stats->strings, perch_build_id_format(&mapping->build_id, digits)),
    };
    return key.path && key.build_id && table_intern(&stats->files, &key) != NO_ID;
}

static bool count_record(struct stats *stats, const perch_record *record) {
    uint32_t id = table_intern(&stats->records, &record->type);
    if (id == NO_ID)
        return false;
    stats->records.items[id].count++;
    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
        return count_mapping(stats, record->mmap);
    return record->type != PERF_RECORD_SAMPLE || count_sample(stats, record);
}

static int next_counted(void *context, const perch_record **record, perch_error *error) {
    struct stats *stats = context;
    int status = perch_reader_next(stats->reader, record, error);
    return status > 0 && !count_record(stats, *record) ? fail_memory(error) : status;
}

static int read_everything(struct stats *stats, const perch_input *input, perch_error *error) {
    struct source source = {stats, next_counted, perch_reader_header(stats->reader)};
    perch_samples *samples;
    int status = samples_open(&source, input, NULL, &samples, error);
    if (status < 0)
        return status;
    /* So each record is one sample, whatever a profile makes of waits. */
    samples_keep_wakers(samples);
    const perch_record *record;
    const perch_sample *sample;
    do
        status = perch_samples_next_record(samples, &record, &sample, error);
    while (status > 0);
    if (status == 0 || status == -ENODATA)
        status = samples_add_quality(samples, &stats->quality, error);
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

int stats_gather(struct stats *stats, const perch_input *input, perch_error *error) {
    stats->path = input->path ? input->path : "perf.data";
    perch_reader_options options = {sizeof options, input->listener, .strict = input->strict};
    int status = perch_reader_open(stats->path, &options, &stats->reader, error);
    if (status < 0)
        return status;
    stats->header = perch_reader_header(stats->reader);
    status = read_everything(stats, input, error);
    if (status < 0)
        return status;
    vec_sort(&stats->records, compare_types);
    vec_sort(&stats->files, compare_files);
    return cover_events(stats) ? 0 : fail_memory(error);
}

void stats_free(struct stats *stats) {
    quality_free(&stats->quality);
    pool_free(&stats->strings);
    table_free(&stats->files);
    vec_free(&stats->events);
    table_free(&stats->records);
    perch_reader_close(stats->reader);
}

const char *stats_build_id(const struct stats *stats, const struct mapped_file *file,
                           char text[PERCH_BUILD_ID_TEXT_SIZE]) {
    if (file->key.build_id[0])
        return file->key.build_id;
    const perch_build_id *listed = header_find_build_id(stats->header, file->key.path);
    if (listed)
        return perch_build_id_format(listed, text);
    /* hiperf keeps its ids with its symbols. */
    vec_each (table, &stats->header->name_tables)
        if ((*table)->key.build_id.size && text_equal((*table)->key.path, file->key.path))
            return perch_build_id_format(&(*table)->key.build_id, text);
    return NULL;
}

const char *stats_record_name(uint32_t type, char text[NUMBERED_NAME_SIZE]) {
    const char *name = perch_record_type_name(type);
    snprintf(text, NUMBERED_NAME_SIZE, "%u", type);
    return name ? name : text;
}

const char *stats_feature_name(const perch_feature *feature, char text[NUMBERED_NAME_SIZE]) {
    snprintf(text, NUMBERED_NAME_SIZE, "feature_%u", feature->number);
    return feature->name ? feature->name : text;
}

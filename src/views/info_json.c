/* `perch info --json`. docs/file-format.md lists its keys. */
#include "views/stats.h"

static void write_size(struct json *json, const char *key, uint64_t size) {
    json_begin_object(json, key);
    json_unsigned(json, "bytes", size);
    json_end_object(json);
}

static void write_node(struct json *json, const char *key, const perch_node *node) {
    if (node->kind == PERCH_NODE_NUMBER) {
        json_unsigned(json, key, node->number);
    } else if (node->kind == PERCH_NODE_TEXT) {
        json_string(json, key, node->text);
    } else if (node->kind == PERCH_NODE_BYTES) {
        write_size(json, key, node->number);
    } else {
        bool is_list = node->kind == PERCH_NODE_LIST;
        (is_list ? json_begin_array : json_begin_object)(json, key);
        for (const perch_node *part = node->first; part; part = part->next)
            write_node(json, part->name, part);
        (is_list ? json_end_array : json_end_object)(json);
    }
}

static void write_features(struct json *json, const perch_header *header) {
    json_begin_object(json, "features");
    for (unsigned number = 0; number < PERCH_FEATURE_LIMIT; number++) {
        const perch_feature *feature = header->features[number];
        char text[NUMBERED_NAME_SIZE];
        if (feature && feature->content)
            write_node(json, stats_feature_name(feature, text), feature->content);
        else if (feature)
            write_size(json, stats_feature_name(feature, text), feature->size);
    }
    json_end_object(json);

    json_begin_object(json, "labels");
    vec_each (label, &header->labels)
        json_string(json, label->key, label->value);
    json_end_object(json);
}

static void write_counts(struct json *json, const struct stats *stats) {
    json_unsigned(json, "samples", stats->samples);
    json_unsigned(json, "chain_entries", stats->chain_entries);
    json_unsigned(json, "branch_entries", stats->branch_entries);
    if (stats->first_time) {
        json_unsigned(json, "first_time", stats->first_time);
        json_unsigned(json, "last_time", stats->last_time);
    }
    int64_t wall;
    if (stats->first_time && perch_header_wall_time(stats->header, stats->first_time, &wall))
        json_signed(json, "first_wall_time", wall);

    json_begin_array(json, "events");
    vec_each (event, &stats->header->events.all) {
        json_begin_object(json, NULL);
        json_string(json, "name", (*event)->name);
        json_unsigned(json, "samples", stats->events.items[(*event)->index].samples);
        json_unsigned(json, "period", stats->events.items[(*event)->index].period);
        json_end_object(json);
    }
    json_end_array(json);

    json_begin_object(json, "records");
    vec_each (type, &stats->records) {
        char text[NUMBERED_NAME_SIZE];
        json_unsigned(json, stats_record_name(type->key, text), type->count);
    }
    json_end_object(json);
}

static void write_file(struct json *json, const char *path, const char *build_id) {
    json_begin_object(json, NULL);
    json_string(json, "path", path);
    json_string(json, "build_id", build_id);
    json_end_object(json);
}

static void write_files(struct json *json, const struct stats *stats) {
    char digits[PERCH_BUILD_ID_TEXT_SIZE];
    json_begin_array(json, "mapped_files");
    vec_each (file, &stats->files)
        write_file(json, file->key.path, stats_build_id(stats, file, digits));
    json_end_array(json);

    json_begin_array(json, "build_ids");
    vec_each (entry, &stats->header->build_ids)
        write_file(json, entry->path, perch_build_id_format(&entry->id, digits));
    json_end_array(json);

    json_begin_array(json, "stored_names");
    vec_each (table, &stats->header->name_tables) {
        json_begin_object(json, NULL);
        json_string(json, "path", (*table)->key.path);
        json_unsigned(json, "entries", (*table)->entries.count);
        json_end_object(json);
    }
    json_end_array(json);
}

void stats_write_json(const struct stats *stats, struct out *out) {
    const perch_header *header = stats->header;
    struct json json = {out};
    json_begin_object(&json, NULL);
    const char *arch = perch_header_text(header, PERCH_FEATURE_ARCH);
    if (arch) {
        json_string(&json, "arch", arch);
    } else {
        json_key(&json, "arch");
        out_text(out, "null");
    }
    json_bool(&json, "big_endian", header->big_endian);
    json_bool(&json, "pipe", perch_reader_is_pipe(stats->reader));
    json_bool(&json, "complete", perch_reader_is_complete(stats->reader));
    write_counts(&json, stats);
    quality_write_json(&stats->quality, &json, "quality");
    write_features(&json, header);
    write_files(&json, stats);
    json_end_object(&json);
    json_end_line(&json);
}

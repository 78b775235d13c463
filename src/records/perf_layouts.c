/* The layouts of the records that perf itself writes. */
#include "records/layout.h"

enum {
    THREAD_NAME_SIZE = 16,
    ERROR_MESSAGE_SIZE = 64,
    BPF_PROGRAM_SIZE = 512,
    BPF_KEY_SIZE = 64,
    BPF_VALUE_SIZE = 256,
    SCHEDSTAT_CPU_COUNTERS = 9,
    SCHEDSTAT_SHORT_CPU_COUNTERS = 6,
};

/* The record lends its attr as the host's own struct, where we have ours. */
static void decode_host_attr(struct walk *walk, perch_record_attr *body) {
    struct attr attr;
    attr_decode(&walk->cursor, &attr);
    size_t size = walk->cursor.failed ? 0 : attr.size;
    void *copy = walk_items(walk, NULL, &size, 1);
    if (copy && !attr_to_bytes(&attr, copy, attr.size, HOST_BIG_ENDIAN)) {
        walk->out_of_memory = true;
        cursor_fail(&walk->cursor);
    }
    body->attr = copy;
}

static void walk_header_attr(struct walk *walk) {
    perch_record_attr *body = walk->record->attr;
    struct attr attr;
    if (walk->direction == DECODING) {
        decode_host_attr(walk, body);
    } else if (!body->attr || !attr_from_host(body->attr, &attr)) {
        walk->problem = "it has no whole attr";
    } else if (walk->direction == ENCODING) {
        attr_encode(&attr, walk->out, attr.size);
    } else {
        walk_begin_group(walk, "attr");
        walk_attr(walk, &attr, attr.size);
        walk_end_group(walk);
    }
    walk_count_rest(walk, &body->id_count, WORD_SIZE);
    walk_words(walk, "ids", &body->ids, body->id_count, DECIMAL);
}

static void walk_event_type(struct walk *walk) {
    walk_member(walk, walk->record->event_type, config, HEX);
    walk_text(walk, "name", &walk->record->event_type->name);
}

static void walk_tracing_data(struct walk *walk) {
    walk_value(walk, "payload_size", walk->record->payload_size, sizeof(uint32_t), DECIMAL);
    walk_align(walk, WORD_SIZE);
}

static void walk_header_build_id(struct walk *walk) {
    perch_record_build_id *body = walk->record->build_id;
    bool states_size = walk->record->misc & MISC_BUILD_ID_SIZE;
    walk_member(walk, body, pid, SIGNED);
    walk_build_id(walk, &body->id);
    uint8_t size = walk_value(walk, NULL, states_size ? body->id.size : 0, 1, DECIMAL);
    if (walk->direction == DECODING)
        build_id_set_size(&body->id, states_size ? size : sizeof body->id.bytes);
    walk_padding(walk, 3);
    walk_text(walk, "path", &body->path);
}

static void walk_id_index(struct walk *walk) {
    perch_record_id_index *index = walk->record->id_index;
    walk_count(walk, &index->count, WORD_SIZE, 4 * WORD_SIZE);
    walk_each (entry, walk, "entries", index->entries, index->count) {
        walk_member(walk, entry, id, DECIMAL);
        walk_member(walk, entry, index, DECIMAL);
        walk_member(walk, entry, cpu, SIGNED);
        walk_member(walk, entry, tid, SIGNED);
    }
    walk_set(walk, index->has_guests, cursor_left(&walk->cursor) > 0);
    if (!index->has_guests)
        return;
    walk_each_again (entry, walk, "guests", index->entries, index->count) {
        walk_member(walk, entry, machine_pid, SIGNED);
        walk_member(walk, entry, vcpu, SIGNED);
    }
}

static void walk_auxtrace_info(struct walk *walk) {
    perch_record_auxtrace_info *info = walk->record->auxtrace_info;
    walk_member(walk, info, kind, DECIMAL);
    walk_align(walk, WORD_SIZE);
    walk_count_rest(walk, &info->word_count, WORD_SIZE);
    walk_words(walk, "words", &info->words, info->word_count, HEX);
}

static void walk_auxtrace(struct walk *walk) {
    perch_record_auxtrace *auxtrace = walk->record->auxtrace;
    walk_value(walk, "payload_size", walk->record->payload_size, WORD_SIZE, DECIMAL);
    walk_number(walk, "aux_offset", auxtrace->offset, DECIMAL);
    walk_member(walk, auxtrace, reference, HEX);
    walk_member(walk, auxtrace, index, DECIMAL);
    walk_member(walk, auxtrace, tid, SIGNED);
    walk_member(walk, auxtrace, cpu, SIGNED);
    walk_member(walk, auxtrace, pid, SIGNED);
}

static void walk_auxtrace_error(struct walk *walk) {
    perch_record_auxtrace_error *error = walk->record->auxtrace_error;
    walk_member(walk, error, kind, DECIMAL);
    walk_member(walk, error, code, DECIMAL);
    walk_member(walk, error, cpu, SIGNED);
    walk_member(walk, error, pid, SIGNED);
    walk_member(walk, error, tid, SIGNED);
    walk_member(walk, error, version, DECIMAL);
    walk_member(walk, error, ip, HEX);
    if (error->version >= 1)
        walk_member(walk, error, time, DECIMAL);
    if (error->version < 2) {
        walk_text(walk, "message", &error->message);
        return;
    }
    walk_text_field(walk, "message", &error->message, ERROR_MESSAGE_SIZE);
    walk_member(walk, error, machine_pid, SIGNED);
    walk_member(walk, error, vcpu, SIGNED);
}

static void walk_thread_map(struct walk *walk) {
    perch_record_thread_map *map = walk->record->thread_map;
    walk_count(walk, &map->count, WORD_SIZE, WORD_SIZE + THREAD_NAME_SIZE);
    walk_each (thread, walk, "threads", map->threads, map->count) {
        walk_member(walk, thread, tid, SIGNED);
        walk_text_field(walk, "name", (const char **)&thread->name, THREAD_NAME_SIZE);
    }
}

static void walk_cpu_map(struct walk *walk) {
    walk_cpus(walk, &walk->record->cpu_map->cpus, &walk->record->cpu_map->count);
}

static void walk_stat_config(struct walk *walk) {
    perch_record_stat_config *config = walk->record->stat_config;
    walk_count(walk, &config->count, WORD_SIZE, sizeof(perch_stat_setting));
    walk_each (setting, walk, "settings", config->settings, config->count) {
        walk_member(walk, setting, tag, DECIMAL);
        walk_member(walk, setting, value, DECIMAL);
    }
}

static void walk_stat(struct walk *walk) {
    perch_record_stat *stat = walk->record->stat;
    walk_member(walk, stat, id, DECIMAL);
    walk_member(walk, stat, cpu_index, SIGNED);
    walk_member(walk, stat, thread_index, SIGNED);
    walk_member(walk, stat, value, DECIMAL);
    walk_member(walk, stat, time_enabled, DECIMAL);
    walk_member(walk, stat, time_running, DECIMAL);
}

static void walk_stat_round(struct walk *walk) {
    walk_member(walk, walk->record->stat_round, kind, DECIMAL);
    walk_member(walk, walk->record->stat_round, time, DECIMAL);
}

static void walk_scale(struct walk *walk, double *scale) {
    union {
        double number;
        uint64_t bits;
    } stored = {*scale};
    stored.bits = walk_value(walk, NULL, stored.bits, WORD_SIZE, HEX);
    walk_set(walk, *scale, stored.number);
    if (walk->direction == DESCRIBING)
        describe_real(walk->describer, "scale", *scale);
}

static void walk_rest(struct walk *walk, const uint8_t **bytes, size_t *size) {
    walk_count_rest(walk, size, 1);
    walk_bytes(walk, "bytes", bytes, *size);
}

static void walk_event_update(struct walk *walk) {
    perch_record_event_update *update = walk->record->event_update;
    walk_member(walk, update, kind, DECIMAL);
    walk_member(walk, update, id, DECIMAL);
    if (update->kind == PERCH_UPDATE_UNIT || update->kind == PERCH_UPDATE_NAME)
        walk_text(walk, update->kind == PERCH_UPDATE_UNIT ? "unit" : "name", &update->text);
    else if (update->kind == PERCH_UPDATE_SCALE)
        walk_scale(walk, &update->scale);
    else if (update->kind == PERCH_UPDATE_CPUS)
        walk_cpus(walk, &update->cpus, &update->cpu_count);
    else
        walk_rest(walk, &update->bytes, &update->size);
}

static void walk_time_conv(struct walk *walk) {
    perch_record_time_conv *conv = walk->record->time_conv;
    walk_member(walk, conv, shift, DECIMAL);
    walk_member(walk, conv, multiplier, DECIMAL);
    walk_member(walk, conv, zero, DECIMAL);
    if (!walk_has_more(walk))
        return;
    walk_member(walk, conv, cycles, DECIMAL);
    walk_member(walk, conv, mask, HEX);
    walk_member(walk, conv, has_zero, DECIMAL);
    walk_member(walk, conv, is_short, DECIMAL);
    walk_align(walk, WORD_SIZE);
}

static void walk_feature(struct walk *walk) {
    perch_record_data *data = walk->record->data;
    walk_member(walk, data, feature, DECIMAL);
    walk_rest(walk, &data->bytes, &data->size);
}

static void walk_compressed(struct walk *walk) {
    walk_rest(walk, &walk->record->data->bytes, &walk->record->data->size);
}

static void walk_compressed2(struct walk *walk) {
    perch_record_data *data = walk->record->data;
    walk_count(walk, &data->size, WORD_SIZE, 1);
    walk_bytes(walk, "bytes", &data->bytes, data->size);
    walk_align(walk, WORD_SIZE);
}

static void walk_bpf_metadata(struct walk *walk) {
    perch_record_bpf_metadata *metadata = walk->record->bpf_metadata;
    walk_text_field(walk, "program", &metadata->program, BPF_PROGRAM_SIZE);
    walk_count(walk, &metadata->count, WORD_SIZE, BPF_KEY_SIZE + BPF_VALUE_SIZE);
    walk_each (note, walk, "notes", metadata->notes, metadata->count) {
        walk_text_field(walk, "key", (const char **)&note->key, BPF_KEY_SIZE);
        walk_text_field(walk, "value", (const char **)&note->value, BPF_VALUE_SIZE);
    }
}

/* A domain's counters have 32 bits, and so have a CPU's first ones. */
static void walk_schedstat(struct walk *walk) {
    perch_record_schedstat *stat = walk->record->schedstat;
    bool is_cpu = walk->record->type == PERCH_RECORD_SCHEDSTAT_CPU;
    walk_member(walk, stat, time, DECIMAL);
    walk_member(walk, stat, cpu, DECIMAL);
    walk_member(walk, stat, version, DECIMAL);
    walk_number(walk, is_cpu ? NULL : "domain", stat->domain, DECIMAL);
    if (is_cpu)
        walk_set(walk, stat->count, SCHEDSTAT_CPU_COUNTERS);
    else
        walk_count_rest(walk, &stat->count, sizeof(uint32_t));

    walk_set(walk, stat->counters, walk_items(walk, stat->counters, &stat->count, WORD_SIZE));
    walk_begin_list(walk, "counters");
    for (size_t i = 0; i < stat->count; i++) {
        size_t size = is_cpu && i >= SCHEDSTAT_SHORT_CPU_COUNTERS ? WORD_SIZE : sizeof(uint32_t);
        walk_set(walk, stat->counters[i],
                 walk_value(walk, LIST_ITEM, stat->counters[i], size, DECIMAL));
    }
    walk_end_list(walk);
}

#define TYPE(name) [PERCH_RECORD_##name - RECORD_FIRST_USER_TYPE]

static const struct layout layouts[] = {
    TYPE(HEADER_ATTR) = {"HEADER_ATTR", walk_header_attr, sizeof(perch_record_attr)},
    TYPE(HEADER_EVENT_TYPE) = {"HEADER_EVENT_TYPE", walk_event_type,
                               sizeof(perch_record_event_type)},
    TYPE(HEADER_TRACING_DATA) = {"HEADER_TRACING_DATA", walk_tracing_data},
    TYPE(HEADER_BUILD_ID) = {"HEADER_BUILD_ID", walk_header_build_id,
                             sizeof(perch_record_build_id)},
    TYPE(FINISHED_ROUND) = {"FINISHED_ROUND"},
    TYPE(ID_INDEX) = {"ID_INDEX", walk_id_index, sizeof(perch_record_id_index)},
    TYPE(AUXTRACE_INFO) = {"AUXTRACE_INFO", walk_auxtrace_info, sizeof(perch_record_auxtrace_info)},
    TYPE(AUXTRACE) = {"AUXTRACE", walk_auxtrace, sizeof(perch_record_auxtrace)},
    TYPE(AUXTRACE_ERROR) = {"AUXTRACE_ERROR", walk_auxtrace_error,
                            sizeof(perch_record_auxtrace_error)},
    TYPE(THREAD_MAP) = {"THREAD_MAP", walk_thread_map, sizeof(perch_record_thread_map)},
    TYPE(CPU_MAP) = {"CPU_MAP", walk_cpu_map, sizeof(perch_record_cpu_map)},
    TYPE(STAT_CONFIG) = {"STAT_CONFIG", walk_stat_config, sizeof(perch_record_stat_config)},
    TYPE(STAT) = {"STAT", walk_stat, sizeof(perch_record_stat)},
    TYPE(STAT_ROUND) = {"STAT_ROUND", walk_stat_round, sizeof(perch_record_stat_round)},
    TYPE(EVENT_UPDATE) = {"EVENT_UPDATE", walk_event_update, sizeof(perch_record_event_update)},
    TYPE(TIME_CONV) = {"TIME_CONV", walk_time_conv, sizeof(perch_record_time_conv)},
    TYPE(HEADER_FEATURE) = {"HEADER_FEATURE", walk_feature, sizeof(perch_record_data)},
    TYPE(COMPRESSED) = {"COMPRESSED", walk_compressed, sizeof(perch_record_data)},
    TYPE(FINISHED_INIT) = {"FINISHED_INIT"}, /* hiperf has its own use for it, with content */
    TYPE(COMPRESSED2) = {"COMPRESSED2", walk_compressed2, sizeof(perch_record_data)},
    TYPE(BPF_METADATA) = {"BPF_METADATA", walk_bpf_metadata, sizeof(perch_record_bpf_metadata)},
    TYPE(SCHEDSTAT_CPU) = {"SCHEDSTAT_CPU", walk_schedstat, sizeof(perch_record_schedstat)},
    TYPE(SCHEDSTAT_DOMAIN) = {"SCHEDSTAT_DOMAIN", walk_schedstat, sizeof(perch_record_schedstat)},
};

const struct layout_table perf_layouts = {layouts, RECORD_FIRST_USER_TYPE, COUNT_OF(layouts)};

/* The layouts of the records that only simpleperf writes. */
#include "records/layout.h"
#include "records/simpleperf.h"

enum { TRACING_DATA_ALIGNMENT = 64 };

/* The padding rounds up the bytes, not the record. */
static void walk_padded_data(struct walk *walk, size_t alignment) {
    struct simpleperf_data *data = walk->record->body;
    walk_count(walk, &data->size, sizeof(uint32_t), 1);
    walk_bytes(walk, "bytes", &data->bytes, data->size);
    if (walk->direction == ENCODING)
        walk_padding(walk, align_up(data->size, alignment) - data->size);
}

static void walk_kernel_symbols(struct walk *walk) {
    walk_padded_data(walk, WORD_SIZE);
}

static void walk_tracing_data(struct walk *walk) {
    walk_padded_data(walk, TRACING_DATA_ALIGNMENT);
}

static void walk_dso(struct walk *walk) {
    struct simpleperf_dso *dso = walk->record->body;
    walk_member(walk, dso, kind, DECIMAL);
    walk_member(walk, dso, dso_id, DECIMAL);
    walk_member(walk, dso, min_vaddr, HEX);
    walk_text(walk, "path", &dso->path);
}

static void walk_symbol(struct walk *walk) {
    struct simpleperf_symbol *symbol = walk->record->body;
    walk_member(walk, symbol, vaddr, HEX);
    walk_member(walk, symbol, length, DECIMAL);
    walk_member(walk, symbol, dso_id, DECIMAL);
    walk_text(walk, "name", &symbol->name);
}

static void walk_event_ids(struct walk *walk) {
    struct simpleperf_event_ids *ids = walk->record->body;
    walk_count(walk, &ids->count, WORD_SIZE, sizeof *ids->entries);
    walk_each (entry, walk, "entries", ids->entries, ids->count) {
        walk_member(walk, entry, event_index, DECIMAL);
        walk_member(walk, entry, id, DECIMAL);
    }
}

static void walk_chain(struct walk *walk) {
    struct simpleperf_chain *chain = walk->record->body;
    walk_task(walk);
    walk_member(walk, chain, kind, DECIMAL);
    walk_member(walk, chain, time, DECIMAL);
    walk_count(walk, &chain->count, WORD_SIZE, 2 * WORD_SIZE);
    walk_words(walk, "ips", &chain->ips, chain->count, HEX);
    walk_words(walk, "sps", &chain->sps, chain->count, HEX);
}

static void walk_unwinding(struct walk *walk) {
    struct simpleperf_unwinding *result = walk->record->body;
    walk_member(walk, result, time, DECIMAL);
    walk_member(walk, result, used_time, DECIMAL);
    walk_member(walk, result, error_code, DECIMAL);
    walk_count_rest(walk, &result->rest.size, 1);
    walk_bytes(walk, "bytes", &result->rest.bytes, result->rest.size);
}

static void walk_debug(struct walk *walk) {
    struct simpleperf_debug *debug = walk->record->body;
    walk_member(walk, debug, time, DECIMAL);
    walk_text(walk, "text", &debug->text);
}

#define TYPE(name) [SIMPLEPERF_##name - SIMPLEPERF_FIRST_TYPE]

static const struct layout layouts[] = {
    TYPE(KERNEL_SYMBOL) = {"SIMPLEPERF_KERNEL_SYMBOL", walk_kernel_symbols,
                           sizeof(struct simpleperf_data)},
    TYPE(DSO) = {"SIMPLEPERF_DSO", walk_dso, sizeof(struct simpleperf_dso)},
    TYPE(SYMBOL) = {"SIMPLEPERF_SYMBOL", walk_symbol, sizeof(struct simpleperf_symbol)},
    TYPE(SPLIT) = {"SIMPLEPERF_SPLIT"},
    TYPE(SPLIT_END) = {"SIMPLEPERF_SPLIT_END"},
    TYPE(EVENT_ID) = {"SIMPLEPERF_EVENT_ID", walk_event_ids, sizeof(struct simpleperf_event_ids)},
    TYPE(CALLCHAIN) = {"SIMPLEPERF_CALLCHAIN", walk_chain, sizeof(struct simpleperf_chain)},
    TYPE(UNWINDING_RESULT) = {"SIMPLEPERF_UNWINDING_RESULT", walk_unwinding,
                              sizeof(struct simpleperf_unwinding)},
    TYPE(TRACING_DATA) = {"SIMPLEPERF_TRACING_DATA", walk_tracing_data,
                          sizeof(struct simpleperf_data)},
    TYPE(DEBUG) = {"SIMPLEPERF_DEBUG", walk_debug, sizeof(struct simpleperf_debug)},
};

const struct layout_table simpleperf_layouts = {layouts, SIMPLEPERF_FIRST_TYPE, COUNT_OF(layouts)};

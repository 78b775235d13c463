#include "binary/name_table.h"

/* Replaces a string, which may be NULL, by the table's own copy. */
static bool adopt(struct name_table *table, const char **text) {
    if (!*text)
        return true;
    *text = pool_text(&table->strings, *text);
    return *text;
}

struct name_table *name_table_new(const struct binary_key *key) {
    struct name_table *table = calloc(1, sizeof *table);
    if (!table)
        return NULL;
    table->key = *key;
    if (adopt(table, &table->key.path) && adopt(table, &table->key.anchor))
        return table;
    name_table_free(table);
    return NULL;
}

void name_table_free(struct name_table *table) {
    if (!table)
        return;
    pool_free(&table->strings);
    vec_free(&table->entries);
    vec_free(&table->frames);
    vec_free(&table->epochs);
    free(table);
}

bool name_table_add(struct name_table *table, struct name_entry entry,
                    const struct name_frame *frames) {
    entry.first_frame = (uint32_t)table->frames.count;
    for (uint32_t i = 0; i < entry.frame_count; i++) {
        struct name_frame frame = frames[i];
        if (!adopt(table, &frame.function) || !adopt(table, &frame.file) ||
            !vec_push(&table->frames, frame))
            return false;
    }
    return adopt(table, &entry.mangled) && vec_push(&table->entries, entry);
}

static int compare_entries(const void *left, const void *right) {
    const struct name_entry *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    if (a->version != b->version)
        return COMPARE(a->version, b->version);
    return COMPARE(a->first_frame, b->first_frame);
}

void name_table_finish(struct name_table *table) {
    enum { LONGEST_KERNEL_FUNCTION = 1 << 20 };
    vec_sort(&table->entries, compare_entries);
    /* The next symbol of a kernel may lie across a gap, such as that after a module. */
    uint64_t reach = table->key.kind == BINARY_KERNEL ? LONGEST_KERNEL_FUNCTION : UINT64_MAX;
    uint64_t next_start = UINT64_MAX;
    for (size_t i = table->entries.count; i--;) {
        struct name_entry *entry = &table->entries.items[i];
        if (entry->end <= entry->start)
            entry->end = entry->start + MIN(next_start - entry->start, reach);
        if (i && entry[-1].start != entry->start)
            next_start = entry->start;
    }
}

const struct name_entry *name_table_find(const struct name_table *table, uint64_t offset,
                                         uint32_t version) {
    const struct name_entry *entries = table->entries.items;
    size_t low = 0, high = table->entries.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (entries[middle].start <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t i = low; i-- && entries[i].start == entries[low - 1].start;)
        if (entries[i].version == version && offset < entries[i].end)
            return &entries[i];
    return NULL;
}

#include <perch/sample_fields.h>

#include "base/error.h"
#include "base/table.h"

/* A stack id is the position of its leaf's node, plus one. */
struct stack_table_node {
    struct stack_table_key {
        uint64_t entry, caller_id;
    } key;
};

struct perch_stack_table {
    TABLE(struct stack_table_node) nodes;
    VEC(uint64_t) restored;
};

int perch_stack_table_new(perch_stack_table **table, perch_error *error) {
    *table = calloc(1, sizeof **table);
    return *table ? 0 : fail_memory(error);
}

void perch_stack_table_free(perch_stack_table *table) {
    if (!table)
        return;
    table_free(&table->nodes);
    vec_free(&table->restored);
    free(table);
}

int perch_stack_table_intern(perch_stack_table *table, perch_record_sample *sample,
                             perch_error *error) {
    if (!sample->chain_count)
        return 0;
    uint64_t id = 0;
    for (size_t i = sample->chain_count; i--;) {
        struct stack_table_key key = {sample->chain[i], id};
        uint32_t node = table_intern(&table->nodes, &key);
        if (node == NO_ID)
            return fail_memory(error);
        id = node + 1;
    }
    sample->stack_id = id;
    sample->chain = NULL;
    sample->chain_count = 0;
    return 0;
}

int perch_stack_table_restore(perch_stack_table *table, perch_record_sample *sample,
                              perch_error *error) {
    if (!sample->stack_id)
        return 0;
    if (sample->stack_id > table->nodes.count)
        return fail(error, PERCH_NOT_FOUND, "the sample's stack id is not from this table");
    table->restored.count = 0;
    for (uint64_t id = sample->stack_id; id; id = table->nodes.items[id - 1].key.caller_id)
        if (!vec_push(&table->restored, table->nodes.items[id - 1].key.entry))
            return fail_memory(error);
    sample->stack_id = 0;
    sample->chain = table->restored.items;
    sample->chain_count = table->restored.count;
    return 0;
}

#include "records/layout.h"

#include <strings.h>

#include "base/error.h"

#define TYPE_PREFIX "PERF_RECORD_"

static const struct layout_table hiperf_layouts = {&(const struct layout){"HIPERF_CALLSTACK"},
                                                   HIPERF_CALLSTACK, 1};

static const struct layout_table *const tables[] = {&kernel_layouts, &perf_layouts,
                                                    &simpleperf_layouts, &hiperf_layouts};

const struct layout *layout_find(uint32_t type) {
    static const struct layout unknown;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (type - tables[i]->first_type < tables[i]->count)
            return &tables[i]->layouts[type - tables[i]->first_type];
    return &unknown;
}

static void walk_opaque(struct walk *walk) {
    const perch_record *record = walk->record;
    if (walk->direction == DECODING || record->size <= RECORD_HEADER_SIZE)
        return;
    const uint8_t *content = record->bytes + RECORD_HEADER_SIZE;
    walk_bytes(walk, "bytes", &content, record->size - RECORD_HEADER_SIZE);
}

void walk_record(struct walk *walk, const struct layout *layout, const perch_event *event) {
    static const struct attr no_attr;
    uint32_t type = walk->record->type;
    walk->attr = event ? &event->attr : &no_attr;
    if (layout->walk)
        layout->walk(walk);
    else
        walk_opaque(walk);

    bool has_trailer = type != PERF_RECORD_SAMPLE && type < RECORD_FIRST_USER_TYPE &&
                       walk->attr->flags & ATTR_SAMPLE_ID_ALL;
    bool copied_trailer = !layout->walk && walk->direction == ENCODING;
    if (has_trailer && !copied_trailer)
        walk_trailer(walk);
}

const char *perch_record_type_name(uint32_t type) {
    return layout_find(type)->name;
}

int perch_record_type_parse(const char *text, uint32_t *type, perch_error *error) {
    uint64_t number;
    if (span_to_number((struct span){text, strlen(text)}, &number) && number <= UINT32_MAX) {
        *type = (uint32_t)number;
        return 0;
    }
    bool has_prefix = strncasecmp(text, TYPE_PREFIX, strlen(TYPE_PREFIX)) == 0;
    const char *name = has_prefix ? text + strlen(TYPE_PREFIX) : text;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (uint32_t j = 0; j < tables[i]->count; j++) {
            const char *known = tables[i]->layouts[j].name;
            *type = tables[i]->first_type + j;
            if (known && strcasecmp(known, name) == 0)
                return 0;
        }
    }
    return fail(error, PERCH_NOT_FOUND,
                "\"%s\" is not a type of record, such as SAMPLE, MMAP2 or COMM", text);
}

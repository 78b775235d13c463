#include "tracepoint/walk.h"

#include "base/error.h"
#include "tracepoint/format.h"

int perch_walk_new(const perch_walk_options *options, perch_walk **walk, perch_error *error) {
    *walk = NULL;
    perch_walk_options own;
    int status = load_options(&own, options, error);
    if (status < 0)
        return status;
    *walk = calloc(1, sizeof **walk);
    if (!*walk)
        return fail_memory(error);
    (*walk)->options = own;
    return 0;
}

void perch_walk_free(perch_walk *walk) {
    free(walk);
}

int perch_walk_start(perch_walk *walk, const perch_format *format, const void *raw, size_t raw_size,
                     perch_error *error) {
    walk->format = NULL;
    if (!format)
        return fail(error, PERCH_NOT_FOUND, "the event has no tracepoint format");
    walk->raw = raw;
    walk->raw_size = raw_size;
    walk->next_field = walk->options.common_fields ? 0 : format->common_count;
    walk->field_end = format->info.is_eventheader ? format->common_count : format->fields.count;
    walk->item_count = 0;
    walk->item.kind = PERCH_ITEM_VALUE;
    walk->depth = 0;
    if (format->info.is_eventheader) {
        struct cursor bytes = cursor_over(raw, raw_size, false);
        cursor_seek(&bytes, format->info.common_size);
        int status = eventheader_parse(format->info.name, bytes, &walk->event, error);
        if (status < 0)
            return status;
    }
    walk->format = format;
    return 0;
}

int walk_begin(perch_walk *walk, const perch_format *format, const uint8_t *raw, size_t raw_size,
               perch_error *error) {
    walk->options = (perch_walk_options){0};
    return perch_walk_start(walk, format, raw, raw_size, error);
}

const perch_eventheader *perch_walk_eventheader(const perch_walk *walk) {
    return walk->format && walk->format->info.is_eventheader ? &walk->event.public : NULL;
}

static int next_format_field(perch_walk *walk, perch_error *error) {
    const struct field *field = &walk->format->fields.items[walk->next_field++];
    perch_item *item = &walk->item;
    *item = (perch_item){.kind = PERCH_ITEM_VALUE, .name = field->public.name};
    if (walk->options.definitions_only)
        item->value =
            (perch_field_value){.size = field->place == PLACE_FIXED ? field->public.size : 0,
                                .type = field->public.type,
                                .unit = field->element.size,
                                .is_array = field->public.is_array};
    else if (!perch_field_read(&field->public, walk->raw, walk->raw_size, &item->value))
        return fail(error, PERCH_DAMAGED, "the field %s lies outside its record", item->name);
    if (item->value.is_array)
        item->count = (uint32_t)(item->value.size / item->value.unit);
    if (walk->options.definitions_only)
        item->value.size = 0;
    return 1;
}

/* EventHeader. Each step sets the item, and leaves damage in the cursors for its caller to find. */

static perch_item *set_item(perch_walk *walk, perch_item_kind kind,
                            const struct definition *definition) {
    walk->item = (perch_item){.kind = kind,
                              .name = definition->name,
                              .tag = definition->tag,
                              .encoding = definition->encoding,
                              .format = definition->format,
                              .is_element = walk->depth && walk->levels[walk->depth - 1].is_array};
    return &walk->item;
}

static void enter(perch_walk *walk, perch_item_kind kind, const struct definition *definition,
                  uint32_t count) {
    set_item(walk, kind, definition)->count = count;
    walk->levels[walk->depth++] = (struct walk_level){*definition, kind == PERCH_ITEM_ARRAY, count,
                                                      walk->event.definitions.at};
}

static void leave(perch_walk *walk) {
    const struct walk_level *level = &walk->levels[--walk->depth];
    set_item(walk, level->is_array ? PERCH_ITEM_ARRAY_END : PERCH_ITEM_STRUCT_END,
             &level->definition);
}

static void visit_one(perch_walk *walk, const struct definition *definition) {
    if (definition->encoding == ENCODING_STRUCT)
        enter(walk, PERCH_ITEM_STRUCT, definition, definition->format);
    else
        set_item(walk, PERCH_ITEM_VALUE, definition)->value =
            definition_read_value(definition, &walk->event.values);
}

static void skip_members(struct cursor *definitions, size_t count) {
    for (; count && cursor_left(definitions); count--) {
        struct definition member = definition_read(definitions);
        count += member.encoding == ENCODING_STRUCT ? member.format : 0;
    }
}

static void visit_array(perch_walk *walk, const struct definition *definition) {
    struct cursor *values = &walk->event.values;
    uint32_t count = definition->count ? definition->count : cursor_u16(values);
    size_t value_size = definition_value_size(definition);
    if (value_size) {
        perch_item *item = set_item(walk, PERCH_ITEM_VALUE, definition);
        item->count = count;
        item->value = definition_type(definition, values->big_endian);
        item->value.is_array = true;
        item->value.size = count * value_size;
        item->value.bytes = cursor_bytes(values, item->value.size);
        return;
    }
    enter(walk, PERCH_ITEM_ARRAY, definition, count);
    if (count == 0 && definition->encoding == ENCODING_STRUCT)
        skip_members(&walk->event.definitions, definition->format);
}

static void visit_definition(perch_walk *walk, const struct definition *definition) {
    if (definition->encoding == ENCODING_STRUCT) {
        enter(walk, PERCH_ITEM_STRUCT, definition, definition->format);
    } else {
        set_item(walk, PERCH_ITEM_VALUE, definition)->count = definition->count;
        walk->item.value = definition_type(definition, walk->event.values.big_endian);
    }
    walk->item.value.is_array = definition->is_array;
}

static void visit_field(perch_walk *walk) {
    struct definition definition = definition_read(&walk->event.definitions);
    if (walk->event.definitions.failed)
        return;
    if (walk->options.definitions_only)
        visit_definition(walk, &definition);
    else if (definition.is_array)
        visit_array(walk, &definition);
    else
        visit_one(walk, &definition);
}

static void step_inside(perch_walk *walk, struct walk_level *level) {
    struct cursor *definitions = &walk->event.definitions;
    if (!level->left || (!level->is_array && !cursor_left(definitions))) {
        leave(walk);
        return;
    }
    level->left--;
    if (level->is_array) {
        cursor_seek(definitions, level->members_at);
        visit_one(walk, &level->definition);
    } else {
        visit_field(walk);
    }
}

static int next_event_item(perch_walk *walk, perch_error *error) {
    const struct eventheader *event = &walk->event;
    uint32_t limit = walk->options.item_limit ? walk->options.item_limit : WALK_DEFAULT_ITEM_LIMIT;
    if (!walk->depth && !cursor_left(&event->definitions))
        return 0;
    if (walk->item_count++ == limit)
        return fail(error, PERCH_TOO_LARGE, "the event has more than %u items", limit);
    if (walk->depth == WALK_DEPTH_LIMIT)
        return fail(error, PERCH_TOO_LARGE, "the event's fields nest %d deep", WALK_DEPTH_LIMIT);

    if (walk->depth)
        step_inside(walk, &walk->levels[walk->depth - 1]);
    else
        visit_field(walk);
    if (event->definitions.failed)
        return fail(error, PERCH_DAMAGED, "a field's definition is cut short or invalid");
    if (event->values.failed)
        return fail(error, PERCH_DAMAGED, "the field %s lies outside its record", walk->item.name);
    return 1;
}

int perch_walk_next(perch_walk *walk, const perch_item **item, perch_error *error) {
    if (!walk->format)
        return fail(error, PERCH_INVALID, "the walk has not started, or has failed");
    int status = 0;
    if (walk->next_field < walk->field_end)
        status = next_format_field(walk, error);
    else if (walk->format->info.is_eventheader)
        status = next_event_item(walk, error);
    if (status < 0)
        walk->format = NULL;
    *item = status > 0 ? &walk->item : NULL;
    return status;
}

int perch_walk_skip(perch_walk *walk, perch_error *error) {
    if (walk->item.kind != PERCH_ITEM_STRUCT && walk->item.kind != PERCH_ITEM_ARRAY)
        return 0;
    int status = 1;
    const perch_item *item;
    for (size_t depth = walk->depth; status > 0 && walk->depth >= depth;)
        status = perch_walk_next(walk, &item, error);
    return MIN(status, 0);
}

bool walk_find(const perch_format *format, const uint8_t *raw, size_t raw_size, struct span name,
               perch_field_value *value) {
    perch_walk walk;
    if (walk_begin(&walk, format, raw, raw_size, NULL) < 0)
        return false;
    for (const perch_item *item; perch_walk_next(&walk, &item, NULL) > 0;)
        if (item->kind == PERCH_ITEM_VALUE && !item->is_element &&
            strcspn(item->name, ";") == name.length &&
            memcmp(item->name, name.start, name.length) == 0) {
            *value = item->value;
            return true;
        }
    return false;
}

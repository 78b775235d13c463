#include "tracepoint/members.h"

#include "base/escape.h"
#include "tracepoint/format.h"
#include "tracepoint/value.h"
#include "tracepoint/walk.h"

static bool is_json(const struct members *members) {
    return members->style & PERCH_STYLE_JSON;
}

static void punctuate(struct members *members, char mark) {
    out_char(members->out, mark);
    if (members->style & PERCH_STYLE_SPACED)
        out_char(members->out, ' ');
}

static void separate(struct members *members, bool is_element) {
    if (members->needs_separator && (is_element || is_json(members)))
        punctuate(members, ',');
    else if (members->needs_separator)
        out_char(members->out, ' ');
    members->needs_separator = true;
}

void members_quote(struct members *members) {
    if (is_json(members))
        out_char(members->out, '"');
}

static void begin_key(struct members *members) {
    separate(members, false);
    members_quote(members);
}

static void end_key(struct members *members) {
    members_quote(members);
    if (is_json(members))
        punctuate(members, ':');
    else
        out_char(members->out, '=');
}

void members_key(struct members *members, const char *name) {
    begin_key(members);
    out_text(members->out, name);
    end_key(members);
}

void members_open(struct members *members, char bracket) {
    out_char(members->out, bracket);
    members->needs_separator = false;
}

void members_close(struct members *members, char bracket) {
    out_char(members->out, bracket);
    members->needs_separator = true;
}

void members_escape(struct members *members, struct span text) {
    if (is_json(members))
        escape_json(members->out, text.start, text.length);
    else
        escape_plain(members->out, text.start, text.length);
}

/* A semicolon starts the attributes, and two stand for one. */
void members_event_name(struct members *members, const char *name) {
    const char *end;
    for (; text_starts_with(end = strchrnul(name, ';'), ";;"); name = end + 2)
        members_escape(members, (struct span){name, (size_t)(end - name) + 1});
    members_escape(members, (struct span){name, (size_t)(end - name)});
}

static void add_format_field(struct members *members, const struct field *field, const uint8_t *raw,
                             size_t raw_size) {
    perch_type type =
        members->style & STYLE_PERF_DECODE_TYPES ? field->perf_decode_type : field->public.type;
    perch_field_value value;
    members_key(members, field->public.name); /* a C identifier */
    if (field_read_as(field, type, raw, raw_size, &value))
        value_write(&value, members->style, members->out);
    else
        out_text(members->out, is_json(members) ? "null" : MARK_MISSING);
}

static void begin_item(struct members *members, const perch_item *item) {
    if (item->is_element) {
        separate(members, true);
        return;
    }
    begin_key(members);
    members_escape(members, (struct span){item->name, strlen(item->name)});
    if (item->tag && members->style & PERCH_STYLE_TAGS) {
        out_text(members->out, ";tag=");
        write_upper_hex(members->out, item->tag);
    }
    end_key(members);
}

static void add_item(struct members *members, const perch_item *item) {
    if (item->kind == PERCH_ITEM_STRUCT_END || item->kind == PERCH_ITEM_ARRAY_END) {
        members_close(members, item->kind == PERCH_ITEM_STRUCT_END ? '}' : ']');
        return;
    }
    begin_item(members, item);
    if (item->kind == PERCH_ITEM_VALUE)
        value_write(&item->value, members->style, members->out);
    else
        members_open(members, item->kind == PERCH_ITEM_STRUCT ? '{' : '[');
}

static void add_event_fields(struct members *members, const perch_format *format,
                             const uint8_t *raw, size_t raw_size) {
    perch_walk walk;
    perch_error error;
    size_t open_count = 0;
    int status = walk_begin(&walk, format, raw, raw_size, &error);
    if (status == 0)
        for (const perch_item *item; (status = perch_walk_next(&walk, &item, &error)) > 0;) {
            add_item(members, item);
            open_count = walk.depth;
        }
    if (status == 0)
        return;
    while (open_count--)
        members_close(members, walk.levels[open_count].is_array ? ']' : '}');
    members_key(members, "error");
    out_char(members->out, '"');
    members_escape(members, (struct span){error.message, strlen(error.message)});
    out_char(members->out, '"');
}

void members_add_fields(struct members *members, const perch_format *format, const uint8_t *raw,
                        size_t raw_size) {
    size_t first = members->style & PERCH_STYLE_COMMON_FIELDS ? 0 : format->common_count;
    size_t end = format->info.is_eventheader ? format->common_count : format->fields.count;
    for (size_t i = first; i < end; i++)
        add_format_field(members, &format->fields.items[i], raw, raw_size);
    if (format->info.is_eventheader)
        add_event_fields(members, format, raw, raw_size);
}

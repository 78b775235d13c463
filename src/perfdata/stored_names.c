/* The section with the name tables. Its writer and its reader mirror each other, part by part. */
#include <errno.h>

#include "base/error.h"
#include "perfdata/own_sections.h"

/* A string is stored where its table first uses it, and by its number from then on. */
enum { NO_STRING, NEW_STRING, FIRST_KNOWN_STRING };

/* Writing */

struct table_writer {
    struct out *out;
    struct map strings; /* from the table's pointer to its stored number */
};

static void write_string(struct table_writer *writer, const char *text) {
    uint64_t known = text ? map_get(&writer->strings, (uintptr_t)text) : NO_STRING;
    if (!text || known) {
        out_uleb(writer->out, known);
        return;
    }
    out_uleb(writer->out, NEW_STRING);
    out_bytes(writer->out, text, strlen(text) + 1);
    if (!map_put(&writer->strings, (uintptr_t)text, FIRST_KNOWN_STRING + writer->strings.count))
        writer->out->status = -ENOMEM;
}

static void write_key(struct table_writer *writer, const struct binary_key *key) {
    struct out *out = writer->out;
    out_uleb(out, key->kind);
    write_string(writer, key->path);
    out_uleb(out, key->build_id.size);
    out_bytes(out, key->build_id.bytes, key->build_id.size);
    out_uleb(out, key->major);
    out_uleb(out, key->minor);
    out_uleb(out, key->inode);
    out_uleb(out, (uint32_t)key->pid);
    out_uleb(out, key->generation);
    out_uleb(out, key->is_32_bit);
    write_string(writer, key->anchor);
    out_uleb(out, key->anchor_ip);
}

static void write_entry(struct table_writer *writer, const struct name_entry *entry,
                        const struct name_entry *previous, const struct name_frame *frames) {
    struct out *out = writer->out;
    out_uleb(out, entry->start - previous->start);
    out_uleb(out, entry->end - entry->start);
    /* Neighbours mostly lie in one function, which makes this 0. */
    out_uleb(out, entry->function_start ^ previous->function_start);
    out_uleb(out, entry->version);
    out_uleb(out, entry->frame_count);
    for (uint32_t i = 0; i < entry->frame_count; i++) {
        const struct name_frame *frame = &frames[entry->first_frame + i];
        write_string(writer, frame->function);
        write_string(writer, frame->file);
        out_uleb(out, frame->line);
    }
}

static void write_mangled_names(struct table_writer *writer, const struct name_table *table) {
    bool has_any = false;
    vec_each (entry, &table->entries)
        has_any |= entry->mangled != NULL;
    out_uleb(writer->out, has_any ? table->entries.count : 0);
    for (size_t i = 0; has_any && i < table->entries.count; i++)
        write_string(writer, table->entries.items[i].mangled);
}

static void write_table(const struct name_table *table, struct out *out) {
    struct table_writer writer = {out};
    write_key(&writer, &table->key);

    out_uleb(out, table->entries.count);
    struct name_entry previous = {0};
    vec_each (entry, &table->entries) {
        write_entry(&writer, entry, &previous, table->frames.items);
        previous = *entry;
    }

    out_uleb(out, table->epochs.count);
    vec_each (epoch, &table->epochs) {
        out_uleb(out, epoch->start);
        out_uleb(out, epoch->end - epoch->start);
        out_uleb(out, epoch->time);
        out_uleb(out, epoch->version);
    }
    write_mangled_names(&writer, table);
    map_free(&writer.strings);
}

void names_write(const perch_header *header, struct out *out) {
    if (!header->name_tables.count)
        return;
    AUTO_OUT struct out content = out_to_memory();
    AUTO_OUT struct out one = out_to_memory();
    vec_each (table, &header->name_tables) {
        one.size = 0;
        write_table(*table, &one);
        out_uleb(&content, one.size);
        out_bytes(&content, one.bytes, one.size);
    }
    if (one.status)
        content.status = one.status;
    own_section_pack(&content, out);
}

/* Reading */

struct table_reader {
    struct cursor bytes;
    struct name_table *table;
    VEC(const char *) strings;
    bool out_of_memory;
};

static void check_memory(struct table_reader *reader, bool succeeded) {
    if (!succeeded) {
        reader->out_of_memory = true;
        cursor_fail(&reader->bytes);
    }
}

static uint32_t read_u32(struct table_reader *reader) {
    return (uint32_t)cursor_uleb(&reader->bytes);
}

static const char *read_string(struct table_reader *reader) {
    uint64_t number = cursor_uleb(&reader->bytes);
    if (number == NO_STRING)
        return NULL;
    if (number == NEW_STRING) {
        const char *text = pool_text(&reader->table->strings, cursor_string(&reader->bytes));
        check_memory(reader, text && vec_push(&reader->strings, text));
        return text;
    }
    if (number - FIRST_KNOWN_STRING < reader->strings.count)
        return reader->strings.items[number - FIRST_KNOWN_STRING];
    cursor_fail(&reader->bytes);
    return NULL;
}

static void read_key(struct table_reader *reader, struct binary_key *key) {
    struct cursor *bytes = &reader->bytes;
    uint32_t kind = read_u32(reader);
    key->kind = kind <= BINARY_JIT ? (enum binary_kind)kind : BINARY_NONE;
    key->path = read_string(reader);
    struct cursor id = cursor_slice(bytes, cursor_uleb(bytes));
    key->build_id.size = (uint8_t)MIN(id.size, sizeof key->build_id.bytes);
    cursor_copy(&id, key->build_id.bytes, key->build_id.size);
    key->major = read_u32(reader);
    key->minor = read_u32(reader);
    key->inode = cursor_uleb(bytes);
    key->pid = (int32_t)read_u32(reader);
    key->generation = read_u32(reader);
    key->is_32_bit = cursor_uleb(bytes);
    key->anchor = read_string(reader);
    key->anchor_ip = cursor_uleb(bytes);
    if (!key->path)
        cursor_fail(bytes);
}

/* `entry` comes in as the previous one. */
static void read_entry(struct table_reader *reader, struct name_entry *entry) {
    struct cursor *bytes = &reader->bytes;
    struct name_table *table = reader->table;
    entry->start += cursor_uleb(bytes);
    entry->end = entry->start + cursor_uleb(bytes);
    entry->function_start ^= cursor_uleb(bytes);
    entry->version = read_u32(reader);
    entry->first_frame = (uint32_t)table->frames.count;
    entry->frame_count = read_u32(reader);
    for (uint32_t i = 0; i < entry->frame_count && !bytes->failed; i++) {
        struct name_frame frame;
        frame.function = read_string(reader);
        frame.file = read_string(reader);
        frame.line = read_u32(reader);
        check_memory(reader, vec_push(&table->frames, frame));
    }
    check_memory(reader, vec_push(&table->entries, *entry));
}

static void read_epoch(struct table_reader *reader) {
    struct name_epoch epoch;
    epoch.start = cursor_uleb(&reader->bytes);
    epoch.end = epoch.start + cursor_uleb(&reader->bytes);
    epoch.time = cursor_uleb(&reader->bytes);
    epoch.version = read_u32(reader);
    check_memory(reader, vec_push(&reader->table->epochs, epoch));
}

/* The tables of release 0.1.0 end before them. */
static void read_mangled_names(struct table_reader *reader) {
    uint64_t count = cursor_left(&reader->bytes) ? cursor_uleb(&reader->bytes) : 0;
    if (count > reader->table->entries.count)
        cursor_fail(&reader->bytes);
    for (uint64_t i = 0; i < count && !reader->bytes.failed; i++)
        reader->table->entries.items[i].mangled = read_string(reader);
}

/* Bytes after the mangled names are left for what a later release adds. */
static int read_table(perch_header *header, struct cursor bytes, perch_error *error) {
    struct table_reader reader = {bytes, name_table_new(&(struct binary_key){0})};
    if (!reader.table)
        return fail_memory(error);
    read_key(&reader, &reader.table->key);
    struct name_entry entry = {0};
    for (uint64_t left = cursor_uleb(&reader.bytes); left && !reader.bytes.failed; left--)
        read_entry(&reader, &entry);
    for (uint64_t left = cursor_uleb(&reader.bytes); left && !reader.bytes.failed; left--)
        read_epoch(&reader);
    read_mangled_names(&reader);
    vec_free(&reader.strings);

    if (reader.bytes.failed) {
        name_table_free(reader.table);
        return reader.out_of_memory ? fail_memory(error) : section_status(&reader.bytes, error);
    }
    return header_add_name_table(header, reader.table) ? 0 : fail_memory(error);
}

int names_read(perch_header *header, struct cursor bytes, perch_error *error) {
    AUTO_OUT struct out content = out_to_memory();
    int status = own_section_unpack(bytes, &content, error);
    struct cursor tables = cursor_over(content.bytes, content.size, false);
    while (status >= 0 && cursor_left(&tables))
        status = read_table(header, cursor_slice(&tables, cursor_uleb(&tables)), error);
    return status;
}

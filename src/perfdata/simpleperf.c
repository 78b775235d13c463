/* Android's simpleperf: its symbols and event names. */
#include <sys/mman.h>

#include <errno.h>

#include "base/error.h"
#include "perfdata/dialects.h"

/* Event names */

static const char *meta_value(const perch_header *header, const char *key) {
    const perch_node *pairs = header->features[FEATURE_SIMPLEPERF_META]->content;
    for (const perch_node *pair = pairs ? pairs->first : NULL; pair; pair = pair->next)
        if (text_equal(perch_node_member(pair, "key")->text, key))
            return perch_node_member(pair, "value")->text;
    return "";
}

static struct span before_last_comma(struct span text) {
    const char *comma = memrchr(text.start, ',', text.length);
    return (struct span){text.start, comma ? (size_t)(comma - text.start) : 0};
}

bool simpleperf_name_events(perch_header *header) {
    const char *text = meta_value(header, "event_type_info");
    struct cursor lines = cursor_over(text, strlen(text), false);
    vec_each (event, &header->events.all) {
        struct span line; /* NAME,TYPE,CONFIG */
        if (cursor_line(&lines, &line) && !(*event)->is_named &&
            !header_name_event(*event, before_last_comma(before_last_comma(line))))
            return false;
    }
    return true;
}

/* Symbols */

enum { FILE_TYPE_KERNEL, FILE_TYPE_MODULE, FILE_TYPE_ELF };

/* How a file's symbols lie in it. */
struct placement {
    uint64_t type;
    uint64_t first_vaddr;  /* of its code */
    uint64_t first_offset; /* of that address, or UINT64_MAX if the recorder did not store it */
};

static struct symbol_file place_file(struct span path, struct placement place) {
    struct symbol_file file = {BINARY_FILE, path};
    if (place.type == FILE_TYPE_KERNEL)
        file.kind = BINARY_KERNEL;
    else if (place.type == FILE_TYPE_MODULE)
        file.kind = BINARY_MODULE;
    bool is_elf = place.type == FILE_TYPE_ELF || place.type == FILE_TYPE_MODULE;
    if (is_elf && place.first_offset != UINT64_MAX)
        file.bias = place.first_offset - place.first_vaddr;
    return file;
}

static struct span read_name(struct cursor *bytes) {
    const char *name = cursor_string(bytes);
    return (struct span){name, strlen(name)};
}

static int read_file(perch_header *header, struct cursor bytes, perch_error *error) {
    struct span path = read_name(&bytes);
    struct placement place = {.type = cursor_u32(&bytes)};
    place.first_vaddr = cursor_u64(&bytes);
    uint32_t count = cursor_u32(&bytes);
    struct cursor symbols = bytes;
    for (uint32_t i = 0; i < count && !bytes.failed; i++) {
        cursor_skip(&bytes, sizeof(uint64_t) + sizeof(uint32_t));
        cursor_string(&bytes);
    }
    place.first_offset = cursor_left(&bytes) >= sizeof(uint64_t) ? cursor_u64(&bytes) : UINT64_MAX;
    if (bytes.failed)
        return section_status(&bytes, error);

    struct symbol_file file = place_file(path, place);
    struct name_table *table = symbol_file_begin(header, &file);
    bool is_placed = place.type != FILE_TYPE_ELF || place.first_offset != UINT64_MAX;
    struct unplaced_table unplaced = {table, place.first_vaddr};
    if (!table || (!is_placed && !vec_push(&header->unplaced_tables, unplaced)))
        return fail_memory(error);
    for (; count; count--) {
        uint64_t vaddr = cursor_u64(&symbols);
        uint32_t size = cursor_u32(&symbols);
        if (!symbol_file_add(table, vaddr + file.bias, size, read_name(&symbols)))
            return fail_memory(error);
    }
    name_table_finish(table);
    return 0;
}

/* Old recorders take a file's executable mapping to start at its first vaddr. */
static void place_table(struct map *by_path, const perch_record *record) {
    const perch_record_mmap *mapping = record->mmap;
    bool is_code = record->type == PERF_RECORD_MMAP ? !(record->misc & PERF_RECORD_MISC_MMAP_DATA)
                                                    : mapping->protection & PROT_EXEC;
    uint64_t hash = hash_bytes(mapping->path, strlen(mapping->path));
    const struct unplaced_table *unplaced = map_get_pointer(by_path, hash);
    if (!is_code || !unplaced || mapping->protection & SIMPLEPERF_PROT_JIT)
        return;
    uint64_t bias = mapping->offset - unplaced->first_vaddr;
    vec_each (entry, &unplaced->table->entries) {
        entry->start += bias;
        entry->end += bias;
        entry->function_start += bias;
    }
    name_table_finish(unplaced->table);
    map_remove(by_path, hash);
}

bool simpleperf_place_tables(perch_header *header, struct stream *records,
                             struct decoder *decoder) {
    CLEANUP(map_free) struct map by_path = {0};
    vec_each (unplaced, &header->unplaced_tables) {
        const char *path = unplaced->table->key.path;
        if (!map_put_pointer(&by_path, hash_bytes(path, strlen(path)), unplaced))
            return false;
    }
    perch_error failure = {0};
    for (struct frame frame; by_path.count && stream_next(records, &frame, &failure) > 0;) {
        perch_record *record;
        if ((frame.type == PERF_RECORD_MMAP || frame.type == PERF_RECORD_MMAP2) &&
            record_decode(decoder, frame.bytes, frame.size, &record, NULL) >= 0)
            place_table(&by_path, record);
    }
    vec_free(&header->unplaced_tables);
    return failure.code != -ENOMEM;
}

/* The newer section says the same in protobuf. */

struct proto_field {
    uint64_t tag, number;
    struct cursor bytes;
};

static bool next_field(struct cursor *message, struct proto_field *field) {
    enum { VARINT, FIXED64, DELIMITED, FIXED32 = 5 };
    if (!cursor_left(message))
        return false;
    uint64_t key = cursor_uleb(message);
    *field = (struct proto_field){key >> 3, .bytes = cursor_over(NULL, 0, false)};
    switch (key & 7) {
    case VARINT:
        field->number = cursor_uleb(message);
        break;
    case DELIMITED:
        field->bytes = cursor_slice(message, cursor_uleb(message));
        break;
    case FIXED64:
        cursor_u64(message);
        break;
    case FIXED32:
        cursor_u32(message);
        break;
    default:
        cursor_fail(message);
    }
    return !message->failed;
}

/* An absent field is zero and empty. */
static struct proto_field find_field(struct cursor message, uint64_t tag) {
    for (struct proto_field field; next_field(&message, &field);)
        if (field.tag == tag)
            return field;
    return (struct proto_field){.bytes = cursor_over(NULL, 0, false)};
}

static struct span find_text(struct cursor message, uint64_t tag) {
    struct cursor bytes = find_field(message, tag).bytes;
    return cursor_padded_text(&bytes, bytes.size);
}

static int read_file2(perch_header *header, struct cursor message, perch_error *error) {
    enum { PATH = 1, TYPE, FIRST_VADDR, SYMBOL, ELF = 6, MODULE };
    enum { SYMBOL_VADDR = 1, SYMBOL_SIZE, SYMBOL_NAME };
    enum { FIRST_OFFSET = 1 };
    struct placement place = {find_field(message, TYPE).number,
                              find_field(message, FIRST_VADDR).number};
    struct proto_field extra = find_field(message, place.type == FILE_TYPE_ELF ? ELF : MODULE);
    place.first_offset = extra.tag ? find_field(extra.bytes, FIRST_OFFSET).number : UINT64_MAX;

    struct symbol_file file = place_file(find_text(message, PATH), place);
    struct name_table *table = symbol_file_begin(header, &file);
    if (!table)
        return fail_memory(error);
    for (struct proto_field field; next_field(&message, &field);)
        if (field.tag == SYMBOL &&
            !symbol_file_add(table, find_field(field.bytes, SYMBOL_VADDR).number + file.bias,
                             find_field(field.bytes, SYMBOL_SIZE).number,
                             find_text(field.bytes, SYMBOL_NAME)))
            return fail_memory(error);
    name_table_finish(table);
    return section_status(&message, error);
}

static int read_each(perch_header *header, struct cursor bytes, section_reader *read_one,
                     perch_error *error) {
    int status = 0;
    while (status >= 0 && cursor_left(&bytes))
        status = read_one(header, cursor_slice(&bytes, cursor_u32(&bytes)), error);
    return status;
}

int simpleperf_read_files(perch_header *header, struct cursor bytes, perch_error *error) {
    return read_each(header, bytes, read_file, error);
}

int simpleperf_read_files2(perch_header *header, struct cursor bytes, perch_error *error) {
    return read_each(header, bytes, read_file2, error);
}

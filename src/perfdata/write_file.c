/* File mode. Between any two writes, what is in the file can be read:
 *
 *   header | spare table | ids, attrs | early features | records | table | late features
 *
 * perf looks for the table of features right after the records, so each flush moves it, and then
 * updates the header. If the recorder dies in between, perch reads the spare table instead.
 */
#include <errno.h>

#include "perfdata/sections.h"
#include "perfdata/writer_state.h"

static int write_out(perch_writer *writer, uint64_t offset, const struct out *bytes) {
    return bytes->status ? bytes->status
                         : output_write(&writer->output, offset, bytes->bytes, bytes->size);
}

static void encode_header(const perch_writer *writer, struct out *out) {
    out_u64(out, FILE_MAGIC);
    out_u64(out, FILE_HEADER_SIZE);
    out_u64(out, writer->attr_entry_size);
    out_section(out, writer->attr_entries);
    out_section(out, writer->data);
    out_section(out, (struct file_section){0}); /* the event types of old recorders */
    for (size_t i = 0; i < FEATURE_WORDS; i++)
        out_u64(out, writer->feature_set.words[i]);
}

static int write_header(perch_writer *writer) {
    AUTO_OUT struct out header = writer_buffer(writer);
    encode_header(writer, &header);
    return write_out(writer, 0, &header);
}

/* Parts of the header that are to be written in one piece, at `offset`. */
struct block {
    struct out bytes;
    uint64_t offset;
};

static uint64_t block_end(struct block *block) {
    out_repeat(&block->bytes, '\0', -(block->offset + block->bytes.size) % sizeof(uint64_t));
    return block->offset + block->bytes.size;
}

static void add_attrs(perch_writer *writer, struct block *block) {
    uint32_t attr_size = events_attr_size(&writer->events);
    AUTO_OUT struct out entries = writer_buffer(writer);
    vec_each (event, &writer->events.all) {
        attr_encode(&(*event)->attr, &entries, attr_size);
        out_section(&entries, (struct file_section){block_end(block),
                                                    (*event)->ids.count * sizeof(uint64_t)});
        vec_each (id, &(*event)->ids)
            out_u64(&block->bytes, *id);
    }
    writer->attr_entry_size = attr_size + SECTION_ENTRY_SIZE;
    writer->attr_entries = (struct file_section){block_end(block), entries.size};
    out_bytes(&block->bytes, entries.bytes, entries.size);
    if (entries.status)
        block->bytes.status = entries.status;
}

/* These grow until the end, and a recording can be read without them. */
static bool is_late_feature(unsigned number) {
    return number == FEATURE_NAMES || number == FEATURE_KALLSYMS ||
           number == FEATURE_AUXTRACE_INDEX || number == FEATURE_SET_ASIDE;
}

/* Encodes the features, and notes in `changed` those that the file does not hold yet. */
static int gather_features(perch_writer *writer, struct feature_set *changed) {
    writer->feature_set = *changed = (struct feature_set){0};
    for (unsigned number = 0; number < PERCH_FEATURE_LIMIT; number++) {
        AUTO_OUT struct out bytes = writer_buffer(writer);
        bool is_present = (writer->is_finished || !is_late_feature(number)) &&
                          writer_encode_feature(writer, number, &bytes);
        if (bytes.status)
            return bytes.status;
        if (!is_present)
            continue;
        feature_set_add(&writer->feature_set, number);
        if (stored_part_update(&writer->features[number], &bytes))
            feature_set_add(changed, number);
    }
    return 0;
}

static void add_features(perch_writer *writer, const struct feature_set *changed,
                         struct block *block) {
    writer->table.size = 0;
    for (unsigned number = 0; number < PERCH_FEATURE_LIMIT; number++) {
        struct stored_part *part = &writer->features[number];
        if (feature_set_has(changed, number)) {
            part->offset = block_end(block);
            out_bytes(&block->bytes, part->bytes.bytes, part->bytes.size);
        }
        if (feature_set_has(&writer->feature_set, number))
            out_section(&writer->table, (struct file_section){part->offset, part->bytes.size});
    }
}

/* Returns whether the attrs or ids differ from those that the file holds, or a negative errno. */
static int attrs_have_changed(perch_writer *writer) {
    AUTO_OUT struct out bytes = writer_buffer(writer);
    event_descriptions_write(&writer->events, &bytes);
    return bytes.status ? bytes.status : stored_part_update(&writer->attrs, &bytes);
}

/* Finds the features that have changed, and returns whether the attrs have. */
static int gather_header(perch_writer *writer, struct feature_set *changed) {
    int status = gather_features(writer, changed);
    return status < 0 ? status : attrs_have_changed(writer);
}

static int begin_file(perch_writer *writer) {
    struct feature_set changed;
    int status = gather_header(writer, &changed);
    if (status < 0)
        return status;
    feature_set_add(&writer->feature_set, FEATURE_UNFINISHED);
    struct stored_part *mark = &writer->features[FEATURE_UNFINISHED];
    mark->offset = FILE_HEADER_SIZE;
    out_text(&mark->bytes, UNFINISHED_MAGIC);

    struct block block = {writer_buffer(writer),
                          FILE_HEADER_SIZE + MAGIC_SIZE + feature_table_size(&writer->feature_set)};
    add_attrs(writer, &block);
    add_features(writer, &changed, &block);
    writer->data.offset = block_end(&block);

    AUTO_OUT struct out start = writer_buffer(writer);
    encode_header(writer, &start);
    out_text(&start, UNFINISHED_MAGIC);
    out_bytes(&start, writer->table.bytes, writer->table.size);
    out_bytes(&start, block.bytes.bytes, block.bytes.size);
    out_bytes(&start, writer->table.bytes, writer->table.size);
    bool is_whole = !block.bytes.status && !writer->table.status && !mark->bytes.status;
    out_free(&block.bytes);
    return is_whole ? write_out(writer, 0, &start) : -ENOMEM;
}

static uint64_t end_of_data(const perch_writer *writer) {
    return writer->data.offset + writer->data.size;
}

/* After a failed write: ends the file with a table again, in space that it already has. */
static void restore_table(perch_writer *writer) {
    write_out(writer, end_of_data(writer), &writer->table);
    output_truncate(&writer->output, end_of_data(writer) + writer->table.size);
}

/* The size of the whole records at the start of `records` that fit in `room`. */
static size_t whole_records_within(const struct out *records, uint64_t room) {
    size_t size = 0;
    while (size < records->size) {
        struct frame frame;
        uint64_t next = frame_measure(&frame, (const uint8_t *)records->bytes + size,
                                      records->size - size, records->big_endian);
        if (next < RECORD_HEADER_SIZE || next > MIN(room, records->size) - size)
            break;
        size += next;
    }
    return size;
}

static int store_file_records(perch_writer *writer, struct out *records) {
    uint64_t start = end_of_data(writer);
    size_t size = records->size;
    out_bytes(records, writer->table.bytes, writer->table.size);
    int status = write_out(writer, start, records);
    records->size = size;
    if (status < 0)
        size = whole_records_within(records, writer->output.size - start - writer->table.size);
    writer->data.size += size;
    if (status < 0)
        restore_table(writer);
    int header_status = write_header(writer);
    return status < 0 ? status : header_status;
}

static int finish_file(perch_writer *writer) {
    struct feature_set changed;
    int status = gather_header(writer, &changed);
    if (status < 0)
        return status;

    /* The late features start past the old table too, which a failure leaves in force. */
    size_t table_room = MAX(writer->table.size, feature_table_size(&writer->feature_set));
    struct block block = {writer_buffer(writer), end_of_data(writer) + table_room};
    uint64_t unfinished_size = writer->output.size;
    if (status > 0)
        add_attrs(writer, &block);
    add_features(writer, &changed, &block);
    status = write_out(writer, block.offset, &block.bytes);
    out_free(&block.bytes);
    if (status < 0) {
        output_truncate(&writer->output, unfinished_size);
        return status;
    }
    status = write_out(writer, end_of_data(writer), &writer->table);
    return status < 0 ? status : write_header(writer);
}

const struct writer_mode file_mode = {begin_file, NULL, store_file_records, finish_file};

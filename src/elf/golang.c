#include "elf/golang.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

enum { TABLE_ALIGNMENT = 8, FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2 };

struct go_table {
    bool has_start_lines;
    uint8_t instruction_size;
    uint64_t function_count, text_start;
    struct cursor names, unit_files, file_names, values, functions;
};

static struct cursor from(struct cursor cursor, uint64_t offset) {
    cursor_seek(&cursor, offset);
    return cursor_slice(&cursor, cursor_left(&cursor));
}

/* In position-independent code, some linkers leave an address to its relocation alone. */
static uint64_t relocated_word(const struct image *image, uint64_t vaddr) {
    for (struct cursor entries = image_section(image, ".rela.dyn", NULL); cursor_left(&entries);) {
        uint64_t place = image_word(image, &entries);
        image_word(image, &entries); /* type */
        uint64_t addend = image_word(image, &entries);
        if (place == vaddr)
            return addend;
    }
    return 0;
}

static bool read_header(const struct image *image, struct cursor header, uint64_t vaddr,
                        struct go_table *table) {
    uint32_t magic = cursor_u32(&header);
    uint16_t padding = cursor_u16(&header);
    table->instruction_size = cursor_u8(&header);
    uint8_t word_size = cursor_u8(&header);
    if ((magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20) || padding ||
        word_size != (image->is_64_bit ? sizeof(uint64_t) : sizeof(uint32_t)))
        return false;
    table->has_start_lines = magic == MAGIC_GO_1_20;
    table->function_count = image_word(image, &header);
    image_word(image, &header); /* the number of files */
    uint64_t text_start_vaddr = vaddr + header.at;
    table->text_start = image_word(image, &header);

    struct cursor *parts[] = {&table->names, &table->unit_files, &table->file_names, &table->values,
                              &table->functions};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        uint64_t offset = image_word(image, &header);
        *parts[i] = from(header, offset);
    }
    if (!table->text_start)
        table->text_start = relocated_word(image, text_start_vaddr);
    /* Only Go's own linker, which adds no .init, is sure to put Go's code first. */
    if (!table->text_start && !image_find_section(image, ".init"))
        image_section(image, ".text", &table->text_start);
    return true;
}

/* Another linker than Go's can merge the table into the last of these sections. */
static bool find_table(const struct image *image, struct go_table *table) {
    static const char *const homes[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    if (!image_find_section(image, ".go.buildinfo"))
        return false;
    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        uint64_t vaddr = 0;
        struct cursor section = image_section(image, homes[i], &vaddr);
        for (size_t at = 0; at < section.size; at += TABLE_ALIGNMENT)
            if (read_header(image, from(section, at), vaddr + at, table))
                return table->text_start && !table->functions.failed;
    }
    return false;
}

struct go_table *go_table_new(const struct image *image) {
    struct go_table table, *copy = find_table(image, &table) ? malloc(sizeof table) : NULL;
    if (copy)
        *copy = table;
    return copy;
}

/* The index has a pair for each function, its start and its record, and then the end of the last.
 */
static struct cursor index_entry(const struct go_table *table, uint64_t i) {
    return from(table->functions, i * 2 * sizeof(uint32_t));
}

static bool find_record(const struct go_table *table, uint64_t vaddr, struct cursor *record) {
    uint64_t low = 0, high = MIN(table->function_count, table->functions.size) + 1, end = high;
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        struct cursor entry = index_entry(table, middle);
        if (table->text_start + cursor_u32(&entry) <= vaddr)
            low = middle + 1;
        else
            high = middle;
    }
    struct cursor entry = index_entry(table, low - 1);
    cursor_u32(&entry); /* the start */
    *record = from(table->functions, cursor_u32(&entry));
    return low > 0 && low < end && !entry.failed;
}

/* A list of steps: how a value changes, and for how many instructions it then holds. */
static int64_t value_at(const struct go_table *table, uint32_t list, uint64_t distance) {
    struct cursor steps = from(table->values, list);
    int64_t value = -1;
    for (uint64_t reached = 0; list && !steps.failed;) {
        uint32_t change = (uint32_t)cursor_uleb(&steps);
        if (!change && reached)
            break;
        value += change & 1 ? -(int64_t)(change >> 1) - 1 : (int64_t)(change >> 1);
        reached += cursor_uleb(&steps) * table->instruction_size;
        if (distance < reached)
            return value;
    }
    return -1;
}

static const char *string_at(struct cursor strings, uint32_t offset) {
    cursor_seek(&strings, offset);
    return cursor_string(&strings);
}

static const char *file_name(const struct go_table *table, uint32_t first_file, int64_t file) {
    struct cursor entry = from(table->unit_files, (first_file + (uint64_t)file) * sizeof(uint32_t));
    uint32_t offset = cursor_u32(&entry);
    return file < 0 || entry.failed ? "" : string_at(table->file_names, offset);
}

bool go_table_find(const struct go_table *table, uint64_t vaddr, struct go_frame *frame) {
    struct cursor record;
    if (!table || !find_record(table, vaddr, &record))
        return false;
    frame->start = table->text_start + cursor_u32(&record);
    frame->function = string_at(table->names, cursor_u32(&record));
    cursor_u32(&record); /* the size of the arguments */
    cursor_u32(&record); /* where deferred calls return */
    int64_t size = value_at(table, cursor_u32(&record), vaddr - frame->start);
    int64_t file = value_at(table, cursor_u32(&record), vaddr - frame->start);
    int64_t line = value_at(table, cursor_u32(&record), vaddr - frame->start);
    cursor_u32(&record); /* the number of further lists */
    frame->file = file_name(table, cursor_u32(&record), file);
    if (table->has_start_lines)
        cursor_u32(&record);
    cursor_u8(&record); /* which of the runtime's special functions it is */
    uint8_t flags = cursor_u8(&record);

    frame->size = (uint32_t)MAX(size, 0);
    frame->line = (uint32_t)MAX(line, 0);
    frame->is_top = flags & FLAG_TOP_FRAME;
    frame->writes_sp = flags & FLAG_WRITES_SP;
    return !record.failed;
}

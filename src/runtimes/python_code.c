/* From one of CPython's code objects to a name, a file and a line. */
#include "base/text.h"
#include "runtimes/python.h"

enum { MAX_TEXT_LENGTH = 4096, MAX_LINE_TABLE_SIZE = 8 << 20, MAX_CODE_BYTES = 64 << 20 };

struct code {
    /* Code objects are freed, and others come to lie at their addresses. */
    uint64_t stamp, text_stamp;
    uint64_t sightings;
    uint64_t number;
    uint32_t first_line;
    struct out function, file, buffer;
    struct cursor line_table;
};

struct text {
    uint64_t data, length, unit_size;
};

/* Pairs of a step in bytes and a step in lines. */
static uint32_t line_of_3_9(struct cursor table, uint32_t line, int64_t offset) {
    for (int64_t at = 0; cursor_left(&table) >= 2 && (at += cursor_u8(&table)) <= offset;)
        line += (uint32_t)(int8_t)cursor_u8(&table);
    return line;
}

/* Pairs of a length in bytes and a step in lines. */
static uint32_t line_of_3_10(struct cursor table, uint32_t line, int64_t offset) {
    for (int64_t end = 0; cursor_left(&table) >= 2 && end <= offset;) {
        end += cursor_u8(&table);
        int8_t step = (int8_t)cursor_u8(&table);
        line += step == INT8_MIN ? 0 : (uint32_t)step;
    }
    return line;
}

/* Six bits a byte, of which the very lowest is the sign. */
static uint32_t read_line_step(struct cursor *table) {
    uint32_t bits = 0;
    for (unsigned shift = 0, byte = 0x40; byte & 0x40 && shift < 32; shift += 6)
        bits |= ((byte = cursor_u8(table)) & 0x3f) << shift;
    return bits & 1 ? -(bits >> 1) : bits >> 1;
}

static uint32_t line_of_3_11(struct cursor table, uint32_t line, int64_t index) {
    enum { STARTS_ENTRY = 0x80, SAME_LINE = 10, NO_COLUMNS = 13, NO_LOCATION = 15 };
    for (int64_t end = 0; cursor_left(&table) && end <= index;) {
        uint8_t byte = cursor_u8(&table), kind = byte >> 3 & 15;
        if (!(byte & STARTS_ENTRY))
            continue;
        end += (byte & 7) + 1;
        if (kind >= SAME_LINE && kind < NO_LOCATION)
            line += kind < NO_COLUMNS ? (uint32_t)kind - SAME_LINE : read_line_step(&table);
    }
    return line;
}

uint32_t python_line(unsigned minor, struct cursor table, uint32_t first_line, int64_t index) {
    if (minor == 9)
        return line_of_3_9(table, first_line, 2 * index);
    if (minor == 10)
        return line_of_3_10(table, first_line, 2 * index);
    return line_of_3_11(table, first_line, index);
}

static struct text find_text(const struct python_layout *layout, struct memory *memory,
                             uint64_t string) {
    enum { KIND = 7, IS_COMPACT = 8, IS_ASCII = 16 };
    uint32_t state =
        (uint32_t)memory_int(memory, string + layout->text.state) >> layout->text.kind_shift;
    struct text text = {string + (state & IS_ASCII ? layout->text.ascii : layout->text.compact),
                        memory_word(memory, string + layout->text.length), state & KIND};
    if (!(state & IS_COMPACT))
        text.data = memory_word(memory, string + layout->text.compact);
    if (text.length <= INT32_MAX && __builtin_popcountll(text.unit_size) == 1)
        return text;
    memory->has_failed = true;
    return (struct text){.unit_size = 1};
}

/* The allocator hands out freed strings again at once, so their addresses are not enough. */
static uint64_t stamp_text(struct memory *memory, struct text text) {
    uint8_t tail[24];
    size_t size = text.length * text.unit_size, tail_size = MIN(size, sizeof tail);
    memory_read(memory, text.data + size - tail_size, tail, tail_size);
    return hash_word(hash_bytes(tail, tail_size), text.data + size);
}

static void code_free(struct code *code) {
    if (!code)
        return;
    out_free(&code->function);
    out_free(&code->file);
    out_free(&code->buffer);
    free(code);
}

void python_forget_codes(struct python *python) {
    size_t position = 0;
    for (struct code *code; (code = map_next_pointer(&python->codes, &position));)
        code_free(code);
    map_free(&python->codes);
    map_free(&python->ips);
    python->code_bytes = 0;
}

static bool read_text(struct memory *memory, struct text text, struct out *out) {
    return memory_text(memory, text.data, MIN(text.length, MAX_TEXT_LENGTH), text.unit_size, out) &&
           out_string(out);
}

static struct code *read_code(const struct python_layout *layout, struct memory *memory,
                              struct text name, struct text file, uint64_t table) {
    uint64_t table_size = memory_word(memory, table + layout->bytes.size);
    struct code *code = table_size <= MAX_LINE_TABLE_SIZE ? calloc(1, sizeof *code) : NULL;
    if (!code)
        return NULL;
    out_text(&code->function, "py::");
    code->line_table = memory_load(memory, table + layout->bytes.data, table_size, &code->buffer);
    if (read_text(memory, name, &code->function) && read_text(memory, file, &code->file) &&
        !code->line_table.failed && !memory->has_failed)
        return code;
    code_free(code);
    return NULL;
}

/* Most of a read would go to the texts. Code that has stayed for long is not the kind that is made
 * again and again in one place. */
static bool needs_text_check(struct code *code) {
    enum { LONG = 64 };
    return ++code->sightings < LONG || code->sightings % LONG == 0;
}

static struct code *find_code(struct python *python, struct memory *memory, uint64_t address) {
    const struct python_layout *layout = &python->layout;
    struct {
        uint64_t name, file, table, first_line;
    } fields = {memory_word(memory, address + layout->code.name),
                memory_word(memory, address + layout->code.file),
                memory_word(memory, address + layout->code.line_table),
                (uint32_t)memory_int(memory, address + layout->code.first_line)};
    uint64_t stamp = hash_bytes(&fields, sizeof fields);
    struct code *code = map_get_pointer(&python->codes, address);
    bool is_same = code && code->stamp == stamp;
    if (is_same && !needs_text_check(code))
        return code;
    struct text name = find_text(layout, memory, fields.name);
    struct text file = find_text(layout, memory, fields.file);
    uint64_t text_stamp = hash_word(stamp_text(memory, name), stamp_text(memory, file));
    if (memory->has_failed || (is_same && code->text_stamp == text_stamp))
        return memory->has_failed ? NULL : code;

    code_free(code);
    map_remove(&python->codes, address);
    code = read_code(layout, memory, name, file, fields.table);
    if (!code || !map_put_pointer(&python->codes, address, code)) {
        code_free(code);
        return NULL;
    }
    code->stamp = stamp;
    code->number = ++python->code_count;
    code->text_stamp = text_stamp;
    code->first_line = (uint32_t)fields.first_line;
    python->code_bytes += code->function.capacity + code->file.capacity + code->buffer.capacity;
    return code;
}

uint64_t python_code_ip(struct python *python, struct visit *visit, uint64_t address,
                        int64_t index) {
    if (python->ips.count >= MAX_REMEMBERED || python->code_bytes >= MAX_CODE_BYTES)
        python_forget_codes(python);
    const struct code *code = find_code(python, visit->memory, address);
    visit->memory->has_failed |= !code;
    /* A warm call of a class goes through a frame of the interpreter's own. */
    if (!code || text_equal(code->file.bytes, "__init__"))
        return 0;
    uint64_t key = code->number << 32 | (uint32_t)index, ip = map_get(&python->ips, key);
    if (ip)
        return ip;
    /* The first instruction of a module is on line 0. */
    uint32_t line = python_line(python->layout.minor, code->line_table, code->first_line, index);
    struct name_frame frame = {code->function.bytes, code->file.bytes, MAX(line, 1)};
    ip = managed_ip(visit->names, LANGUAGE_PYTHON, frame, 0);
    map_put(&python->ips, key, ip);
    return ip;
}

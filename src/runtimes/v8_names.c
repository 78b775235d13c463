/* From one of V8's functions and an offset in its script to a name, a file and a line. */
#include "base/text.h"
#include "runtimes/v8.h"

enum { MAX_NAME_LENGTH = 4096, MAX_SOURCE_LENGTH = 1 << 27, MAX_LINES = 1 << 24 };

/* No version has moved these. */
enum { MAP_TYPE = 12, STRING_LENGTH = 12, STRING_FIRST = 16, STRING_SECOND = 24 };
enum { SCRIPT_SOURCE = 8, SCRIPT_NAME = 16, SCRIPT_FIRST_LINE = 24, SCRIPT_ID = 64 };

/* The type of a string is made of these. */
enum { FLAT = 0, JOINED = 1, EXTERNAL = 2, SLICE = 3, THIN = 5, FORM = 7 };
enum { IS_ONE_BYTE = 8, IS_UNCACHED = 16, FIRST_OTHER_TYPE = 128 };

uint32_t v8_type(struct memory *memory, uint64_t object) {
    uint64_t map = object % WORD == 1 ? v8_field(memory, object, 0) : 0;
    if (map % WORD != 1 || !v8_field(memory, map, 0))
        return UINT32_MAX;
    return (uint32_t)memory_number(memory, map - 1 + MAP_TYPE, sizeof(uint16_t));
}

static uint64_t length_of(struct memory *memory, uint64_t string) {
    return v8_type(memory, string) < FIRST_OTHER_TYPE
               ? (uint32_t)memory_int(memory, string - 1 + STRING_LENGTH)
               : 0;
}

/* A part of a string. */
struct piece {
    uint64_t string, start, length;
};

/* Takes the flat parts of a string in their order. */
struct string_reader {
    struct memory *memory;
    VEC(struct piece) waiting;
    size_t steps;
    bool has_failed;
    uint64_t data, length, unit_size; /* of the last part */
};

static void string_reader_free(struct string_reader *reader) {
    vec_free(&reader->waiting);
}

static void add_piece(struct string_reader *reader, struct piece piece) {
    reader->has_failed |= piece.length && !vec_push(&reader->waiting, piece);
}

static void open_piece(struct string_reader *reader, struct piece piece, unsigned form) {
    uint64_t first = v8_field(reader->memory, piece.string, STRING_FIRST);
    uint64_t second = form == THIN ? 0 : v8_field(reader->memory, piece.string, STRING_SECOND);
    if (form != JOINED) {
        add_piece(reader, (struct piece){first, piece.start + (second >> 32), piece.length});
        return;
    }
    uint64_t middle = length_of(reader->memory, first);
    uint64_t in_first = MIN(piece.length, middle - MIN(middle, piece.start));
    add_piece(reader,
              (struct piece){second, piece.start + in_first - middle, piece.length - in_first});
    add_piece(reader, (struct piece){first, piece.start, in_first});
}

static bool next_part(struct string_reader *reader) {
    enum { MAX_STEPS = 1 << 14 };
    while (reader->waiting.count && !reader->has_failed) {
        struct piece piece = reader->waiting.items[--reader->waiting.count];
        uint32_t type = v8_type(reader->memory, piece.string), form = type & FORM;
        if (type >= FIRST_OTHER_TYPE || ++reader->steps > MAX_STEPS ||
            (form == EXTERNAL && type & IS_UNCACHED)) {
            reader->has_failed = true;
        } else if (form == FLAT || form == EXTERNAL) {
            uint64_t data = form == FLAT ? piece.string - 1 + STRING_FIRST
                                         : v8_field(reader->memory, piece.string, STRING_SECOND);
            reader->unit_size = type & IS_ONE_BYTE ? 1 : 2;
            reader->data = data + piece.start * reader->unit_size;
            reader->length = piece.length;
            return true;
        } else {
            open_piece(reader, piece, form);
        }
    }
    return false;
}

/* Returns false for what is no string or is empty. */
static bool add_string(struct memory *memory, uint64_t string, struct out *text) {
    CLEANUP(string_reader_free) struct string_reader reader = {memory};
    size_t before = text->size;
    add_piece(&reader, (struct piece){string, 0, MIN(length_of(memory, string), MAX_NAME_LENGTH)});
    while (next_part(&reader))
        reader.has_failed |=
            !memory_text(memory, reader.data, reader.length, reader.unit_size, text);
    if (reader.has_failed)
        text->size = before;
    return text->size > before;
}

static bool add_line_ends(struct v8_script *script, struct cursor units, size_t unit_size,
                          uint32_t position) {
    for (; cursor_left(&units); position++)
        if (cursor_unsigned(&units, unit_size) == '\n' &&
            (script->line_ends.count == MAX_LINES || !vec_push(&script->line_ends, position)))
            return false;
    return !units.failed;
}

/* V8 itself counts lines only when it needs them. */
static bool count_lines(struct memory *memory, uint64_t source, struct v8_script *script) {
    enum { AT_ONCE = 1 << 16 };
    CLEANUP(string_reader_free) struct string_reader reader = {memory};
    AUTO_OUT struct out buffer = out_to_memory();
    uint64_t length = length_of(memory, source), position = 0;
    if (!length || length > MAX_SOURCE_LENGTH)
        return false;
    add_piece(&reader, (struct piece){source, 0, length});
    while (next_part(&reader)) {
        for (uint64_t done = 0, part; done < reader.length; done += part, position += part) {
            part = MIN(reader.length - done, AT_ONCE);
            struct cursor units = memory_load(memory, reader.data + done * reader.unit_size,
                                              part * reader.unit_size, &buffer);
            if (!add_line_ends(script, units, reader.unit_size, (uint32_t)position))
                return false;
        }
    }
    return !reader.has_failed;
}

static uint32_t line_at(const struct v8_script *script, int64_t position) {
    if (!script->has_source || position < 0)
        return 0;
    size_t low = 0, high = script->line_ends.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (script->line_ends.items[middle] < position)
            low = middle + 1;
        else
            high = middle;
    }
    return script->first_line + (uint32_t)low;
}

static const struct v8_script *find_script(struct v8 *v8, struct memory *memory, uint64_t object) {
    enum { DEBUG_INFO_SCRIPT = 24 };
    /* Before Node.js 22, a function that a debugger has touched leads there by a detour. */
    if (v8_type(memory, object) != v8->layout.script_type)
        object = v8_field(memory, object, DEBUG_INFO_SCRIPT);
    AUTO_OUT struct out text = out_to_memory();
    if (v8_type(memory, object) != v8->layout.script_type ||
        !add_string(memory, v8_field(memory, object, SCRIPT_NAME), &text) || !out_string(&text))
        return NULL;
    uint64_t source = v8_field(memory, object, SCRIPT_SOURCE);
    uint64_t key = hash_word(hash_bytes(text.bytes, text.size),
                             v8_field(memory, object, SCRIPT_ID) | length_of(memory, source));
    struct v8_script *script = map_get_pointer(&v8->scripts, key);
    if (script)
        return script;
    script = arena_new(&v8->strings.arena, struct v8_script, 1);
    if (!script || !map_put_pointer(&v8->scripts, key, script))
        return NULL;
    size_t scheme = text_starts_with(text.bytes, "file:///") ? strlen("file://") : 0;
    script->name = pool_text(&v8->strings, text.bytes + scheme);
    script->first_line = 1 + (uint32_t)(v8_field(memory, object, SCRIPT_FIRST_LINE) >> 32);
    script->has_source = count_lines(memory, source, script);
    v8->line_count += script->line_ends.count;
    return script;
}

/* A function that has been compiled has its names after the variables of its scope: its own, and
 * two slots later the one that it got by being assigned. */
static bool add_name(const struct v8_layout *layout, struct memory *memory, uint64_t holder,
                     struct out *name) {
    enum { MOST_LISTED_NAMES = 74 };
    if (v8_type(memory, holder) != layout->scope_type)
        return add_string(memory, holder, name);
    uint64_t locals =
        v8_field(memory, holder, WORD * (1 + (uint64_t)layout->scope_locals_index)) >> 32;
    uint64_t slot =
        1 + layout->scope_first_index + locals + (locals > MOST_LISTED_NAMES ? 1 : locals);
    return add_string(memory, v8_field(memory, holder, WORD * slot), name) ||
           add_string(memory, v8_field(memory, holder, WORD * (slot + 2)), name);
}

void v8_forget_functions(struct v8 *v8) {
    size_t position = 0;
    for (struct v8_script *script; (script = map_next_pointer(&v8->scripts, &position));)
        vec_free(&script->line_ends);
    map_free(&v8->scripts);
    table_free(&v8->functions);
    pool_free(&v8->strings);
    v8->strings = (struct pool){0};
    v8->line_count = 0;
}

static const struct v8_function *find_function(struct v8 *v8, struct memory *memory,
                                               uint64_t shared) {
    const struct v8_layout *layout = &v8->layout;
    if (v8->functions.count >= MAX_REMEMBERED || v8->strings.count >= 2 * MAX_REMEMBERED ||
        v8->scripts.count >= MAX_REMEMBERED || v8->line_count >= MAX_LINES)
        v8_forget_functions(v8);
    uint32_t id = v8_type(memory, shared) == layout->shared_type
                      ? table_intern(&v8->functions, &shared)
                      : NO_ID;
    if (id == NO_ID)
        return NULL;
    struct v8_function *function = &v8->functions.items[id];
    uint64_t holder = v8_field(memory, shared, layout->shared_name);
    uint64_t script = v8_field(memory, shared, layout->shared_script);
    uint64_t stamp = hash_word(hash_word(v8_field(memory, script, SCRIPT_ID), holder), script);
    if (function->name && function->stamp == stamp)
        return function;
    AUTO_OUT struct out name = out_to_memory();
    out_text(&name, "js::");
    if (!add_name(layout, memory, holder, &name))
        out_text(&name, "<anonymous>");
    function->script = find_script(v8, memory, script);
    function->stamp = stamp;
    bool is_read = out_string(&name) && !memory_is_gone(memory);
    function->name = is_read ? pool_text(&v8->strings, name.bytes) : NULL;
    return function;
}

uint64_t v8_function_ip(struct v8 *v8, struct visit *visit, uint64_t shared, int64_t position,
                        uint64_t outer) {
    const struct v8_function *function = find_function(v8, visit->memory, shared);
    struct name_frame frame = {function ? function->name : NULL};
    if (function && function->script)
        frame = (struct name_frame){function->name, function->script->name,
                                    line_at(function->script, position)};
    return managed_ip(visit->names, LANGUAGE_JAVASCRIPT, frame, outer);
}

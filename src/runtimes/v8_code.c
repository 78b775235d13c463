/* From an offset in the code of one of V8's tiers to functions and places in their scripts. */
#include "runtimes/v8.h"

enum { ARRAY_LENGTH = 8, MAX_ARRAY_SIZE = 4 << 20, MAX_INLINED = 64, FUNCTION_ENTRY = -1 };

/* Above a flag, a position has an offset in the script and the number of an inlining, each plus 1.
 */
static int64_t script_offset(uint64_t position) {
    return (int64_t)(position >> 1 & ((1 << 30) - 1)) - 1;
}

static int64_t inlining_of(uint64_t position) {
    return (int64_t)(position >> 31 & UINT16_MAX) - 1;
}

static struct cursor load_bytes(struct memory *memory, uint64_t array, uint64_t data_offset,
                                struct out *buffer) {
    uint64_t length = v8_field(memory, array, ARRAY_LENGTH);
    bool is_array = (uint32_t)length == 0 && length >> 32 <= MAX_ARRAY_SIZE;
    return memory_load(memory, array - 1 + data_offset, is_array ? length >> 32 : 0, buffer);
}

static uint64_t read_zigzag(struct cursor *table) {
    uint64_t bits = cursor_uleb(table);
    return bits >> 1 ^ -(bits & 1);
}

/* The last position up to `offset`, or 0. A table has pairs of steps, in the code and in positions.
 */
static uint64_t find_position(struct memory *memory, uint64_t array, int64_t offset) {
    AUTO_OUT struct out buffer = out_to_memory();
    struct cursor table = load_bytes(memory, array, V8_ARRAY_DATA, &buffer);
    uint64_t position = 0;
    for (int64_t at = FUNCTION_ENTRY; cursor_left(&table);) {
        int32_t step = (int32_t)read_zigzag(&table);
        if ((at += step < 0 ? ~step : step) > offset)
            break;
        position += read_zigzag(&table);
    }
    return position;
}

uint64_t v8_bytecode_of(const struct v8 *v8, struct memory *memory, uint64_t shared) {
    const struct v8_layout *layout = &v8->layout;
    if (v8_type(memory, shared) != layout->shared_type)
        return 0;
    uint64_t data = v8_field(memory, shared, V8_SHARED_DATA);
    if (v8_type(memory, data) == layout->code_type) /* of the baseline compiler */
        data = v8_field(memory, data, layout->code_data);
    if (v8_type(memory, data) != layout->bytecode_type) /* it has its own copy of the interpreter */
        data = v8_field(memory, data, WORD);
    return v8_type(memory, data) == layout->bytecode_type ? data : 0;
}

static int64_t offset_in_script(const struct v8 *v8, struct memory *memory, uint64_t shared,
                                int64_t offset) {
    uint64_t bytecode = v8_bytecode_of(v8, memory, shared);
    uint64_t table = v8_field(memory, bytecode, v8->layout.bytecode_positions);
    return script_offset(find_position(memory, table, offset));
}

uint64_t v8_bytecode_ip(struct v8 *v8, struct visit *visit, uint64_t shared, int64_t offset) {
    return v8_function_ip(v8, visit, shared, offset_in_script(v8, visit->memory, shared, offset),
                          0);
}

/* Steps over a bytecode, whose first four values are prefixes that widen the next one's operands.
 */
static bool skip_bytecode(const struct v8_layout *layout, struct cursor *bytecode) {
    enum { PREFIX_COUNT = 4 };
    uint8_t code = cursor_u8(bytecode), width = code < PREFIX_COUNT ? 1 + code % 2 : 0;
    uint8_t size = layout->bytecode_sizes[width][width ? cursor_u8(bytecode) : code];
    return size && cursor_bytes(bytecode, size - 1);
}

/* The table has the length of the prologue, and then that of the instructions for each bytecode. */
uint64_t v8_baseline_ip(struct v8 *v8, struct visit *visit, uint64_t code, uint64_t shared,
                        uint64_t offset) {
    const struct v8_layout *layout = &v8->layout;
    struct memory *memory = visit->memory;
    AUTO_OUT struct out lengths_buffer = out_to_memory();
    AUTO_OUT struct out bytecode_buffer = out_to_memory();
    struct cursor lengths = load_bytes(memory, v8_field(memory, code, layout->code_positions),
                                       V8_ARRAY_DATA, &lengths_buffer);
    struct cursor bytecode = load_bytes(memory, v8_bytecode_of(v8, memory, shared),
                                        layout->bytecode_data, &bytecode_buffer);
    int64_t found = FUNCTION_ENTRY;
    for (uint64_t end = cursor_uleb(&lengths); end <= offset && cursor_left(&lengths);) {
        found = (int64_t)bytecode.at;
        end += cursor_uleb(&lengths);
        if (!skip_bytecode(layout, &bytecode))
            return v8_bytecode_ip(v8, visit, shared, FUNCTION_ENTRY);
    }
    return v8_bytecode_ip(v8, visit, shared, found);
}

static uint64_t element(struct memory *memory, uint64_t array, uint64_t index) {
    enum { IS_WEAK = 2 };
    return v8_field(memory, array, V8_ARRAY_DATA + index * WORD) & ~(uint64_t)IS_WEAK;
}

/* Later versions put a function into a wrapper. */
static uint64_t function_in(const struct v8 *v8, struct memory *memory, uint64_t array,
                            uint64_t index) {
    uint64_t object = element(memory, array, index);
    return v8_type(memory, object) == v8->layout.shared_type ? object
                                                             : v8_field(memory, object, WORD);
}

uint64_t v8_optimised_ip(struct v8 *v8, struct visit *visit, uint64_t code, uint64_t offset) {
    enum { INLINING_SIZE = 16 };
    const struct v8_layout *layout = &v8->layout;
    struct memory *memory = visit->memory;
    uint64_t data = v8_field(memory, code, layout->code_data);
    uint64_t own = function_in(v8, memory, data, layout->inlining_index - 1);
    uint64_t inlinings = element(memory, data, layout->inlining_index);
    uint64_t literals = element(memory, data, layout->literals_index);
    uint64_t position =
        find_position(memory, v8_field(memory, code, layout->code_positions), (int64_t)offset);

    /* An inlining has the position of its call, and the index of its function among the literals.
     */
    struct {
        uint64_t shared, position;
    } inlined[MAX_INLINED];
    size_t count = 0;
    for (; inlining_of(position) >= 0; count++) {
        if (count == MAX_INLINED)
            return managed_unread_ip(LANGUAGE_JAVASCRIPT);
        uint64_t entry = V8_ARRAY_DATA + (uint64_t)inlining_of(position) * INLINING_SIZE;
        int32_t index = (int32_t)v8_field(memory, inlinings, entry + WORD);
        inlined[count].shared =
            index < 0 ? own : function_in(v8, memory, literals, (uint64_t)index);
        inlined[count].position = position;
        position = v8_field(memory, inlinings, entry);
    }
    uint64_t ip = script_offset(position) < 0
                      ? v8_bytecode_ip(v8, visit, own, FUNCTION_ENTRY)
                      : v8_function_ip(v8, visit, own, script_offset(position), 0);
    while (count--)
        ip = v8_function_ip(v8, visit, inlined[count].shared,
                            script_offset(inlined[count].position), ip);
    return ip;
}

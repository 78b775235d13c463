/* OpenHarmony's hiperf: its symbols, command line and stack table. */
#include "base/error.h"
#include "perfdata/dialects.h"

bool hiperf_is_command_line(struct cursor bytes) {
    uint32_t length = cursor_u32(&bytes);
    return length && length == cursor_left(&bytes);
}

int hiperf_read_command_line(perch_header *header, struct cursor bytes, perch_error *error) {
    struct span line = cursor_counted_text(&bytes);
    AUTO_FREE char *text = strndup(line.start, line.length);
    if (!text)
        return fail_memory(error);
    perch_node word = {PERCH_NODE_TEXT, .text = text}, words = {PERCH_NODE_LIST, .first = &word};
    return perch_header_set_content(header, PERCH_FEATURE_COMMAND_LINE, &words, error);
}

/* Symbols */

/* The later numbers have changed their meaning over time, but all stand for mapped files. */
enum { FILE_TYPE_KERNEL, FILE_TYPE_MODULE };

static struct symbol_file read_symbol_file(struct cursor *bytes) {
    struct symbol_file file = {BINARY_FILE, cursor_counted_text(bytes)};
    uint32_t type = cursor_u32(bytes);
    uint64_t text_vaddr = cursor_u64(bytes);
    uint64_t text_offset = cursor_u64(bytes);
    if (type == FILE_TYPE_KERNEL || type == FILE_TYPE_MODULE)
        file.kind = type == FILE_TYPE_KERNEL ? BINARY_KERNEL : BINARY_MODULE;
    else if (text_vaddr != UINT64_MAX)
        file.bias = text_offset - text_vaddr;

    struct span id = cursor_counted_text(bytes);
    char digits[PERCH_BUILD_ID_TEXT_SIZE] = "";
    memcpy(digits, id.start, MIN(id.length, sizeof digits - 1));
    if (perch_build_id_parse(digits, &file.build_id, NULL) < 0)
        file.build_id = (perch_build_id){0};
    return file;
}

static bool read_symbols(perch_header *header, struct cursor *bytes) {
    struct symbol_file file = read_symbol_file(bytes);
    uint32_t count = cursor_u32(bytes);
    if (bytes->failed)
        return true;
    struct name_table *table = symbol_file_begin(header, &file);
    if (!table)
        return false;
    /* On Arm, the lowest bit of a symbol's address only says that its code is Thumb. */
    const char *arch = header->arch ? header->arch : "";
    uint64_t thumb_bit = text_starts_with(arch, "arm") || text_equal(arch, "aarch64");
    bool added = true;
    for (; count && added && !bytes->failed; count--) {
        uint64_t vaddr = cursor_u64(bytes) & ~thumb_bit;
        uint32_t size = cursor_u32(bytes);
        added = symbol_file_add(table, vaddr + file.bias, size, cursor_counted_text(bytes));
    }
    name_table_finish(table);
    return added;
}

int hiperf_read_symbols(perch_header *header, struct cursor bytes, perch_error *error) {
    for (uint32_t left = cursor_u32(&bytes); left && !bytes.failed; left--)
        if (!read_symbols(header, &bytes))
            return fail_memory(error);
    return section_status(&bytes, error);
}

/* The stack table */

/* A node is an address, the index of its caller's node, and a flag for the kernel. A stack id is
 * the index of the leaf's node, and the length of the chain. */
enum { ADDRESS_BITS = 40, INDEX_BITS = 23, MAX_CHAIN_LENGTH = RECORD_MAX_SIZE / sizeof(uint64_t) };
#define ADDRESS_MASK ((UINT64_C(1) << ADDRESS_BITS) - 1)
#define INDEX_MASK ((UINT64_C(1) << INDEX_BITS) - 1)
#define KERNEL_FLAG (UINT64_C(1) << 63)

static uint64_t node_key(uint32_t pid, uint64_t index) {
    return (uint64_t)pid << 32 | index;
}

int hiperf_stacks_read(struct hiperf_stacks *stacks, struct cursor bytes, perch_error *error) {
    for (uint32_t tables = cursor_u32(&bytes); tables && !bytes.failed; tables--) {
        uint32_t pid = cursor_u32(&bytes);
        cursor_u32(&bytes); /* the size of the recorder's hash table */
        for (uint32_t nodes = cursor_u32(&bytes); nodes && !bytes.failed; nodes--) {
            uint32_t index = cursor_u32(&bytes);
            uint64_t node = cursor_u64(&bytes);
            if (index && node && !map_put(&stacks->nodes, node_key(pid, index), node))
                return fail_memory(error);
        }
    }
    return section_status(&bytes, error);
}

void hiperf_stacks_free(struct hiperf_stacks *stacks) {
    map_free(&stacks->nodes);
    vec_free(&stacks->chain);
}

bool hiperf_stacks_restore(struct hiperf_stacks *stacks, perch_record *record) {
    perch_record_sample *sample = record->sample;
    uint64_t index = sample->stack_id & INDEX_MASK;
    uint64_t length = MIN(sample->stack_id >> INDEX_BITS, MAX_CHAIN_LENGTH);
    stacks->chain.count = 0;
    while (stacks->chain.count < length) {
        uint64_t node = map_get(&stacks->nodes, node_key((uint32_t)record->pid, index));
        if (!node)
            break;
        uint64_t high_bits = node & KERNEL_FLAG ? ~ADDRESS_MASK : 0;
        if (!vec_push(&stacks->chain, high_bits | (node & ADDRESS_MASK)))
            return false;
        index = node >> ADDRESS_BITS & INDEX_MASK;
    }
    sample->chain = stacks->chain.items;
    sample->chain_count = stacks->chain.count;
    sample->stack_id = 0;
    return true;
}

/* The layout of a set of CPUs, which perf stores in one of three forms. */
#include "records/layout.h"

enum { AS_LIST, AS_MASK, AS_RANGE };
enum { ANY_CPU = UINT16_MAX };

static int32_t *new_cpus(struct walk *walk, size_t *count) {
    return walk_items(walk, NULL, count, sizeof(int32_t));
}

static int32_t *decode_list(struct walk *walk, size_t *count) {
    walk_count(walk, count, sizeof(uint16_t), sizeof(uint16_t));
    int32_t *cpus = new_cpus(walk, count);
    for (size_t i = 0; i < *count; i++) {
        uint16_t cpu = cursor_u16(&walk->cursor);
        cpus[i] = cpu == ANY_CPU ? -1 : cpu;
    }
    return cpus;
}

/* Counts the bits of a mask, and notes their numbers if there is a place for them. */
static size_t list_bits(struct cursor mask, unsigned word_size, int32_t *cpus) {
    size_t count = 0;
    for (int32_t first = 0; cursor_left(&mask); first += (int32_t)word_size * 8)
        for (uint64_t word = cursor_unsigned(&mask, word_size); word; word &= word - 1, count++)
            if (cpus)
                cpus[count] = first + __builtin_ctzll(word);
    return count;
}

static int32_t *decode_mask(struct walk *walk, size_t *count) {
    struct cursor *cursor = &walk->cursor;
    uint64_t words = cursor_u16(cursor);
    unsigned word_size = cursor_u16(cursor);
    if (word_size == sizeof(uint64_t))
        cursor_skip(cursor, sizeof(uint32_t));
    else if (word_size != sizeof(uint32_t))
        cursor_fail(cursor);
    struct cursor mask = cursor_slice(cursor, words * word_size);
    *count = list_bits(mask, word_size, NULL);
    int32_t *cpus = new_cpus(walk, count);
    list_bits(mask, word_size, cpus);
    return cpus;
}

static int32_t *decode_range(struct walk *walk, size_t *count) {
    bool has_any = cursor_u8(&walk->cursor);
    cursor_skip(&walk->cursor, 1);
    int32_t first = cursor_u16(&walk->cursor);
    int32_t last = cursor_u16(&walk->cursor);
    *count = has_any + MAX(last - first + 1, 0);
    int32_t *cpus = new_cpus(walk, count);
    for (size_t i = 0; i < *count; i++)
        cpus[i] = has_any && i == 0 ? -1 : first++;
    return cpus;
}

static const int32_t *decode_cpus(struct walk *walk, size_t *count) {
    switch (cursor_u16(&walk->cursor)) {
    case AS_LIST:
        return decode_list(walk, count);
    case AS_MASK:
        return decode_mask(walk, count);
    case AS_RANGE:
        return decode_range(walk, count);
    default:
        cursor_fail(&walk->cursor);
        return NULL;
    }
}

void walk_cpus(struct walk *walk, const int32_t **cpus, size_t *count) {
    if (walk->direction == DECODING) {
        *cpus = decode_cpus(walk, count);
        return;
    }
    walk_value(walk, NULL, AS_LIST, sizeof(uint16_t), DECIMAL);
    walk_count(walk, count, sizeof(uint16_t), sizeof(uint16_t));
    walk_begin_list(walk, "cpus");
    for (size_t i = 0; i < *count; i++) {
        if ((*cpus)[i] < -1 || (*cpus)[i] >= ANY_CPU)
            walk->problem = "a CPU's number does not fit in 16 bits";
        walk_value(walk, LIST_ITEM, (*cpus)[i], sizeof(uint16_t), SIGNED);
    }
    walk_end_list(walk);
    walk_align(walk, WORD_SIZE);
}

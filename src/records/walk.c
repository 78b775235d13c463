#include "records/walk.h"

enum { WORD_BITS = 64 };

static void encode_number(struct walk *walk, uint64_t value, size_t size) {
    if (size == 8)
        out_u64(walk->out, value);
    else if (size == 4)
        out_u32(walk->out, (uint32_t)value);
    else if (size == 2)
        out_u16(walk->out, (uint16_t)value);
    else
        out_char(walk->out, (char)value);
}

void walk_emit(struct walk *walk, const char *name, uint64_t value, size_t size, enum style style) {
    if (walk->direction == ENCODING)
        encode_number(walk, value, size);
    else if (name)
        describe_number(walk->describer, *name ? name : NULL, value, style);
}

static void *allocate(struct walk *walk, size_t count, size_t item_size) {
    void *memory = arena_alloc(walk->arena, count, item_size);
    if (!memory) {
        walk->out_of_memory = true;
        cursor_fail(&walk->cursor);
    }
    return memory;
}

void *walk_items(struct walk *walk, const void *items, size_t *count, size_t item_size) {
    if (walk->direction != DECODING)
        return (void *)items;
    void *memory = *count ? allocate(walk, *count, item_size) : NULL;
    if (!memory)
        *count = 0;
    return memory;
}

bool walk_next_item(struct walk *walk, const char *name, bool is_first, bool is_past_last) {
    if (walk->direction != DESCRIBING)
        return !is_past_last;
    if (is_first)
        describe_begin_list(walk->describer, name);
    else
        describe_end_group(walk->describer);
    if (is_past_last)
        describe_end_list(walk->describer);
    else
        describe_begin_group(walk->describer, NULL);
    return !is_past_last;
}

static const uint64_t *decode_words(struct walk *walk, size_t count) {
    struct cursor *cursor = &walk->cursor;
    if (!count || !cursor_expect(cursor, count, WORD_SIZE))
        return NULL;
    bool aligned = (uintptr_t)(cursor->bytes + cursor->at) % _Alignof(uint64_t) == 0;
    if (aligned && cursor->big_endian == HOST_BIG_ENDIAN)
        return (const void *)cursor_bytes(cursor, count * WORD_SIZE);

    uint64_t *words = allocate(walk, count, WORD_SIZE);
    for (size_t i = 0; words && i < count; i++)
        words[i] = cursor_u64(cursor);
    return words;
}

static void encode_words(struct out *out, const uint64_t *words, size_t count) {
    if (!words)
        out_repeat(out, 0, count * WORD_SIZE);
    else if (out->big_endian == HOST_BIG_ENDIAN)
        out_bytes(out, words, count * WORD_SIZE);
    else
        for (size_t i = 0; i < count; i++)
            out_u64(out, words[i]);
}

void walk_words(struct walk *walk, const char *name, const uint64_t **words, size_t count,
                enum style style) {
    if (walk->direction == DECODING) {
        *words = decode_words(walk, count);
    } else if (walk->direction == ENCODING) {
        encode_words(walk->out, *words, count);
    } else if (name) {
        describe_begin_list(walk->describer, name);
        for (size_t i = 0; *words && i < count; i++)
            describe_number(walk->describer, NULL, (*words)[i], style);
        describe_end_list(walk->describer);
    }
}

void walk_bytes(struct walk *walk, const char *name, const uint8_t **bytes, size_t size) {
    if (walk->direction == DECODING)
        *bytes = cursor_bytes(&walk->cursor, size);
    else if (!*bytes)
        walk_padding(walk, size);
    else if (walk->direction == ENCODING)
        out_bytes(walk->out, *bytes, size);
    else if (name && size)
        describe_bytes(walk->describer, name, *bytes, size);
}

void walk_padding(struct walk *walk, uint64_t size) {
    if (walk->direction == DECODING)
        cursor_skip(&walk->cursor, size);
    else if (walk->direction == ENCODING)
        out_repeat(walk->out, 0, size);
}

void walk_align(struct walk *walk, size_t alignment) {
    struct cursor *cursor = &walk->cursor;
    if (walk->direction == DECODING) {
        cursor_seek(cursor, MIN(align_up(cursor->at, alignment), cursor->size));
    } else if (walk->direction == ENCODING) {
        size_t size = walk->out->size - walk->start;
        walk_padding(walk, align_up(size, alignment) - size);
    }
}

void walk_text(struct walk *walk, const char *name, const char **text) {
    if (walk->direction != DECODING) {
        walk_text_field(walk, name, text, align_up((*text ? strlen(*text) : 0) + 1, WORD_SIZE));
        return;
    }
    /* hiperf leaves the padding out, and old perf the NUL of a name that ends its record. */
    struct cursor *cursor = &walk->cursor;
    size_t length = strnlen((const char *)cursor->bytes + cursor->at, cursor_left(cursor));
    size_t padded = align_up(length + 1, WORD_SIZE);
    walk_text_field(walk, name, text, MIN(padded, cursor_left(cursor)));
}

static const char *decode_text_field(struct walk *walk, size_t size) {
    struct span span = cursor_padded_text(&walk->cursor, size);
    if (span.length < size)
        return span.start;
    char *copy = allocate(walk, span.length + 1, 1);
    return copy ? memcpy(copy, span.start, span.length) : "";
}

void walk_text_field(struct walk *walk, const char *name, const char **text, size_t size) {
    const char *shown = *text ? *text : "";
    if (walk->direction == DECODING) {
        *text = decode_text_field(walk, size);
    } else if (walk->direction == DESCRIBING) {
        describe_text(walk->describer, name, shown);
    } else if (strlen(shown) > size) {
        walk->problem = "a name is longer than its field";
    } else {
        out_text(walk->out, shown);
        out_repeat(walk->out, 0, size - strlen(shown));
    }
}

/* Reverses the order of a word's fields, but not of the bits within each. */
static uint64_t mirror_fields(uint64_t word, const uint8_t *widths, bool to_top) {
    uint64_t mirrored = 0;
    for (unsigned low = 0, width; low < WORD_BITS; low += width) {
        width = *widths ? *widths++ : 1;
        unsigned high = WORD_BITS - low - width;
        uint64_t mask = (UINT64_C(1) << width) - 1;
        mirrored |= to_top ? (word >> low & mask) << high : (word >> high & mask) << low;
    }
    return mirrored;
}

void walk_bit_fields(struct walk *walk, const char *name, uint64_t *word, const uint8_t *widths) {
    if (walk->direction == DECODING && walk->cursor.big_endian)
        *word = mirror_fields(cursor_u64(&walk->cursor), widths, false);
    else if (walk->direction == ENCODING && walk->out->big_endian)
        out_u64(walk->out, mirror_fields(*word, widths, true));
    else
        walk_number(walk, name, *word, HEX);
}

void walk_begin_group(struct walk *walk, const char *name) {
    if (walk->direction == DESCRIBING)
        describe_begin_group(walk->describer, name);
}

void walk_end_group(struct walk *walk) {
    if (walk->direction == DESCRIBING)
        describe_end_group(walk->describer);
}

void walk_begin_list(struct walk *walk, const char *name) {
    if (walk->direction == DESCRIBING)
        describe_begin_list(walk->describer, name);
}

void walk_end_list(struct walk *walk) {
    if (walk->direction == DESCRIBING)
        describe_end_list(walk->describer);
}

void walk_build_id(struct walk *walk, perch_build_id *id) {
    char text[PERCH_BUILD_ID_TEXT_SIZE];
    if (walk->direction == DECODING)
        cursor_copy(&walk->cursor, id->bytes, sizeof id->bytes);
    else if (walk->direction == ENCODING)
        out_bytes(walk->out, id->bytes, sizeof id->bytes);
    else
        describe_text(walk->describer, "build_id", perch_build_id_format(id, text));
}

void build_id_set_size(perch_build_id *id, size_t size) {
    id->size = (uint8_t)MIN(size, sizeof id->bytes);
    memset(id->bytes + id->size, 0, sizeof id->bytes - id->size);
}

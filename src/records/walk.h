/* A layout is a function that walks over a record's fields in their stored order. Depending on the
 * walk, each step reads its field, writes it or describes it, so the three cannot disagree.
 *
 * Only a decoding walk stores through the pointers that it is given.
 */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "records/describer.h"
#include "records/event.h"

enum { WORD_SIZE = 8 };

enum direction { DECODING, ENCODING, DESCRIBING };

struct walk {
    enum direction direction;
    perch_record *record;
    const struct attr *attr; /* of the record's event */
    bool has_task;           /* the body held a pid and tid */
    const char *problem;     /* why the members cannot be encoded */

    struct cursor cursor; /* to decode from */
    struct arena *arena;  /* for what cannot be lent in place */
    bool out_of_memory;

    struct out *out; /* to encode into; it is in memory */
    size_t start;    /* of the record in it */

    struct describer *describer;
};

/* The name of a number in a list. */
#define LIST_ITEM ""

/* Encodes or describes a number of `size` bytes. One without a name is not described. */
void walk_emit(struct walk *walk, const char *name, uint64_t value, size_t size, enum style style);

/* Returns the number that was read, or else `value`. */
static inline uint64_t walk_value(struct walk *walk, const char *name, uint64_t value, size_t size,
                                  enum style style) {
    if (__builtin_expect(walk->direction == DECODING, 1))
        return cursor_unsigned(&walk->cursor, size);
    walk_emit(walk, name, value, size, style);
    return value;
}

/* Sets a member, if the walk decodes. `value` is evaluated in any case. The member may be an item
 * of an array that is const to everyone but its decoder. */
#define walk_set(walk, member, value)                                                              \
    do {                                                                                           \
        __typeof__(member) decoded = (value);                                                      \
        if ((walk)->direction == DECODING)                                                         \
            memcpy((void *)&(member), &decoded, sizeof decoded);                                   \
    } while (0)

/* A number that is stored in as many bytes as its member has. */
#define walk_number(walk, name, member, style)                                                     \
    walk_set(walk, member, walk_value(walk, name, member, sizeof(member), style))

/* Stands for this member of the struct `body`, and for its name. */
#define walk_member(walk, body, member, style) walk_number(walk, #member, (body)->member, style)

/* Checks that `count` items of `item_size` bytes can follow. Returns it, or else 0. */
static inline size_t walk_expect(struct walk *walk, uint64_t count, size_t item_size) {
    return walk->direction != DECODING || cursor_expect(&walk->cursor, count, item_size) ? count
                                                                                         : 0;
}

/* A count of `size` bytes, for items of at least `item_size` bytes. */
static inline void walk_count(struct walk *walk, size_t *count, size_t size, size_t item_size) {
    uint64_t stored = walk_value(walk, NULL, *count, size, DECIMAL);
    walk_set(walk, *count, walk_expect(walk, stored, item_size));
}

/* A count that is not stored, because the items fill the rest of the record. */
static inline void walk_count_rest(struct walk *walk, size_t *count, size_t item_size) {
    walk_set(walk, *count, cursor_left(&walk->cursor) / item_size);
}

/* Whether fields that older writers leave out are there. They are always written. */
static inline bool walk_has_more(const struct walk *walk) {
    return walk->direction != DECODING || cursor_left(&walk->cursor);
}

/* The array to walk over: a new one when decoding, else `items`. On failure *count becomes 0. */
void *walk_items(struct walk *walk, const void *items, size_t *count, size_t item_size);

/* Declares `item` as a pointer to each struct of the array member `items` in turn. */
#define walk_each(item, walk, name, items, count)                                                  \
    walk_set(walk, items, walk_items(walk, items, &(count), sizeof *(items)));                     \
    walk_each_again (item, walk, name, items, count)

/* For more members of the same structs, which are stored apart. */
#define walk_each_again(item, walk, name, items, count)                                            \
    for (__typeof__(items)(item) = (items);                                                        \
         walk_next_item(walk, name, (item) == (items), !(count) || (item) == (items) + (count));   \
         (item)++)

bool walk_next_item(struct walk *walk, const char *name, bool is_first, bool is_past_last);

void walk_words(struct walk *walk, const char *name, const uint64_t **words, size_t count,
                enum style style);
void walk_bytes(struct walk *walk, const char *name, const uint8_t **bytes, size_t size);
void walk_padding(struct walk *walk, uint64_t size);

/* Pads the record to a multiple of `alignment`. A decoder does not insist on it. */
void walk_align(struct walk *walk, size_t alignment);

/* A string with its NUL, padded to a multiple of 8 bytes. */
void walk_text(struct walk *walk, const char *name, const char **text);

/* A string in a field of `size` bytes, which it may fill. */
void walk_text_field(struct walk *walk, const char *name, const char **text, size_t size);

/* A word of C bit fields, which a big-endian compiler lays out from the top. `widths` lists them
 * and ends with 0; single bits follow. */
void walk_bit_fields(struct walk *walk, const char *name, uint64_t *word, const uint8_t *widths);

/* The record's own pid and tid. */
static inline void walk_task(struct walk *walk) {
    walk_member(walk, walk->record, pid, SIGNED);
    walk_member(walk, walk->record, tid, SIGNED);
    walk_set(walk, walk->record->known, walk->record->known | PERF_SAMPLE_TID);
    walk->has_task = true;
}

/* These shape a description, and do nothing otherwise. */
void walk_begin_group(struct walk *walk, const char *name);
void walk_end_group(struct walk *walk);
void walk_begin_list(struct walk *walk, const char *name);
void walk_end_list(struct walk *walk);

/* The 20 bytes of a build id. Its size is stored elsewhere, and set afterwards. */
void walk_build_id(struct walk *walk, perch_build_id *id);
void build_id_set_size(perch_build_id *id, size_t size);

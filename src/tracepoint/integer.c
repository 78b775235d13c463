#include "tracepoint/integer.h"

#include "base/macros.h"

static const struct {
    const char *word;
    struct integer_type type;
} sized_words[] = {
    {"char", {1, true}},      {"short", {2, true}},     {"bool", {1, false}},
    {"_Bool", {1, false}},    {"uint", {4, false}},     {"u8", {1, false}},
    {"u16", {2, false}},      {"u32", {4, false}},      {"u64", {8, false}},
    {"s8", {1, true}},        {"s16", {2, true}},       {"s32", {4, true}},
    {"s64", {8, true}},       {"uint8_t", {1, false}},  {"uint16_t", {2, false}},
    {"uint32_t", {4, false}}, {"uint64_t", {8, false}}, {"int8_t", {1, true}},
    {"int16_t", {2, true}},   {"int32_t", {4, true}},   {"int64_t", {8, true}},
};

static bool add_sized_word(struct type_name *name, struct span word) {
    /* The kernel spells u32 as __u32 where user space may see it. */
    if (word.length > 2 && memcmp(word.start, "__", 2) == 0)
        word = (struct span){word.start + 2, word.length - 2};
    for (size_t i = 0; i < COUNT_OF(sized_words); i++)
        if (span_equals(word, sized_words[i].word)) {
            name->named = sized_words[i].type;
            name->is_char = span_equals(word, "char");
            name->is_bool = span_equals(word, "bool") || span_equals(word, "_Bool");
            return true;
        }
    return false;
}

bool type_name_add(struct type_name *name, struct span word) {
    if (span_equals(word, "long")) {
        name->longs++;
    } else if (span_equals(word, "unsigned")) {
        name->is_unsigned = true;
    } else if (span_equals(word, "signed")) {
        name->is_signed = true;
    } else if (span_equals(word, "float") || span_equals(word, "double")) {
        name->is_float = name->is_foreign = true;
    } else if (span_equals(word, "struct") || span_equals(word, "union")) {
        name->is_struct = name->is_foreign = true;
    } else if (span_equals(word, "void") || span_equals(word, "enum")) {
        name->is_foreign = true;
    } else if (!span_equals(word, "int") && !span_equals(word, "const") &&
               !span_equals(word, "volatile") && !add_sized_word(name, word)) {
        name->is_foreign = true;
        return false;
    }
    return true;
}

struct integer_type type_name_resolve(const struct type_name *name, unsigned long_size) {
    if (name->is_foreign)
        return (struct integer_type){0};
    struct integer_type type = name->named.size ? name->named : TYPE_INT;
    if (name->longs)
        type.size = name->longs > 1 ? 8 : (uint8_t)long_size;
    if (name->is_unsigned)
        type.is_signed = false;
    return type;
}

/* C expressions over a tracepoint's fields, as trees with their types known and their constants
 * folded. A tree never changes once it is built. */
#pragma once

#include "base/out.h"
#include "tracepoint/format.h"

enum node_kind {
    /* Numbers */
    NODE_NUMBER,
    NODE_LOAD,   /* from the offset `number` in the raw data */
    NODE_LENGTH, /* of `first`, in bytes */
    NODE_INDEX,  /* first[second] */
    NODE_CAST,
    NODE_SWAP,       /* the bytes of `first` */
    NODE_ARITHMETIC, /* first OPERATOR second; so are the unary operators and the comparisons */
    NODE_AND,
    NODE_OR,
    NODE_TEXT_EQUAL,
    NODE_TEXT_MATCH,

    /* A number or bytes */
    NODE_CHOICE,      /* first ? second : third */
    NODE_EVENT_FIELD, /* named `text`, and sought in each EventHeader event */
    NODE_ABSENT,      /* a field that this tracepoint lacks */

    /* Bytes */
    NODE_STRING,
    NODE_FIELD, /* its type is that of an element */

    /* The kernel's helpers, which make text out of `first` */
    NODE_FLAGS,      /* with `names`, and `text` between them */
    NODE_SYMBOLIC,   /* with `names` */
    NODE_HEX,        /* `second` bytes, with `text` between them */
    NODE_ARRAY,      /* `second` elements of `third` bytes each */
    NODE_BITMASK,    /* as groups of hex digits */
    NODE_CPU_RANGES, /* a bit mask as "0-3,8" */
};

enum operator_kind {
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_REMAINDER,
    OP_ADD,
    OP_SUBTRACT,
    OP_BIT_AND,
    OP_BIT_XOR,
    OP_BIT_OR,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_LESS, /* the comparisons start here */
    OP_LESS_OR_EQUAL,
    OP_GREATER,
    OP_GREATER_OR_EQUAL,
    OP_EQUAL,
    OP_UNEQUAL,
    OP_MATCH, /* these three have node kinds of their own */
    OP_AND,
    OP_OR,
};

struct named_value {
    uint64_t value;
    struct span name;
};

struct node {
    enum node_kind kind;
    enum operator_kind operation;
    struct integer_type type;
    struct integer_type operand_type; /* to which arithmetic converts both sides */
    bool is_number, has_bytes;        /* the uses that it allows, besides being printed */
    /* It rests on a kernel variable or enumerator, which the format gives no value for. */
    bool is_unknown;
    unsigned height;
    const struct node *first, *second, *third;
    uint64_t number;
    struct span text; /* a NUL follows it */
    const struct field *field;
    const struct named_value *names;
    size_t name_count;
};

/* Bounds the recursion of everything that builds or follows a tree. */
enum { EXPRESSION_DEPTH_LIMIT = 200 };

enum fault { FAULT_NONE, FAULT_MISSING, FAULT_DIVISION_BY_ZERO };

/* One sample under evaluation. A fault sticks until the caller clears it. */
struct evaluation {
    const perch_format *format;
    struct cursor raw;
    enum fault fault;
};

static inline struct evaluation evaluation_of(const perch_format *format, const uint8_t *raw,
                                              size_t raw_size) {
    return (struct evaluation){format, cursor_over(raw, raw_size, format->big_endian), FAULT_NONE};
}

uint64_t evaluate_operation(const struct node *node, struct evaluation *sample);

/* For a node that is_number. Most are plain loads, which cost no call. */
static inline uint64_t evaluate(const struct node *node, struct evaluation *sample) {
    if (node->kind != NODE_LOAD)
        return evaluate_operation(node, sample);
    struct cursor raw = sample->raw;
    cursor_skip(&raw, node->number);
    uint64_t value = node->type.size == sizeof value
                         ? cursor_u64(&raw)
                         : integer_convert(cursor_unsigned(&raw, node->type.size), node->type);
    if (raw.failed)
        sample->fault = FAULT_MISSING;
    return value;
}

/* For a node that has_bytes. */
struct cursor evaluate_bytes(const struct node *node, struct evaluation *sample);

/* Follows NODE_CHOICE to the branch that is taken. */
const struct node *evaluate_choices(const struct node *node, struct evaluation *sample);

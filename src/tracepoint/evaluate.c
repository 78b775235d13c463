#include <fnmatch.h>

#include "tracepoint/expression.h"
#include "tracepoint/value.h"
#include "tracepoint/walk.h"

static uint64_t fault(struct evaluation *sample, enum fault kind) {
    if (!sample->fault)
        sample->fault = kind;
    return 0;
}

static uint64_t divide(const struct node *node, uint64_t left, uint64_t right,
                       struct evaluation *sample) {
    bool wants_quotient = node->operation == OP_DIVIDE;
    if (right == 0)
        return fault(sample, FAULT_DIVISION_BY_ZERO);
    if (!node->operand_type.is_signed)
        return wants_quotient ? left / right : left % right;
    if ((int64_t)right == -1) /* the processor would trap on the least number */
        return wants_quotient ? -left : 0;
    return (uint64_t)(wants_quotient ? (int64_t)left / (int64_t)right
                                     : (int64_t)left % (int64_t)right);
}

static uint64_t shift_right(uint64_t value, uint64_t count, bool is_signed) {
    if (is_signed)
        return (uint64_t)((int64_t)value >> MIN(count, 63));
    return count < 64 ? value >> count : 0;
}

static uint64_t calculate(const struct node *node, struct evaluation *sample) {
    struct integer_type type = node->operand_type;
    uint64_t left = integer_convert(evaluate(node->first, sample), type);
    uint64_t right = integer_convert(evaluate(node->second, sample), type);
    int order = type.is_signed ? COMPARE((int64_t)left, (int64_t)right) : COMPARE(left, right);
    switch (node->operation) {
    case OP_MULTIPLY:
        return left * right;
    case OP_ADD:
        return left + right;
    case OP_SUBTRACT:
        return left - right;
    case OP_BIT_AND:
        return left & right;
    case OP_BIT_XOR:
        return left ^ right;
    case OP_BIT_OR:
        return left | right;
    case OP_SHIFT_LEFT:
        return right < 64 ? left << right : 0;
    case OP_SHIFT_RIGHT:
        return shift_right(left, right, type.is_signed);
    case OP_LESS:
        return order < 0;
    case OP_LESS_OR_EQUAL:
        return order <= 0;
    case OP_GREATER:
        return order > 0;
    case OP_GREATER_OR_EQUAL:
        return order >= 0;
    case OP_EQUAL:
        return order == 0;
    case OP_UNEQUAL:
        return order != 0;
    default:
        return divide(node, left, right, sample);
    }
}

/* Either side can settle the answer, even if the other has a fault. So `a == 1 || b == 2` finds
 * the samples of two tracepoints that each have one of the fields. */
static bool decide(const struct node *node, bool settling, struct evaluation *sample) {
    struct evaluation left = *sample, right = *sample;
    left.fault = right.fault = FAULT_NONE;
    if ((evaluate(node->first, &left) != 0) == settling && !left.fault)
        return settling;
    if ((evaluate(node->second, &right) != 0) == settling && !right.fault)
        return settling;
    fault(sample, left.fault ? left.fault : right.fault);
    return !settling;
}

static bool find_event_field(const struct node *node, const struct evaluation *sample,
                             perch_field_value *value) {
    const struct cursor *raw = &sample->raw;
    return walk_find(sample->format, raw->bytes, raw->size, node->text, value) ||
           perch_field_read((const perch_field *)node->field, raw->bytes, raw->size, value);
}

static uint64_t read_element(const struct node *node, struct evaluation *sample) {
    struct cursor array = evaluate_bytes(node->first, sample);
    uint64_t index = evaluate(node->second, sample);
    if (cursor_expect(&array, index, node->type.size))
        cursor_skip(&array, index * node->type.size);
    uint64_t value = cursor_unsigned(&array, node->type.size);
    return array.failed ? fault(sample, FAULT_MISSING) : value;
}

const struct node *evaluate_choices(const struct node *node, struct evaluation *sample) {
    while (node->kind == NODE_CHOICE)
        node = evaluate(node->first, sample) ? node->second : node->third;
    return node;
}

struct cursor evaluate_bytes(const struct node *node, struct evaluation *sample) {
    node = evaluate_choices(node, sample);
    struct cursor bytes = cursor_over(node->text.start, node->text.length, false);
    perch_field_value value;
    if (node->kind == NODE_FIELD)
        bytes = field_bytes(node->field, sample->raw.bytes, sample->raw.size);
    else if (node->kind == NODE_EVENT_FIELD && find_event_field(node, sample, &value))
        bytes = cursor_over(value.bytes, value.size, value.big_endian);
    else if (node->kind != NODE_STRING)
        cursor_fail(&bytes);
    if (bytes.failed)
        fault(sample, FAULT_MISSING);
    return bytes;
}

/* An EventHeader value is compared as it is shown, which covers UTF-16, UUIDs and addresses. */
static struct span evaluate_text(const struct node *node, struct evaluation *sample,
                                 struct out *scratch) {
    perch_field_value value;
    if (node->kind == NODE_EVENT_FIELD && find_event_field(node, sample, &value) &&
        (value.type != PERCH_TYPE_TEXT || value.unit != 1)) {
        value_write(&value, 0, scratch);
        return (struct span){scratch->size ? scratch->bytes : "", scratch->size};
    }
    struct cursor bytes = evaluate_bytes(node, sample);
    return cursor_padded_text(&bytes, cursor_left(&bytes));
}

static bool compare_texts(const struct node *node, struct evaluation *sample) {
    AUTO_OUT struct out left_scratch = out_to_memory();
    AUTO_OUT struct out right_scratch = out_to_memory();
    struct span left = evaluate_text(node->first, sample, &left_scratch);
    struct span right = evaluate_text(node->second, sample, &right_scratch);
    if (node->kind == NODE_TEXT_EQUAL)
        return left.length == right.length && memcmp(left.start, right.start, left.length) == 0;

    /* A pattern is a string of the expression, so only the field needs a NUL added. */
    out_bytes(&right_scratch, left.start, left.length);
    const char *text = out_string(&right_scratch);
    return text && fnmatch(right.start, text, 0) == 0;
}

static uint64_t operate(const struct node *node, struct evaluation *sample) {
    perch_field_value value;
    switch (node->kind) {
    case NODE_NUMBER:
        return node->number;
    case NODE_LENGTH:
        return evaluate_bytes(node->first, sample).size;
    case NODE_INDEX:
        return read_element(node, sample);
    case NODE_CAST:
        return evaluate(node->first, sample);
    case NODE_SWAP:
        return __builtin_bswap64(evaluate(node->first, sample)) >> (64 - 8 * node->type.size);
    case NODE_ARITHMETIC:
        return calculate(node, sample);
    case NODE_AND:
    case NODE_OR:
        return decide(node, node->kind == NODE_OR, sample);
    case NODE_TEXT_EQUAL:
    case NODE_TEXT_MATCH:
        return compare_texts(node, sample);
    case NODE_CHOICE:
        return evaluate(evaluate(node->first, sample) ? node->second : node->third, sample);
    case NODE_EVENT_FIELD:
        if (find_event_field(node, sample, &value) && value_is_integer(&value))
            return value.number;
        return fault(sample, FAULT_MISSING);
    default:
        return fault(sample, FAULT_MISSING);
    }
}

uint64_t evaluate_operation(const struct node *node, struct evaluation *sample) {
    return integer_convert(operate(node, sample), node->type);
}

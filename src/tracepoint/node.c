#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "tracepoint/parser.h"

const struct node *parser_refuse(struct parser *parser, const char *format, ...) {
    if (parser->status == 0) {
        char message[256];
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(message, sizeof message, format, arguments);
        va_end(arguments);
        parser->status = fail(parser->error, PERCH_SYNTAX, "%s", message);
        parser->failed_at = parser->lexer.token.start;
    }
    return NULL;
}

void *parser_alloc(struct parser *parser, size_t count, size_t size) {
    void *memory = parser->status ? NULL : arena_alloc(parser->arena, count, size);
    if (!memory && !parser->status)
        parser->status = fail_memory(parser->error);
    return memory;
}

/* Replaces an operation on constants by its result. A division by zero stays, to be marked. */
static void fold(struct node *node) {
    struct evaluation nothing = {0};
    uint64_t number = evaluate(node, &nothing);
    if (!nothing.fault)
        *node = (struct node){.kind = NODE_NUMBER,
                              .type = node->type,
                              .is_number = true,
                              .is_unknown = node->is_unknown,
                              .number = number};
}

const struct node *node_make(struct parser *parser, struct node node) {
    if (parser->status)
        return NULL;
    const struct node *operands[] = {node.first, node.second, node.third};
    bool is_constant = node.is_number && node.first;
    for (size_t i = 0; i < COUNT_OF(operands) && operands[i]; i++) {
        node.height = MAX(node.height, operands[i]->height + 1);
        node.is_unknown |= operands[i]->is_unknown;
        is_constant &= operands[i]->kind == NODE_NUMBER;
    }
    if (node.height > EXPRESSION_DEPTH_LIMIT)
        return parser_refuse(parser, "more than %d operations in a row", EXPRESSION_DEPTH_LIMIT);
    if (is_constant)
        fold(&node);
    struct node *made = parser_alloc(parser, 1, sizeof *made);
    if (made)
        *made = node;
    return made;
}

const struct node *node_number(struct parser *parser, uint64_t number, struct integer_type type) {
    return node_make(parser, (struct node){.kind = NODE_NUMBER,
                                           .type = type,
                                           .is_number = true,
                                           .number = integer_convert(number, type)});
}

static const struct node *node_load(struct parser *parser, const struct field *field,
                                    uint64_t offset, struct integer_type type) {
    return node_make(
        parser,
        (struct node){
            .kind = NODE_LOAD, .type = type, .is_number = true, .number = offset, .field = field});
}

const struct node *node_field_bytes(struct parser *parser, const struct field *field) {
    return node_make(
        parser, (struct node){
                    .kind = NODE_FIELD, .type = field->element, .has_bytes = true, .field = field});
}

const struct node *node_field(struct parser *parser, const struct field *field) {
    return field_is_scalar(field) ? node_load(parser, field, field->public.offset, field->element)
                                  : node_field_bytes(parser, field);
}

const struct node *need_number(struct parser *parser, const struct node *node) {
    if (!node || node->is_number)
        return node;
    if (node->kind == NODE_FIELD)
        return parser_refuse(parser, "%s is %s, not a number", node->field->public.name,
                             node->field->public.type == PERCH_TYPE_TEXT ? "text" : "an array");
    return parser_refuse(parser, "a text stands where a number is needed");
}

const struct node *need_bytes(struct parser *parser, const struct node *node) {
    if (!node || node->has_bytes)
        return node;
    return parser_refuse(parser, "%s is a number, not text or an array",
                         node->kind == NODE_LOAD ? node->field->public.name : "this");
}

/* C's integer promotion. A filter counts in 64 bits, so that `size * 4096` cannot wrap. */
static struct integer_type promote(const struct parser *parser, struct integer_type type) {
    struct integer_type least = parser->is_filter ? TYPE_INT64 : TYPE_INT;
    return type.size < least.size ? least : type;
}

static struct integer_type common_type(const struct parser *parser, const struct node *left,
                                       const struct node *right) {
    struct integer_type one = promote(parser, left->type), other = promote(parser, right->type);
    if (one.size != other.size)
        return one.size > other.size ? one : other;
    return (struct integer_type){one.size, one.is_signed && other.is_signed};
}

static const struct node *node_test(struct parser *parser, enum node_kind kind,
                                    const struct node *left, const struct node *right) {
    return node_make(
        parser,
        (struct node){
            .kind = kind, .type = TYPE_INT, .is_number = true, .first = left, .second = right});
}

static bool is_only_text(const struct node *node) {
    return !node->is_number &&
           (node->kind != NODE_FIELD || node->field->public.type == PERCH_TYPE_TEXT);
}

static const struct node *compare_texts(struct parser *parser, enum operator_kind operation,
                                        const struct node *left, const struct node *right) {
    if (operation == OP_MATCH && right->kind != NODE_STRING)
        return parser_refuse(parser, "~ needs a pattern in quotes after it");
    if (left->kind == NODE_FIELD && !right->has_bytes)
        return need_number(parser, left);
    enum node_kind kind = operation == OP_MATCH ? NODE_TEXT_MATCH : NODE_TEXT_EQUAL;
    const struct node *test =
        node_test(parser, kind, need_bytes(parser, left), need_bytes(parser, right));
    return operation == OP_UNEQUAL
               ? node_binary(parser, OP_EQUAL, test, node_number(parser, 0, TYPE_INT))
               : test;
}

const struct node *node_binary(struct parser *parser, enum operator_kind operation,
                               const struct node *left, const struct node *right) {
    if (parser->status)
        return NULL;
    bool is_equality = operation == OP_EQUAL || operation == OP_UNEQUAL;
    if (operation == OP_MATCH ||
        (parser->is_filter && is_equality && (is_only_text(left) || is_only_text(right))))
        return compare_texts(parser, operation, left, right);
    if (!need_number(parser, left) || !need_number(parser, right))
        return NULL;
    if (operation == OP_AND || operation == OP_OR)
        return node_test(parser, operation == OP_AND ? NODE_AND : NODE_OR, left, right);

    bool is_shift = operation == OP_SHIFT_LEFT || operation == OP_SHIFT_RIGHT;
    struct integer_type type = common_type(parser, left, is_shift ? left : right);
    return node_make(parser, (struct node){.kind = NODE_ARITHMETIC,
                                           .operation = operation,
                                           .type = operation >= OP_LESS ? TYPE_INT : type,
                                           .operand_type = type,
                                           .is_number = true,
                                           .first = left,
                                           .second = right});
}

const struct node *node_choice(struct parser *parser, const struct node *condition,
                               const struct node *if_true, const struct node *if_false) {
    if (!need_number(parser, condition) || parser->status)
        return NULL;
    return node_make(parser, (struct node){.kind = NODE_CHOICE,
                                           .type = common_type(parser, if_true, if_false),
                                           .is_number = if_true->is_number && if_false->is_number,
                                           .has_bytes = if_true->has_bytes && if_false->has_bytes,
                                           .first = condition,
                                           .second = if_true,
                                           .third = if_false});
}

const struct node *node_index(struct parser *parser, const struct node *array,
                              const struct node *index) {
    if (!need_bytes(parser, array) || !need_number(parser, index) || array->kind == NODE_ABSENT)
        return parser->status ? NULL : array;
    const struct field *field = array->kind == NODE_FIELD ? array->field : NULL;
    if (!field)
        return parser_refuse(parser, "only an array of a tracepoint's format has an index");
    if (field->place == PLACE_FIXED && index->kind == NODE_NUMBER &&
        index->number < field->public.size / array->type.size)
        return node_load(parser, field, field->public.offset + index->number * array->type.size,
                         array->type);
    return node_make(parser, (struct node){.kind = NODE_INDEX,
                                           .type = array->type,
                                           .is_number = true,
                                           .first = array,
                                           .second = index});
}

const struct node *node_cast(struct parser *parser, const struct node *operand,
                             struct integer_type type) {
    if (!need_number(parser, operand))
        return NULL;
    if (operand->kind == NODE_LOAD && operand->type.size == type.size)
        return node_load(parser, operand->field, operand->number, type);
    return node_make(
        parser,
        (struct node){.kind = NODE_CAST, .type = type, .is_number = true, .first = operand});
}

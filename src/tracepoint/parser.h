/* Building expression trees from text.
 *
 * The first failure sticks. A function that returns a node gives NULL from then on and accepts NULL
 * for a node, so that only the outermost caller needs to check.
 */
#pragma once

#include "tracepoint/expression.h"
#include "tracepoint/lexer.h"

struct parser {
    struct lexer lexer;
    const perch_format *format; /* NULL for a filter that is only checked: it has no fields */
    /* A filter names fields without REC->, and compares texts. */
    bool is_filter;
    struct arena *arena; /* owns the nodes */
    unsigned depth;
    int status;
    perch_error *error;
    const char *failed_at;
};

/* parser.c: the grammar */

/* Stops before a comma. */
const struct node *parse_expression(struct parser *parser);

/* A comma, and the expression after it. */
const struct node *parse_next_argument(struct parser *parser);

/* One quoted token, or several in a row. */
const struct node *parse_string(struct parser *parser);
const struct node *parse_field_name(struct parser *parser);
bool parser_expect(struct parser *parser, const char *token);

/* Says that the token at hand is not what was wanted. */
const struct node *parser_refuse_token(struct parser *parser, const char *wanted);

/* calls.c: the functions and macros of the kernel. The lexer stands after the parenthesis. */
const struct node *parse_call(struct parser *parser, struct span name);

/* node.c: types and constant folding */

const struct node *parser_refuse(struct parser *parser, const char *format, ...) PRINTF_LIKE(2);
void *parser_alloc(struct parser *parser, size_t count, size_t size);

/* Copies a node into the arena, or the constant that it comes to. */
const struct node *node_make(struct parser *parser, struct node node);
const struct node *node_number(struct parser *parser, uint64_t number, struct integer_type type);

/* The field as a number if it is one, or else its bytes. */
const struct node *node_field(struct parser *parser, const struct field *field);
const struct node *node_field_bytes(struct parser *parser, const struct field *field);
const struct node *node_binary(struct parser *parser, enum operator_kind operation,
                               const struct node *left, const struct node *right);
const struct node *node_choice(struct parser *parser, const struct node *condition,
                               const struct node *if_true, const struct node *if_false);
const struct node *node_index(struct parser *parser, const struct node *array,
                              const struct node *index);
const struct node *node_cast(struct parser *parser, const struct node *operand,
                             struct integer_type type);

/* These return the node, or fail if it has no such use. */
const struct node *need_number(struct parser *parser, const struct node *node);
const struct node *need_bytes(struct parser *parser, const struct node *node);

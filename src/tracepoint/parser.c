#include "tracepoint/parser.h"

static const struct binary_operator {
    const char *token;
    enum operator_kind operation;
    unsigned precedence;
} binary_operators[] = {
    {"||", OP_OR, 1},         {"&&", OP_AND, 2},
    {"|", OP_BIT_OR, 3},      {"^", OP_BIT_XOR, 4},
    {"&", OP_BIT_AND, 5},     {"==", OP_EQUAL, 6},
    {"!=", OP_UNEQUAL, 6},    {"~", OP_MATCH, 6}, /* as in the kernel's own filters */
    {"<", OP_LESS, 7},        {"<=", OP_LESS_OR_EQUAL, 7},
    {">", OP_GREATER, 7},     {">=", OP_GREATER_OR_EQUAL, 7},
    {"<<", OP_SHIFT_LEFT, 8}, {">>", OP_SHIFT_RIGHT, 8},
    {"+", OP_ADD, 9},         {"-", OP_SUBTRACT, 9},
    {"*", OP_MULTIPLY, 10},   {"/", OP_DIVIDE, 10},
    {"%", OP_REMAINDER, 10},
};

enum { QUOTED_TOKEN_LIMIT = 40 };

static const struct node *parse_unary(struct parser *parser);

static unsigned long_size(const struct parser *parser) {
    return parser->format ? parser->format->long_size : sizeof(uint64_t);
}

const struct node *parser_refuse_token(struct parser *parser, const char *wanted) {
    const struct lexer *lexer = &parser->lexer;
    if (lexer->kind == TOKEN_END)
        return parser_refuse(parser, "expected %s at the end", wanted);
    if (lexer->kind == TOKEN_UNCLOSED)
        return parser_refuse(parser, "a quotation mark is not closed");
    if (lexer_at(lexer, "="))
        return parser_refuse(parser, "write == to compare");
    return parser_refuse(parser, "expected %s, not %.*s", wanted,
                         (int)MIN(lexer->token.length, QUOTED_TOKEN_LIMIT), lexer->token.start);
}

bool parser_expect(struct parser *parser, const char *token) {
    if (!lexer_take(&parser->lexer, token))
        parser_refuse_token(parser, token);
    return parser->status == 0;
}

/* Literals */

static bool read_octal(struct span digits, uint64_t *number) {
    *number = 0;
    for (size_t i = 0; i < digits.length; i++) {
        if (digits.start[i] < '0' || digits.start[i] > '7' || *number >> 61)
            return false;
        *number = *number * 8 + (uint64_t)(digits.start[i] - '0');
    }
    return true;
}

static const struct node *parse_number(struct parser *parser) {
    struct span digits = parser->lexer.token;
    struct type_name suffix = {0};
    for (char last; (last = digits.start[digits.length - 1] | 0x20) == 'u' || last == 'l';) {
        suffix.is_unsigned |= last == 'u';
        suffix.longs += last == 'l';
        digits.length--;
    }
    bool is_decimal = digits.start[0] != '0';
    bool is_hex = !is_decimal && digits.length > 1 && (digits.start[1] | 0x20) == 'x';
    uint64_t number;
    if (!(is_decimal || is_hex ? span_to_number(digits, &number) : read_octal(digits, &number)))
        return parser_refuse_token(parser, "a whole number of at most 64 bits");
    lexer_advance(&parser->lexer);

    /* As in C, it gets the first type that holds it. */
    struct integer_type type = type_name_resolve(&suffix, long_size(parser));
    if (number > (is_decimal && type.is_signed ? INT32_MAX : UINT32_MAX))
        type.size = sizeof(uint64_t);
    type.is_signed &= number >> (8 * type.size - 1) == 0;
    return node_number(parser, number, type);
}

const struct node *parse_string(struct parser *parser) {
    size_t room = 0, length = 0;
    for (struct lexer ahead = parser->lexer; ahead.kind == TOKEN_QUOTED; lexer_advance(&ahead))
        room += ahead.token.length;
    if (!room)
        return parser_refuse_token(parser, "a string");
    char *text = parser_alloc(parser, room, 1);
    for (; text && parser->lexer.kind == TOKEN_QUOTED; lexer_advance(&parser->lexer))
        length += unquote(parser->lexer.token, text + length);
    return node_make(parser,
                     (struct node){.kind = NODE_STRING, .has_bytes = true, .text = {text, length}});
}

/* A shell user writes 'bash' for a text, where the kernel writes 'R' for a number. */
static const struct node *parse_quoted(struct parser *parser) {
    bool is_character = !parser->is_filter && parser->lexer.token.start[0] == '\'';
    const struct node *string = parse_string(parser);
    if (!string || !is_character || string->text.length != 1)
        return string;
    return node_number(parser, (uint8_t)string->text.start[0], TYPE_INT);
}

/* Names */

const struct node *parse_field_name(struct parser *parser) {
    const struct field *field = format_find_field(parser->format, parser->lexer.token);
    if (!field)
        return parser_refuse_token(parser, "a field");
    lexer_advance(&parser->lexer);
    return node_field(parser, field);
}

/* A few formats reach the common fields by the kernel's own struct: REC->ent.pid is common_pid. */
static const struct node *parse_member(struct parser *parser) {
    if (format_find_field(parser->format, parser->lexer.token) ||
        !lexer_take(&parser->lexer, "ent"))
        return parse_field_name(parser);
    parser_expect(parser, ".");
    vec_each (field, &parser->format->fields)
        if (field->public.is_common &&
            lexer_take(&parser->lexer, field->public.name + strlen("common_")))
            return node_field(parser, field);
    return parser_refuse_token(parser, "a common field");
}

static const struct node *filter_field(struct parser *parser, struct span name) {
    const perch_format *format = parser->format;
    const struct field *field = format ? format_find_field(format, name) : NULL;
    bool is_sought = format && format->info.is_eventheader;
    if (field && (!is_sought || field->public.is_common))
        return node_field(parser, field);
    return node_make(parser, (struct node){.kind = is_sought ? NODE_EVENT_FIELD : NODE_ABSENT,
                                           .type = TYPE_INT64,
                                           .is_number = true,
                                           .has_bytes = true,
                                           .text = name,
                                           .field = field});
}

static const struct node *parse_word(struct parser *parser) {
    struct span word = parser->lexer.token;
    lexer_advance(&parser->lexer);
    if (span_equals(word, "true") || span_equals(word, "false"))
        return node_number(parser, span_equals(word, "true"), TYPE_INT);
    if (parser->is_filter)
        return filter_field(parser, word);
    if (span_equals(word, "REC"))
        return parser_expect(parser, "->") ? parse_member(parser) : NULL;
    if (lexer_take(&parser->lexer, "("))
        return parse_call(parser, word);
    /* perf takes such a name for 0, which turns `vmemmap_base + pfn` into the page's number. */
    return node_make(parser, (struct node){.kind = NODE_NUMBER,
                                           .type = TYPE_INT64,
                                           .is_number = true,
                                           .is_unknown = true});
}

/* Types */

struct written_type {
    struct integer_type integer; /* or what a pointer points at */
    bool is_pointer;
};

static bool starts_operand(const struct lexer *lexer) {
    return lexer->kind == TOKEN_WORD || lexer->kind == TOKEN_NUMBER || lexer_at(lexer, "(") ||
           lexer_at(lexer, "~") || lexer_at(lexer, "!");
}

/* Takes a type in parentheses, or nothing. We do not know the kernel's typedefs, so a lone word is
 * a type if it ends in _t or if an operand follows. */
static bool take_type(struct parser *parser, struct written_type *type) {
    struct lexer lexer = parser->lexer;
    if (parser->is_filter || !lexer_take(&lexer, "(") || lexer.kind != TOKEN_WORD)
        return false;
    struct type_name name = {0};
    bool is_certain = false;
    for (; lexer.kind == TOKEN_WORD; lexer_advance(&lexer)) {
        struct span word = lexer.token;
        is_certain |= type_name_add(&name, word) ||
                      (word.length > 2 && memcmp(word.start + word.length - 2, "_t", 2) == 0);
    }
    *type = (struct written_type){type_name_resolve(&name, long_size(parser))};
    while (lexer_take(&lexer, "*"))
        is_certain = type->is_pointer = true;
    if (!lexer_take(&lexer, ")") || !(is_certain || starts_operand(&lexer)))
        return false;
    parser->lexer = lexer;
    return true;
}

static const struct node *apply_cast(struct parser *parser, struct written_type type,
                                     const struct node *operand) {
    struct integer_type address = {(uint8_t)long_size(parser), false};
    if (!operand || (!type.integer.size && !(type.is_pointer && operand->is_number)))
        return operand;
    if (!type.is_pointer || operand->is_number)
        return node_cast(parser, operand, type.is_pointer ? address : type.integer);
    struct node array = *operand;
    array.type = type.integer;
    return node_make(parser, array);
}

static const struct node *parse_sizeof(struct parser *parser) {
    struct written_type type;
    uint64_t size = 0;
    if (take_type(parser, &type)) {
        size = type.is_pointer ? long_size(parser) : type.integer.size;
    } else {
        const struct node *operand = parse_unary(parser);
        if (operand && operand->kind == NODE_FIELD)
            size = operand->field->public.size;
        else if (operand && operand->is_number && !operand->is_unknown)
            size = operand->type.size;
    }
    if (!size)
        return parser_refuse(parser, "the size of a kernel type is not known");
    return node_number(parser, size, (struct integer_type){(uint8_t)long_size(parser), false});
}

/* Operators */

static const struct node *parse_primary(struct parser *parser) {
    if (parser->lexer.kind == TOKEN_NUMBER)
        return parse_number(parser);
    if (parser->lexer.kind == TOKEN_QUOTED)
        return parse_quoted(parser);
    if (parser->lexer.kind == TOKEN_WORD)
        return parse_word(parser);
    if (!lexer_take(&parser->lexer, "("))
        return parser_refuse_token(parser, "a field, a number or a text in quotes");
    const struct node *inner = parse_expression(parser);
    return parser_expect(parser, ")") ? inner : NULL;
}

static const struct node *parse_indexed(struct parser *parser) {
    const struct node *node = parse_primary(parser);
    while (node && lexer_take(&parser->lexer, "[")) {
        const struct node *index = parse_expression(parser);
        node = parser_expect(parser, "]") ? node_index(parser, node, index) : NULL;
    }
    return node;
}

static const struct node *take_address(struct parser *parser, const struct node *operand) {
    if (operand && operand->kind == NODE_LOAD && operand->number == operand->field->public.offset)
        return node_field_bytes(parser, operand->field);
    return need_bytes(parser, operand);
}

/* -x, ~x and !x are 0 - x, -1 ^ x and 0 == x. */
static const struct node *parse_after_constant(struct parser *parser, int constant,
                                               enum operator_kind operation) {
    const struct node *operand = need_number(parser, parse_unary(parser));
    return node_binary(parser, operation, node_number(parser, (uint64_t)constant, TYPE_INT),
                       operand);
}

static const struct node *parse_prefixed(struct parser *parser) {
    struct lexer *lexer = &parser->lexer;
    struct written_type type;
    if (lexer_take(lexer, "+"))
        return parse_after_constant(parser, 0, OP_ADD);
    if (lexer_take(lexer, "-"))
        return parse_after_constant(parser, 0, OP_SUBTRACT);
    if (lexer_take(lexer, "~"))
        return parse_after_constant(parser, -1, OP_BIT_XOR);
    if (lexer_take(lexer, "!"))
        return parse_after_constant(parser, 0, OP_EQUAL);
    if (!parser->is_filter && lexer_take(lexer, "&"))
        return take_address(parser, parse_unary(parser));
    if (!parser->is_filter && lexer_take(lexer, "sizeof"))
        return parse_sizeof(parser);
    if (take_type(parser, &type))
        return apply_cast(parser, type, parse_unary(parser));
    return parse_indexed(parser);
}

/* Every cycle of the grammar passes through here. */
static const struct node *descend(struct parser *parser,
                                  const struct node *(*parse)(struct parser *)) {
    if (parser->depth == EXPRESSION_DEPTH_LIMIT)
        parser_refuse(parser, "the expression nests more than %d deep", EXPRESSION_DEPTH_LIMIT);
    if (parser->status)
        return NULL;
    parser->depth++;
    const struct node *node = parse(parser);
    parser->depth--;
    return node;
}

static const struct node *parse_unary(struct parser *parser) {
    return descend(parser, parse_prefixed);
}

static const struct binary_operator *find_operator(const struct lexer *lexer) {
    for (size_t i = 0; lexer->kind == TOKEN_MARK && i < COUNT_OF(binary_operators); i++)
        if (lexer->token.start[0] == binary_operators[i].token[0] &&
            lexer_at(lexer, binary_operators[i].token))
            return &binary_operators[i];
    return NULL;
}

static const struct node *parse_binary(struct parser *parser, unsigned least_precedence) {
    const struct node *left = parse_unary(parser);
    for (const struct binary_operator *next;
         left && (next = find_operator(&parser->lexer)) && next->precedence >= least_precedence;) {
        lexer_advance(&parser->lexer);
        const struct node *right = parse_binary(parser, next->precedence + 1);
        left = node_binary(parser, next->operation, left, right);
    }
    return left;
}

const struct node *parse_expression(struct parser *parser) {
    const struct node *condition = parse_binary(parser, 0);
    if (!condition || !lexer_take(&parser->lexer, "?"))
        return condition;
    const struct node *if_true = descend(parser, parse_expression);
    parser_expect(parser, ":");
    const struct node *if_false = descend(parser, parse_expression);
    return node_choice(parser, condition, if_true, if_false);
}

const struct node *parse_next_argument(struct parser *parser) {
    return parser_expect(parser, ",") ? parse_expression(parser) : NULL;
}

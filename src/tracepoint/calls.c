#include "base/error.h"
#include "tracepoint/parser.h"

static const struct node *parse_bytes(struct parser *parser) {
    const struct node *field = parse_field_name(parser);
    return field ? node_field_bytes(parser, field->field) : NULL;
}

static const struct node *length_of(struct parser *parser, const struct node *bytes) {
    return node_make(
        parser,
        (struct node){.kind = NODE_LENGTH, .type = {4, false}, .is_number = true, .first = bytes});
}

static const struct node *parse_length(struct parser *parser) {
    return length_of(parser, parse_bytes(parser));
}

static const struct node *parse_bitmask(struct parser *parser) {
    return node_make(parser, (struct node){.kind = NODE_BITMASK, .first = parse_bytes(parser)});
}

static const struct node *parse_cpumask(struct parser *parser) {
    return node_make(parser, (struct node){.kind = NODE_CPU_RANGES, .first = parse_bytes(parser)});
}

/* Reads { VALUE, "NAME" }. Returns false for an entry that can never match: one that only ends the
 * table, or whose value is an enumerator that the kernel left unexpanded. */
static bool parse_named_value(struct parser *parser, struct named_value *entry) {
    if (!parser_expect(parser, "{") || lexer_take(&parser->lexer, "}"))
        return false;
    const struct node *value = parse_expression(parser), *name = parse_next_argument(parser);
    lexer_take(&parser->lexer, ",");
    if (!parser_expect(parser, "}"))
        return false;
    if (value->kind != NODE_NUMBER)
        parser_refuse(parser, "a table holds a value that is not constant");
    *entry = (struct named_value){value->number, name->text};
    return !value->is_unknown && name->kind == NODE_STRING;
}

static const struct node *parse_table(struct parser *parser, struct node node) {
    AUTO_VEC VEC(struct named_value) names = {0};
    while (!parser->status && lexer_take(&parser->lexer, ",") && !lexer_at(&parser->lexer, ")")) {
        struct named_value entry;
        if (parse_named_value(parser, &entry) && !vec_push(&names, entry))
            parser->status = fail_memory(parser->error);
    }
    struct named_value *kept = parser_alloc(parser, names.count + 1, sizeof *kept);
    if (kept && names.count)
        memcpy(kept, names.items, names.count * sizeof *kept);
    node.names = kept;
    node.name_count = names.count;
    return node_make(parser, node);
}

static const struct node *parse_flags(struct parser *parser) {
    const struct node *value = need_number(parser, parse_expression(parser));
    const struct node *separator = parser_expect(parser, ",") ? parse_string(parser) : NULL;
    if (!separator)
        return NULL;
    return parse_table(parser,
                       (struct node){.kind = NODE_FLAGS, .first = value, .text = separator->text});
}

static const struct node *parse_symbolic(struct parser *parser) {
    const struct node *value = need_number(parser, parse_expression(parser));
    return parse_table(parser, (struct node){.kind = NODE_SYMBOLIC, .first = value});
}

static const struct node *parse_separated_hex(struct parser *parser, const char *separator) {
    struct node node = {.kind = NODE_HEX, .text = {separator, strlen(separator)}};
    node.first = need_bytes(parser, parse_expression(parser));
    node.second = need_number(parser, parse_next_argument(parser));
    return node_make(parser, node);
}

static const struct node *parse_hex(struct parser *parser) {
    return parse_separated_hex(parser, " ");
}

static const struct node *parse_hex_string(struct parser *parser) {
    return parse_separated_hex(parser, "");
}

static const struct node *parse_array(struct parser *parser) {
    struct node node = {.kind = NODE_ARRAY};
    node.first = need_bytes(parser, parse_expression(parser));
    node.second = need_number(parser, parse_next_argument(parser));
    node.third = need_number(parser, parse_next_argument(parser));
    return node_make(parser, node);
}

static const struct node *parse_dynamic_array(struct parser *parser) {
    struct node node = {.kind = NODE_ARRAY, .first = parse_bytes(parser)};
    node.third = parse_next_argument(parser);
    node.second = node_binary(parser, OP_DIVIDE, length_of(parser, node.first), node.third);
    return node_make(parser, node);
}

static const struct node *parse_expect(struct parser *parser) {
    const struct node *value = parse_expression(parser);
    return parse_next_argument(parser) ? value : NULL;
}

static const struct node *parse_constant_test(struct parser *parser) {
    const struct node *value = parse_expression(parser);
    return value ? node_number(parser, value->kind == NODE_NUMBER, TYPE_INT) : NULL;
}

static const struct node *parse_swap(struct parser *parser, uint8_t size) {
    const struct node *value = need_number(parser, parse_expression(parser));
    return node_make(
        parser,
        (struct node){.kind = NODE_SWAP, .type = {size, false}, .is_number = true, .first = value});
}

static const struct function {
    const char *name;
    const struct node *(*parse_arguments)(struct parser *parser);
    uint8_t swapped_size; /* for the functions behind ntohs and its kin */
} functions[] = {
    {"__get_str", parse_bytes},
    {"__get_rel_str", parse_bytes},
    {"__get_dynamic_array", parse_bytes},
    {"__get_rel_dynamic_array", parse_bytes},
    {"__get_sockaddr", parse_bytes},
    {"__get_rel_sockaddr", parse_bytes},
    {"__get_dynamic_array_len", parse_length},
    {"__get_rel_dynamic_array_len", parse_length},
    {"__get_bitmask", parse_bitmask},
    {"__get_rel_bitmask", parse_bitmask},
    {"__get_cpumask", parse_cpumask},
    {"__get_rel_cpumask", parse_cpumask},
    {"__print_flags", parse_flags},
    {"__print_flags_u64", parse_flags},
    {"__print_symbolic", parse_symbolic},
    {"__print_symbolic_u64", parse_symbolic},
    {"__print_hex", parse_hex},
    {"__print_hex_str", parse_hex_string},
    {"__print_array", parse_array},
    {"__print_dynamic_array", parse_dynamic_array},
    {"__builtin_expect", parse_expect},
    {"__builtin_constant_p", parse_constant_test},
    {"__builtin_bswap16", NULL, 2},
    {"__builtin_bswap32", NULL, 4},
    {"__builtin_bswap64", NULL, 8},
    {"__fswab16", NULL, 2},
    {"__fswab32", NULL, 4},
    {"__fswab64", NULL, 8},
};

const struct node *parse_call(struct parser *parser, struct span name) {
    for (const struct function *function = functions; function < functions + COUNT_OF(functions);
         function++)
        if (span_equals(name, function->name)) {
            const struct node *result = function->parse_arguments
                                            ? function->parse_arguments(parser)
                                            : parse_swap(parser, function->swapped_size);
            return parser_expect(parser, ")") ? result : NULL;
        }
    return parser_refuse(parser, "only the kernel can call %.*s", (int)name.length, name.start);
}

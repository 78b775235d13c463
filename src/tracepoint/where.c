#include "tracepoint/where.h"

#include "base/error.h"
#include "tracepoint/parser.h"
#include "tracepoint/selector.h"

struct where {
    struct span text;
    struct map tests; /* a node for each format that has been seen */
    struct arena arena;
};

/* The test of a format whose fields have the wrong types for the expression. */
static const struct node never = {.kind = NODE_NUMBER, .type = {4, true}, .is_number = true};

/* Parsing again for each format is what binds the names, and lets the types be checked. */
static int compile(struct where *where, const perch_format *format, const struct node **test,
                   perch_error *error) {
    struct parser parser = {.lexer = lexer_over(where->text),
                            .format = format,
                            .is_filter = true,
                            .arena = &where->arena,
                            .error = error};
    *test = parse_expression(&parser);
    if (parser.lexer.kind != TOKEN_END)
        parser_refuse_token(&parser, "an operator such as == or &&");
    need_number(&parser, *test);
    if (!parser.failed_at)
        return parser.status;
    if (format)
        return fail_within(error, parser.status, "the filter does not fit %s:%s",
                           format->info.system, format->info.name);
    return fail_within(error, parser.status, "the filter \"%.200s\", column %td", where->text.start,
                       parser.failed_at - where->text.start + 1);
}

int where_parse(const char *text, struct where **where, perch_error *error) {
    *where = NULL;
    struct where *made = calloc(1, sizeof *made);
    if (!made)
        return fail_memory(error);
    made->text = (struct span){arena_text(&made->arena, text, strlen(text)), strlen(text)};
    const struct node *test;
    int status = made->text.start ? compile(made, NULL, &test, error) : fail_memory(error);
    if (status < 0)
        where_free(made);
    else
        *where = made;
    return status;
}

void where_free(struct where *where) {
    if (!where)
        return;
    map_free(&where->tests);
    arena_free(&where->arena);
    free(where);
}

static int check_names(struct where *where, const struct tracing *tracing, perch_error *error) {
    int status = 0;
    for (struct lexer lexer = lexer_over(where->text); status == 0 && lexer.kind != TOKEN_END;
         lexer_advance(&lexer)) {
        if (lexer.kind != TOKEN_WORD || lexer_at(&lexer, "true") || lexer_at(&lexer, "false"))
            continue;
        struct selector field = {arena_text(&where->arena, lexer.token.start, lexer.token.length)};
        status = field.name ? selector_check(&field, tracing, error) : fail_memory(error);
    }
    return status;
}

static bool mentions_field_of(const struct where *where, const perch_format *format) {
    for (struct lexer lexer = lexer_over(where->text); lexer.kind != TOKEN_END;
         lexer_advance(&lexer))
        if (lexer.kind == TOKEN_WORD && format_find_field(format, lexer.token))
            return true;
    return format->info.is_eventheader;
}

int where_check(struct where *where, const struct tracing *tracing, perch_error *error) {
    int status = check_names(where, tracing, error);
    if (status < 0)
        return status;
    /* One name may be a number here and a text there. It is enough that one tracepoint fits. */
    vec_each (format, &tracing->formats) {
        const struct node *test;
        if (mentions_field_of(where, *format) &&
            (status = compile(where, *format, &test, error)) == 0)
            break;
    }
    return status;
}

static const struct node *bind(struct where *where, const perch_format *format) {
    const struct node *test;
    perch_error error;
    if (compile(where, format, &test, &error) < 0)
        test = error.reason == PERCH_NO_MEMORY ? NULL : &never;
    return test && map_put_pointer(&where->tests, (uintptr_t)format, test) ? test : NULL;
}

int where_test(struct where *where, const perch_format *format, const uint8_t *raw, size_t raw_size,
               perch_error *error) {
    if (!format)
        return 0;
    const struct node *test = map_get_pointer(&where->tests, (uintptr_t)format);
    if (!test && !(test = bind(where, format)))
        return fail_memory(error);
    struct evaluation sample = evaluation_of(format, raw, raw_size);
    return evaluate(test, &sample) && !sample.fault;
}

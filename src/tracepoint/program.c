#include "tracepoint/program.h"

#include "base/digits.h"
#include "base/error.h"
#include "base/escape.h"
#include "tracepoint/parser.h"

struct compiler {
    struct parser parser; /* at the arguments */
    const char *at;       /* in the format string, which ends with a NUL */
    VEC(struct step) steps;
    struct out text; /* the next step's */
};

static bool take(struct compiler *compiler, char wanted) {
    bool found = *compiler->at == wanted;
    compiler->at += found;
    return found;
}

/* An event gets one line, so a line break becomes a space, or nothing at the end. */
static void read_text(struct compiler *compiler) {
    for (;;) {
        size_t length = strcspn(compiler->at, "%\n\t");
        escape_plain(&compiler->text, compiler->at, length);
        compiler->at += length;
        if (take(compiler, '\t')) {
            out_char(&compiler->text, '\t');
        } else if (take(compiler, '\n')) {
            out_text(&compiler->text, *compiler->at ? " " : "");
        } else if (text_starts_with(compiler->at, "%%")) {
            out_char(&compiler->text, '%');
            compiler->at += strlen("%%");
        } else {
            return;
        }
    }
}

static void read_flags(struct compiler *compiler, struct step *step) {
    for (; *compiler->at && strchr("-0#+ ", *compiler->at); compiler->at++) {
        step->left |= *compiler->at == '-';
        step->zeros |= *compiler->at == '0';
        step->alternate |= *compiler->at == '#';
        step->plus |= *compiler->at == '+';
        step->space |= *compiler->at == ' ';
    }
}

static int read_amount(struct compiler *compiler, const struct node **argument) {
    if (take(compiler, '*'))
        *argument = need_number(&compiler->parser, parse_next_argument(&compiler->parser));
    int amount = 0;
    for (; *compiler->at >= '0' && *compiler->at <= '9'; compiler->at++)
        amount = MIN(amount * 10 + (*compiler->at - '0'), WIDTH_LIMIT);
    return amount;
}

static uint8_t read_size(struct compiler *compiler) {
    uint8_t long_size = (uint8_t)compiler->parser.format->long_size;
    if (take(compiler, 'h'))
        return take(compiler, 'h') ? 1 : 2;
    if (take(compiler, 'l'))
        return take(compiler, 'l') ? 8 : long_size;
    if (take(compiler, 'z') || take(compiler, 'Z') || take(compiler, 't'))
        return long_size;
    return take(compiler, 'L') || take(compiler, 'j') || take(compiler, 'q') ? 8 : 4;
}

static enum conversion choose_integer_conversion(const struct step *step) {
    if (step->left || step->alternate || step->plus || step->space || step->width_argument ||
        step->precision != NO_PRECISION)
        return CONVERT_INTEGER;
    if (step->letter == 'x' && (!step->width || (step->zeros && step->width <= 16)))
        return CONVERT_PLAIN_HEX;
    return strchr("diu", step->letter) && !step->width ? CONVERT_PLAIN_DECIMAL : CONVERT_INTEGER;
}

/* The kernel takes every letter and digit after %p for an extension. */
static enum conversion read_pointer_conversion(struct compiler *compiler, struct step *step) {
    size_t length =
        strspn(compiler->at, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789");
    memcpy(step->extension, compiler->at, MIN(length, sizeof step->extension - 1));
    compiler->at += length;
    step->type = (struct integer_type){(uint8_t)compiler->parser.format->long_size, false};
    if (is_pointee_extension(step->extension) && !step->argument->is_number)
        return CONVERT_POINTEE;
    return length && strchr("SsFfB", step->extension[0]) ? CONVERT_SYMBOL : CONVERT_POINTER;
}

static void read_conversion(struct compiler *compiler, struct step *step) {
    struct parser *parser = &compiler->parser;
    read_flags(compiler, step);
    step->width = read_amount(compiler, &step->width_argument);
    step->precision =
        take(compiler, '.') ? read_amount(compiler, &step->precision_argument) : NO_PRECISION;
    step->type.size = read_size(compiler);
    step->letter = *compiler->at;
    step->type.is_signed = step->letter == 'd' || step->letter == 'i';
    if (!step->letter || !strchr("diuxXocsp", step->letter))
        parser_refuse(parser, "a conversion is not known");
    step->argument = parse_next_argument(parser);
    if (parser->status)
        return;

    compiler->at++;
    if (step->letter == 's')
        step->conversion = CONVERT_TEXT;
    else if (step->letter == 'c')
        step->conversion = CONVERT_CHARACTER;
    else if (step->letter == 'p')
        step->conversion = read_pointer_conversion(compiler, step);
    else
        step->conversion = choose_integer_conversion(step);

    if (step->conversion == CONVERT_POINTEE)
        need_bytes(parser, step->argument);
    else if (step->conversion != CONVERT_TEXT)
        need_number(parser, step->argument);
}

/* Returns whether another step follows. */
static bool compile_step(struct compiler *compiler) {
    struct parser *parser = &compiler->parser;
    struct step step = {0};
    compiler->text.size = 0;
    read_text(compiler);
    step.text.length = compiler->text.size;
    out_repeat(&compiler->text, '\0', TEXT_BLOCK_SIZE);
    if (!compiler->text.status)
        step.text.start = arena_copy(parser->arena, compiler->text.bytes, compiler->text.size);
    if (take(compiler, '%'))
        read_conversion(compiler, &step);
    if (!step.text.start || !vec_push(&compiler->steps, step))
        parser->status = fail_memory(parser->error);
    return !parser->status && step.conversion != CONVERT_NOTHING;
}

static const struct program *compile(struct compiler *compiler) {
    struct parser *parser = &compiler->parser;
    const struct node *string = parse_string(parser);
    if (!string)
        return NULL;
    compiler->at = string->text.start;
    while (compile_step(compiler))
        continue;
    if (parser->lexer.kind != TOKEN_END)
        parser_refuse_token(parser, "no more arguments");

    struct step *steps = parser_alloc(parser, compiler->steps.count, sizeof *steps);
    struct program *program = parser_alloc(parser, 1, sizeof *program);
    if (!program)
        return NULL;
    program->steps = memcpy(steps, compiler->steps.items, compiler->steps.count * sizeof *steps);
    vec_each (step, &compiler->steps) {
        program->plain_size += step->text.length + TEXT_BLOCK_SIZE + DIGITS_ROOM;
        program->needs_symbols |= step->conversion == CONVERT_SYMBOL;
    }
    return program;
}

int program_compile(const perch_format *format, struct arena *arena, const struct program **program,
                    perch_error *error) {
    const char *text = format->info.print_fmt;
    struct compiler compiler = {.parser = {.lexer = lexer_over((struct span){text, strlen(text)}),
                                           .format = format,
                                           .arena = arena,
                                           .error = error},
                                .text = out_to_memory()};
    *program = compile(&compiler);
    vec_free(&compiler.steps);
    out_free(&compiler.text);
    return compiler.parser.status;
}

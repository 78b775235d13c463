#include "tracepoint/lexer.h"

static bool is_digit(int c) {
    return c >= '0' && c <= '9';
}

static bool is_word_part(int c) {
    return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static int peek(struct cursor text) {
    return cursor_u8(&text);
}

static enum token_kind skip_quoted(struct cursor *text, int quote) {
    while (cursor_left(text)) {
        int c = cursor_u8(text);
        if (c == quote)
            return TOKEN_QUOTED;
        if (c == '\\')
            cursor_u8(text);
    }
    return TOKEN_UNCLOSED;
}

static bool is_pair(int first, int second) {
    static const char pairs[][3] = {"->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (pairs[i][0] == first && pairs[i][1] == second)
            return true;
    return false;
}

static enum token_kind skip_token(struct cursor *text) {
    if (!cursor_left(text))
        return TOKEN_END;
    int first = cursor_u8(text);
    if (first == '"' || first == '\'')
        return skip_quoted(text, first);
    if (is_word_part(first)) {
        while (is_word_part(peek(*text)))
            cursor_u8(text);
        return is_digit(first) ? TOKEN_NUMBER : TOKEN_WORD;
    }
    if (is_pair(first, peek(*text)))
        cursor_u8(text);
    /* A character of several bytes stays whole, so that a message can quote it. */
    while (first >= 0xc0 && (peek(*text) & 0xc0) == 0x80)
        cursor_u8(text);
    return TOKEN_MARK;
}

void lexer_advance(struct lexer *lexer) {
    struct cursor *text = &lexer->rest;
    while (peek(*text) && strchr(" \t\r\n", peek(*text)))
        cursor_u8(text);
    size_t start = text->at;
    lexer->kind = skip_token(text);
    lexer->token = (struct span){(const char *)text->bytes + start, text->at - start};
}

struct lexer lexer_over(struct span text) {
    struct lexer lexer = {.rest = cursor_over(text.start, text.length, false)};
    lexer_advance(&lexer);
    return lexer;
}

bool lexer_take(struct lexer *lexer, const char *token) {
    if (!lexer_at(lexer, token))
        return false;
    lexer_advance(lexer);
    return true;
}

static char read_code(struct cursor *text, int base, int most_digits) {
    int code = 0;
    for (int digit; most_digits-- && (digit = hex_value(peek(*text))) >= 0 && digit < base;) {
        code = code * base + digit;
        cursor_u8(text);
    }
    return (char)code;
}

static char read_escape(struct cursor *text) {
    if (peek(*text) >= '0' && peek(*text) <= '7')
        return read_code(text, 8, 3);
    char letter = (char)cursor_u8(text);
    switch (letter) {
    case 'n':
        return '\n';
    case 'r':
        return '\r';
    case 't':
        return '\t';
    case 'x':
        return read_code(text, 16, 2);
    default:
        return letter;
    }
}

size_t unquote(struct span token, char *text) {
    struct cursor inside = cursor_over(token.start + 1, token.length - 2, false);
    size_t length = 0;
    while (cursor_left(&inside)) {
        text[length] = (char)cursor_u8(&inside);
        if (text[length] == '\\')
            text[length] = read_escape(&inside);
        length++;
    }
    return length;
}

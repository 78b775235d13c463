/* The tokens of C, for declarations and expressions. */
#pragma once

#include "base/cursor.h"

enum token_kind { TOKEN_END, TOKEN_WORD, TOKEN_NUMBER, TOKEN_QUOTED, TOKEN_MARK, TOKEN_UNCLOSED };

struct lexer {
    struct cursor rest;
    enum token_kind kind;
    struct span token; /* as written, quotes and all */
};

/* The lexer stands on the first token. */
struct lexer lexer_over(struct span text);
void lexer_advance(struct lexer *lexer);

static inline bool lexer_at(const struct lexer *lexer, const char *token) {
    return span_equals(lexer->token, token);
}

/* Advances if the token is this one. */
bool lexer_take(struct lexer *lexer, const char *token);

/* Writes what a quoted token stands for, which is shorter than the token, and returns its length.
 */
size_t unquote(struct span token, char *text);

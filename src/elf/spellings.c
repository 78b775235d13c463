/* No name grows by more than a few letters here, so its length is checked once. */
#include "elf/spellings.h"

#include "base/macros.h"
#include "base/text.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

enum { MAX_NAME_LENGTH = MAX_DEMANGLED_SIZE / 2 - 8 };

/* Each returns false if the name is not of its scheme. */
typedef bool speller(const char *name, struct demangled *result);

bool demangled_add(struct demangled *result, const char *text, size_t length) {
    if (length >= sizeof result->text - result->length)
        return false;
    memcpy(result->text + result->length, text, length);
    result->length += length;
    result->text[result->length] = '\0';
    return true;
}

static void add_char(struct demangled *result, char c) {
    demangled_add(result, &c, 1);
}

static void add_text(struct demangled *result, const char *text) {
    demangled_add(result, text, strlen(text));
}

static bool is_upper(char c) {
    return c >= 'A' && c <= 'Z';
}

static bool is_lower(char c) {
    return c >= 'a' && c <= 'z';
}

/* "camlStdlib__List__map_12", or since 5.1 "camlStdlib__List.map_12", with "$2b" for "+". */
static bool spell_ocaml(const char *name, struct demangled *result) {
    if (!text_starts_with(name, "caml") || !is_upper(name[strlen("caml")]))
        return false;
    for (const char *at = name + strlen("caml"); *at; at++) {
        bool is_code = *at == '$' && hex_value(at[1]) > 1 && hex_value(at[2]) >= 0;
        bool is_dot = text_starts_with(at, "__");
        add_char(result, is_code  ? (char)(hex_value(at[1]) << 4 | hex_value(at[2]))
                         : is_dot ? '.'
                                  : *at);
        at += is_code ? 2 : is_dot;
    }
    return strchr(result->text, '.');
}

/* "__solver_MOD_step" */
static bool spell_gfortran(const char *name, struct demangled *result) {
    const char *mark = text_starts_with(name, "__") ? strstr(name + 2, "_MOD_") : NULL;
    if (!mark || !is_lower(name[2]))
        return false;
    demangled_add(result, name + 2, (size_t)(mark - name) - 2);
    add_text(result, "::");
    add_text(result, mark + strlen("_MOD_"));
    return true;
}

/* "_QMsolverPstep": a capital for each module, submodule and host, and last for the procedure. */
static bool spell_flang(const char *name, struct demangled *result) {
    if (!text_starts_with(name, "_Q"))
        return false;
    for (const char *at = name + 2; *at && strchr("MSFP", *at);) {
        size_t length = strspn(at + 1, LOWER DIGITS "_.");
        add_text(result, result->length ? "::" : "");
        demangled_add(result, at + 1, length);
        if (*at == 'P')
            return length && !at[1 + length];
        at += 1 + length;
    }
    return false;
}

/* "UNIT$_$TCLASS_$__$$_METHOD$LONGINT": a program has "P$" first, and types follow a lone "$". */
static bool spell_pascal(const char *name, struct demangled *result) {
    static const char *const separators[] = {"_$__$$_", "_$$_", "$_$", "_$_"};
    if (!strstr(name, "_$$_"))
        return false;
    bool is_in_types = false;
    for (const char *at = name + (text_starts_with(name, "P$") ? 2 : 0); *at;) {
        size_t skipped = 0;
        for (size_t i = 0; i < COUNT_OF(separators) && !skipped; i++)
            skipped = text_starts_with(at, separators[i]) ? strlen(separators[i]) : 0;
        /* The name of an operator, or of a unit's own code, starts with a dollar sign. */
        bool starts_name = !result->length || result->text[result->length - 1] == '.';
        is_in_types = !skipped && (is_in_types || (*at == '$' && !starts_name));
        if (!is_in_types)
            add_char(result, skipped ? '.' : *at);
        at += MAX(skipped, 1);
    }
    return true;
}

/* "_i_Class_Category_set_with_", where the category may be empty, and "_c_" for a class method. */
static bool spell_objective_c(const char *name, struct demangled *result) {
    if ((!text_starts_with(name, "_i_") && !text_starts_with(name, "_c_")) || !is_upper(name[3]))
        return false;
    const char *class = name + 3, *category = strchr(class, '_');
    const char *selector = category ? strchr(category + 1, '_') : NULL;
    if (!selector || !selector[1])
        return false;
    add_text(result, name[1] == 'i' ? "-[" : "+[");
    demangled_add(result, class, (size_t)(category - class));
    if (selector > category + 1) {
        add_char(result, '(');
        demangled_add(result, category + 1, (size_t)(selector - category) - 1);
        add_char(result, ')');
    }
    add_char(result, ' ');
    /* Only a selector that ends in a colon has any. */
    size_t leading = strspn(++selector, "_");
    bool has_colons = text_ends_with(selector, "_");
    for (size_t i = 0; selector[i]; i++)
        add_char(result, selector[i] == '_' && has_colons && i >= leading ? ':' : selector[i]);
    add_char(result, ']');
    return true;
}

/* "shop__till__add", and "_ada_main" for a subprogram that is a unit. A number tells overloads
 * apart, as in "add__2". */
static bool spell_ada(const char *name, struct demangled *result) {
    for (const char *at = name + (text_starts_with(name, "_ada_") ? strlen("_ada_") : 0); *at;
         at++) {
        bool is_dot = text_starts_with(at, "__") && at > name && at[-1] != '_' &&
                      (is_lower(at[2]) || at[2] == 'O');
        add_char(result, is_dot ? '.' : *at);
        at += is_dot;
    }
    return true;
}

/* GHC writes each sign as 'z' or 'Z' and a letter. */
static char decode_z(const char *pair) {
    static const char codes[] = "zzzazbzczdzezgzhzizlzmznzpzqzrzsztzuzvZZZLZRZMZNZC";
    static const char signs[] = "z&|^$=>#.<-!+'\\/*_%Z()[]:";
    for (size_t i = 0; signs[i]; i++)
        if (pair[0] == codes[2 * i] && pair[1] == codes[2 * i + 1])
            return signs[i];
    return 0;
}

/* "base_GHCziBase_map_info": the package if any, the module, the name, and a kind. */
static bool spell_haskell(const char *name, struct demangled *result) {
    const char *module = is_upper(name[0]) ? name : strchr(name, '_') + 1;
    const char *end = strrchr(name, '_');
    if (!is_upper(*module) || strchr(module, '_') == end)
        return false;
    for (const char *at = module; at < end; at++) {
        char sign = decode_z(at);
        add_char(result, sign ? sign : *at == '_' ? '.' : *at);
        at += sign != 0;
    }
    return true;
}

/* "net_1http.Server.serve__one" */
static bool spell_gccgo(const char *name, struct demangled *result) {
    static const char codes[] = "_0123456789abc", signs[] = "_./*,{}[]()\" ;";
    for (const char *at = name; *at; at++) {
        const char *code = *at == '_' && at[1] ? strchr(codes, at[1]) : NULL;
        add_char(result, code ? signs[code - codes] : *at);
        at += code != NULL;
    }
    return true;
}

static bool try_with(speller *spell, const char *name, struct demangled *buffer) {
    buffer->length = 0;
    buffer->text[0] = '\0';
    return spell(name, buffer) && strlen(name) <= MAX_NAME_LENGTH &&
           !text_equal(name, buffer->text);
}

const char *respell(const char *name, struct demangled *buffer) {
    static speller *const spellers[] = {spell_ocaml, spell_gfortran, spell_flang, spell_pascal,
                                        spell_objective_c};
    for (size_t i = 0; i < COUNT_OF(spellers); i++)
        if (try_with(spellers[i], name, buffer))
            return buffer->text;
    return name;
}

enum dialect dialect_possible(const char *name) {
    if (text_ends_with(name, "_info") && !text_starts_with(name, "stg_") && !strstr(name, "__"))
        return DIALECT_HASKELL;
    /* What follows a dot in C is a compiler's word, and in Ada a number. */
    const char *dot = strchr(name, '.');
    bool is_qualified = dot && !strchr(DIGITS, dot[1]) && !text_starts_with(dot, ".cold") &&
                        !strchr(DIGITS, strrchr(name, '.')[1]);
    if (is_qualified)
        return strchr(name, '_') ? DIALECT_GCCGO : DIALECT_NONE;
    bool may_be_ada = text_starts_with(name, "_ada_") || (is_lower(name[0]) && strstr(name, "__"));
    return may_be_ada ? DIALECT_ADA : DIALECT_NONE;
}

bool dialect_is_shown_by(enum dialect dialect, const char *name) {
    if (name[0] == '_' && name[1] == 'Z')
        return false; /* C++, whose names are many and long */
    if (dialect == DIALECT_ADA)
        return text_equal(name, "adainit") || text_starts_with(name, "__gnat_") ||
               strstr(name, "___elab");
    if (dialect == DIALECT_GCCGO)
        return text_equal(name, "__go_init_main") || text_ends_with(name, "..import");
    const char *dot = text_ends_with(name, "_info") ? strstr(name, "zi") : NULL;
    return text_equal(name, "ZCMain_main_info") || (dot && is_upper(dot[2]));
}

const char *respell_as(enum dialect dialect, const char *name, struct demangled *buffer) {
    static speller *const spellers[] = {[DIALECT_ADA] = spell_ada,
                                        [DIALECT_HASKELL] = spell_haskell,
                                        [DIALECT_GCCGO] = spell_gccgo};
    bool fits = dialect && dialect_possible(name) == dialect;
    return fits && try_with(spellers[dialect], name, buffer) ? buffer->text : name;
}

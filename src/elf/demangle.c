/* The schemes that have a grammar, which libiberty reads: those of C++, Rust and D. */
#include "elf/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/threads.h"
#include "elf/spellings.h"

enum {
    MAX_PLAIN_LENGTH = DEMANGLE_RECURSION_LIMIT / 2, /* libiberty's, which bounds its stack */
    MAX_MANGLED_LENGTH = 64 * 1024,
    MAX_UNSHORTENED_SIZE = 1 << 20, /* a short name can expand without practical end */
};

/* How GCC and LLVM begin the suffix of code that they have taken out of a function. */
static const char *const OUTLINED[] = {"._omp_", ".omp_",   "._loopfn", ".extracted",
                                       ".actor", ".resume", ".destroy", ".cleanup"};

struct attempt {
    const char *name;
    int cpp_options;
    char *text;
    size_t length, room;
    bool is_done, is_too_long;
    jmp_buf stop;
};

typedef int demangler(const char *name, int options, demangle_callbackref append, void *context);

static void append(const char *piece, size_t size, void *context) {
    struct attempt *attempt = context;
    /* The demanglers cannot be told to stop. Their callback forms keep their state on the stack. */
    if ((attempt->is_too_long = size >= attempt->room - attempt->length))
        longjmp(attempt->stop, 1);
    memcpy(attempt->text + attempt->length, piece, size);
    attempt->length += size;
    attempt->text[attempt->length] = '\0';
}

static bool try_with(demangler *run, int options, struct attempt *attempt) {
    attempt->length = 0;
    if (setjmp(attempt->stop))
        return false;
    return run(attempt->name, options, append, attempt) && attempt->length;
}

/* Rust goes first, because its older names are valid C++ too. */
static void *try_both(void *context) {
    struct attempt *attempt = context;
    attempt->is_done = try_with(rust_demangle_callback, DMGL_NO_OPTS, attempt) ||
                       try_with(cplus_demangle_v3_callback, attempt->cpp_options, attempt);
    return NULL;
}

static size_t count_among(const char *text, const char *letters) {
    size_t count = 0;
    for (; (text = strpbrk(text, letters)); text++)
        count++;
    return count;
}

/* The demangler recurses for each letter at worst, and keeps a table of templates by references. */
static size_t stack_needed(const char *name) {
    enum { BASE = 1 << 20, PER_LETTER = 1024, PER_TABLE_ENTRY = 64 };
    uint64_t table = (uint64_t)count_among(name, "I") * count_among(name, "RO") * PER_TABLE_ENTRY;
    return (size_t)MIN(BASE + strlen(name) * PER_LETTER + table, SIZE_MAX);
}

/* Whether the '<' or '>' at `at` belongs to an operator's name. */
static bool is_in_operator(const char *text, const char *at) {
    struct span before = {text, (size_t)(at - text)};
    if (span_strip_end(&before, "-") || span_strip_end(&before, "operator<="))
        return true;
    span_strip_end(&before, *at == '<' ? "<" : ">");
    return span_strip_end(&before, "operator");
}

/* Copies `text` with "..." for the arguments of each template. */
static bool shorten(const char *text, struct demangled *result) {
    size_t angles = 0, parentheses = 0; /* the second only within arguments, which may compare */
    bool fits = true;
    result->length = 0;
    for (const char *at = text; *at && fits; at++) {
        if (angles)
            parentheses += (*at == '(') - (*at == ')');
        bool is_bracket = (*at == '<' || *at == '>') && !parentheses && !is_in_operator(text, at);
        if (is_bracket && *at == '<')
            fits = angles++ || demangled_add(result, "<...", strlen("<..."));
        else if (!angles || (is_bracket && --angles == 0))
            fits = demangled_add(result, at, 1);
    }
    return fits && !angles;
}

/* Nothing is known of the caller's stack, so this runs on one of its own. */
static bool demangle_long(const char *name, int cpp_options, struct demangled *result) {
    AUTO_FREE char *text = malloc(MAX_UNSHORTENED_SIZE);
    struct attempt attempt = {name, cpp_options | DMGL_NO_RECURSE_LIMIT, text,
                              .room = MAX_UNSHORTENED_SIZE};
    pthread_t thread;
    if (!text || thread_start_with_stack(&thread, stack_needed(name), try_both, &attempt) < 0)
        return false;
    pthread_join(thread, NULL);
    result->length = 0;
    return attempt.is_done &&
           (demangled_add(result, text, attempt.length) || shorten(text, result));
}

/* The demanglers take no suffix that has other letters. Ahead of it, only a name has a dot. */
static const char *find_suffix(const char *name) {
    const char *end = strchrnul(name, '@'), *start = end;
    for (const char *at = end;
         at > name && strchr("abcdefghijklmnopqrstuvwxyz0123456789_.", at[-1]);)
        start = *--at == '.' ? at : start;
    return start;
}

static bool marks_outlined(const char *piece) {
    for (size_t i = 0; i < COUNT_OF(OUTLINED); i++)
        if (text_starts_with(piece, OUTLINED[i]))
            return true;
    return false;
}

/* A copy of a function goes by its name. The body of an OpenMP region or of a coroutine is a
 * function of its own, and only its suffix, with its number, tells it from the rest. */
static void add_suffix(const char *name, struct demangled *result) {
    bool is_kept = false;
    for (const char *piece = find_suffix(name); *piece == '.';) {
        size_t length = 1 + strcspn(piece + 1, ".@");
        if (strspn(piece + 1, "0123456789") < length - 1)
            is_kept = marks_outlined(piece);
        if (is_kept)
            demangled_add(result, piece, length);
        piece += length;
    }
}

static bool demangle_cpp_or_rust(const char *name, int cpp_options, struct demangled *result) {
    size_t length = strnlen(name, MAX_MANGLED_LENGTH + 1);
    struct attempt attempt = {name, cpp_options, result->text, .room = sizeof result->text};
    try_both(&attempt);
    result->length = attempt.length;
    bool is_long = attempt.is_too_long || length > MAX_PLAIN_LENGTH;
    if (!attempt.is_done &&
        !(is_long && length <= MAX_MANGLED_LENGTH && demangle_long(name, cpp_options, result)))
        return false;
    char *clone = cpp_options & DMGL_PARAMS ? strstr(result->text, " [clone ") : NULL;
    if (clone) {
        *clone = '\0';
        result->length = (size_t)(clone - result->text);
    }
    add_suffix(name, result);
    return true;
}

/* What follows the name is its parameters, and perhaps a word such as "const". */
static size_t length_without_parameters(const char *text) {
    const char *close = strrchr(text, ')');
    if (!close || strchr(close, '.'))
        return strlen(text);
    const char *open = close;
    for (size_t depth = 1; depth && open > text;) {
        open--;
        depth += (*open == ')') - (*open == '(');
    }
    return open > text && open[-1] != '!' ? (size_t)(open - text) : strlen(text);
}

/* This demangler cannot be stopped, and each back reference may multiply its output. */
static bool demangle_d(const char *name, struct demangled *result) {
    enum { MAX_BACK_REFERENCES = 27 };
    char plain[MAX_PLAIN_LENGTH + 1] = "";
    size_t length = strcspn(name, ".@");
    if (length >= sizeof plain || count_among(name, "Q") > MAX_BACK_REFERENCES)
        return false;
    AUTO_FREE char *text = dlang_demangle(memcpy(plain, name, length), DMGL_NO_OPTS);
    result->length = 0;
    if (!text || !demangled_add(result, text, length_without_parameters(text)))
        return false;
    add_suffix(name, result);
    return true;
}

static const char *demangle_with(const char *name, int cpp_options, struct demangled *buffer) {
    bool is_done;
    if (text_starts_with(name, "_Z") || text_starts_with(name, "_R"))
        is_done = demangle_cpp_or_rust(name, cpp_options, buffer);
    else if (text_starts_with(name, "_D"))
        is_done = demangle_d(name, buffer);
    else
        is_done = false;
    return is_done ? buffer->text : respell(name, buffer);
}

const char *demangle(const char *name, struct demangled *buffer) {
    return demangle_with(name, DMGL_NO_OPTS, buffer);
}

const char *demangle_signature(const char *name, struct demangled *buffer) {
    return demangle_with(name, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP, buffer);
}

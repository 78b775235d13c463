#include "elf/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

struct attempt {
    struct demangled *result;
    jmp_buf too_long;
};

typedef int demangler(const char *name, int options, demangle_callbackref append, void *context);

static void append(const char *piece, size_t size, void *context) {
    struct attempt *attempt = context;
    struct demangled *result = attempt->result;
    /* The demanglers cannot be told to stop. Their callback forms keep their state on the stack. */
    if (size >= sizeof result->text - result->length)
        longjmp(attempt->too_long, 1);
    memcpy(result->text + result->length, piece, size);
    result->length += size;
    result->text[result->length] = '\0';
}

static bool try_with(demangler *run, const char *name, int options, struct demangled *result) {
    struct attempt attempt = {.result = result};
    result->length = 0;
    if (setjmp(attempt.too_long))
        return false;
    return run(name, options, append, &attempt) && result->length;
}

static const char *demangle_with(const char *name, int cpp_options, struct demangled *buffer) {
    if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
        return name;
    /* Rust goes first, because its older names are valid C++ too. */
    bool ok = try_with(rust_demangle_callback, name, DMGL_NO_OPTS, buffer) ||
              try_with(cplus_demangle_v3_callback, name, cpp_options, buffer);
    return ok ? buffer->text : name;
}

const char *demangle(const char *name, struct demangled *buffer) {
    return demangle_with(name, DMGL_NO_OPTS, buffer);
}

const char *demangle_signature(const char *name, struct demangled *buffer) {
    const char *signature = demangle_with(name, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP, buffer);
    char *clone = signature == name ? NULL : strstr(buffer->text, " [clone ");
    if (clone) {
        *clone = '\0';
        buffer->length = (size_t)(clone - buffer->text);
    }
    return signature;
}

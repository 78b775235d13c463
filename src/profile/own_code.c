#include "profile/own_code.h"

#include "base/text.h"
#include "profile/build.h"
#include "profile/transform.h"

/* From the least to the most likely to be the user's. */
enum likelihood { FOREIGN, INSTALLED_PROGRAM, WITHOUT_SOURCE, WITH_SOURCE, SCRIPT };

enum { ENOUGH_PERCENT = 25 };

/* Of standard libraries, which compilers copy into every program, and of a runtime's own stubs. */
static const char *const FOREIGN_PREFIXES[] = {"std::",
                                               "__gnu_cxx::",
                                               "__cxxabiv1::",
                                               "core::",
                                               "alloc::",
                                               "<std::",
                                               "<core::",
                                               "<alloc::",
                                               "hashbrown::",
                                               "runtime.",
                                               "runtime/",
                                               "__libc_",
                                               "Builtin:",
                                               "Stub:",
                                               "RegExp:",
                                               "Handler:",
                                               "BytecodeHandler:",
                                               "StubRoutines",
                                               "Ljava/",
                                               "Ljdk/",
                                               "Lsun/",
                                               "py::<frozen",
                                               NULL};

/* A JIT's names hold the package or the path of the source. */
static const char *const FOREIGN_IN_JIT_NAMES[] = {" node:",      " internal/", "/node_modules/",
                                                   "/lib/python", ":<frozen ",  " java.",
                                                   " jdk.",       " sun.",      NULL};

/* The sources of managed frames. Those of Java begin with their package. */
static const char *const FOREIGN_SCRIPTS[] = {"<",    "node:", "java/", "javax/",
                                              "jdk/", "sun/",  NULL};
static const char *const FOREIGN_IN_SCRIPTS[] = {"/lib/python", "/node_modules/", NULL};

static const char *const FOREIGN_IN_SOURCES[] = {
    "/usr/include/",     "/usr/local/include/", "/include/c++/",
    "/lib/gcc/",         "/lib/clang/",         "/rustc/",
    "/.cargo/registry/", "/pkg/mod/",           "/usr/lib/go",
    "/usr/local/go/",    "/usr/share/go",       NULL};

static const char *const SYSTEM_FOLDERS[] = {"/usr/",       "/lib",   "/bin/",    "/sbin/",
                                             "/nix/store/", "/snap/", "/system/", "/apex/",
                                             "/vendor/",    NULL};

/* Packages and runtimes are installed in other places too. */
static const char *const FOREIGN_IN_LIBRARIES[] = {"/site-packages/",
                                                   "/lib-dynload/",
                                                   "/node_modules/",
                                                   "/libc.so",
                                                   "/libc-",
                                                   "/ld-",
                                                   "/libm.so",
                                                   "/libstdc++",
                                                   "/libc++",
                                                   "/libgcc",
                                                   "/libgomp",
                                                   "/libstd-",
                                                   NULL};

/* An interpreter may be a library, with a program around it that only starts it. */
static const char *const INTERPRETERS[] = {"libpython", "libjvm.", "libruby", "libperl",
                                           "libnode.",  "libphp",  NULL};

static bool starts_with_any(const char *text, const char *const *prefixes) {
    while (*prefixes && !text_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes;
}

static bool holds_any(const char *text, const char *const *parts) {
    while (*parts && !strstr(text, *parts))
        parts++;
    return *parts;
}

enum code_place code_place_of(const struct frame_key *frame) {
    if (frame->flags & (FRAME_KERNEL | FRAME_JIT | FRAME_MANAGED))
        return frame->flags & FRAME_KERNEL ? IN_KERNEL : IN_JIT;
    const char *name = frame->binary_name;
    if (!name || (name[0] == '[' && !text_starts_with(name, "[vdso")))
        return IN_UNKNOWN;
    bool is_library = name[0] == '[' || text_ends_with(name, ".so") || strstr(name, ".so.") ||
                      text_ends_with(name, ".node");
    return is_library ? IN_LIBRARY : IN_PROGRAM;
}

static enum likelihood likelihood_of(const struct frame_key *frame) {
    const char *label = frame->label;
    enum code_place place = code_place_of(frame);
    if (place == IN_KERNEL || place == IN_UNKNOWN || starts_with_any(label, FOREIGN_PREFIXES) ||
        text_equal(label, "_start") || text_ends_with(label, "@plt"))
        return FOREIGN;
    if (frame->flags & FRAME_MANAGED)
        return !frame->file || starts_with_any(frame->file, FOREIGN_SCRIPTS) ? FOREIGN
               : holds_any(frame->file, FOREIGN_IN_SCRIPTS)                  ? WITH_SOURCE
                                                                             : SCRIPT;
    if (place == IN_JIT)
        return frame->flags & FRAME_UNNAMED || holds_any(label, FOREIGN_IN_JIT_NAMES) ||
                       text_equal(label, "Interpreter") || text_ends_with(label, " stub")
                   ? FOREIGN
                   : SCRIPT;
    if (starts_with_any(frame->binary_name, INTERPRETERS))
        return INSTALLED_PROGRAM;
    bool is_installed = starts_with_any(frame->binary, SYSTEM_FOLDERS) &&
                        !text_starts_with(frame->binary, "/usr/src/");
    if ((frame->file && holds_any(frame->file, FOREIGN_IN_SOURCES)) ||
        (place == IN_LIBRARY && (is_installed || frame->binary_name[0] == '[' ||
                                 holds_any(frame->binary, FOREIGN_IN_LIBRARIES))))
        return FOREIGN;
    return is_installed ? INSTALLED_PROGRAM : frame->file ? WITH_SOURCE : WITHOUT_SOURCE;
}

struct marker {
    struct map likelihoods; /* plus one, by function */
    enum likelihood least;
};

/* Some addresses of a function have no line, and the others know better. */
static bool judge_functions(struct marker *marker, const struct profile *profile) {
    vec_each (frame, &profile->frames) {
        uint64_t key = function_key(&frame->key);
        if ((frame->key.file || !map_get(&marker->likelihoods, key)) &&
            !map_put(&marker->likelihoods, key, likelihood_of(&frame->key) + 1))
            return false;
    }
    return true;
}

static enum likelihood judged(const struct marker *marker, const struct frame_key *frame) {
    return (enum likelihood)(map_get(&marker->likelihoods, function_key(frame)) - 1);
}

static bool choose_least(struct marker *marker, const struct profile *profile) {
    AUTO_FREE uint8_t *best = calloc(profile->nodes.count + 1, 1); /* of each stack's frames */
    if (!best)
        return false;
    for (uint32_t node = 0; node < profile->nodes.count; node++) {
        uint32_t parent = profile->nodes.items[node].key.parent;
        uint8_t own = judged(marker, profile_frame_of(profile, node));
        best[node] = parent == NO_ID ? own : MAX(own, best[parent]);
    }
    double weights[SCRIPT + 1] = {0}, whole = 0;
    vec_each (row, &profile->rows) {
        weights[best[row->key.node]] += (double)row->weight;
        whole += (double)row->weight;
    }
    double covered = 0;
    for (marker->least = SCRIPT; marker->least > INSTALLED_PROGRAM; marker->least--)
        if ((covered += weights[marker->least]) * 100 >= whole * ENOUGH_PERCENT)
            break;
    return true;
}

static unsigned mark_frame(void *context, struct profile_frame *frame) {
    const struct marker *marker = context;
    frame->key.flags |= judged(marker, &frame->key) >= marker->least ? FRAME_OWN : 0;
    return 0;
}

bool profile_mark_own_code(struct profile *profile) {
    struct marker marker = {0};
    bool ok = judge_functions(&marker, profile) && choose_least(&marker, profile) &&
              profile_transform(profile, &(struct transform){&marker, mark_frame});
    map_free(&marker.likelihoods);
    return ok;
}

static bool keep_own_frames(void *unused, struct profile *profile, frame_list *stack) {
    (void)unused;
    size_t kept = 0;
    bool has_holder = false;
    vec_each (id, stack) {
        struct profile_frame frame = profile->frames.items[*id];
        bool is_inlined = frame.key.flags & FRAME_INLINE;
        has_holder &= is_inlined;
        if (!(frame.key.flags & FRAME_OWN))
            continue;
        frame.key.flags &= ~FRAME_INLINE;
        stack->items[kept] = is_inlined && !has_holder ? profile_add_frame(profile, frame) : *id;
        if (stack->items[kept++] == NO_ID)
            return false;
        has_holder = true;
    }
    stack->count = kept;
    return true;
}

bool profile_of_own_code(struct profile *own, const struct profile *profile) {
    return profile_merge(own, profile, &(struct transform){.edit_stack = keep_own_frames});
}

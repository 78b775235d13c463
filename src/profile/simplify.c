#include "profile/simplify.h"

#include "base/text.h"
#include "elf/demangle.h"
#include "profile/build.h"
#include "profile/transform.h"

/* One name for each function */

/* What GCC and LLVM put after the name of a copy or a piece, each perhaps with numbers. */
static const char CLONE_WORDS[] =
    "cold,part,isra,constprop,lto_priv,localalias,llvm,specialized,__uniq";

/* V8 writes a kind of code, a colon, and then one of these for the compiler that made it. */
static const char V8_KINDS[] = "JS,LazyCompile,Function,InterpretedFunction,Script,Eval";
static const char V8_TIERS[] = "~^+*'?";

static bool lists_span(const char *list, struct span word) {
    for (struct span item; text_next_item(&list, ',', &item);)
        if (item.length == word.length && memcmp(item.start, word.start, word.length) == 0)
            return true;
    return false;
}

/* A method of Go or Java may be called "part" or "llvm" too, but compilers number those. */
static bool is_clone_suffix(const char *suffix) {
    bool has_word = false;
    uint64_t number;
    for (struct span item; text_next_item(&suffix, '.', &item);) {
        if (has_word && span_to_number(item, &number))
            continue;
        bool is_numbered = suffix && strspn(suffix, ".0123456789") > (*suffix == '.');
        if (!lists_span(CLONE_WORDS, item) ||
            !(is_numbered || span_equals(item, "cold") || span_equals(item, "localalias")))
            return false;
        has_word = true;
    }
    return has_word;
}

static size_t length_without_suffixes(const char *label) {
    const char *version = strchr(label, '@');
    bool is_version = version && version > label &&
                      (version[1] == '@' || (version[1] >= 'A' && version[1] <= 'Z'));
    if (is_version)
        return (size_t)(version - label);
    const char *dot = *label ? strchr(label + 1, '.') : NULL;
    return dot && is_clone_suffix(dot) ? (size_t)(dot - label) : strlen(label);
}

void write_function_name(const struct frame_key *frame, struct out *name) {
    const char *label = frame->label;
    size_t kind = strcspn(label, ":");
    if (label[kind] && label[kind + 1] != ':' && lists_span(V8_KINDS, (struct span){label, kind})) {
        const char *rest = label + kind + 1 + strspn(label + kind + 1, V8_TIERS);
        out_text(name, *rest == ' ' ? "JS:(anonymous)" : "JS:");
        out_text(name, rest);
    } else if (frame->flags & (FRAME_JIT | FRAME_UNNAMED)) {
        out_text(name, label);
    } else {
        /* glibc calls its own functions through such aliases. */
        label += text_starts_with(label, "__GI_") ? strlen("__GI_") : 0;
        out_bytes(name, label, length_without_suffixes(label));
    }
}

struct unifier {
    struct pool names;
    struct out text;
    struct map signatures; /* the first of each name in a binary, or OVERLOADED */
    struct map known;      /* signatures by mangled symbol */
};

static const char OVERLOADED[] = "";

static void unifier_free(struct unifier *unifier) {
    pool_free(&unifier->names);
    out_free(&unifier->text);
    map_free(&unifier->signatures);
    map_free(&unifier->known);
}

static const char *signature_of(struct unifier *unifier, const char *mangled) {
    const char *signature = map_get_pointer(&unifier->known, pool_id(mangled));
    if (signature)
        return signature;
    struct demangled buffer;
    signature = pool_text(&unifier->names, demangle_signature(mangled, &buffer));
    return signature && map_put_pointer(&unifier->known, pool_id(mangled), signature) ? signature
                                                                                      : NULL;
}

static bool find_overloads(struct unifier *unifier, const struct profile *profile) {
    vec_each (frame, &profile->frames) {
        if (!frame->key.mangled)
            continue;
        const char *signature = signature_of(unifier, frame->key.mangled);
        uint64_t key = function_key(&frame->key);
        const char *first = map_get_pointer(&unifier->signatures, key);
        if (!signature || !map_put_pointer(&unifier->signatures, key,
                                           !first || first == signature ? signature : OVERLOADED))
            return false;
    }
    return true;
}

static unsigned unify_frame(void *context, struct profile_frame *frame) {
    struct unifier *unifier = context;
    struct frame_key *key = &frame->key;
    if (key->mangled && map_get_pointer(&unifier->signatures, function_key(key)) == OVERLOADED) {
        key->label = signature_of(unifier, key->mangled);
    } else {
        unifier->text.size = 0;
        write_function_name(key, &unifier->text);
        const char *name = out_string(&unifier->text);
        key->label = name ? pool_text(&unifier->names, name) : NULL;
    }
    key->mangled = NULL;
    return key->label ? 0 : FRAME_FAILED;
}

bool profile_unify_functions(struct profile *profile) {
    CLEANUP(unifier_free) struct unifier unifier = {.text = out_to_memory()};
    return find_overloads(&unifier, profile) &&
           profile_transform(profile, &(struct transform){&unifier, unify_frame});
}

/* Inlined code */

/* Folded text may start a stack with an inlined frame, which must not take its samples with it. */
static bool drop_inlines(void *unused, struct profile *profile, frame_list *stack) {
    (void)unused;
    size_t kept = 0;
    vec_each (frame, stack)
        if (!kept || !(profile_flags_of(profile, *frame) & FRAME_INLINE))
            stack->items[kept++] = *frame;
    stack->count = kept;
    return true;
}

bool profile_hide_inlines(struct profile *profile) {
    return profile_transform(profile, &(struct transform){.edit_stack = drop_inlines});
}

static bool note_holders(void *unused, struct profile *profile, frame_list *stack) {
    (void)unused;
    const char *holder = NULL;
    vec_each (id, stack) {
        struct profile_frame frame = profile->frames.items[*id];
        if (!(frame.key.flags & FRAME_INLINE) || !holder) {
            holder = frame.key.label;
            continue;
        }
        frame.key.holder = holder;
        uint32_t known = table_find(&profile->frames, &frame.key);
        if ((*id = known == NO_ID ? profile_add_frame(profile, frame) : known) == NO_ID)
            return false;
    }
    return true;
}

bool profile_note_holders(struct profile *profile) {
    return profile_transform(profile, &(struct transform){.edit_stack = note_holders});
}

/* Shorter stacks */

/* Going back to a frame loses nothing if no function has been new to the stack since that frame. */
static bool fold_stack(void *context, struct profile *profile, frame_list *stack) {
    bool *is_on_stack = context;
    (void)profile;
    size_t kept = 0, newest = 0;
    vec_each (id, stack) {
        uint32_t frame = *id;
        if (!is_on_stack[frame])
            newest = kept;
        is_on_stack[frame] = true;
        size_t at = newest;
        while (at < kept && stack->items[at] != frame)
            at++;
        stack->items[at] = frame;
        kept = at + 1;
    }
    stack->count = kept;
    vec_each (id, stack)
        is_on_stack[*id] = false;
    return true;
}

bool profile_fold_recursion(struct profile *profile) {
    AUTO_FREE bool *is_on_stack = calloc(profile->frames.count + 1, sizeof(bool));
    return is_on_stack &&
           profile_transform(profile, &(struct transform){is_on_stack, .edit_stack = fold_stack});
}

static bool keep_innermost(void *depth, struct profile *profile, frame_list *stack) {
    size_t first = stack->count;
    for (unsigned left = *(const unsigned *)depth; left && first;)
        left -= !(profile_flags_of(profile, stack->items[--first]) & FRAME_INLINE);
    stack->count -= first;
    memmove(stack->items, stack->items + first, stack->count * sizeof *stack->items);
    return true;
}

bool profile_limit_depth(struct profile *profile, unsigned depth) {
    return profile_transform(profile, &(struct transform){&depth, .edit_stack = keep_innermost});
}

static bool drop_unnamed(void *unused, struct profile *profile, frame_list *stack) {
    (void)unused;
    bool is_named = !(profile_flags_of(profile, *vec_last(stack)) & FRAME_UNNAMED);
    size_t kept = 0;
    vec_each (frame, stack)
        if (is_named && !(profile_flags_of(profile, *frame) & FRAME_UNNAMED))
            stack->items[kept++] = *frame;
    stack->count = kept;
    return true;
}

bool profile_hide_unnamed(struct profile *profile) {
    return profile_transform(profile, &(struct transform){.edit_stack = drop_unnamed});
}

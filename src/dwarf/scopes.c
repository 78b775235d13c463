#include "dwarf/scopes.h"

#include "base/out.h"
#include "base/threads.h"
#include "elf/spellings.h"

/* Damaged references can go round in circles. */
enum { MAX_ORIGINS = 8, MAX_NESTING = 32 };

/* Moves `die` to the declaration that it completes, and gives the first names on the way. */
static void follow_origins(struct die *die, const char **name, const char **linkage_name) {
    *name = *linkage_name = "";
    for (int i = 0; i < MAX_ORIGINS; i++) {
        *name = **name ? *name : die_string(die, AT_NAME);
        *linkage_name = **linkage_name ? *linkage_name : die_string(die, AT_LINKAGE_NAME);
        uint64_t offset;
        struct unit *unit = die_reference(die, AT_ORIGIN, &offset);
        struct die origin;
        if (!unit || !die_read(unit, offset, &origin))
            return;
        *die = origin;
    }
}

/* In C, a linkage name is only an alias for the assembler, and the plain name is better. */
static bool write_demangled(struct out *out, const char *linkage_name) {
    struct demangled buffer;
    const char *name = demangle(linkage_name, &buffer);
    if (name != linkage_name)
        out_text(out, name);
    return name != linkage_name;
}

static void write_respelled(struct out *out, const char *ada_name) {
    struct demangled buffer;
    out_text(out, respell_as(DIALECT_ADA, ada_name, &buffer));
}

static const char *stand_in_name(const struct die *scope, const char *member) {
    if (scope->tag == DW_TAG_namespace)
        return "(anonymous namespace)";
    return text_starts_with(member, "operator()") ? "{lambda}" : "{unnamed type}";
}

/* `member` is the name that follows, or NULL for the function itself. Compilers give no linkage
 * name to what cannot be linked to, so then the name is built from its scopes. */
static void write_name(struct out *out, struct die *die, const char *member, int nesting) {
    const char *name, *linkage_name;
    follow_origins(die, &name, &linkage_name);
    if (die->tag == DW_TAG_subprogram && write_demangled(out, linkage_name))
        return;
    /* GNAT puts the scopes into the name. */
    if (die->unit->language == DW_LANG_Ada95 || die->unit->language == DW_LANG_Ada83) {
        write_respelled(out, name);
        return;
    }
    if (!*name)
        name = member ? stand_in_name(die, member) : linkage_name;
    struct die scope;
    if (*name && nesting < MAX_NESTING && unit_find_scope(die, &scope)) {
        write_name(out, &scope, name, nesting + 1);
        out_text(out, "::");
    }
    out_text(out, name);
}

static const char *build_name(struct dwarf *dwarf, struct die *die) {
    AUTO_OUT struct out out = out_to_memory();
    write_name(&out, die, NULL, 0);
    LOCKED(&dwarf->strings_lock);
    const char *text = out_string(&out), *name = text ? pool_text(dwarf->strings, text) : NULL;
    return dwarf_allocated(dwarf, name) ? name : "";
}

static const char *find_name(struct unit *unit, uint64_t die_offset) {
    struct dwarf *dwarf = unit->file->dwarf;
    struct die die;
    if (!die_read(unit, die_offset, &die))
        return "";
    /* The many inlined calls of one function share the name of their origin. */
    if (die.tag == DW_TAG_inlined_subroutine && die_has(&die, AT_ORIGIN))
        unit = die_reference(&die, AT_ORIGIN, &die_offset);
    if (!unit || die_offset >= unit->end)
        return "";

    const char *name = map_get_pointer(&unit->names, die_offset);
    if (!name) {
        name = build_name(dwarf, &die);
        dwarf_allocated(dwarf, map_put_pointer(&unit->names, die_offset, name));
    }
    return name;
}

const char *unit_call_name(struct unit *unit, struct inline_call *call) {
    if (!call->name)
        call->name = find_name(unit, call->die_offset);
    return *call->name ? call->name : NULL;
}

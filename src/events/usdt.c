/* Probes on the places that a program has marked for them. */
#include <fnmatch.h>

#include "base/error.h"
#include "events/fields.h"
#include "events/uprobes.h"

struct marked_site {
    struct probe_site site;
    struct usdt_argument arguments[MAX_USDT_ARGUMENTS];
};

typedef VEC(struct marked_site) marked_sites;

static int fail_damaged(const struct probed_file *file, perch_error *error) {
    return fail(error, PERCH_DAMAGED, "the USDT notes of %s are damaged", file->path);
}

static bool has_name(const usdt_names *names, const char *name) {
    vec_each (known, names)
        if (text_equal(*known, name))
            return true;
    return false;
}

int usdt_find(const struct probed_file *file, const char *pattern, struct arena *arena,
              usdt_names *names, perch_error *error) {
    int status = probed_file_need_image(file, error);
    if (status < 0)
        return status;
    struct sdt_reader reader = sdt_open(file->image);
    for (struct sdt_note note; sdt_next(&reader, &note);) {
        const char *name = arena_format(arena, "%s:%s", note.provider, note.name);
        if (!name ||
            (fnmatch(pattern, name, 0) == 0 && !has_name(names, name) && !vec_push(names, name)))
            return fail_memory(error);
    }
    return reader.notes.failed ? fail_damaged(file, error) : 0;
}

static bool has_site(const marked_sites *sites, uint64_t offset) {
    vec_each (marked, sites)
        if (marked->site.offset == offset)
            return true;
    return false;
}

static int find_sites(const struct probed_file *file, const char *provider, const char *name,
                      marked_sites *sites, perch_error *error) {
    struct sdt_reader reader = sdt_open(file->image);
    for (struct sdt_note note; sdt_next(&reader, &note);) {
        struct marked_site marked = {0};
        struct probe_site *site = &marked.site;
        if (!text_equal(note.provider, provider) || !text_equal(note.name, name))
            continue;
        if (!image_vaddr_to_offset(file->image, note.vaddr, &site->offset) ||
            (note.semaphore &&
             !image_vaddr_to_offset(file->image, note.semaphore, &site->semaphore)))
            return fail_damaged(file, error);
        if (has_site(sites, site->offset))
            continue;
        if (sites->count == MAX_PROBE_SITES)
            return fail(error, PERCH_TOO_LARGE, "a probe has at most %d places", MAX_PROBE_SITES);
        usdt_read_arguments(file->image, &note, site->offset, marked.arguments);
        if (!vec_push(sites, marked))
            return fail_memory(error);
    }
    return 0;
}

/* A field has one type at all sites. A constant fits any; NULL if the others do not agree. */
static const struct usdt_argument *common_type(const marked_sites *sites, size_t index) {
    const struct usdt_argument *type = NULL;
    vec_each (marked, sites) {
        const struct usdt_argument *argument = &marked->arguments[index];
        bool is_settled = type && !type->is_constant;
        if (!*argument->fetch ||
            (is_settled && !argument->is_constant && argument->size != type->size))
            return NULL;
        if (!type || (!is_settled && (!argument->is_constant || argument->size > type->size)))
            type = argument;
    }
    return type;
}

int usdt_place(perch_events *events, const struct probed_file *file, const char *provider,
               const char *name, struct event_spec *spec, perch_error *error) {
    AUTO_VEC marked_sites marked = {0};
    int status = find_sites(file, provider, name, &marked, error);
    if (status < 0)
        return status;
    if (!marked.count)
        return fail(error, PERCH_NOT_FOUND, "%s has no probe %s:%s", file->path, provider, name);
    const struct usdt_argument *types[MAX_USDT_ARGUMENTS];
    for (size_t i = 0; i < MAX_USDT_ARGUMENTS; i++)
        types[i] = common_type(&marked, i);

    struct probe_site *sites = arena_new(&events->arena, struct probe_site, marked.count);
    for (size_t at = 0; sites && at < marked.count; at++) {
        AUTO_OUT struct out fields = out_to_memory();
        for (size_t i = 0; i < MAX_USDT_ARGUMENTS; i++)
            if (types[i])
                out_format(&fields, "%sarg%zu=%s:%c%d", fields.size ? " " : "", i,
                           marked.items[at].arguments[i].fetch, types[i]->is_signed ? 's' : 'u',
                           types[i]->size * CHAR_BIT);
        const char *text = out_string(&fields);
        sites[at] = marked.items[at].site;
        if (!text || !(sites[at].fields = arena_text(&events->arena, text, fields.size)))
            return fail_memory(error);
    }
    spec->sites = sites;
    spec->site_count = (uint32_t)marked.count;
    return sites ? 0 : fail_memory(error);
}

/* Folded stacks: "thread;root;...;leaf WEIGHT", sorted, with one line for each distinct text. */
#include "base/error.h"
#include "base/escape.h"
#include "base/pages.h"
#include "export/formats.h"
#include "profile/profile.h"

/* Stacks that differ only in what the text does not show, such as a binary, become one here. */
struct line {
    struct line_key {
        uint32_t parent;
        uint32_t name;
    } key;
    uint64_t weight;
    bool has_samples;
    uint32_t first_child, next_sibling;
};

/* The line that a stack last had, and under which thread's. */
struct known_line {
    uint32_t thread, line;
};

struct folder {
    const struct profile *profile;
    struct pool pool;
    VEC(const char *) names;  /* cleaned, by their id in the pool */
    struct map name_ids;      /* plus one, by the profile's string */
    TABLE(struct line) lines; /* the first is the root, which has no name */
    struct known_line *known; /* by node */
    VEC(uint32_t) path;
    struct out text;
};

static void folder_free(struct folder *folder) {
    pool_free(&folder->pool);
    vec_free(&folder->names);
    map_free(&folder->name_ids);
    table_free(&folder->lines);
    free(folder->known);
    vec_free(&folder->path);
    out_free(&folder->text);
}

static const char *clean_name(struct folder *folder, const char *name) {
    struct out *text = &folder->text;
    text->size = 0;
    while (*name) {
        size_t length = strcspn(name, ";\r\n");
        escape_plain(text, name, length);
        name += length;
        if (*name)
            out_char(text, *name++ == ';' ? ':' : ' ');
    }
    const char *cleaned = out_string(text);
    return cleaned ? pool_text(&folder->pool, cleaned) : NULL;
}

/* Returns 0 when memory runs out. */
static uint32_t line_under(struct folder *folder, uint32_t parent, const char *name) {
    uint32_t id = (uint32_t)map_get(&folder->name_ids, pool_id(name)) - 1;
    if (id == NO_ID) {
        const char *cleaned = clean_name(folder, name);
        if (!cleaned || !map_put(&folder->name_ids, pool_id(name), pool_id(cleaned) + UINT64_C(1)))
            return 0;
        id = pool_id(cleaned);
        if (id == folder->names.count && !vec_push(&folder->names, cleaned))
            return 0;
    }
    struct line_key key = {parent, id};
    uint32_t line = table_intern(&folder->lines, &key);
    return line == NO_ID ? 0 : line;
}

static bool add_row(struct folder *folder, const struct profile_row *row) {
    const struct profile *profile = folder->profile;
    const char *comm = profile_context_of(profile, row)->comm;
    uint32_t thread = comm ? line_under(folder, 0, comm) : 0, node = row->key.node;
    if (comm && !thread)
        return false;
    const struct known_line *known = folder->known;
    for (; node != NO_ID && !(known[node].line && known[node].thread == thread);
         node = profile->nodes.items[node].key.parent)
        if (!vec_push(&folder->path, node))
            return false;
    uint32_t line = node == NO_ID ? thread : known[node].line;
    while (folder->path.count) {
        node = folder->path.items[--folder->path.count];
        if (!(line = line_under(folder, line, profile_frame_of(profile, node)->label)))
            return false;
        folder->known[node] = (struct known_line){thread, line};
    }
    folder->lines.items[line].weight += row->weight;
    folder->lines.items[line].has_samples = true;
    return true;
}

static int compare_names(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Links each line's children in the order of their names, by going through the names backwards. */
static bool link_children(struct folder *folder) {
    struct line *lines = folder->lines.items;
    AUTO_VEC VEC(const char *) sorted = {0};
    AUTO_FREE uint32_t *first_of_name = calloc(folder->names.count + 1, sizeof(uint32_t));
    if (!first_of_name || !vec_append(&sorted, folder->names.items, folder->names.count))
        return false;
    vec_sort(&sorted, compare_names);
    for (uint32_t i = 1; i < folder->lines.count; i++) {
        lines[i].next_sibling = first_of_name[lines[i].key.name];
        first_of_name[lines[i].key.name] = i;
    }
    while (sorted.count) {
        for (uint32_t i = first_of_name[pool_id(sorted.items[--sorted.count])], next; i; i = next) {
            next = lines[i].next_sibling;
            lines[i].next_sibling = lines[lines[i].key.parent].first_child;
            lines[lines[i].key.parent].first_child = i;
        }
    }
    return true;
}

static bool write_lines(struct folder *folder, struct out *out) {
    const struct line *lines = folder->lines.items;
    struct out *prefix = &folder->text;
    prefix->size = 0;
    for (uint32_t at = lines[0].first_child; at;) {
        const char *name = folder->names.items[lines[at].key.name];
        out_bytes(prefix, name, pool_length(name));
        out_char(prefix, ';');
        if (prefix->status < 0)
            return false;
        if (lines[at].has_samples) {
            out_bytes(out, prefix->bytes, prefix->size - 1);
            out_char(out, ' ');
            out_decimal(out, lines[at].weight);
            out_char(out, '\n');
        }
        uint32_t next = lines[at].first_child;
        for (; !next && at; at = lines[at].key.parent) {
            prefix->size -= pool_length(folder->names.items[lines[at].key.name]) + 1;
            next = lines[at].next_sibling;
        }
        at = next;
    }
    return true;
}

int export_folded(const perch_input *input, const perch_export_options *options, struct out *out,
                  perch_error *error) {
    (void)options;
    AUTO_PROFILE struct profile profile = {0};
    int status = profile_load(input, 0, &profile, error);
    if (status < 0)
        return status;
    CLEANUP(folder_free) struct folder folder = {&profile, .text = out_to_memory()};
    struct line_key root = {NO_ID, NO_ID};
    folder.known = calloc_present(profile.nodes.count, sizeof *folder.known);
    bool ok = folder.known && table_intern(&folder.lines, &root) != NO_ID;
    vec_each (row, &profile.rows)
        ok = ok && add_row(&folder, row);
    return ok && link_children(&folder) && write_lines(&folder, out) ? 0 : fail_memory(error);
}

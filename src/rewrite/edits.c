#include "rewrite/edits.h"

#include "base/error.h"
#include "base/text.h"

/* All that is to happen to one file. */
struct file_rule {
    const char *path;
    const char *new_path;
    const char *local_path; /* what its build id in the header would rename it to */
    perch_build_id id;
    bool was_used;
};

struct id_rule {
    perch_build_id id;
    const char *new_path;
    bool was_used;
};

struct perch_edits {
    struct pool paths;
    VEC(struct file_rule) files;
    VEC(struct id_rule) ids;
};

int perch_edits_new(perch_edits **edits, perch_error *error) {
    *edits = calloc(1, sizeof **edits);
    return *edits ? 0 : fail_memory(error);
}

void perch_edits_free(perch_edits *edits) {
    if (!edits)
        return;
    pool_free(&edits->paths);
    vec_free(&edits->files);
    vec_free(&edits->ids);
    free(edits);
}

static struct file_rule *find_file_rule(perch_edits *edits, const char *path) {
    vec_each (rule, &edits->files)
        if (text_equal(rule->path, path))
            return rule;
    return NULL;
}

/* NULL when memory runs out. */
static struct file_rule *make_file_rule(perch_edits *edits, const char *path) {
    struct file_rule *rule = find_file_rule(edits, path);
    if (rule)
        return rule;
    struct file_rule added = {pool_text(&edits->paths, path)};
    return added.path && vec_push(&edits->files, added) ? vec_last(&edits->files) : NULL;
}

static struct id_rule *find_id_rule(perch_edits *edits, const perch_build_id *id) {
    vec_each (rule, &edits->ids)
        if (id->size && perch_build_id_equal(&rule->id, id))
            return rule;
    return NULL;
}

static int check_id(const perch_build_id *id, perch_error *error) {
    if (id->size == 0 || id->size > sizeof id->bytes)
        return fail(error, PERCH_INVALID, "a build id has 1 to 20 bytes, not %u", id->size);
    return 0;
}

int perch_edits_set_build_id(perch_edits *edits, const char *path, const perch_build_id *id,
                             perch_error *error) {
    int status = check_id(id, error);
    if (status < 0)
        return status;
    struct file_rule *rule = make_file_rule(edits, path);
    if (!rule)
        return fail_memory(error);
    rule->id = *id;
    return 0;
}

int perch_edits_localize(perch_edits *edits, const perch_build_id *id, const char *new_path,
                         perch_error *error) {
    int status = check_id(id, error);
    if (status < 0)
        return status;
    struct id_rule added = {*id, pool_text(&edits->paths, new_path)};
    struct id_rule *earlier = find_id_rule(edits, id);
    if (!added.new_path || (!earlier && !vec_push(&edits->ids, added)))
        return fail_memory(error);
    if (earlier)
        *earlier = added;
    return 0;
}

int perch_edits_rename(perch_edits *edits, const char *path, const char *new_path,
                       perch_error *error) {
    const char *copy = pool_text(&edits->paths, new_path);
    struct file_rule *rule = copy ? make_file_rule(edits, path) : NULL;
    if (!rule)
        return fail_memory(error);
    rule->new_path = copy;
    return 0;
}

bool edits_localize_any(const perch_edits *edits) {
    return edits->ids.count > 0;
}

/* Most mappings carry no id, so a file that is to be localized gets a rule by its path. */
static bool learn_path(perch_edits *edits, const char *path, const perch_build_id *id) {
    struct id_rule *by_id = find_id_rule(edits, id);
    if (!by_id)
        return true;
    struct file_rule *by_path = make_file_rule(edits, path);
    if (!by_path)
        return false;
    by_id->was_used = by_path->was_used = true;
    by_path->local_path = by_id->new_path;
    return true;
}

bool edits_learn_paths(perch_edits *edits, const perch_header *header) {
    vec_each (entry, &header->build_ids)
        if (!learn_path(edits, entry->path, &entry->id))
            return false;
    vec_each (table, &header->name_tables)
        if (!learn_path(edits, (*table)->key.path, &(*table)->key.build_id))
            return false;
    return true;
}

/* An `id` of no size is one that the caller does not carry, and stays so. */
static void edit_file(perch_edits *edits, const char **path, perch_build_id *id) {
    struct file_rule *by_path = find_file_rule(edits, *path);
    bool sets_id = by_path && by_path->id.size;
    if (sets_id && id->size)
        *id = by_path->id;
    struct id_rule *by_id = find_id_rule(edits, sets_id ? &by_path->id : id);
    if (by_path)
        by_path->was_used = true;
    if (by_id)
        by_id->was_used = true;

    if (by_path && by_path->new_path)
        *path = by_path->new_path;
    else if (by_id)
        *path = by_id->new_path;
    else if (by_path && by_path->local_path && !sets_id && !id->size)
        *path = by_path->local_path;
}

static bool edit_entry(perch_edits *edits, perch_header *header, struct header_build_id *entry) {
    const char *path = entry->path;
    edit_file(edits, &path, &entry->id);
    if (path != entry->path)
        path = arena_text(&header->arena, path, strlen(path));
    return path && (entry->path = path);
}

static bool edit_table(perch_edits *edits, struct name_table *table) {
    const char *path = table->key.path;
    edit_file(edits, &path, &table->key.build_id);
    path = pool_text(&table->strings, path);
    return path && (table->key.path = path);
}

static bool is_kernel_path(const char *path) {
    return strstr(path_name(path), ".ko") || (path[0] == '[' && !text_starts_with(path, "[vdso"));
}

static bool add_entry(perch_header *header, const struct file_rule *rule) {
    uint16_t misc = is_kernel_path(rule->path) ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    return header_set_build_id(header, &(struct header_build_id){rule->path, rule->id, -1, misc});
}

bool edits_apply_to_entries(perch_edits *edits, perch_header *header, size_t first) {
    bool renamed = false;
    for (size_t i = first; i < header->build_ids.count; i++) {
        struct header_build_id *entry = &header->build_ids.items[i];
        const char *old_path = entry->path;
        if (!edit_entry(edits, header, entry))
            return false;
        renamed |= entry->path != old_path;
    }
    return !renamed || header_index_build_ids(header);
}

int perch_edits_apply_to_header(perch_edits *edits, perch_header *header, perch_error *error) {
    bool done = edits_learn_paths(edits, header);
    vec_each (rule, &edits->files)
        if (rule->id.size && !header_find_build_id(header, rule->path))
            done = done && add_entry(header, rule);
    vec_each (table, &header->name_tables)
        done = done && edit_table(edits, *table);
    return done && edits_apply_to_entries(edits, header, 0) ? 0 : fail_memory(error);
}

void perch_edits_apply_to_record(perch_edits *edits, perch_record *record) {
    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
        edit_file(edits, &record->mmap->path, &record->mmap->build_id);
}

void edits_report_unused(const perch_edits *edits, const perch_listener *listener) {
    char text[PERCH_BUILD_ID_TEXT_SIZE];
    vec_each (rule, &edits->files)
        if (!rule->was_used)
            notify(listener, "the recording has no file %s to rename", rule->path);
    vec_each (rule, &edits->ids)
        if (!rule->was_used)
            notify(listener, "the recording has no file with the build id %s to localize",
                   perch_build_id_format(&rule->id, text));
}

void reshape_build_id(perch_build_id *id, perch_id_form form) {
    if (form == PERCH_IDS_PADDED && id->size)
        perch_build_id_pad(id);
    else if (form == PERCH_IDS_TRIMMED)
        perch_build_id_trim(id);
}

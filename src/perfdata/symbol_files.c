/* From a dialect's list of symbols to a name table. */
#include "elf/demangle.h"
#include "perfdata/dialects.h"

struct name_table *symbol_file_begin(perch_header *header, const struct symbol_file *file) {
    AUTO_FREE char *path = strndup(file->path.start, file->path.length);
    struct binary_key key = {file->kind, path, file->build_id};
    if (path && key.kind == BINARY_FILE && text_equal(path, "[vdso]"))
        key.kind = BINARY_VDSO;
    struct name_table *table = path ? name_table_new(&key) : NULL;
    return table && header_add_name_table(header, table) ? table : NULL;
}

/* hiperf stores demangled names whole, and perch shows functions without parameters. Those
 * are the last pair of brackets, if nothing but qualifiers follows it. */
static size_t length_without_parameters(struct span name) {
    const char *close = memrchr(name.start, ')', name.length);
    if (!close)
        return name.length;
    for (const char *at = close + 1; at < name.start + name.length; at++)
        if (!strchr(" &constvlaie", *at))
            return name.length;
    size_t depth = 0;
    for (const char *at = close; at > name.start; at--) {
        depth += *at == ')';
        if (*at == '(' && --depth == 0)
            return at[-1] == ' ' ? name.length : (size_t)(at - name.start);
    }
    return name.length;
}

bool symbol_file_add(struct name_table *table, uint64_t offset, uint64_t size, struct span name) {
    if (!name.length)
        return true;
    AUTO_FREE char *stored = strndup(name.start, length_without_parameters(name));
    if (!stored)
        return false;
    struct demangled buffer;
    struct name_frame frame = {demangle(stored, &buffer)};
    struct name_entry entry = {offset, offset + size, offset, .frame_count = 1};
    return name_table_add(table, entry, &frame);
}

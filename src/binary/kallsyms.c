#include "binary/kallsyms.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "base/encoding.h"
#include "base/file.h"
#include "binary/search.h"
#include "elf/symbols.h"

/* The smallest page, at which modules begin and end. */
enum { PAGE = 4096 };

enum { READ_SIZE = 64 * 1024, USUAL_SYMBOL_COUNT = 200000 };

struct module {
    const char *name; /* "[ext4]"; also "[bpf]" and the like */
    struct symbols symbols;
};

struct kallsyms {
    struct symbols core;
    VEC(struct module) modules;
    struct arena names;
    uint64_t anchor_ip;   /* where the list has the key's anchor */
    uint64_t slide;       /* what KASLR added in the recording, beyond what it did in the list */
    bool is_running_list; /* whether its modules are those loaded now */
};

/* "ffffffffc0201000 t ext4_read\t[ext4]" */
struct line {
    uint64_t ip;
    char type;
    struct span name, module;
};

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

/* There are some 200,000 lines, and nearly all have just a name after their type. */
static bool parse_line(struct span text, struct line *line) {
    const char *at = text.start, *end = text.start + text.length;
    line->ip = 0;
    for (int digit; at < end && (digit = hex_value(*at)) >= 0; at++)
        line->ip = line->ip << 4 | (unsigned)digit;
    if (end - at < 3 || at[0] != ' ')
        return false;
    line->type = at[1];
    for (at += 2; at < end && is_blank(*at);)
        at++;
    while (end > at && is_blank(end[-1]))
        end--;
    const char *module = end > at && end[-1] == ']' ? memrchr(at, '[', (size_t)(end - at)) : NULL;
    line->module = (struct span){0};
    if (module && is_blank(module[-1])) {
        line->module = (struct span){module, (size_t)(end - module)};
        for (end = module; end > at && is_blank(end[-1]);)
            end--;
    }
    line->name = (struct span){at, (size_t)(end - at)};
    return line->name.length && line->name.start[0] != '$';
}

static struct symbols *module_symbols(struct kallsyms *kallsyms, struct span name) {
    /* A module's lines stand together, so its place is all but always the last. */
    if (!kallsyms->modules.count || !span_equals(name, vec_last(&kallsyms->modules)->name)) {
        struct module module = {arena_text(&kallsyms->names, name.start, name.length)};
        if (!module.name || !vec_push(&kallsyms->modules, module))
            return NULL;
    }
    return &vec_last(&kallsyms->modules)->symbols;
}

static bool add_line(struct kallsyms *kallsyms, const struct line *line) {
    char type = line->type | ('a' - 'A');
    bool is_code = type == 't' || type == 'w', is_absolute = type == 'a';
    /* A module's data lies among the code of others, and would seem to cover it. */
    if (!line->ip || is_absolute || (line->module.length && !is_code))
        return true;
    struct symbols *symbols =
        line->module.length ? module_symbols(kallsyms, line->module) : &kallsyms->core;
    struct symbol symbol = {
        .start = line->ip,
        .name = arena_text(&kallsyms->names, line->name.start, line->name.length),
        .size = UINT32_MAX,
        .is_label = true,
    };
    return symbols && symbol.name && vec_push(&symbols->all, symbol);
}

/* The list has no sizes. Its last symbol reaches to the end of the page after its own. */
static bool finish_symbols(struct symbols *symbols) {
    if (!symbols_sort(symbols))
        return false;
    symbols->dialects_sought = UINT8_MAX; /* the kernel is written in none of them */
    for (size_t i = symbols->all.count; i--;) {
        struct symbol *symbol = &symbols->all.items[i];
        if (symbol->start != vec_last(&symbols->all)->start)
            break;
        symbol->size = 2 * PAGE - symbol->start % PAGE;
    }
    return true;
}

static bool add_lines(struct kallsyms *kallsyms, struct cursor lines, const char *anchor) {
    struct line line;
    for (struct span text; cursor_line(&lines, &text);) {
        if (!parse_line(text, &line))
            continue;
        if (anchor && !kallsyms->anchor_ip && span_equals(line.name, anchor))
            kallsyms->anchor_ip = line.ip;
        if (!add_line(kallsyms, &line))
            return false;
    }
    return true;
}

static bool read_lines(struct kallsyms *kallsyms, FILE *file, const struct binary *kernel) {
    AUTO_FREE char *text = malloc(READ_SIZE);
    if (!text || !vec_reserve(&kallsyms->core.all, USUAL_SYMBOL_COUNT))
        return false;
    size_t size = 0;
    while (!kernel->own->set->is_closing &&
           (size += fread_unlocked(text + size, 1, READ_SIZE - size, file))) {
        const char *last_end = size == READ_SIZE ? memrchr(text, '\n', size) : NULL;
        size_t whole = last_end ? (size_t)(last_end + 1 - text) : size;
        if (!add_lines(kallsyms, cursor_over(text, whole, false), kernel->key.anchor))
            return false;
        memmove(text, text + whole, size -= whole);
    }
    vec_each (module, &kallsyms->modules)
        if (!finish_symbols(&module->symbols))
            return false;
    return finish_symbols(&kallsyms->core);
}

static FILE *open_file(const char *path) {
    int fd = file_open_regular(path);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    if (fd < 0)
        errno = -fd;
    else if (!file)
        close(fd);
    return file;
}

static FILE *open_given(struct binary *kernel, const char *path) {
    FILE *file = open_file(path);
    if (!file)
        binary_warn(kernel, BINARY_MISSING, "%s cannot be read: %s", path,
                    errno == ENODEV ? "it is not a regular file" : strerror(errno));
    const char *encoding = file ? wide_encoding_of_file(fileno(file)) : NULL;
    if (encoding)
        binary_warn(kernel, BINARY_DAMAGED, "%s " WIDE_TEXT_ADVICE, path, encoding);
    return file;
}

/* perf's copy comes before /proc/kallsyms, which is slow to read. */
static FILE *open_list(struct binary *kernel, struct kallsyms *kallsyms) {
    const struct binary_search *search = &kernel->own->set->search;
    if (search->kallsyms)
        return open_given(kernel, search->kallsyms);
    if (search->kallsyms_text && *search->kallsyms_text)
        return fmemopen((void *)search->kallsyms_text, strlen(search->kallsyms_text), "r");

    char path[PATH_MAX];
    FILE *file = NULL;
    if (!search->live && build_id_cache_path(&kernel->key.build_id, "kallsyms", path, sizeof path))
        file = open_file(path);
    if (file)
        return file;
    kallsyms->is_running_list = ran_on_this_kernel(kernel->own->set);
    return kallsyms->is_running_list ? open_file("/proc/kallsyms") : NULL;
}

struct kallsyms *kallsyms_read(struct binary *kernel) {
    struct kallsyms *kallsyms = calloc(1, sizeof *kallsyms);
    bool ok = kallsyms;
    FILE *file = ok ? open_list(kernel, kallsyms) : NULL;
    if (file) {
        ok = read_lines(kallsyms, file, kernel);
        fclose(file);
    }
    /* Half a list must not stay in the cache. */
    if (!ok || kernel->own->set->is_closing) {
        kallsyms_free(kallsyms);
        return NULL;
    }
    if (kallsyms->anchor_ip && kernel->key.anchor_ip)
        kallsyms->slide = kernel->key.anchor_ip - kallsyms->anchor_ip;
    if (!kallsyms->core.all.count && kernel->cached->problem == BINARY_FINE)
        kernel->cached->problem =
            ran_on_this_kernel(kernel->own->set) ? BINARY_FORBIDDEN : BINARY_OTHER_BUILD;
    return kallsyms;
}

void kallsyms_free(struct kallsyms *kallsyms) {
    if (!kallsyms)
        return;
    vec_each (module, &kallsyms->modules)
        symbols_free(&module->symbols);
    vec_free(&kallsyms->modules);
    symbols_free(&kallsyms->core);
    arena_free(&kallsyms->names);
    free(kallsyms);
}

static void *read_for_later(void *argument) {
    struct binary *kernel = argument;
    LOCKED(&kernel->cached->names_lock);
    if (!kernel->cached->kallsyms)
        kernel->cached->kallsyms = kallsyms_read(kernel);
    return NULL;
}

/* As after the first file of a series. */
static bool is_read_already(struct binary *kernel) {
    if (pthread_mutex_trylock(&kernel->cached->names_lock) != 0)
        return false;
    bool is_read = kernel->cached->kallsyms;
    pthread_mutex_unlock(&kernel->cached->names_lock);
    return is_read;
}

void kallsyms_read_ahead(struct binary *kernel) {
    struct binary_set *set = kernel->own->set;
    /* Without the thread, the first address to be named has the list read. */
    if (!set->reads_ahead && !is_read_already(kernel))
        set->reads_ahead = thread_start(&set->reader, read_for_later, kernel) == 0;
}

void kallsyms_stop_reading(struct binary_set *set) {
    set->is_closing = true;
    if (set->reads_ahead)
        pthread_join(set->reader, NULL);
}

static const struct symbol *find_in_any_module(struct kallsyms *kallsyms, uint64_t ip) {
    const struct symbol *nearest = NULL;
    vec_each (module, &kallsyms->modules) {
        const struct symbol *symbol = symbols_find(&module->symbols, ip);
        if (symbol && (!nearest || symbol->start > nearest->start))
            nearest = symbol;
    }
    return nearest;
}

void kallsyms_name(struct kallsyms *kallsyms, uint64_t ip, struct lookup *lookup) {
    const struct symbol *symbol = symbols_find(&kallsyms->core, ip - kallsyms->slide);
    /* After another boot, modules and BPF programs lie elsewhere. */
    if (!symbol && !kallsyms->slide)
        symbol = find_in_any_module(kallsyms, ip);
    if (symbol)
        lookup_add_function(lookup, symbol->name, symbol->start + kallsyms->slide);
}

static bool is_other_build(const struct binary *module) {
    perch_build_id loaded = module_build_id(module);
    return module->key.build_id.size && loaded.size &&
           !perch_build_id_equal(&module->key.build_id, &loaded);
}

void kallsyms_name_in_module(struct kallsyms *kallsyms, const struct binary *module,
                             uint64_t offset, struct lookup *lookup) {
    if (kallsyms->is_running_list && is_other_build(module)) {
        module->cached->problem = BINARY_OTHER_BUILD;
        return;
    }
    vec_each (listed, &kallsyms->modules) {
        if (!text_equal(listed->name, module->name))
            continue;
        /* The list may be of another boot, so the module's place is taken from its first symbol. */
        uint64_t base = listed->symbols.all.items[0].start / PAGE * PAGE;
        const struct symbol *symbol = symbols_find(&listed->symbols, base + offset);
        if (symbol)
            lookup_add_function(lookup, symbol->name, symbol->start - base);
        return;
    }
}

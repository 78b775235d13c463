#include "events/locate.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <stdio.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

/* The loader's cache: a header with the number of entries after its magic, and for each entry its
 * flags, the offsets of a name and a path, an unused word and the CPU features that it needs. */
#define CACHE_PATH "/etc/ld.so.cache"
#define CACHE_MAGIC "glibc-ld.so.cache1.1"
enum { CACHE_HEADER_SIZE = 48, CACHE_ENTRY_SIZE = 24, MAX_CACHE_SIZE = 64 << 20 };

#define DEFAULT_FOLDERS "/lib64:/usr/lib64:/lib:/usr/local/lib:/usr/lib"

struct search {
    const char *name;
    uint32_t kind; /* of this program, and so of the libraries that count */
    char *path;
    char rival[PATH_MAX]; /* another file that fits as well */
};

/* An ELF file's word size and machine as one number; 0 for any other file. */
static uint32_t kind_of(const char *path) {
    uint8_t bytes[offsetof(Elf32_Ehdr, e_version)];
    AUTO_CLOSE int fd = file_open_regular(path);
    if (fd < 0 || read(fd, bytes, sizeof bytes) != sizeof bytes ||
        memcmp(bytes, ELFMAG, SELFMAG) != 0)
        return 0;
    struct cursor header = cursor_over(bytes, sizeof bytes, HOST_BIG_ENDIAN);
    cursor_seek(&header, offsetof(Elf32_Ehdr, e_machine));
    return (uint32_t)bytes[EI_CLASS] << 16 | cursor_u16(&header);
}

/* "libc", "libc.so" and "libc.so.6" all stand for libc.so.6. */
static bool is_library_called(const char *file, const char *name) {
    if (!text_starts_with(file, name))
        return false;
    const char *rest = file + strlen(name);
    if (!strstr(name, ".so")) {
        if (!text_starts_with(rest, ".so"))
            return false;
        rest += strlen(".so");
    }
    return !*rest || (*rest == '.' && !rest[strspn(rest, ".0123456789")]);
}

static void offer(struct search *search, const char *candidate) {
    char real[PATH_MAX];
    if (kind_of(candidate) != search->kind || !realpath(candidate, real))
        return;
    if (!text_equal(real, search->path))
        snprintf(*search->path ? search->rival : search->path, PATH_MAX, "%s", real);
}

static void offer_in(struct search *search, struct span folder, const char *file) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%.*s/%s", (int)folder.length, folder.start, file) < PATH_MAX)
        offer(search, path);
}

static void search_folders(struct search *search, const char *folders) {
    for (struct span folder; !*search->path && text_next_item(&folders, ':', &folder);) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s", (int)folder.length, folder.start);
        DIR *entries = opendir(path);
        if (!entries)
            continue;
        for (const struct dirent *entry; (entry = readdir(entries));)
            if (is_library_called(entry->d_name, search->name))
                offer_in(search, folder, entry->d_name);
        closedir(entries);
    }
}

static const char *string_at(struct cursor cache, uint32_t offset) {
    cursor_seek(&cache, offset);
    const char *text = cursor_string(&cache);
    return cache.failed ? "" : text;
}

/* Of the entries for one name the loader takes the first, unless that needs features of the CPU. */
static void search_cache(struct search *search) {
    AUTO_OUT struct out content = out_to_memory();
    if (file_read(CACHE_PATH, MAX_CACHE_SIZE, &content) < 0 || !content.size)
        return;
    /* Before glibc 2.32, a table in an older layout comes first. */
    const char *start = memmem(content.bytes, content.size, CACHE_MAGIC, strlen(CACHE_MAGIC));
    if (!start)
        return;
    const struct cursor cache =
        cursor_over(start, content.size - (size_t)(start - content.bytes), HOST_BIG_ENDIAN);
    struct cursor entries = cache;
    cursor_skip(&entries, strlen(CACHE_MAGIC));
    uint32_t count = cursor_u32(&entries);
    cursor_seek(&entries, CACHE_HEADER_SIZE);
    for (const char *settled = ""; count-- && cursor_left(&entries) >= CACHE_ENTRY_SIZE;) {
        cursor_u32(&entries);
        const char *name = string_at(cache, cursor_u32(&entries));
        const char *path = string_at(cache, cursor_u32(&entries));
        cursor_u32(&entries);
        uint64_t features = cursor_u64(&entries);
        if (!is_library_called(name, search->name) || text_equal(name, settled) ||
            kind_of(path) != search->kind)
            continue;
        offer(search, path);
        settled = features ? settled : name;
    }
}

int locate_binary(const char *name, char path[PATH_MAX], perch_error *error) {
    if (strchr(name, '/') || kind_of(name))
        return realpath(name, path) ? 0 : fail_errno(error, errno, "cannot probe %s", name);
    struct search search = {name, kind_of("/proc/self/exe"), path};
    *path = '\0';
    search_folders(&search, getenv("LD_LIBRARY_PATH"));
    if (!*path)
        search_cache(&search);
    search_folders(&search, DEFAULT_FOLDERS);
    const char *folders = getenv("PATH");
    for (struct span folder; !*path && text_next_item(&folders, ':', &folder);)
        offer_in(&search, folder, name);
    /* A probe in the wrong one would count nothing, and say nothing. */
    if (*search.rival)
        return fail(error, PERCH_INVALID, "%s may be %s or %s; name the one that the program loads",
                    name, path, search.rival);
    if (*path || realpath(name, path))
        return 0;
    return fail(error, PERCH_NOT_FOUND,
                "cannot probe %s: there is no such file here, library that the loader knows, or "
                "program in PATH; give its path",
                name);
}

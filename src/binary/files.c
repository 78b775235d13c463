/* Where each file of a binary may be, in the order in which the places are tried. */
#include "binary/files.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>

#include "binary/debuginfod.h"
#include "binary/jit.h"
#include "binary/members.h"
#include "binary/search.h"
#include "elf/inflate.h"
#include "elf/peek.h"

enum { MAX_VDSO_SIZE = 1 << 20 };

/* The key's path, without the kernel's remark on a file that has lost its name. */
struct file_path {
    char text[PATH_MAX];
    int folder_length; /* with the last slash */
};

static struct file_path file_path(const char *recorded) {
    static const char remark[] = " (deleted)";
    struct file_path path;
    snprintf(path.text, sizeof path.text, "%s", recorded);
    if (text_ends_with(path.text, remark))
        path.text[strlen(path.text) - strlen(remark)] = '\0';
    path.folder_length = (int)(path_name(path.text) - path.text);
    return path;
}

/* A debug file has the sections of its binary, but empty, and segments that no longer fit. */
static bool has_code(const struct image *image) {
    vec_each (section, &image->sections)
        if (section->flags & SHF_EXECINSTR)
            return section->type != SHT_NOBITS;
    return true;
}

static bool has_dwarf(const struct image *image) {
    return image_find_section(image, ".debug_info");
}

static bool has_names(const struct image *image) {
    return has_dwarf(image) || image_find_section(image, ".symtab");
}

static void search_file(struct search *search) {
    struct file_path path = file_path(search->binary->key.path);
    search->needs_inode = true;
    search->is_useful = has_code;
    if (path.text[0] != '[')
        search_path(search, PATH_RECORDED, "%s", path.text);
    if (*search->root && search->id.size) {
        search_path(search, PATH_RECORDED, "/%s", path_name(path.text));
        search_path(search, PATH_OURS, "%s", path.text);
    }
    search_by_id(search, "", "elf");
    if (search->id.size)
        search_debug_folders(search, path.text);
    search_debuginfod(search, DEBUGINFOD_EXECUTABLE);
}

static void search_own_vdso(struct search *search) {
    const ElfW(Ehdr) *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
    bool same_width = search->binary->key.is_32_bit == (sizeof(void *) == sizeof(uint32_t));
    if (vdso && same_width && (search->id.size || ran_on_this_kernel(search->binary->own->set)))
        search_copy(search, vdso, vdso->e_shoff + vdso->e_shnum * vdso->e_shentsize, "[vdso]");
}

static const struct image *find_mapped(struct binary *binary) {
    const char *vmlinux = binary->own->set->search.vmlinux;
    struct search search = search_begin(binary, binary->key.build_id);
    switch (binary->key.kind) {
    case BINARY_FILE:
    case BINARY_MODULE:
        search_file(&search);
        break;
    case BINARY_VDSO:
        search_own_vdso(&search);
        search_by_id(&search, "", "vdso");
        break;
    case BINARY_KERNEL:
        if (vmlinux)
            search_path(&search, PATH_GIVEN, "%s", vmlinux);
        search_by_id(&search, ".debug", "elf");
        search_debuginfod(&search, DEBUGINFOD_DEBUG_INFO);
        break;
    default:
        return NULL;
    }
    if (!search_end(&search) && binary->cached->problem == BINARY_FINE)
        binary->cached->problem = BINARY_MISSING;
    return search.found;
}

static const struct image *mapped_image(struct binary *binary) {
    struct sought_image *mapped = &binary->cached->mapped;
    binary_need_files(binary);
    if (!mapped->was_sought)
        *mapped = (struct sought_image){true, find_mapped(binary)};
    return mapped->image;
}

bool binary_has_lost_file(struct binary *binary) {
    const struct image *lost = binary->cached->lost;
    int status = lost ? image_failure(lost) : 0;
    if (status == -ENOMEM)
        binary->cached->out_of_memory = true;
    else if (status < 0 && status != -ESTALE)
        binary_warn(binary, BINARY_DAMAGED, "%s can no longer be read (%s), so names are lost",
                    lost->path, strerror(-status));
    else if (lost)
        binary_warn(binary, BINARY_OTHER_BUILD,
                    "%s was overwritten while it was %s, so some of its names are lost", lost->path,
                    binary->own->set->search.live ? "recorded" : "read");
    return lost;
}

void binary_check_file(struct binary *binary, const struct image *image) {
    const struct image *none = NULL;
    if (image && binary->own->set->search.live && !binary->key.build_id.size &&
        !image_is_intact(image))
        atomic_compare_exchange_strong(&binary->cached->lost, &none, image);
}

bool binary_confirm_names(struct binary *binary) {
    LOCKED(&binary->cached->files_lock);
    bool holds = true;
    vec_each (image, &binary->cached->opened)
        holds &= image_confirm_views(*image);
    return holds;
}

const struct image *binary_image(struct binary *binary) {
    struct cached_binary *cached = binary->cached;
    if (binary_has_lost_file(binary))
        return NULL;
    binary_need_files(binary);
    if (cached->found)
        return cached->found;
    LOCKED(&cached->files_lock);
    const struct image *image = mapped_image(binary);
    cached->found = image;
    return image;
}

/* The link is a file's name, padding, and the file's checksum. */
static void search_debug_link(struct search *search, const struct image *image) {
    struct cursor link = image_section(image, ".gnu_debuglink", NULL);
    const char *name = path_name(cursor_string(&link));
    cursor_seek(&link, align_up(link.at, sizeof search->crc));
    search->crc = cursor_u32(&link);
    search->needs_crc = true;
    if (link.failed)
        return;

    struct file_path path = file_path(search->binary->key.path), opened = file_path(image->path);
    search_path(search, PATH_RECORDED, "%.*s%s", path.folder_length, path.text, name);
    search_path(search, PATH_RECORDED, "%.*s.debug/%s", path.folder_length, path.text, name);
    if (!text_equal(opened.text, path.text))
        search_path(search, PATH_OPENED, "%.*s%s", opened.folder_length, opened.text, name);
    snprintf(path.text + path.folder_length, PATH_MAX - path.folder_length, "%s", name);
    search_debug_folders(search, path.text);
}

static void search_local_debug(struct search *search, const struct image *image) {
    struct file_path path = file_path(search->binary->key.path);
    search_by_id(search, ".debug", "debug");
    if (image)
        search_debug_link(search, image);
    if (search->id.size) {
        search_path(search, PATH_RECORDED, "%s.debug", path.text);
        search_debug_folders(search, path.text);
    }
}

/* A stripped file has its symbols in a debug file, even if that has no DWARF. */
static struct search begin_debug_search(struct binary *binary, const struct image *image) {
    struct search search = search_begin(binary, image ? image->build_id : binary->key.build_id);
    search.found = image && has_dwarf(image) ? image : NULL;
    search.is_useful = image && has_names(image) ? has_dwarf : has_names;
    return search;
}

const struct image *binary_debug_image(struct binary *binary) {
    LOCKED(&binary->cached->files_lock);
    struct sought_image *debug = &binary->cached->debug;
    const struct image *image = mapped_image(binary);
    if (!debug->was_sought) {
        struct search search = begin_debug_search(binary, image);
        search_local_debug(&search, image);
        search_debuginfod(&search, DEBUGINFOD_DEBUG_INFO);
        *debug = (struct sought_image){true, search_end(&search) ? search.found : image};
    }
    return binary_has_lost_file(binary) ? NULL : debug->image;
}

static const struct cfi *binary_cfi(struct binary *binary, enum cfi_format format) {
    const struct image *image = binary_image(binary);
    if (binary->key.kind == BINARY_MODULE)
        return NULL; /* its tables would first have to be relocated */
    if (binary->cached->cfi[format])
        return binary->cached->cfi[format];
    if (image && format == CFI_DEBUG_FRAME && !image_find_section(image, ".debug_frame"))
        image = binary_debug_image(binary);
    LOCKED(&binary->cached->files_lock);
    if (image && !binary->cached->cfi[format])
        binary->cached->cfi[format] = cfi_of_image(image, format);
    return binary->cached->cfi[format];
}

bool binary_find_cfi(struct binary *binary, uint64_t vaddr, struct cfi_function *function) {
    if (cfi_find(binary_cfi(binary, CFI_EH_FRAME), vaddr, function))
        return true;
    bool is_found = cfi_find(binary_cfi(binary, CFI_DEBUG_FRAME), vaddr, function);
    function->next_start = 0; /* it may be one of the other section's */
    return is_found;
}

static const struct go_table *binary_go_table(struct binary *binary) {
    const struct image *image = binary_image(binary);
    struct cached_binary *cached = binary->cached;
    if (!image || cached->has_sought_go_table)
        return image ? cached->go_table : NULL;
    LOCKED(&cached->files_lock);
    if (!cached->has_sought_go_table)
        cached->go_table = go_table_new(image);
    cached->has_sought_go_table = true;
    return cached->go_table;
}

bool binary_go_frame(struct binary *binary, uint64_t vaddr, struct go_frame *frame) {
    return go_table_find(binary_go_table(binary), vaddr, frame);
}

/* /proc/PID/maps shows paths under our root, and a process may have changed its own since it mapped
 * the file. That file's links then lead on from our root too. */
static void search_outside(struct search *search) {
    struct origin *origin = &search->binary->cached->origin;
    if (search->found)
        return;
    search_path(search, PATH_OURS, "%s", search->binary->key.path);
    if (search->found) {
        origin->has_own_root = false;
        origin->root = (struct stat){0};
    }
}

static void search_process(struct search *search, int32_t pid, uint64_t start, uint64_t end) {
    const struct binary_key *key = &search->binary->key;
    struct file_path path = file_path(key->path);
    const char *inner = origin_inner_path(&search->binary->cached->origin, path.text);
    if (inner)
        search_path(search, PATH_OPENED, "%s", inner);
    search_path(search, PATH_OPENED, "%s", path.text);
    /* These two reach a deleted file, but the first takes privileges. */
    search_path(search, PATH_IN_PROC, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, start, end);
    if (key->build_id.size || key->inode)
        search_path(search, PATH_IN_PROC, "/proc/%d/exe", pid);
}

static void hold_files(struct binary *binary, int32_t pid, uint64_t start, uint64_t end) {
    struct search search = search_begin(binary, binary->key.build_id);
    search.needs_inode = true;
    int status = origin_learn(&binary->cached->origin, pid);
    if (status == -ENOMEM) {
        binary->cached->out_of_memory = true;
        return;
    }
    if (status == 0)
        search_process(&search, pid, start, end);
    search_outside(&search);
    if (!search.found)
        return;
    binary->cached->mapped = (struct sought_image){true, search.found};

    struct search debug = begin_debug_search(binary, search.found);
    search_local_debug(&debug, search.found);
    if (debug.found && !binary->cached->debug.was_sought)
        binary->cached->debug = (struct sought_image){true, debug.found};
}

/* A process of another word size has a vDSO that only it can show. */
static void hold_vdso(struct binary *binary, int32_t pid, uint64_t start, uint64_t end) {
    AUTO_FREE void *bytes = end - start <= MAX_VDSO_SIZE ? malloc(end - start) : NULL;
    ssize_t size = bytes ? peek_into(pid, bytes, (const void *)(uintptr_t)start, end - start) : -1;
    struct search search = search_begin(binary, binary->key.build_id);
    if (size > 0)
        search_copy(&search, bytes, (size_t)size, binary->key.path);
    binary->cached->mapped.image = search.found;
}

void binary_hold(struct binary *binary, int32_t pid, uint64_t start, uint64_t end) {
    if (binary->key.kind == BINARY_JIT) {
        jit_hold(binary);
        return;
    }
    LOCKED(&binary->cached->files_lock);
    binary_check_file(binary, binary->cached->mapped.image);
    if (binary->key.kind == BINARY_FILE && !binary->cached->mapped.image)
        hold_files(binary, pid, start, end);
    else if (binary->key.kind == BINARY_VDSO && !mapped_image(binary))
        hold_vdso(binary, pid, start, end);
}

perch_build_id binary_build_id(struct binary *binary) {
    const struct name_table *stored = binary->own->stored;
    if (binary->key.build_id.size)
        return binary->key.build_id;
    if (stored && stored->key.build_id.size)
        return stored->key.build_id;
    if (binary->own->set->search.live && binary->key.kind == BINARY_KERNEL)
        return build_id_in_file("/sys/kernel/notes");
    if (binary->own->set->search.live && binary->key.kind == BINARY_MODULE)
        return module_build_id(binary);

    LOCKED(&binary->cached->files_lock);
    /* What another set has opened must not show here, or results would depend on timing. */
    bool is_open = binary->own->needed_files || binary->own->set->search.live;
    const struct image *image = binary->key.kind == BINARY_VDSO ? mapped_image(binary)
                                : is_open                       ? binary->cached->mapped.image
                                                                : NULL;
    return image && !binary->cached->lost ? image->build_id : (perch_build_id){0};
}

bool binary_vaddr(struct binary *binary, uint64_t offset, uint64_t *vaddr) {
    binary = binary_member(binary, &offset);
    bool is_in_file = binary->key.kind == BINARY_FILE || binary->key.kind == BINARY_VDSO;
    const struct image *image = is_in_file ? binary_image(binary) : NULL;
    if (image)
        return image_offset_to_vaddr(image, offset, vaddr);
    image = is_in_file ? binary_debug_image(binary) : NULL;
    return image && image_original_vaddr(image, offset, vaddr);
}

const struct image *binary_mini_debug_image(struct binary *binary, const struct image *image) {
    struct cursor packed = image_section(image, ".gnu_debugdata", NULL);
    AUTO_OUT struct out content = out_to_memory();
    if (!packed.size)
        return NULL;
    int status = inflate_xz(packed, &content);
    if (status == -ENOMEM)
        binary->cached->out_of_memory = true;
    else if (status < 0)
        binary_warn(binary, BINARY_DAMAGED, "%s has a damaged .gnu_debugdata", binary->key.path);
    if (status < 0)
        return NULL;
    LOCKED(&binary->cached->files_lock);
    struct search search = search_begin(binary, (perch_build_id){0});
    search_copy(&search, content.bytes, content.size, image->path);
    return search_end(&search);
}

/* GNU's link is a path and a build id. DWARF 5's has a header, and a checksum that is of no use. */
static const char *read_shared_link(const struct image *image, perch_build_id *id) {
    struct cursor link = image_section(image, ".gnu_debugaltlink", NULL);
    if (!link.size) {
        link = image_section(image, ".debug_sup", NULL);
        cursor_u16(&link); /* version */
        cursor_u8(&link);  /* whether this is the shared file */
        return cursor_string(&link);
    }
    const char *path = cursor_string(&link);
    id->size = MIN(cursor_left(&link), sizeof id->bytes);
    cursor_copy(&link, id->bytes, id->size);
    return path;
}

static const struct image *find_shared(void *context, const struct image *image) {
    struct binary *binary = context;
    perch_build_id id = {0};
    const char *path = read_shared_link(image, &id);
    if (!*path)
        return NULL;
    /* A relative path counts from where the file really is, and build-id folders hold links. */
    LOCKED(&binary->cached->files_lock);
    AUTO_FREE char *real_path =
        binary->cached->origin.has_own_root ? NULL : realpath(image->path, NULL);
    struct file_path opened = file_path(real_path ? real_path : image->path);

    struct search search = search_begin(binary, id);
    if (path[0] == '/')
        search_path(&search, PATH_RECORDED, "%s", path);
    else
        search_path(&search, PATH_OPENED, "%.*s%s", opened.folder_length, opened.text, path);
    search_by_id(&search, ".debug", "debug");
    search_debug_folders(&search, path);
    search_debuginfod(&search, DEBUGINFOD_DEBUG_INFO);
    return search_end(&search);
}

/* Split units carry ids of their own, which the reader of DWARF compares. */
static void search_beside(struct search *search, const char *name) {
    struct file_path path = file_path(search->binary->key.path);
    const struct image *image = search->binary->cached->mapped.image;
    struct file_path opened = image ? file_path(image->path) : path;
    search_path(search, PATH_OPENED, "%.*s%s", opened.folder_length, opened.text, name);
    search_path(search, PATH_RECORDED, "%.*s%s", path.folder_length, path.text, name);
    search_debug_folders(search, name);
}

static const struct image *find_package(void *context) {
    struct binary *binary = context;
    char name[NAME_MAX + sizeof ".dwp"];
    snprintf(name, sizeof name, "%.*s.dwp", NAME_MAX, path_name(file_path(binary->key.path).text));
    LOCKED(&binary->cached->files_lock);
    struct search search = search_begin(binary, (perch_build_id){0});
    search_beside(&search, name);
    return search_end(&search);
}

static const struct image *find_split(void *context, const char *folder, const char *name) {
    struct binary *binary = context;
    LOCKED(&binary->cached->files_lock);
    struct search search = search_begin(binary, (perch_build_id){0});
    search_path(&search, PATH_RECORDED, "%s/%s", name[0] == '/' ? "" : folder, name);
    search_beside(&search, name);
    search_beside(&search, path_name(name));
    return search_end(&search);
}

struct dwarf_finder binary_dwarf_finder(struct binary *binary) {
    return (struct dwarf_finder){binary, find_shared, find_package, find_split};
}

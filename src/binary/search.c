#include "binary/search.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>

#include "base/file.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

enum { MAX_NOTES_SIZE = 64 * 1024 };

struct search search_begin(struct binary *binary, perch_build_id id) {
    const char *symfs = binary->own->set->search.symfs;
    return (struct search){binary, symfs ? symfs : "", id};
}

static void refuse(struct search *search, enum binary_problem problem, const char *path,
                   const char *why) {
    if (search->problem != BINARY_FINE)
        return;
    search->problem = problem;
    snprintf(search->reason, sizeof search->reason, "%.400s %s", path, why);
}

static void refuse_for_error(struct search *search, const char *path, int status) {
    /* Who may not follow the links in /proc/PID has other ways to the same file. */
    if (status == -EACCES && !text_starts_with(path, "/proc/"))
        refuse(search, BINARY_FORBIDDEN, path, "cannot be read by this user");
    else if (status == -EPERM)
        refuse(search, BINARY_FORBIDDEN, path,
               "is closed to the user whose program or file led to it");
    else if (status == -ESTALE)
        refuse(search, BINARY_OTHER_BUILD, path, "was cut or overwritten while it was read");
    else if (status == -EFBIG)
        refuse(search, BINARY_DAMAGED, path, "is too large");
    else if (status == -ENODEV)
        refuse(search, BINARY_MISSING, path, "is not a regular file");
    else if (status == -ENOEXEC)
        refuse(search, BINARY_DAMAGED, path, "is not an ELF file");
    else if (status == -EBADMSG)
        refuse(search, BINARY_DAMAGED, path, "is damaged");
    else if (status == -EMFILE)
        refuse(search, BINARY_MISSING, path, "cannot be opened for lack of descriptors");
    else if (status == -ENOMEM)
        search->binary->cached->out_of_memory = true;
}

static bool is_on_device(const struct stat *status, const struct binary_key *key) {
    return major(status->st_dev) == key->major && minor(status->st_dev) == key->minor;
}

/* Without a build id, a file is judged by its inode, where the key's can be compared with it. */
static bool inode_fits(const struct search *search, int fd) {
    const struct binary_key *key = &search->binary->key;
    const struct binary_search *where = &search->binary->own->set->search;
    struct stat status;
    if (search->id.size || !search->needs_inode || !key->inode || fstat(fd, &status) < 0)
        return true;
    bool comparable = where->live || (is_on_device(&status, key) && !where->symfs);
    /* overlayfs keeps the number of its layer in the high bits. */
    return !comparable || (uint32_t)status.st_ino == (uint32_t)key->inode;
}

static bool is_right_build(const struct search *search, const struct image *image) {
    if (search->id.size)
        return perch_build_id_equal(&search->id, &image->build_id);
    return !search->needs_crc || image_has_checksum(image, search->crc);
}

/* Takes over the image. */
static void consider(struct search *search, struct image *image) {
    bool is_useful = !search->is_useful || search->is_useful(image);
    bool is_right = is_useful && is_right_build(search, image);
    if (is_right && vec_push(&search->binary->cached->opened, image)) {
        image_report_loss(image, &search->binary->cached->lost);
        search->found = image;
        return;
    }
    if (image_is_damaged(image))
        refuse_for_error(search, image->path, -EBADMSG);
    else if (is_right)
        refuse_for_error(search, image->path, -ENOMEM);
    else if (is_useful)
        refuse(search, BINARY_OTHER_BUILD, image->path, "is not the build that was recorded");
    image_free(image);
}

/* Takes over `fd`, which may be a negative errno. */
static void consider_file(struct search *search, int opened, const char *way, const char *path) {
    AUTO_CLOSE int fd = opened;
    if (fd >= 0 && !inode_fits(search, fd)) {
        refuse(search, BINARY_OTHER_BUILD, path, "was replaced after it was recorded");
        return;
    }
    struct image *image = NULL;
    int status = fd < 0 ? fd : image_open(fd, way, path, &image);
    if (status == 0 && search->binary->own->set->search.may_map)
        image_allow_views(image, fd);
    if (status < 0)
        refuse_for_error(search, path, status);
    else
        consider(search, image);
}

static struct behalf behalf_of(const struct search *search) {
    const struct cached_binary *entry = search->binary->cached;
    const struct image *mapped = entry->mapped.image, *debug = entry->debug.image;
    return (struct behalf){
        .authors = {entry->search.author, mapped ? mapped->owner : 0, debug ? debug->owner : 0}};
}

/* A process that ended unseen may have had mounts of its own, with any path and inode number. */
static bool is_unproven(const struct search *search, int fd) {
    const struct cached_binary *entry = search->binary->cached;
    struct stat status;
    return entry->search.live && !entry->origin.pid && search->needs_inode && !search->id.size &&
           entry->key.inode && fstat(fd, &status) == 0 && !is_on_device(&status, &entry->key);
}

static void try_ours(struct search *search, const char *folder, const char *path) {
    const struct origin *origin = &search->binary->cached->origin;
    struct way way;
    int fd = origin_open_under(origin, folder, path, behalf_of(search), &way);
    if (fd >= 0 && is_unproven(search, fd)) {
        close(fd);
        fd = origin_open_under(origin, folder, path, (struct behalf){.authors = {ANYONE}}, &way);
    }
    consider_file(search, fd, way.text, way.text);
}

static void try_recorded(struct search *search, const char *symfs, const char *path) {
    const struct origin *origin = &search->binary->cached->origin;
    struct way way;
    if (origin->pid)
        consider_file(search, origin_open(origin, path, behalf_of(search), &way), way.text, path);
    if (!search->found && (*symfs || !origin->pid))
        try_ours(search, symfs, path);
}

void search_path(struct search *search, enum path_kind kind, const char *format, ...) {
    if (search->found)
        return;
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    if (length >= PATH_MAX)
        return;

    const struct origin *origin = &search->binary->cached->origin;
    if (kind == PATH_GIVEN)
        consider_file(search, file_open_regular(path), path, path);
    else if (kind == PATH_IN_PROC)
        consider_file(search, foreign_link_open(path, &origin->rights), path,
                      search->binary->key.path);
    else if (kind == PATH_OURS)
        try_ours(search, "", path);
    else
        try_recorded(search, kind == PATH_RECORDED ? search->root : "", path);
}

void search_copy(struct search *search, const void *bytes, size_t size, const char *path) {
    struct image *image = NULL;
    if (search->found)
        return;
    int status = image_copy(bytes, size, path, &image);
    if (status < 0)
        refuse_for_error(search, path, status);
    else
        consider(search, image);
}

/* Tries `path` in the user's debug folders, and then in the recorded machine's own. */
static void search_each_folder(struct search *search, const char *path) {
    const char *folders = search->binary->own->set->search.debug_dirs;
    if (path_climbs(path))
        return;
    for (struct span folder; text_next_item(&folders, ':', &folder);)
        search_path(search, PATH_GIVEN, "%.*s/%s", (int)folder.length, folder.start, path);
    search_path(search, PATH_RECORDED, SYSTEM_DEBUG_FOLDER "/%s", path);
    if (search->id.size && (*search->root || search->binary->cached->origin.pid))
        search_path(search, PATH_GIVEN, SYSTEM_DEBUG_FOLDER "/%s", path);
}

bool build_id_cache_path(const perch_build_id *id, const char *name, char *path, size_t size) {
    const char *home = secure_getenv("HOME");
    char digits[PERCH_BUILD_ID_TEXT_SIZE];
    perch_build_id_format(id, digits);
    return home && id->size &&
           (size_t)snprintf(path, size, "%s/.debug/.build-id/%.2s/%s/%s", home, digits, digits + 2,
                            name) < size;
}

static void search_by_exact_id(struct search *search, const perch_build_id *id, const char *suffix,
                               const char *cached) {
    char digits[PERCH_BUILD_ID_TEXT_SIZE], path[PATH_MAX];
    perch_build_id_format(id, digits);
    snprintf(path, sizeof path, ".build-id/%.2s/%s%s", digits, digits + 2, suffix);
    search_each_folder(search, path);
    /* A copy of perf's cache can be named as a debug folder too. */
    snprintf(path, sizeof path, ".build-id/%.2s/%s/%s", digits, digits + 2, cached);
    search_each_folder(search, path);
    if (build_id_cache_path(id, cached, path, sizeof path))
        search_path(search, PATH_GIVEN, "%s", path);
}

void search_by_id(struct search *search, const char *suffix, const char *cached) {
    perch_build_id trimmed = search->id;
    perch_build_id_trim(&trimmed);
    if (search->id.size)
        search_by_exact_id(search, &search->id, suffix, cached);
    if (trimmed.size && trimmed.size != search->id.size)
        search_by_exact_id(search, &trimmed, suffix, cached);
}

void search_debug_folders(struct search *search, const char *path) {
    search_each_folder(search, path + strspn(path, "/"));
    search_each_folder(search, path_name(path));
}

const struct image *search_end(struct search *search) {
    if (!search->found && search->problem != BINARY_FINE)
        binary_warn_of_search(search->binary, search->problem, search->reason);
    return search->found;
}

perch_build_id build_id_in_file(const char *path) {
    AUTO_OUT struct out notes = out_to_memory();
    if (file_read(path, MAX_NOTES_SIZE, &notes) < 0)
        return (perch_build_id){0};
    return build_id_in_notes(cursor_over(notes.bytes, notes.size, HOST_BIG_ENDIAN));
}

perch_build_id module_build_id(const struct binary *module) {
    char path[PATH_MAX];
    const char *name = module->name + (module->name[0] == '[');
    snprintf(path, sizeof path, "/sys/module/%.*s/notes/.note.gnu.build-id",
             (int)strcspn(name, "]"), name);
    return build_id_in_file(path);
}

bool ran_on_this_kernel(const struct binary_set *set) {
    if (set->search.live)
        return true;
    const struct binary *kernel = set->kernel;
    perch_build_id running = build_id_in_file("/sys/kernel/notes");
    if (kernel && kernel->key.build_id.size && running.size)
        return perch_build_id_equal(&kernel->key.build_id, &running);
    struct utsname system;
    return set->search.os_release && uname(&system) == 0 &&
           text_equal(set->search.os_release, system.release);
}

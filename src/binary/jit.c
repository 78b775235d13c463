#include "binary/jit.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/file.h"
#include "binary/generated.h"
#include "binary/jit_formats.h"
#include "elf/peek.h"

/* How much time passes in the samples before the files are looked at again. */
#define LOOK_INTERVAL (NS_PER_SECOND / 20)

/* The same before the first sample, on our own clock. */
#define HOLD_INTERVAL (2 * NS_PER_MS)

enum { MAX_CODE_SIZE = 16 << 20 };

struct jit {
    struct origin origin;
    uint64_t next_look, next_hold;
    bool out_of_memory;

    struct jit_file map_file;
    struct codes mapped;

    char *dump_path;
    struct jit_file dump_file;
    struct jitdump_format dump_format;
    struct codes dumped; /* only these have versions */
    bool extends_table;  /* they are from a dump that goes beyond the stored table */
};

struct jit *jit_new(void) {
    return calloc(1, sizeof(struct jit));
}

void jit_free(struct jit *jit) {
    if (!jit)
        return;
    jit_file_release(&jit->map_file);
    jit_file_release(&jit->dump_file);
    codes_free(&jit->mapped);
    codes_free(&jit->dumped);
    origin_free(&jit->origin);
    free(jit->dump_path);
    free(jit);
}

/* Anybody can plant a file in /tmp, or give one of root's a second name there. */
static int check_owner(const struct binary *binary, int fd) {
    const struct origin *origin = &binary->cached->jit->origin;
    uid_t user = origin->pid ? origin->rights.user : binary->own->set->search.author;
    struct stat file;
    if (fstat(fd, &file) < 0)
        return -errno;
    if (!is_privileged() || (file.st_uid == user && user != 0))
        return 0;
    return file.st_uid != 0 ? -EKEYREJECTED : file.st_nlink > 1 ? -EMLINK : 0;
}

/* Opens `path` under `folder`, or for NULL as the process would. */
static int hold_under(struct binary *binary, struct jit_file *file, const char *folder,
                      const char *path) {
    const struct origin *origin = &binary->cached->jit->origin;
    struct behalf behalf = {.authors = {binary->own->set->search.author}};
    struct way way;
    AUTO_CLOSE int fd = folder ? origin_open_under(origin, folder, path, behalf, &way)
                               : origin_open(origin, path, behalf, &way);
    int status = fd < 0 ? fd : check_owner(binary, fd);
    return status < 0 ? status : jit_file_hold(file, fd, way.text);
}

static void warn_of_refusal(struct binary *binary, const char *path, int status) {
    if (status == -ENOMEM)
        binary->cached->jit->out_of_memory = true;
    else if (status == -EKEYREJECTED)
        binary_warn(binary, BINARY_FORBIDDEN,
                    "%s gives no names, because neither root nor the process's user owns it", path);
    else if (status == -EMLINK)
        binary_warn(binary, BINARY_FORBIDDEN,
                    "%s gives no names, because it is a hard link to a file of root's", path);
    else if (status == -EPERM)
        binary_warn(
            binary, BINARY_FORBIDDEN,
            "%s is closed to the user whose program or file led to it, so it gives no names", path);
    else if (status == -EACCES)
        binary_warn(binary, BINARY_FORBIDDEN, "%s cannot be read by this user", path);
    else if (status == -ENODEV)
        binary_warn(binary, BINARY_MISSING, "%s is not a regular file, so it gives no names", path);
    else if (status < 0 && status != -ENOENT && status != -ENOTDIR)
        binary_warn(binary, BINARY_MISSING, "%s gives no names: %s", path, strerror(-status));
}

/* `inner_path` is the process's own name for the file, or NULL if the process is gone. */
static void hold_file(struct binary *binary, struct jit_file *file, const char *inner_path,
                      const char *path) {
    const struct jit *jit = binary->cached->jit;
    const char *symfs = binary->own->set->search.symfs;
    int status = inner_path ? hold_under(binary, file, NULL, inner_path) : -ENOENT;
    if (status < 0 && jit_file_is_held(file))
        return;
    if (status == -ENOENT && symfs)
        status = hold_under(binary, file, symfs, path);
    /* Tools copy a container's map to the host. The path of that is not the process's choice. */
    if (status == -ENOENT && (!jit->origin.has_own_root || file == &jit->map_file))
        status = hold_under(binary, file, "", path);
    warn_of_refusal(binary, path, status);
}

static void hold_files(struct binary *binary) {
    struct jit *jit = binary->cached->jit;
    int status = origin_learn(&jit->origin, binary->key.pid);
    jit->out_of_memory |= status == -ENOMEM;
    char inner_map[sizeof "/tmp/perf--2147483648.map"];
    snprintf(inner_map, sizeof inner_map, "/tmp/perf-%d.map", jit->origin.inner_pid);
    hold_file(binary, &jit->map_file, status == 0 ? inner_map : NULL, binary->key.path);
    if (!jit->dump_path)
        return;
    const char *inner_dump = origin_inner_path(&jit->origin, jit->dump_path);
    inner_dump = inner_dump ? inner_dump : jit->dump_path;
    hold_file(binary, &jit->dump_file, status == 0 ? inner_dump : NULL, jit->dump_path);
}

static void note_status(struct binary *binary, const char *path, int status) {
    binary->cached->jit->out_of_memory |= status == -ENOMEM;
    if (status == -EBADMSG)
        binary_warn(binary, BINARY_DAMAGED, "%s is damaged, so some of its names are lost", path);
}

static void read_dump(struct binary *binary) {
    struct jit *jit = binary->cached->jit;
    note_status(binary, jit->dump_path,
                jitdump_read(&jit->dump_file, &jit->dump_format, &jit->dumped));
}

static bool warn_if_wide(struct binary *binary, struct jit_file *file) {
    enum { JUDGED_SIZE = 32 };
    AUTO_OUT struct out start = out_to_memory();
    const char *encoding = file->position == 0 && jit_file_read_at(file, 0, JUDGED_SIZE, &start)
                               ? wide_encoding(start.bytes, start.size)
                               : NULL;
    if (encoding)
        binary_warn(binary, BINARY_DAMAGED, "%s " WIDE_TEXT_ADVICE, binary->key.path, encoding);
    return encoding;
}

static void read_map(struct binary *binary) {
    struct jit *jit = binary->cached->jit;
    if (!warn_if_wide(binary, &jit->map_file))
        note_status(binary, binary->key.path, perf_map_read(&jit->map_file, &jit->mapped));
}

void jit_hold(struct binary *binary) {
    LOCKED(&binary->cached->codes_lock);
    struct jit *jit = binary->cached->jit;
    /* A runtime maps code all the time. From the first sample on, binary_version looks again. */
    if (jit->next_look || jit_file_is_held(&jit->map_file) ||
        clock_ns(CLOCK_MONOTONIC) < jit->next_hold)
        return;
    hold_files(binary);
    jit->next_hold = clock_ns(CLOCK_MONOTONIC) + HOLD_INTERVAL;
}

static bool agrees_with(const struct codes *codes, const struct name_table *table) {
    vec_each (stored, &table->epochs) {
        size_t at = stored->version - (size_t)1;
        if (at >= codes->all.count || codes->all.items[at].epoch.start != stored->start ||
            codes->all.items[at].epoch.time != stored->time)
            return false;
    }
    return true;
}

/* A runtime buffers its dump, so a table that was stored while it ran lacks the newest code. */
static void extend_table(struct binary *binary) {
    struct jit *jit = binary->cached->jit;
    CLEANUP(codes_free) struct codes spare = jit->dumped;
    jit->dumped = (struct codes){0};
    read_dump(binary);
    jit->extends_table = jit->dumped.all.count && agrees_with(&jit->dumped, binary->own->stored);
    if (!jit->extends_table) {
        struct codes foreign = jit->dumped;
        jit->dumped = spare;
        spare = foreign;
    }
}

void binary_add_jitdump(struct binary *binary, const char *path) {
    struct jit *jit = binary->cached->jit;
    LOCKED(&binary->cached->codes_lock);
    if (!jit || (binary->own->stored && jit->dump_path))
        return;
    /* A new mapping may be of a new file. */
    jit->dump_file.is_written_once = jit->dump_file.has_lost_content = false;
    free(jit->dump_path);
    jit->dump_path = strdup(path);
    jit->out_of_memory |= !jit->dump_path;
    hold_files(binary);
    if (binary->own->stored)
        extend_table(binary);
    else
        read_dump(binary);
}

bool binary_lists_code(struct binary *binary) {
    LOCKED(&binary->cached->codes_lock);
    hold_files(binary);
    return jit_file_is_held(&binary->cached->jit->map_file) || binary->cached->jit->dump_path;
}

uint32_t binary_version(struct binary *binary, uint64_t offset, uint64_t time) {
    struct jit *jit = binary->cached->jit;
    if (!jit)
        return 0;
    LOCKED(&binary->cached->codes_lock);
    if (time >= jit->next_look && !binary->own->stored) {
        jit->next_look = time + LOOK_INTERVAL;
        if (binary->own->set->search.live)
            hold_files(binary);
        read_dump(binary);
    }
    const struct code *code = codes_find(&jit->dumped, offset, time);
    /* The dump may be that of a later process with the same pid. */
    bool is_foreign = code && jit->extends_table && code->epoch.time > time + NS_PER_SECOND;
    return code && !is_foreign ? code->epoch.version : 0;
}

/* A table has none if the runtime wrote its map only as it ended, after the recording had. */
static bool has_stored_names(const struct binary *binary) {
    const struct name_table *stored = binary->own->stored;
    return stored &&
           (stored->entries.count || stored->epochs.count || binary->cached->jit->dump_path);
}

static void catch_up(struct binary *binary) {
    const struct jit *jit = binary->cached->jit;
    if (has_stored_names(binary))
        return;
    if (!jit_file_is_held(&jit->map_file) && !jit_file_is_held(&jit->dump_file))
        hold_files(binary);
    read_dump(binary);
    read_map(binary);
}

/* Version 0 stands for the newest code. */
static const struct code *find_code(const struct jit *jit, uint64_t ip, uint32_t version) {
    if (version && version <= jit->dumped.all.count)
        return &jit->dumped.all.items[version - 1];
    const struct code *code = codes_find(&jit->dumped, ip, UINT64_MAX);
    return code ? code : codes_find(&jit->mapped, ip, UINT64_MAX);
}

void jit_name(struct binary *binary, uint64_t ip, uint32_t version, struct lookup *lookup) {
    LOCKED(&binary->cached->codes_lock);
    const struct jit *jit = binary->cached->jit;
    if (has_stored_names(binary) && !(jit->extends_table && version))
        return;
    if (binary->own->set->search.live || !find_code(jit, ip, version))
        catch_up(binary);
    lookup->out_of_memory |= jit->out_of_memory;
    const struct code *code = find_code(jit, ip, version);
    if (code)
        lookup_add_function(lookup, pool_text(lookup->strings, code->name), code->epoch.start);
    else if (jit->map_file.has_lost_content || jit->dump_file.has_lost_content)
        binary_warn(binary, BINARY_DAMAGED,
                    "%s was cut or overwritten, so some of its names are lost",
                    jit->map_file.has_lost_content ? binary->key.path : jit->dump_path);
}

bool jit_use_table(struct binary *binary, const struct name_table *table) {
    LOCKED(&binary->cached->codes_lock);
    struct codes *codes = &binary->cached->jit->dumped;
    codes_free(codes);
    *codes = (struct codes){0};
    vec_each (epoch, &table->epochs)
        if (!codes_add(codes, *epoch, (struct span){"", 0}))
            return false;
    return true;
}

bool jit_list_epochs(struct binary *binary, uint64_t ip, struct name_table *table) {
    LOCKED(&binary->cached->codes_lock);
    catch_up(binary);
    struct code_walk walk = {0};
    for (const struct code *code; (code = codes_next_at(&binary->cached->jit->dumped, ip, &walk));)
        if (!vec_push(&table->epochs, code->epoch))
            return false;
    return true;
}

void jit_describe(struct binary *binary, uint32_t version, struct code_origin *origin) {
    LOCKED(&binary->cached->codes_lock);
    const struct jit *jit = binary->cached->jit;
    struct code_walk walk = {0};
    for (const struct code *code; (code = codes_next_at(&jit->dumped, origin->start, &walk));) {
        if (code->epoch.version == version) {
            origin->jitdump = jit->dump_path;
            origin->time = code->epoch.time;
        }
    }
}

bool jit_read_code(struct machine_code *code) {
    LOCKED(&code->binary->cached->codes_lock);
    struct jit *jit = code->binary->cached->jit;
    const struct code *found = codes_find(&jit->dumped, code->origin->start, code->origin->time);
    if (!found || !found->bytes.position || found->epoch.start != code->origin->start ||
        found->epoch.time != code->origin->time)
        return !jit->out_of_memory;
    size_t size = (size_t)MIN(found->epoch.end - found->epoch.start, MAX_CODE_SIZE);
    bool ok = jit_file_read_at(&jit->dump_file, found->bytes.position, size, &code->copy);
    code->version = found->epoch.version;
    code->machine = jit->dump_format.machine;
    code->vaddr = found->bytes.ip;
    code->bytes = cursor_over(code->copy.bytes, code->copy.size == size ? size : 0, false);
    return ok;
}

static void read_dumped(struct jit *jit, const struct code *found, struct generated_code *code) {
    struct code_cfi cfi = found->bytes.cfi;
    code->start = found->epoch.start;
    code->ip = found->bytes.ip;
    code->size = found->epoch.end - found->epoch.start;
    code->big_endian = jit->dump_format.big_endian;
    if (cfi.size && cfi.size <= MAX_CODE_SIZE)
        jit->out_of_memory |=
            !jit_file_read_at(&jit->dump_file, cfi.position, cfi.size, &code->cfi);
    if (found->bytes.position && code->size <= MAX_CODE_SIZE)
        jit->out_of_memory |=
            !jit_file_read_at(&jit->dump_file, found->bytes.position, code->size, &code->bytes);
}

void binary_read_generated(struct binary *binary, uint64_t ip, uint32_t version, uint64_t start,
                           uint64_t end, struct generated_code *code) {
    enum { BEHIND = 2048, AHEAD = 8192 };
    LOCKED(&binary->cached->codes_lock);
    struct jit *jit = binary->cached->jit;
    bool is_live = binary->own->set->search.live;
    if (is_live && !version)
        read_dump(binary);
    const struct code *found =
        version ? find_code(jit, ip, version) : codes_find(&jit->dumped, ip, UINT64_MAX);
    if (found && (version || is_live)) {
        read_dumped(jit, found, code);
    } else if (is_live) {
        code->start = ip - MIN(ip - start, BEHIND);
        size_t size = MIN(end - code->start, BEHIND + AHEAD);
        char *room = out_room(&code->bytes, size);
        ssize_t copied =
            room ? peek_into(binary->key.pid, room, (const void *)(uintptr_t)code->start, size) : 0;
        code->bytes.size = (size_t)MAX(copied, 0);
        jit->out_of_memory |= !room;
    }
}

bool binary_may_return_to(struct binary *binary, uint64_t ip, uint64_t time) {
    LOCKED(&binary->cached->codes_lock);
    const struct jit *jit = binary->cached->jit;
    if (!find_code(jit, ip, 0))
        catch_up(binary);
    const struct code *code = codes_find(&jit->dumped, ip, time);
    code = code ? code : codes_find(&jit->mapped, ip, UINT64_MAX);
    return code ? code->epoch.start != ip : !jit->dumped.all.count && !jit->mapped.all.count;
}

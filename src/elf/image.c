#include "elf/image.h"

#include <elf.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

#include "elf/dynamic.h"
#include "elf/inflate.h"
#include "elf/snapshot.h"

/* A larger section is read piece by piece, if its reader is ready for that. */
enum { MOST_READ_WHOLE = 4 << 20 };

/* A smaller section is copied as fast as it is mapped. */
enum { LEAST_VIEWED = 128 << 10 };

struct image_storage {
    struct image image;
    uint8_t *bytes;
    size_t size;
    struct snapshot *snapshot; /* whose bytes they are; NULL for a copy */
    _Atomic(const struct image *) *lost;
    pthread_mutex_t inflating;
    atomic_bool is_damaged, out_of_memory, was_viewed;
    char path[];
};

/* Where the file header says that a table of headers lies. */
struct header_table {
    uint64_t offset, entry_size, count;
};

static bool note_read(const struct image *image, bool ok) {
    const struct image *none = NULL;
    if (!ok && image->storage->lost)
        atomic_compare_exchange_strong(image->storage->lost, &none, image);
    return ok;
}

bool image_load(const struct image *image, const struct cursor *cursor, uint64_t size) {
    const struct image_storage *storage = image->storage;
    size_t offset = (uintptr_t)cursor->bytes + cursor->at - (uintptr_t)storage->bytes;
    if (!storage->snapshot || offset >= storage->size)
        return true;
    return note_read(image, snapshot_load(storage->snapshot, image->start + offset,
                                          MIN(size, cursor_left(cursor))));
}

const char *image_string(const struct image *image, struct cursor cursor) {
    enum { STEP = 256 };
    for (struct cursor rest = cursor; cursor_left(&rest) && image_load(image, &rest, STEP);) {
        size_t size = MIN(STEP, cursor_left(&rest));
        if (memchr(cursor_bytes(&rest, size), '\0', size))
            return (const char *)cursor.bytes + cursor.at;
    }
    return "";
}

static struct cursor unloaded_range(const struct image *image, uint64_t offset, uint64_t size) {
    struct cursor file =
        cursor_over(image->storage->bytes, image->storage->size, image->big_endian);
    return cursor_range(&file, offset, size);
}

static struct cursor file_range(const struct image *image, uint64_t offset, uint64_t size) {
    struct cursor range = unloaded_range(image, offset, size);
    return image_load(image, &range, size) ? range : unloaded_range(image, UINT64_MAX, 0);
}

static struct cursor table_entry(const struct image *image, struct header_table table, size_t i) {
    return file_range(image, table.offset + i * table.entry_size, table.entry_size);
}

static int read_segments(struct image *image, struct header_table table) {
    for (size_t i = 0; i < table.count; i++) {
        struct cursor entry = table_entry(image, table, i);
        struct segment segment = {.type = cursor_u32(&entry)};
        if (image->is_64_bit)
            segment.flags = cursor_u32(&entry);
        segment.offset = image_word(image, &entry);
        segment.vaddr = image_word(image, &entry);
        image_word(image, &entry); /* physical address */
        segment.file_size = image_word(image, &entry);
        segment.memory_size = image_word(image, &entry);
        if (!image->is_64_bit)
            segment.flags = cursor_u32(&entry);
        segment.alignment = image_word(image, &entry);
        if (entry.failed)
            return -EBADMSG;
        if (!vec_push(&image->segments, segment))
            return -ENOMEM;
    }
    return 0;
}

static bool read_section(const struct image *image, struct cursor entry, struct cursor names,
                         struct section *section) {
    cursor_seek(&names, cursor_u32(&entry));
    *section = (struct section){.name = cursor_string(&names)};
    section->type = cursor_u32(&entry);
    section->flags = image_word(image, &entry);
    section->vaddr = image_word(image, &entry);
    section->offset = image_word(image, &entry);
    section->size = image_word(image, &entry);
    section->link = cursor_u32(&entry);
    cursor_u32(&entry); /* info */
    section->alignment = image_word(image, &entry);
    section->entry_size = image_word(image, &entry);
    return !entry.failed;
}

/* Loading needs no sections, so a file whose sections are damaged still serves for unwinding. */
static int read_sections(struct image *image, struct header_table table, uint32_t names_index) {
    struct cursor no_names = cursor_over(NULL, 0, false);
    struct section first, section;
    /* Numbers too large for the file header are in the first entry. */
    bool ok = read_section(image, table_entry(image, table, 0), no_names, &first);
    table.count = table.count ? table.count : first.size;
    names_index = names_index == SHN_XINDEX ? first.link : names_index;

    ok &= read_section(image, table_entry(image, table, names_index), no_names, &section);
    struct cursor names = file_range(image, section.offset, section.size);
    for (size_t i = 0; ok && i < table.count; i++) {
        ok = read_section(image, table_entry(image, table, i), names, &section);
        if (ok && !vec_push(&image->sections, section))
            return -ENOMEM;
    }
    image->storage->is_damaged = !ok || names.failed;
    return 0;
}

/* The files that `perf inject --jit` wrote before Linux 6.1 have only sections. */
static int load_text_section(struct image *image) {
    const struct section *text = image_find_section(image, ".text");
    if (!text || vec_push(&image->segments,
                          (struct segment){PT_LOAD, text->offset, text->vaddr, text->size}))
        return 0;
    return -ENOMEM;
}

perch_build_id build_id_in_notes(struct cursor notes) {
    perch_build_id id = {0};
    while (cursor_left(&notes) && !id.size) {
        uint32_t owner_size = cursor_u32(&notes), size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        struct span owner = cursor_padded_text(&notes, align_up(owner_size, 4));
        const uint8_t *content = cursor_bytes(&notes, size);
        if (content && type == NT_GNU_BUILD_ID && span_equals(owner, "GNU")) {
            id.size = MIN(size, sizeof id.bytes);
            memcpy(id.bytes, content, id.size);
        }
        cursor_skip(&notes, align_up(size, 4) - size);
    }
    return id;
}

static void find_build_id(struct image *image) {
    vec_each (section, &image->sections)
        if (section->type == SHT_NOTE && !image->build_id.size)
            image->build_id = build_id_in_notes(file_range(image, section->offset, section->size));
    vec_each (segment, &image->segments)
        if (segment->type == PT_NOTE && !image->build_id.size)
            image->build_id =
                build_id_in_notes(file_range(image, segment->offset, segment->file_size));
}

static int read_headers(struct image *image) {
    struct cursor header = file_range(image, 0, MIN(image->storage->size, sizeof(Elf64_Ehdr)));
    const uint8_t *identity = cursor_bytes(&header, EI_NIDENT);
    if (!identity || memcmp(identity, ELFMAG, SELFMAG) != 0)
        return -ENOEXEC;
    image->is_64_bit = identity[EI_CLASS] == ELFCLASS64;
    image->big_endian = header.big_endian = identity[EI_DATA] == ELFDATA2MSB;

    struct header_table segments, sections;
    cursor_u16(&header); /* type */
    image->machine = cursor_u16(&header);
    cursor_u32(&header); /* version */
    image->entry = image_word(image, &header);
    segments.offset = image_word(image, &header);
    sections.offset = image_word(image, &header);
    cursor_u32(&header); /* flags */
    cursor_u16(&header); /* the size of this header */
    segments.entry_size = cursor_u16(&header);
    segments.count = cursor_u16(&header);
    sections.entry_size = cursor_u16(&header);
    sections.count = cursor_u16(&header);
    uint32_t names_index = cursor_u16(&header);

    int status = header.failed ? -EBADMSG : read_segments(image, segments);
    if (status == 0 && sections.offset)
        status = read_sections(image, sections, names_index);
    if (status == 0 && !segments.count)
        status = load_text_section(image);
    if (status == 0 && !image->sections.count && !dynamic_add_sections(image))
        status = -ENOMEM;
    find_build_id(image);
    return status;
}

static struct image_storage *storage_new(const char *path) {
    size_t path_size = strlen(path) + 1;
    struct image_storage *storage = calloc(1, sizeof *storage + path_size);
    if (!storage)
        return NULL;
    storage->image = (struct image){memcpy(storage->path, path, path_size), .storage = storage};
    pthread_mutex_init(&storage->inflating, NULL);
    return storage;
}

static int add_member(struct image *archive, uint64_t start) {
    const struct image_storage *outer = archive->storage;
    struct image_storage *storage = storage_new(archive->path);
    if (!storage)
        return -ENOMEM;
    storage->image.owner = archive->owner;
    storage->image.start = start;
    storage->bytes = outer->bytes + start;
    storage->size = outer->size - start;
    storage->snapshot = outer->snapshot;
    int status = read_headers(&storage->image);
    if (status == 0 && vec_push(&archive->members, &storage->image))
        return 0;
    image_free(&storage->image);
    return status == 0 || status == -ENOMEM ? -ENOMEM : 0;
}

/* What is mapped from within a file begins at a page, whatever the file's format. Android's zip
 * files are the common case. */
static int find_members(struct image *archive, int fd) {
    enum { PAGE = 4096, MAX_ARCHIVE_SIZE = 1 << 30, MAX_MEMBERS = 1024 };
    size_t size = archive->storage->size;
    int status = 0;
    for (size_t start = PAGE; status == 0 && start < size && size <= MAX_ARCHIVE_SIZE &&
                              archive->members.count < MAX_MEMBERS;
         start += PAGE) {
        char magic[SELFMAG];
        if (pread(fd, magic, SELFMAG, (off_t)start) == SELFMAG &&
            memcmp(magic, ELFMAG, SELFMAG) == 0)
            status = add_member(archive, start);
    }
    return status < 0 || archive->members.count ? status : -ENOEXEC;
}

const struct image *image_member_at(const struct image *archive, uint64_t offset) {
    const struct image *found = NULL;
    vec_each (member, &archive->members)
        found = (*member)->start <= offset ? *member : found;
    return found;
}

/* Frees the storage if it fails, or if finding its bytes has, with `status`. */
static int finish_opening(struct image_storage *storage, int status, struct image **image) {
    if (status == 0)
        status = read_headers(&storage->image);
    if (status == -ENOEXEC && storage->snapshot)
        status = find_members(&storage->image, storage->snapshot->fd);
    if (storage->snapshot && storage->snapshot->failure)
        status = storage->snapshot->failure;
    if (status < 0) {
        image_free(&storage->image);
        return status;
    }
    if (storage->snapshot) {
        storage->snapshot->fd = -1;
        storage->snapshot->has_identity = storage->image.build_id.size;
    }
    *image = &storage->image;
    return 0;
}

int image_open(int fd, const char *way, const char *path, struct image **image) {
    struct stat file;
    if (fstat(fd, &file) < 0)
        return -errno;
    if (file.st_size < EI_NIDENT)
        return -ENOEXEC;
    struct image_storage *storage = storage_new(path);
    if (!storage)
        return -ENOMEM;
    storage->image.owner = file.st_uid;
    int status = snapshot_open(fd, way, &storage->snapshot);
    if (status == 0) {
        storage->bytes = storage->snapshot->bytes;
        storage->size = storage->snapshot->size;
    }
    return finish_opening(storage, status, image);
}

int image_copy(const void *bytes, size_t size, const char *path, struct image **image) {
    if (size < EI_NIDENT)
        return -ENOEXEC;
    struct image_storage *storage = storage_new(path);
    if (!storage)
        return -ENOMEM;
    storage->size = size;
    if ((storage->bytes = malloc(size)))
        memcpy(storage->bytes, bytes, size);
    return finish_opening(storage, storage->bytes ? 0 : -ENOMEM, image);
}

void image_free(struct image *image) {
    if (!image)
        return;
    struct image_storage *storage = image->storage;
    vec_each (section, &image->sections)
        free((void *)section->inflated.start);
    vec_free(&image->sections);
    vec_free(&image->segments);
    if (!storage->snapshot)
        free(storage->bytes);
    vec_each (member, &image->members)
        image_free(*member);
    vec_free(&image->members);
    if (!image->start) /* a member has its archive's */
        snapshot_free(storage->snapshot);
    pthread_mutex_destroy(&storage->inflating);
    free(storage);
}

void image_rest(const struct image *image) {
    if (image->storage->snapshot)
        snapshot_rest(image->storage->snapshot);
}

size_t image_footprint(const struct image *image) {
    const struct image_storage *storage = image->storage;
    size_t bytes = storage->snapshot ? storage->snapshot->loaded_size : storage->size;
    vec_each (section, &image->sections)
        bytes += section->inflated.length;
    return bytes;
}

bool image_lacked_memory(const struct image *image) {
    return image->storage->out_of_memory;
}

bool image_is_damaged(const struct image *image) {
    return image->storage->is_damaged;
}

void image_report_loss(struct image *image, _Atomic(const struct image *) *lost) {
    image->storage->lost = lost;
    vec_each (member, &image->members)
        image_report_loss(*member, lost);
}

int image_failure(const struct image *image) {
    return image->storage->snapshot ? image->storage->snapshot->failure : 0;
}

bool image_is_intact(const struct image *image) {
    return !image->storage->snapshot || snapshot_is_current(image->storage->snapshot);
}

bool image_is_in_place(const struct image *image) {
    return !image->storage->snapshot || snapshot_is_in_place(image->storage->snapshot);
}

bool image_has_checksum(const struct image *image, uint32_t crc) {
    uint32_t found;
    return image->storage->snapshot && snapshot_checksum(image->storage->snapshot, &found) &&
           found == crc;
}

bool image_offset_to_vaddr(const struct image *image, uint64_t offset, uint64_t *vaddr) {
    vec_each (segment, &image->segments) {
        if (segment->type == PT_LOAD && offset - segment->offset < segment->file_size) {
            *vaddr = offset - segment->offset + segment->vaddr;
            return true;
        }
    }
    return false;
}

/* A debug file keeps the addresses and sizes of the segments, but not their offsets. Linkers put
 * each at the first free offset that is aligned as its address is. */
bool image_original_vaddr(const struct image *debug, uint64_t offset, uint64_t *vaddr) {
    uint64_t start = 0;
    vec_each (segment, &debug->segments) {
        if (segment->type != PT_LOAD)
            continue;
        start += (segment->vaddr - start) % MAX(segment->alignment, 1);
        if (offset - start < segment->memory_size) {
            *vaddr = offset - start + segment->vaddr;
            return true;
        }
        start += segment->memory_size;
    }
    return false;
}

static const struct segment *segment_at(const struct image *image, uint64_t vaddr) {
    vec_each (segment, &image->segments)
        if (segment->type == PT_LOAD && vaddr - segment->vaddr < segment->file_size)
            return segment;
    return NULL;
}

bool image_vaddr_to_offset(const struct image *image, uint64_t vaddr, uint64_t *offset) {
    const struct segment *segment = segment_at(image, vaddr);
    if (segment)
        *offset = vaddr - segment->vaddr + segment->offset;
    return segment;
}

struct cursor image_range(const struct image *image, uint64_t vaddr, uint64_t size) {
    const struct segment *segment = segment_at(image, vaddr);
    if (!segment)
        return file_range(image, 0, 0);
    uint64_t skipped = vaddr - segment->vaddr;
    return file_range(image, segment->offset + skipped, MIN(size, segment->file_size - skipped));
}

struct cursor image_at(const struct image *image, uint64_t vaddr) {
    enum { REACH = 32 * 1024 };
    return image_range(image, vaddr, REACH);
}

struct cursor image_segment(const struct image *image, uint32_t type, uint64_t *vaddr) {
    vec_each (segment, &image->segments) {
        if (segment->type != type)
            continue;
        if (vaddr)
            *vaddr = segment->vaddr;
        return file_range(image, segment->offset, segment->file_size);
    }
    return file_range(image, 0, 0);
}

/* Before ELF had a flag for it, a compressed .debug_x was called .zdebug_x. */
static bool has_old_compression(const struct section *section) {
    return text_starts_with(section->name, ".zdebug_");
}

const struct section *image_find_section(const struct image *image, const char *name) {
    vec_each (section, &image->sections) {
        bool matches = has_old_compression(section) ? text_equal(section->name + 2, name + 1)
                                                    : text_equal(section->name, name);
        if (matches && section->type != SHT_NOBITS)
            return section;
    }
    return NULL;
}

static struct span inflate_content(const struct image *image, const struct section *section,
                                   struct cursor packed) {
    uint32_t compression = cursor_u32(&packed);
    uint64_t size;
    if (has_old_compression(section)) {
        compression = COMPRESSION_ZLIB;
        packed.big_endian = true;
        size = cursor_u64(&packed);
    } else {
        if (image->is_64_bit)
            cursor_u32(&packed); /* padding */
        size = image_word(image, &packed);
        image_word(image, &packed); /* alignment */
    }
    void *bytes = NULL;
    if (inflate_section(compression, packed, size, &bytes) == -ENOMEM)
        image->storage->out_of_memory = true;
    return (struct span){bytes, bytes ? size : 0};
}

/* The packed bytes are needed once, so they do not stay in the snapshot. */
static struct span inflate_from_file(const struct image *image, const struct section *section) {
    struct cursor packed = unloaded_range(image, section->offset, section->size);
    struct snapshot *snapshot = image->storage->snapshot;
    if (!snapshot || !packed.size)
        return inflate_content(image, section, packed);
    AUTO_FREE uint8_t *memory = calloc(1, packed.size + CACHE_LINE);
    uint8_t *copy = memory ? aligned_as(memory, section->offset) : NULL;
    if (!copy)
        image->storage->out_of_memory = true;
    if (!copy || !note_read(image, snapshot_copy(snapshot, image->start + section->offset,
                                                 packed.size, copy)))
        return (struct span){0};
    packed.bytes = copy;
    return inflate_content(image, section, packed);
}

bool section_is_compressed(const struct section *section) {
    return section->flags & SHF_COMPRESSED || has_old_compression(section);
}

struct cursor image_content(const struct image *image, const struct section *section) {
    if (!section || section->type == SHT_NOBITS)
        return file_range(image, 0, 0);
    struct cursor content;
    if (!section_is_compressed(section)) {
        content = file_range(image, section->offset, section->size);
    } else {
        struct span *inflated = &image->sections.items[section - image->sections.items].inflated;
        pthread_mutex_lock(&image->storage->inflating);
        if (!inflated->start)
            *inflated = inflate_from_file(image, section);
        content = cursor_over(inflated->start, inflated->length, image->big_endian);
        content.failed = !inflated->start;
        pthread_mutex_unlock(&image->storage->inflating);
    }
    if (content.failed)
        image->storage->is_damaged = true;
    return content;
}

struct cursor image_section(const struct image *image, const char *name, uint64_t *vaddr) {
    const struct section *section = image_find_section(image, name);
    if (section && vaddr)
        *vaddr = section->vaddr;
    return image_content(image, section);
}

void image_allow_views(struct image *image, int fd) {
    if (image->storage->snapshot && image->storage->size > 2 * LEAST_VIEWED)
        snapshot_map(image->storage->snapshot, fd);
}

static const uint8_t *view_of(const struct image *image) {
    return image->storage->snapshot && !image->start ? image->storage->snapshot->view : NULL;
}

static bool is_viewed(const struct image *image, const struct section *section) {
    return view_of(image) && section && section->type != SHT_NOBITS &&
           !section_is_compressed(section) && section->size >= LEAST_VIEWED &&
           !unloaded_range(image, section->offset, section->size).failed;
}

struct cursor image_view(const struct image *image, const struct section *section) {
    if (!is_viewed(image, section))
        return image_content(image, section);
    image->storage->was_viewed = true;
    return cursor_over(view_of(image) + section->offset, section->size, image->big_endian);
}

bool image_confirm_views(const struct image *image) {
    return !image->storage->was_viewed ||
           note_read(image, snapshot_confirm_view(image->storage->snapshot));
}

struct cursor image_unloaded_section(const struct image *image, const char *name) {
    const struct section *section = image_find_section(image, name);
    if (is_viewed(image, section))
        return image_view(image, section);
    if (!section || section_is_compressed(section) || section->size <= MOST_READ_WHOLE)
        return image_content(image, section);
    struct cursor content = unloaded_range(image, section->offset, section->size);
    return content.failed ? image_content(image, section) : content;
}

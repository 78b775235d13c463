#include "elf/snapshot.h"

#include <errno.h>
#include <libdeflate.h>
#include <sys/mman.h>
#include <zlib.h>

#include "base/hash.h"
#include "base/pages.h"
#include "base/threads.h"

enum {
    BLOCK_SIZE = 8192,
    END_SIZE = 4096,
    LARGE = 1 << 20, /* from here on, it pays to ask where the holes are */
    CHECKSUM_STEP = 32 * 1024,
    MAX_TRIES = 3,
    BUSY_VISITS = 16,
    MAX_KEPT_DESCRIPTOR = 128,
    ORDINARY_SIZE = 1 << 30, /* if there is no room for more, the file is to blame */
};

static int read_exactly(struct snapshot *snapshot, int fd, void *bytes, size_t size,
                        size_t offset) {
    ssize_t found = held_file_read(&snapshot->file, fd, bytes, size, offset);
    return found < 0 ? (int)found : (size_t)found < size ? -ESTALE : 0;
}

static int take_fingerprint(struct snapshot *snapshot, int fd, uint64_t *fingerprint) {
    uint8_t ends[2 * END_SIZE];
    size_t size = MIN(snapshot->size, END_SIZE);
    int status = read_exactly(snapshot, fd, ends, size, 0);
    if (status == 0)
        status = read_exactly(snapshot, fd, ends + size, size, snapshot->size - size);
    *fingerprint = status == 0 ? hash_bytes(ends, 2 * size) : 0;
    return status;
}

/* Returns -EAGAIN if the file was touched since the last look, but is the same. The time of the
 * last write can be set back, as `cp -p` does, and that of the last change cannot. */
static int look(struct snapshot *snapshot, int fd) {
    struct stat now, *before = &snapshot->status;
    bool is_seen = fd >= 0 ? fstat(fd, &now) == 0 : held_file_look(&snapshot->file, &now);
    if (is_seen && !was_written(before, &now) && is_same_time(before->st_ctim, now.st_ctim))
        return 0;
    if (is_seen &&
        (snapshot->has_identity ? now.st_size != before->st_size : was_written(before, &now)))
        return -ESTALE;
    uint64_t fingerprint;
    int status = take_fingerprint(snapshot, fd, &fingerprint);
    if (status < 0 || fingerprint != snapshot->fingerprint)
        return status < 0 ? status : -ESTALE;
    if (is_seen)
        *before = now;
    return is_seen ? -EAGAIN : 0;
}

int snapshot_open(int fd, const char *path, struct snapshot **result) {
    struct snapshot *snapshot = malloc(sizeof *snapshot);
    if (!snapshot)
        return -ENOMEM;
    *snapshot = (struct snapshot){.lock = PTHREAD_MUTEX_INITIALIZER, .fd = fd, .kept = -1};
    int status = held_file_take(&snapshot->file, fd, path);
    snapshot->status = snapshot->file.status;
    snapshot->size = MIN((uint64_t)snapshot->status.st_size, SIZE_MAX);
    if (status == 0) {
        void *bytes = mmap(NULL, snapshot->size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        snapshot->bytes = bytes == MAP_FAILED ? NULL : bytes;
        if (snapshot->bytes)
            snapshot->is_loaded = calloc(snapshot->size / BLOCK_SIZE + 1, 1);
        status = snapshot->is_loaded ? take_fingerprint(snapshot, fd, &snapshot->fingerprint)
                 : snapshot->size > ORDINARY_SIZE ? -EFBIG
                                                  : -ENOMEM;
    }
    if (status < 0) {
        snapshot_free(snapshot);
        return status;
    }
    /* Where huge pages are the default, each lone block would cost one. */
    madvise(snapshot->bytes, snapshot->size, MADV_NOHUGEPAGE);
    *result = snapshot;
    return 0;
}

static size_t view_size(const struct snapshot *snapshot) {
    return snapshot->size + (size_t)getpagesize();
}

void snapshot_map(struct snapshot *snapshot, int fd) {
    void *view = mmap(NULL, view_size(snapshot), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (view == MAP_FAILED)
        return;
    if (mmap(view, snapshot->size, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0) == MAP_FAILED)
        munmap(view, view_size(snapshot));
    else
        snapshot->view = view;
}

/* Even the same bytes written again count as a change, for the file was empty in between. */
bool snapshot_confirm_view(struct snapshot *snapshot) {
    struct stat now;
    bool is_written =
        held_file_look(&snapshot->file, &now) && was_written(&snapshot->file.status, &now);
    if (!snapshot->failure && (is_written || !snapshot_is_current(snapshot)))
        snapshot->failure = -ESTALE;
    return !snapshot->failure;
}

void snapshot_free(struct snapshot *snapshot) {
    if (!snapshot)
        return;
    if (snapshot->bytes)
        munmap(snapshot->bytes, snapshot->size);
    if (snapshot->view)
        munmap((void *)snapshot->view, view_size(snapshot));
    free((void *)snapshot->is_loaded);
    close_descriptor(&snapshot->kept);
    held_file_release(&snapshot->file);
    pthread_mutex_destroy(&snapshot->lock);
    free(snapshot);
}

struct extent {
    size_t start, end;
};

/* The first part of a range that is not a hole. Where that cannot be told, it is all of it. */
static struct extent first_data(int fd, struct extent range) {
    off_t start = lseek(fd, (off_t)range.start, SEEK_DATA);
    if (start < 0)
        return (struct extent){errno == ENXIO ? range.end : range.start, range.end};
    off_t end = lseek(fd, start, SEEK_HOLE);
    return (struct extent){MIN((uint64_t)start, range.end),
                           end > start ? MIN((uint64_t)end, range.end) : range.end};
}

/* `bytes` are zeros to begin with. */
static int read_data(struct snapshot *snapshot, int fd, struct extent range, uint8_t *bytes) {
    enum { SECTOR_SIZE = 512, MOST_COMPRESSION = 16 };
    bool is_large = range.end - range.start >= LARGE;
    /* Only a descriptor shows the holes. */
    if (fd < 0 && (range.end - range.start) / MOST_COMPRESSION >
                      LARGE + (uint64_t)snapshot->status.st_blocks * SECTOR_SIZE)
        return -EFBIG;
    int status = 0;
    for (struct extent rest = range; status == 0 && rest.start < rest.end;) {
        struct extent data = is_large && fd >= 0 ? first_data(fd, rest) : rest;
        uint8_t *place = bytes + (data.start - range.start);
        pages_prepare(place, data.end - data.start);
        status = read_exactly(snapshot, fd, place, data.end - data.start, data.start);
        rest.start = data.end;
    }
    return status;
}

/* The caller holds the lock. */
static bool read_checked(struct snapshot *snapshot, struct extent range, uint8_t *bytes) {
    if (snapshot->failure)
        return false;
    int fd = MAX(snapshot->fd, snapshot->kept), status = -EAGAIN;
    AUTO_CLOSE int visit = fd < 0 ? held_file_visit(&snapshot->file) : -1;
    fd = MAX(fd, visit);
    /* Opening costs as much as reading a block. Descriptors are handed out lowest first, so this
     * bounds how many are kept. */
    if (visit >= 0 && visit < MAX_KEPT_DESCRIPTOR && ++snapshot->visits >= BUSY_VISITS) {
        snapshot->kept = visit;
        visit = -1;
    }
    for (int tries = 0; status == -EAGAIN && tries < MAX_TRIES; tries++) {
        status = read_data(snapshot, fd, range, bytes);
        if (status == 0)
            status = look(snapshot, fd);
    }
    snapshot->failure = status == -EAGAIN ? -ESTALE : status;
    return status == 0;
}

static bool load_blocks(struct snapshot *snapshot, size_t block, size_t last) {
    LOCKED(&snapshot->lock);
    for (size_t end; block <= last; block = end + 1) {
        for (end = block; end <= last && !snapshot->is_loaded[end];)
            end++;
        if (end == block)
            continue;
        struct extent range = {block * BLOCK_SIZE, MIN(end * BLOCK_SIZE, snapshot->size)};
        if (!read_checked(snapshot, range, snapshot->bytes + range.start))
            return false;
        snapshot->loaded_size += range.end - range.start;
        while (block < end)
            atomic_store_explicit(&snapshot->is_loaded[block++], true, memory_order_release);
    }
    return true;
}

bool snapshot_load(struct snapshot *snapshot, size_t offset, size_t size) {
    size_t last = (offset + size - 1) / BLOCK_SIZE;
    for (size_t block = offset / BLOCK_SIZE; size && block <= last; block++)
        if (!snapshot->is_loaded[block])
            return load_blocks(snapshot, block, last);
    return true;
}

bool snapshot_copy(struct snapshot *snapshot, size_t offset, size_t size, void *bytes) {
    LOCKED(&snapshot->lock);
    return read_checked(snapshot, (struct extent){offset, offset + size}, bytes);
}

/* Zeros only shift a checksum's state, which zlib does without looking at each. */
static uint32_t add_zeros(uint32_t crc, size_t count) {
    return ~(uint32_t)crc32_combine(~crc, 0, (z_off_t)count);
}

bool snapshot_checksum(struct snapshot *snapshot, uint32_t *crc) {
    LOCKED(&snapshot->lock);
    _Alignas(CACHE_LINE) uint8_t piece[CHECKSUM_STEP];
    AUTO_CLOSE int fd = held_file_visit(&snapshot->file);
    if (fd < 0)
        return false;
    *crc = 0;
    for (size_t at = 0; at < snapshot->size;) {
        struct extent rest = {at, snapshot->size}, data = first_data(fd, rest);
        *crc = add_zeros(*crc, data.start - at);
        for (at = data.start; at < data.end;) {
            size_t size = MIN(sizeof piece, data.end - at);
            if (read_exactly(snapshot, fd, piece, size, at) < 0)
                return false;
            *crc = libdeflate_crc32(*crc, piece, size);
            at += size;
        }
    }
    return look(snapshot, fd) == 0;
}

bool snapshot_is_current(struct snapshot *snapshot) {
    LOCKED(&snapshot->lock);
    int status = snapshot->failure ? snapshot->failure : look(snapshot, -1);
    return status == 0 || status == -EAGAIN;
}

void snapshot_rest(struct snapshot *snapshot) {
    LOCKED(&snapshot->lock);
    close_descriptor(&snapshot->kept);
    snapshot->kept = -1;
    snapshot->visits = 0;
}

bool snapshot_is_in_place(struct snapshot *snapshot) {
    struct stat now;
    return held_file_look(&snapshot->file, &now) && snapshot_is_current(snapshot);
}

#include "runtimes/memory.h"

#include <errno.h>

#include "base/hash.h"

enum { MOST_AHEAD = 128 };

static ssize_t fetch(struct memory *memory, const struct iovec *local, size_t local_count,
                     const struct iovec *remote, size_t remote_count) {
    memory_fetcher *read_ranges = memory->fetch ? memory->fetch : process_vm_readv;
    ssize_t size = read_ranges(memory->pid, local, local_count, remote, remote_count, 0);
    return size < 0 ? -errno : size;
}

static struct iovec range_at(uint64_t address, size_t size) {
    return (struct iovec){(void *)(uintptr_t)address, size};
}

bool memory_copy(struct memory *memory, uint64_t address, void *bytes, size_t size) {
    struct iovec local = {bytes, size}, remote = range_at(address, size);
    ssize_t copied = size ? fetch(memory, &local, 1, &remote, 1) : 0;
    if (copied == (ssize_t)size)
        return true;
    memory->has_failed = true;
    memory->last_error = copied < 0 ? (int)copied : -EFAULT;
    memset(bytes, 0, size);
    return false;
}

bool memory_is_gone(const struct memory *memory) {
    return memory->last_error == -ESRCH;
}

void memory_renew(struct memory *memory) {
    memory->age++;
    memory->used_count = 0;
}

/* The lines of this process that were asked for, by rising address. They mostly come in runs. */
static size_t list_used(const struct memory *memory, uint16_t slots[MOST_AHEAD]) {
    size_t count = 0;
    for (size_t i = 0; i < memory->used_count && count < MOST_AHEAD; i++) {
        const struct memory_tag *tag = &memory->tags[memory->used[i]];
        if (tag->pid != memory->pid)
            continue;
        size_t at = count++;
        for (; at && memory->tags[slots[at - 1]].address > tag->address; at--)
            slots[at] = slots[at - 1];
        slots[at] = memory->used[i];
    }
    return count;
}

void memory_renew_ahead(struct memory *memory) {
    struct iovec local[MOST_AHEAD], remote[MOST_AHEAD];
    uint16_t slots[MOST_AHEAD];
    size_t count = list_used(memory, slots), ranges = 0;
    /* The kernel looks up the pages of each range anew, which costs more than the copying. */
    for (size_t i = 0; i < count; i++) {
        uint64_t address = memory->tags[slots[i]].address;
        local[i] = (struct iovec){memory->lines[slots[i]], MEMORY_LINE_SIZE};
        if (i && address == memory->tags[slots[i - 1]].address + MEMORY_LINE_SIZE)
            remote[ranges - 1].iov_len += MEMORY_LINE_SIZE;
        else
            remote[ranges++] = range_at(address, MEMORY_LINE_SIZE);
    }
    memory_renew(memory);
    /* It stops at the first range that is gone. Later lines are read when they are asked for. */
    ssize_t size = count ? fetch(memory, local, count, remote, ranges) : 0;
    for (size_t i = 0; i < count && (ssize_t)(i + 1) * MEMORY_LINE_SIZE <= size; i++) {
        memory->tags[slots[i]].age = memory->age;
        memory->tags[slots[i]].is_used = false;
    }
}

static const uint8_t *line_at(struct memory *memory, uint64_t address) {
    uint16_t slot = hash_word(0, address) % MEMORY_LINE_COUNT;
    struct memory_tag *tag = &memory->tags[slot];
    if (tag->address != address || tag->age != memory->age || tag->pid != memory->pid) {
        *tag = (struct memory_tag){0};
        if (!memory_copy(memory, address, memory->lines[slot], MEMORY_LINE_SIZE))
            return NULL;
        *tag = (struct memory_tag){address, memory->age, memory->pid};
    }
    if (!tag->is_used && memory->used_count < MEMORY_LINE_COUNT)
        memory->used[memory->used_count++] = slot;
    tag->is_used = true;
    return memory->lines[slot];
}

bool memory_read(struct memory *memory, uint64_t address, void *bytes, size_t size) {
    for (size_t done = 0, part; done < size; done += part) {
        size_t skipped = (address + done) % MEMORY_LINE_SIZE;
        const uint8_t *line = line_at(memory, address + done - skipped);
        if (!line) {
            memset(bytes, 0, size);
            return false;
        }
        part = MIN(size - done, MEMORY_LINE_SIZE - skipped);
        memcpy((uint8_t *)bytes + done, line + skipped, part);
    }
    return true;
}

uint64_t memory_number(struct memory *memory, uint64_t address, size_t size) {
    uint8_t bytes[sizeof(uint64_t)];
    size = MIN(size, sizeof bytes);
    memory_read(memory, address, bytes, size);
    struct cursor cursor = cursor_over(bytes, size, HOST_BIG_ENDIAN);
    return cursor_unsigned(&cursor, size);
}

struct cursor memory_load(struct memory *memory, uint64_t address, size_t size,
                          struct out *buffer) {
    buffer->size = 0;
    char *room = out_room(buffer, size);
    struct cursor cursor = cursor_over(room, room ? size : 0, HOST_BIG_ENDIAN);
    if (!room || !memory_copy(memory, address, room, size))
        cursor_fail(&cursor);
    return cursor;
}

static void add_character(struct out *text, uint32_t code) {
    enum { REPLACEMENT = 0xfffd, LAST = 0x10ffff };
    if (!code || code > LAST || code >> 11 == 0xd800 >> 11)
        code = REPLACEMENT;
    unsigned more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    out_char(text, (char)(more ? 0xff80 >> more | code >> 6 * more : code));
    while (more--)
        out_char(text, (char)(0x80 | (code >> 6 * more & 0x3f)));
}

bool memory_text(struct memory *memory, uint64_t address, size_t length, size_t unit_size,
                 struct out *text) {
    AUTO_OUT struct out buffer = out_to_memory();
    struct cursor units = memory_load(memory, address, length * unit_size, &buffer);
    while (cursor_left(&units)) {
        uint32_t code = (uint32_t)cursor_unsigned(&units, unit_size);
        struct cursor next = units;
        uint32_t low = unit_size == 2 ? cursor_u16(&next) : 0;
        if (code >> 10 == 0xd800 >> 10 && low >> 10 == 0xdc00 >> 10) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
            units = next;
        }
        add_character(text, code);
    }
    return !units.failed;
}

const char *memory_string(struct memory *memory, uint64_t address, char *text, size_t size) {
    size_t length = 0;
    while (length + 1 < size && (text[length] = (char)memory_number(memory, address + length, 1)))
        length++;
    text[length] = 0;
    return text;
}

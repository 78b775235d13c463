#include "perfdata/own_sections.h"

#include <errno.h>
#include <inttypes.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/error.h"

enum {
    SECTION_VERSION = 1,
    COMPRESSION_LEVEL = 6,
    MAX_EXPANSION = 32, /* so that a small section cannot claim much memory */
};

void own_section_pack(const struct out *content, struct out *out) {
    size_t start = out->size, bound = ZSTD_compressBound(content->size);
    out_uleb(out, SECTION_VERSION);
    out_uleb(out, content->size);
    char *room = content->status ? NULL : out_room(out, bound);
    size_t size =
        room ? ZSTD_compress(room, bound, content->bytes, content->size, COMPRESSION_LEVEL) : 0;
    if (!room || ZSTD_isError(size)) {
        out->status = -ENOMEM;
        return;
    }
    out->size += size;
    size_t least = content->size / MAX_EXPANSION + 1;
    out_repeat(out, '\0', least - MIN(least, out->size - start));
}

int own_section_unpack(struct cursor bytes, struct out *content, perch_error *error) {
    uint64_t version = cursor_uleb(&bytes);
    uint64_t size = cursor_uleb(&bytes);
    if (bytes.failed)
        return section_status(&bytes, error);
    if (version != SECTION_VERSION)
        return fail(error, PERCH_UNSUPPORTED, "it has version %" PRIu64 ", and needs a newer perch",
                    version);
    if (size / MAX_EXPANSION >= bytes.size)
        return fail(error, PERCH_DAMAGED, "it claims to unpack to over %d times its size",
                    MAX_EXPANSION);
    char *room = size < SIZE_MAX ? out_room(content, size) : NULL;
    if (!room)
        return fail_memory(error);

    const uint8_t *frame = bytes.bytes + bytes.at;
    size_t frame_size = ZSTD_findFrameCompressedSize(frame, cursor_left(&bytes));
    size_t unpacked =
        ZSTD_isError(frame_size) ? frame_size : ZSTD_decompress(room, size, frame, frame_size);
    if (ZSTD_getErrorCode(unpacked) == ZSTD_error_memory_allocation)
        return fail_memory(error);
    if (unpacked != size)
        return fail(error, PERCH_DAMAGED, "it does not unpack");
    content->size += size;
    return 0;
}

int labels_read(perch_header *header, struct cursor bytes, perch_error *error) {
    AUTO_OUT struct out content = out_to_memory();
    int status = own_section_unpack(bytes, &content, error);
    struct cursor labels = cursor_over(content.bytes, content.size, false);
    while (status >= 0 && cursor_left(&labels)) {
        const char *key = cursor_string(&labels);
        const char *value = cursor_string(&labels);
        status = labels.failed ? section_status(&labels, error)
                               : perch_header_set_label(header, key, value, error);
    }
    return status;
}

void labels_write(const perch_header *header, struct out *out) {
    if (!header->labels.count)
        return;
    AUTO_OUT struct out content = out_to_memory();
    vec_each (label, &header->labels) {
        out_bytes(&content, label->key, strlen(label->key) + 1);
        out_bytes(&content, label->value, strlen(label->value) + 1);
    }
    own_section_pack(&content, out);
}

int cpu_time_read(perch_header *header, struct cursor bytes, perch_error *error) {
    AUTO_OUT struct out content = out_to_memory();
    int status = own_section_unpack(bytes, &content, error);
    if (status < 0)
        return status;
    struct cursor numbers = cursor_over(content.bytes, content.size, false);
    struct cpu_time time;
    time.used_ns = cursor_uleb(&numbers);
    time.sampled_ns = cursor_uleb(&numbers);
    time.missed_ns = cursor_uleb(&numbers);
    time.missed_samples = cursor_uleb(&numbers);
    if (numbers.failed)
        return section_status(&numbers, error);
    if (time.missed_ns > time.used_ns)
        return fail(error, PERCH_DAMAGED, "it has more CPU time missed than used");
    header->cpu_time = time;
    return 0;
}

void cpu_time_write(const perch_header *header, struct out *out) {
    const struct cpu_time *time = &header->cpu_time;
    if (!time->used_ns)
        return;
    AUTO_OUT struct out content = out_to_memory();
    out_uleb(&content, time->used_ns);
    out_uleb(&content, time->sampled_ns);
    out_uleb(&content, time->missed_ns);
    out_uleb(&content, time->missed_samples);
    own_section_pack(&content, out);
}

int kallsyms_section_read(perch_header *header, struct cursor bytes, perch_error *error) {
    AUTO_OUT struct out content = out_to_memory();
    int status = own_section_unpack(bytes, &content, error);
    if (status < 0)
        return status;
    header->kallsyms = arena_text(&header->arena, content.bytes, content.size);
    return header->kallsyms ? 0 : fail_memory(error);
}

void kallsyms_section_write(const perch_header *header, struct out *out) {
    if (!header->kallsyms)
        return;
    AUTO_OUT struct out content = out_to_memory();
    out_text(&content, header->kallsyms);
    own_section_pack(&content, out);
}

/* Which features a written recording has, and their bytes. */
#include "base/error.h"
#include "perfdata/features.h"
#include "perfdata/own_sections.h"
#include "perfdata/writer_state.h"

static void write_build_ids(const perch_header *header, struct out *out) {
    vec_each (entry, &header->build_ids)
        build_id_write(entry, 0, out);
}

static void write_compression(const perch_writer *writer, struct out *out) {
    enum { VERSION = 0, TYPE_ZSTD = 1, BUFFER_SIZE = 128 * 1024 /* holds any chunk, unpacked */ };
    uint64_t ratio = writer->packed_total ? writer->plain_total / writer->packed_total : 1;
    out_u32(out, VERSION);
    out_u32(out, TYPE_ZSTD);
    out_u32(out, writer->options.compression);
    out_u32(out, (uint32_t)ratio);
    out_u32(out, BUFFER_SIZE);
}

static void write_auxtrace_index(const perch_writer *writer, struct out *out) {
    out_u64(out, writer->auxtrace_index.count);
    vec_each (entry, &writer->auxtrace_index)
        out_section(out, (struct file_section){writer->data.offset + entry->offset, entry->size});
}

static bool write_kept_feature(const perch_writer *writer, unsigned number, struct out *out) {
    const perch_feature *feature = writer->header->features[number];
    if (!feature || feature_encode(writer->header, feature, out))
        return feature;
    /* An empty list is the same in both orders. */
    if (feature->size == sizeof(uint32_t) &&
        !memcmp(feature->bytes, &(uint32_t){0}, feature->size)) {
        out_u32(out, 0);
        return true;
    }
    /* perf would misread one of its own, and passes over the others. */
    bool keep = number >= FEATURE_SIMPLEPERF_FILES;
    if (writer->is_finished)
        notify(writer->options.listener, "%s: cannot change the byte order of feature %u; it is %s",
               writer->name, number, keep ? "stored as it was" : "left out");
    if (keep)
        out_bytes(out, feature->bytes, feature->size);
    return keep;
}

bool writer_encode_feature(perch_writer *writer, unsigned number, struct out *out) {
    const perch_header *header = writer->header;
    size_t start = out->size;
    switch (number) {
    case FEATURE_BUILD_IDS:
        write_build_ids(header, out);
        break;
    case FEATURE_EVENT_DESCRIPTIONS:
        if (perch_header_has_event_names(header))
            event_descriptions_write(&writer->events, out);
        break;
    case FEATURE_AUXTRACE_INDEX:
        if (header->features[number] || writer->auxtrace_index.count)
            write_auxtrace_index(writer, out);
        break;
    case FEATURE_DIRECTORY:
        break;
    case FEATURE_COMPRESSION:
        if (writer->zstd)
            write_compression(writer, out);
        break;
    case FEATURE_NAMES:
        names_write(header, out);
        break;
    case FEATURE_LABELS:
        labels_write(header, out);
        break;
    case FEATURE_CPU_TIME:
        cpu_time_write(header, out);
        break;
    case FEATURE_KALLSYMS:
        kallsyms_section_write(header, out);
        break;
    case FEATURE_SET_ASIDE:
        out_bytes(out, writer->set_aside.bytes, writer->set_aside.size);
        break;
    default:
        return write_kept_feature(writer, number, out);
    }
    return out->size > start;
}

bool stored_part_update(struct stored_part *part, struct out *bytes) {
    bool is_same = part->is_stored && part->bytes.size == bytes->size &&
                   (!bytes->size || memcmp(part->bytes.bytes, bytes->bytes, bytes->size) == 0);
    out_free(&part->bytes);
    part->bytes = *bytes;
    part->is_stored = true;
    *bytes = (struct out){.big_endian = bytes->big_endian};
    return !is_same;
}

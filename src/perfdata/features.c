#include "perfdata/features.h"

#include <errno.h>

#include "base/error.h"
#include "perfdata/nodes.h"
#include "perfdata/sections.h"

/* Nodes are much larger than their bytes, so a huge section stays bytes. */
enum { MAX_DECODED_SIZE = 4 * MEBIBYTE };

const perch_feature *perch_header_feature(const perch_header *header, unsigned number) {
    return number < PERCH_FEATURE_LIMIT ? header->features[number] : NULL;
}

static const perch_node *content_of(const perch_header *header, unsigned number) {
    const perch_feature *feature = perch_header_feature(header, number);
    return feature ? feature->content : NULL;
}

const char *perch_header_text(const perch_header *header, unsigned number) {
    const perch_node *content = content_of(header, number);
    return content && content->kind == PERCH_NODE_TEXT && content->text[0] ? content->text : NULL;
}

static bool join_command_line(perch_header *header) {
    const perch_node *words = content_of(header, PERCH_FEATURE_COMMAND_LINE);
    header->command_line = NULL;
    if (!words)
        return true;
    AUTO_OUT struct out line = out_to_memory();
    for (const perch_node *word = words->first; word; word = word->next) {
        out_text(&line, word->text);
        out_text(&line, word->next ? " " : "");
    }
    if (out_string(&line))
        header->command_line = arena_text(&header->arena, line.bytes, line.size);
    return header->command_line;
}

/* Updates the members of the header that repeat a feature. Fails only when memory runs out. */
static bool follow_feature(perch_header *header, unsigned number) {
    const perch_node *content = content_of(header, number);
    switch (number) {
    case PERCH_FEATURE_ARCH:
        header->arch = perch_header_text(header, number);
        return true;
    case PERCH_FEATURE_HOSTNAME:
        header->hostname = perch_header_text(header, number);
        return true;
    case PERCH_FEATURE_OS_RELEASE:
        header->os_release = perch_header_text(header, number);
        return true;
    case PERCH_FEATURE_COMMAND_LINE:
        return join_command_line(header);
    case PERCH_FEATURE_CLOCK_DATA:
        header->has_wall_clock = content;
        header->wall_clock_offset =
            (int64_t)(member_number(content, "wall_time") - member_number(content, "clock_time"));
        return true;
    default:
        return true;
    }
}

static int decode_content(perch_header *header, perch_feature *feature, perch_error *error) {
    const struct member *members = feature_layout(feature->number)->members;
    if (!members || feature->size > MAX_DECODED_SIZE)
        return 0;
    uint64_t cpu_count = member_number(content_of(header, PERCH_FEATURE_CPU_COUNTS), "available");
    int status =
        nodes_decode(members, cursor_over(feature->bytes, feature->size, header->big_endian),
                     cpu_count, &header->arena, &feature->content);
    if (status == -ENOMEM)
        return fail_memory(error);
    /* simpleperf has its own layout for the index, and others may for the higher numbers. */
    bool is_settled =
        feature->number < FEATURE_END_OF_PERF_6_1 && feature->number != FEATURE_AUXTRACE_INDEX;
    if (status < 0 && is_settled)
        return fail(error, PERCH_DAMAGED, "it is shorter than its content");
    return 0;
}

int feature_store(perch_header *header, unsigned number, struct cursor bytes,
                  const perch_listener *listener, perch_error *error) {
    size_t size = cursor_left(&bytes);
    perch_feature *feature = arena_new(&header->arena, perch_feature, 1);
    const uint8_t *copy = arena_copy(&header->arena, cursor_bytes(&bytes, size), size);
    if (!feature || !copy)
        return fail_memory(error);
    *feature = (perch_feature){number, feature_layout(number)->name, NULL, copy, size};
    header->features[number] = feature;

    bool is_tracing = number == PERCH_FEATURE_TRACING_DATA && size;
    int status = is_tracing ? tracing_parse(&header->tracing, copy, size, listener, error)
                            : decode_content(header, feature, error);
    if (!follow_feature(header, number) || (is_tracing && !header_link_formats(header)))
        return fail_memory(error);
    return status;
}

bool feature_encode(const perch_header *header, const perch_feature *feature, struct out *out) {
    /* Tracing data names its own byte order. */
    if (out->big_endian == header->big_endian || feature->number == PERCH_FEATURE_TRACING_DATA) {
        out_bytes(out, feature->bytes, feature->size);
        return true;
    }
    return feature->content &&
           nodes_encode(feature_layout(feature->number)->members, feature->content, out);
}

int perch_header_set_bytes(perch_header *header, unsigned number, const void *bytes, size_t size,
                           perch_error *error) {
    if (number == 0 || number >= PERCH_FEATURE_LIMIT || section_is_converted(number))
        return fail(error, PERCH_INVALID, "feature %u cannot be set", number);
    const perch_feature *before = header->features[number];
    int status =
        feature_store(header, number, cursor_over(bytes, size, header->big_endian), NULL, error);
    if (status >= 0)
        return 0;
    header->features[number] = before;
    follow_feature(header, number);
    return fail_within(error, status, "cannot set feature %u", number);
}

int perch_header_set_content(perch_header *header, unsigned number, const perch_node *content,
                             perch_error *error) {
    const struct member *members = feature_layout(number)->members;
    AUTO_OUT struct out bytes = {.big_endian = header->big_endian};
    if (!members || !nodes_encode(members, content, &bytes))
        return fail(error, PERCH_INVALID, "the content does not have the layout of feature %u",
                    number);
    if (bytes.status)
        return fail_memory(error);
    return perch_header_set_bytes(header, number, bytes.bytes, bytes.size, error);
}

int perch_header_set_text(perch_header *header, unsigned number, const char *text,
                          perch_error *error) {
    perch_node content = {PERCH_NODE_TEXT, .text = text};
    return perch_header_set_content(header, number, &content, error);
}

void perch_header_remove_feature(perch_header *header, unsigned number) {
    if (number < PERCH_FEATURE_LIMIT) {
        header->features[number] = NULL;
        follow_feature(header, number);
    }
}

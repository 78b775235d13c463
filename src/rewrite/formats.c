#include "rewrite/formats.h"

#include <inttypes.h>

#include "base/error.h"

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static const char common_fields[] =
    "format:\n"
    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
    "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
    "\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
    "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n"
    "\n\n"
    "print fmt: \"\"\n";

/* perf insists on the layout of ftrace's pages, though samples are not stored in them. */
static const char page_fields[] = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                                  "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
                                  "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n";

static int add_format(struct tracing *tracing, const perch_event *event, bool big_endian,
                      perch_error *error) {
    const char *colon = strchr(event->name, ':'), *name = colon ? colon + 1 : "";
    int length = (int)strspn(name, WORD_CHARACTERS);
    const char *system =
        length ? arena_text(&tracing->arena, event->name, colon - event->name) : "unknown";
    const char *text =
        arena_format(&tracing->arena, "name: %.*s\nID: %" PRIu64 "\n%s", length ? length : -1,
                     length ? name : "unknown", event->attr.config, common_fields);
    if (!system || !text)
        return fail_memory(error);

    perch_format_options options = {
        sizeof options, system, .byte_order = big_endian ? PERCH_BIG_ENDIAN : PERCH_LITTLE_ENDIAN};
    perch_format *format;
    int status = perch_format_parse(text, strlen(text), &options, &format, error);
    return status < 0 ? status : tracing_add_format(tracing, format, error);
}

int supply_missing_formats(perch_header *header, perch_error *error) {
    if (header->features[PERCH_FEATURE_TRACING_DATA])
        return 0;
    CLEANUP(tracing_free) struct tracing tracing = {0};
    int status = tracing_set_part(&tracing, PERCH_TRACING_HEADER_PAGE, page_fields,
                                  strlen(page_fields), error);
    vec_each (event, &header->events.all)
        if (status >= 0 && (*event)->attr.type == PERF_TYPE_TRACEPOINT)
            status = add_format(&tracing, *event, header->big_endian, error);
    if (status < 0 || !tracing.formats.count)
        return MIN(status, 0);

    AUTO_OUT struct out bytes = out_to_memory();
    tracing_write(&tracing, &bytes);
    return bytes.status ? fail_memory(error)
                        : perch_header_set_bytes(header, PERCH_FEATURE_TRACING_DATA, bytes.bytes,
                                                 bytes.size, error);
}

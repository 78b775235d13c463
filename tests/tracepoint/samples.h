/* Made-up formats and raw data. */
#pragma once

#include "support/testing.h"

#include <stdio.h>

#include "base/out.h"
#include "tracepoint/print.h"

#define FIELD(declaration, offset, size, is_signed)                                                \
    "\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #is_signed ";\n"

#define COMMON_FIELDS                                                                              \
    FIELD("unsigned short common_type", 0, 2, 0)                                                   \
    FIELD("unsigned char common_flags", 2, 1, 0)                                                   \
    FIELD("unsigned char common_preempt_count", 3, 1, 0) FIELD("int common_pid", 4, 4, 1) "\n"

/* A tracepoint with a field of every kind, and one sample of it. */
#define EVERY_FIELD                                                                                \
    FIELD("int small", 8, 4, 1)                                                                    \
    FIELD("unsigned int flags", 12, 4, 0)                                                          \
    FIELD("u64 big", 16, 8, 0)                                                                     \
    FIELD("char comm[8]", 24, 8, 0)                                                                \
    FIELD("short pair[2]", 32, 4, 1)                                                               \
    FIELD("__data_loc char[] path", 36, 4, 0)                                                      \
    FIELD("__rel_loc u16[] list", 40, 4, 0)                                                        \
    FIELD("pid_t zero", 44, 4, 1)                                                                  \
    FIELD("const void * pointer", 48, 8, 0)                                                        \
    FIELD("__u8 address[sizeof(struct in6_addr)]", 56, 16, 0)                                      \
    FIELD("bool yes", 72, 1, 0)

static inline struct out every_value(bool big_endian) {
    struct out raw = out_to_memory();
    raw.big_endian = big_endian;
    out_u32(&raw, 0);
    out_u32(&raw, 77);
    out_u32(&raw, (uint32_t)-5);
    out_u32(&raw, 0x13);
    out_u64(&raw, UINT64_C(0xfedcba9876543210));
    out_bytes(&raw, "bash\0xyz", 8);
    out_u16(&raw, 300);
    out_u16(&raw, (uint16_t)-2);
    out_u32(&raw, 5 << 16 | 73);
    out_u32(&raw, 6 << 16 | (78 - 44));
    out_u32(&raw, 0);
    out_u64(&raw, 0x81000010);
    out_bytes(&raw, "\x20\x01\x0d\xb8\0\0\0\0\0\0\0\0\0\0\xab\x01", 16);
    out_bytes(&raw, "\1/tmp", 6);
    for (uint16_t i = 1; i <= 3; i++)
        out_u16(&raw, i * 1000);
    return raw;
}

static inline perch_format *make_named_format(const char *name, unsigned id, const char *fields,
                                              const char *print_fmt, perch_format_options options) {
    AUTO_OUT struct out text = out_to_memory();
    out_format(&text, "name: %s\nID: %u\nformat:\n" COMMON_FIELDS "%s\nprint fmt: %s\n", name, id,
               fields, print_fmt);
    options.size = sizeof options;
    options.system = "test";
    perch_format *format;
    perch_error error;
    assert_ok(perch_format_parse(text.bytes, text.size, &options, &format, &error), error);
    return format;
}

static inline perch_format *make_format(const char *fields, const char *print_fmt,
                                        bool big_endian) {
    perch_format_options options = {
        .long_size = 8, .byte_order = big_endian ? PERCH_BIG_ENDIAN : PERCH_LITTLE_ENDIAN};
    return make_named_format("event", 7, fields, print_fmt, options);
}

static inline const char *name_test_symbol(void *context, uint64_t ip, uint64_t *offset) {
    (void)context;
    *offset = ip - 0x81000000;
    return *offset < 0x100 ? "start_kernel" : NULL;
}

static inline void assert_printed(const perch_format *format, const void *raw, size_t size,
                                  const char *expected) {
    AUTO_OUT struct out out = out_to_memory();
    tracepoint_print(format, raw, size, &(struct symbol_namer){NULL, name_test_symbol}, &out);
    assert_string_equal(out_string(&out), expected);
}

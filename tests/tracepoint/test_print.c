#include "samples.h"

#include "base/text.h"
#include "tracepoint/tracing.h"

static void check(const char *print_fmt, const char *expected) {
    for (int big_endian = 0; big_endian <= 1; big_endian++) {
        perch_format *format = make_format(EVERY_FIELD, print_fmt, big_endian);
        AUTO_OUT struct out raw = every_value(big_endian);
        if (!perch_format_get_info(format)->is_printable)
            fail_msg("%s does not compile", print_fmt);
        assert_printed(format, raw.bytes, raw.size, expected);
        perch_format_free(format);
    }
}

/* The arguments as C and as text, so that the compiler and printf are the oracle. */
#define check_as_c(...)                                                                            \
    do {                                                                                           \
        char expected[256];                                                                        \
        snprintf(expected, sizeof expected, __VA_ARGS__);                                          \
        check(#__VA_ARGS__, expected);                                                             \
    } while (0)

static const struct {
    int small;
    unsigned flags;
    unsigned long long big;
    char comm[8];
    short pair[2];
    int zero;
} record = {-5, 0x13, 0xfedcba9876543210, "bash", {300, -2}, 0}, *const REC = &record;

TEST(conversions_match_printf) {
    check_as_c("%d %i %u %x %X %o", REC->small, 7, REC->small, REC->small, 0xabc, REC->flags);
    check_as_c("%5d|%-5d|%05d|%+d|% d|%.3d|%8.3d", REC->small, REC->small, REC->small, 1, 2, -3, 4);
    check_as_c("%#x %#x %#o %#08x %08x %4x %.0d", 0, 255, 8, 255, 255, 255, REC->zero);
    check_as_c("%016llx %020llx %02x %llx %lld", 0xabcULL, REC->big, 0x123, 0x123456789ULL,
               -9223372036854775807LL - 1);
    /* NOLINTNEXTLINE(clang-diagnostic-format): the cutting of wider values is what is tested */
    check_as_c("%hhu %hhd %hu %hd %lld %llu", REC->small, 200, REC->small, REC->pair[1],
               (long long)REC->big, REC->big);
    check_as_c("%*d|%*d|%.*s|%-8s|%8s|%.2s", 4, 1, -4, 2, 3, REC->comm, REC->comm, "x", "abc");
    check_as_c("100%% %c%c \"q\" "
               "\\ %s",
               'a', REC->comm[1], "\x41\102");
}

TEST(expressions_match_c) {
    check_as_c("%d %d %d", 1 + 2 * 3 - 4, (1 + 2) * REC->small, 1 << 2 << 3);
    check_as_c("%d %d %d", REC->small / 2, REC->small % 3, REC->small >> 1);
    check_as_c("%u %llx", ~REC->flags >> 4, (REC->big >> 20) & ((1ULL << 12) - 1));
    check_as_c("%d %d %d", REC->small<0, REC->flags - 20> 0, !REC->zero && REC->flags != 0);
    check_as_c("%s", REC->small > 0 ? "up" : REC->small < 0 ? "down" : "level");
    check_as_c("%d %d %llx", (unsigned char)REC->small, (short)REC->big,
               (long long)REC->small + 0ULL);
    check_as_c("%d %d %d", REC->pair[REC->zero + 1], 010, (int)sizeof(REC->comm));
    check_as_c("%d %llx", -1 < 0x7fffffff, 0x80000000 + 0LL);
    check_as_c("%x %x", __builtin_bswap16(REC->pair[0]), __builtin_bswap32(REC->flags));
}

TEST(long_has_the_recorded_size) {
    const char *print_fmt = "\"%lx %lu %d\", REC->small, -1UL, (int)sizeof(long)";
    AUTO_OUT struct out raw = every_value(HOST_BIG_ENDIAN);
    perch_format *format =
        make_named_format("e", 1, EVERY_FIELD, print_fmt, (perch_format_options){.long_size = 4});
    assert_printed(format, raw.bytes, raw.size, "fffffffb 4294967295 4");
    perch_format_free(format);
    check(print_fmt, "fffffffffffffffb 18446744073709551615 8");
}

TEST(the_kernels_helpers) {
    check("\"%s\", __print_flags(REC->flags, \"|\", {3, \"AB\"}, {1, \"A\"}, {(gfp_t)4, \"C\"})",
          "AB|0x10");
    check("\"%s\", __print_flags(REC->flags & (1 | 4), \"|\", {1, \"A\"}, {4, \"C\"})", "A");
    check("\"%s\", __print_flags(REC->small, \"|\", {1 << 31, \"TOP\"})", "TOP|0x7ffffffb");
    check("\"[%.*s]\", REC->zero, REC->zero ? REC->comm : ((void *)0)", "[]");
    check("\"%d\", REC->ent.pid", "77");
    check("\"[%s]\", __print_flags(REC->zero, \"|\", {1, \"A\"}, {0, ((void *)0)})", "[]");
    check("\"%-6s|\", __print_symbolic(REC->small, {-5, \"EIO\"}, { })", "EIO   |");
    check("\"%s\", __print_symbolic(REC->zero, {UNEXPANDED, \"A\"}, {UNEXPANDED + 0, \"B\"})",
          "0x0");
    check("\"%s %u\", __get_str(path), __get_dynamic_array_len(path)", "/tmp 5");
    check("\"%s/%s\", __print_hex(REC->address, 3), __print_hex_str(REC->address, 3)",
          "20 01 0d/20010d");
    check("\"%s\", __print_array(__get_rel_dynamic_array(list), 2, sizeof(u16))", "1000 2000");
    check("\"%s\", __print_dynamic_array(list, 2)", "1000 2000 3000");
    check("\"%u\", ((u16 *)__get_rel_dynamic_array(list))[2]", "3000");
    check("\"%s\", __get_bitmask(big)", "fedcba98,76543210");
    check("\"%*pbl\", 16, &REC->big", "4,9,12-13");
}

TEST(pointers) {
    check("\"%p %p %ps\", REC->pointer, (void *)REC->zero, 0", "0x81000010 (nil) 0x0");
    check("\"%pS %ps %pS\", REC->pointer, REC->pointer, REC->big",
          "start_kernel+0x10 start_kernel 0xfedcba9876543210");
    check("\"%pI4 %pi4 %pI6c\", REC->address, REC->address, REC->address",
          "32.1.13.184 032.001.013.184 2001:db8::ab01");
    check("\"%pI6\", REC->address", "2001:0db8:0000:0000:0000:0000:0000:ab01");
    check("\"%pM %pmR\", REC->address, REC->address", "20:01:0d:b8:00:00 0000b80d0120");
    check("\"%pU %pUL\", REC->address, REC->address",
          "20010db8-0000-0000-0000-00000000ab01 B80D0120-0000-0000-0000-00000000AB01");
    check("\"%*phC\", 3, REC->address", "20:01:0d");
}

TEST(socket_addresses) {
    perch_format *format = make_format(FIELD("u8 to[28]", 8, 28, 0), "\"%pISpc\", REC->to", false);
    uint8_t raw[36] = {[8] = 2, 0, 0x1f, 0x90, 127, 0, 0, 1, [31] = 1};
    assert_printed(format, raw, sizeof raw, "127.0.0.1:8080");
    raw[8] = 10;
    assert_printed(format, raw, sizeof raw, "[::1]:8080");
    perch_format_free(format);
}

TEST(constant_strings_come_from_the_recording) {
    struct tracing tracing = {0};
    const char *strings = "0x81000010 : \"rcu_preempt\\n\"\n";
    perch_format *format = make_format(EVERY_FIELD, "\"%s %s\", REC->pointer, REC->big", false);
    assert_int_equal(tracing_add_format(&tracing, format, NULL), 0);
    assert_int_equal(
        tracing_set_part(&tracing, PERCH_TRACING_PRINTK, strings, strlen(strings), NULL), 0);
    AUTO_OUT struct out raw = every_value(false);
    assert_printed(format, raw.bytes, raw.size, "rcu_preempt fedcba9876543210");
    tracing_free(&tracing);
}

TEST(faults_are_marked) {
    check("\"%d %d %d\", 1 / REC->zero, 1 % 0, 2", "<division by zero> <division by zero> 2");
    check("\"%lld\", (-9223372036854775807LL - 1) / -1", "-9223372036854775808");
    check("\"%d %d\", REC->pair[2], REC->pair[REC->small]", "<missing> <missing>");
    check("\"%s %pI6\", __print_hex(REC->comm, 9), REC->comm", "<missing> <missing>");
    check("\"%llx\", REC->big << 64", "0");

    perch_format *format =
        make_format(EVERY_FIELD, "\"%d %s %u\", REC->small, __get_str(path), REC->yes", false);
    AUTO_OUT struct out raw = every_value(false);
    assert_printed(format, raw.bytes, 40, "-5 <missing> <missing>");
    raw.bytes[77] = '!';
    assert_printed(format, raw.bytes, raw.size, "-5 /tmp!<unterminated> 1");
    perch_format_free(format);
}

TEST(control_codes_never_get_out) {
    check("\"a\\x1b[2J\nb%c%s\n\", 7, \"\\x9b\"", "a\\x1b[2J b\\x07\\x9b");
    check("\"%s\", __print_flags(3, \"\\r\", {1, \"\\033\"}, {2, \"b\"})", "\\x1b\\x0db");
}

static void check_falls_back(const char *print_fmt) {
    perch_format *format =
        make_format(FIELD("int a", 8, 4, 1) FIELD("char b[4]", 12, 4, 0), print_fmt, false);
    assert_false(perch_format_get_info(format)->is_printable);
    assert_printed(format, "........\xff\xff\xff\xffhi\n", 16, "a=-1 b=hi\\x0a");
    assert_printed(format, "........\xff\xff\xff\xff", 12, "a=-1 b=<missing>");
    perch_format_free(format);
}

TEST(the_rest_prints_as_name_and_value) {
    static const char *const beyond[] = {"",
                                         "\"%d\"",
                                         "\"%n\", REC->a",
                                         "\"%\", 1",
                                         "\"%d\", REC->c",
                                         "\"%d\", REC->b",
                                         "\"%d\", f(REC->a)",
                                         "\"%s\", ({ \"a\"; })",
                                         "\"%d\", sizeof(struct page)",
                                         "\"%s\", \"open"};
    for (size_t i = 0; i < COUNT_OF(beyond); i++)
        check_falls_back(beyond[i]);
}

TEST(deep_nesting_is_refused) {
    static const char *const pieces[] = {"(",    "-",  "(int)",          "REC->a+",
                                         "1?2:", "1?", "__print_flags(", "REC->b["};
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        AUTO_OUT struct out text = out_to_memory();
        out_text(&text, "\"%d\", ");
        for (int depth = 0; depth < 50000; depth++)
            out_text(&text, pieces[i]);
        out_text(&text, "1");
        check_falls_back(out_string(&text));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(conversions_match_printf),
        cmocka_unit_test(expressions_match_c),
        cmocka_unit_test(long_has_the_recorded_size),
        cmocka_unit_test(the_kernels_helpers),
        cmocka_unit_test(pointers),
        cmocka_unit_test(socket_addresses),
        cmocka_unit_test(constant_strings_come_from_the_recording),
        cmocka_unit_test(faults_are_marked),
        cmocka_unit_test(control_codes_never_get_out),
        cmocka_unit_test(the_rest_prints_as_name_and_value),
        cmocka_unit_test(deep_nesting_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

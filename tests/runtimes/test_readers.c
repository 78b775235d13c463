/* The parts of the runtimes' readers that need no runtime. This process is their target. */
#include "support/testing.h"

#include <sys/mman.h>

#include "runtimes/python.h"

#define ADDRESS(pointer) ((uint64_t)(uintptr_t)(pointer))

static struct memory *own_memory(void) {
    struct memory *memory = calloc(1, sizeof *memory);
    assert_non_null(memory);
    memory->pid = getpid();
    memory_renew(memory);
    return memory;
}

TEST(a_read_is_as_old_as_the_last_renewal) {
    AUTO_FREE struct memory *memory = own_memory();
    static volatile uint64_t words[4000];
    for (uint64_t round = 1; round <= 300; round++) {
        for (size_t i = 0; i < COUNT_OF(words); i++)
            words[i] = round * i;
        (round % 3 ? memory_renew_ahead : memory_renew)(memory);
        for (size_t i = round % 7; i < COUNT_OF(words); i += 1 + round % 90)
            assert_int_equal(memory_word(memory, ADDRESS(&words[i])), round * i);
    }
    assert_false(memory->has_failed);
}

TEST(memory_that_has_gone_fails_and_leaves_the_rest) {
    AUTO_FREE struct memory *memory = own_memory();
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(pages, 1, 3 * page);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(memory_number(memory, ADDRESS(pages + i * page), 1), 1);
    pages[2 * page] = 2;
    mprotect(pages + page, page, PROT_NONE);
    memory_renew_ahead(memory);
    assert_int_equal(memory_number(memory, ADDRESS(pages + 2 * page), 1), 2);
    assert_false(memory->has_failed);
    assert_int_equal(memory_word(memory, ADDRESS(pages + page - 4)), 0);
    assert_true(memory->has_failed);
    assert_false(memory_is_gone(memory));
    munmap(pages, 3 * page);
}

static void expect_text(const void *units, size_t length, size_t unit_size, const char *wanted) {
    AUTO_FREE struct memory *memory = own_memory();
    AUTO_OUT struct out text = out_to_memory();
    assert_true(memory_text(memory, ADDRESS(units), length, unit_size, &text));
    assert_string_equal(out_string(&text), wanted);
}

TEST(texts_of_every_width_become_utf8) {
    expect_text("gr\xf6\xdf", 4, 1, "größ");
    expect_text((uint16_t[]){0x4e2d, 0xd83d, 0xde00, 0xd83d, 'a'}, 5, 2,
                "中😀\xef\xbf\xbd"
                "a");
    expect_text((uint32_t[]){0x1f600, 0, 0x110000}, 3, 4, "😀\xef\xbf\xbd\xef\xbf\xbd");
}

static void expect_lines(unsigned minor, const char *table, size_t size, const uint32_t lines[5]) {
    for (int index = 0; index < 5; index++)
        assert_int_equal(python_line(minor, cursor_over(table, size, false), 10, index),
                         lines[index]);
}

/* Two instructions on line 11, one on line 111, and then back to line 109. */
TEST(line_tables_of_each_python_go_forward_and_back) {
    const uint32_t lines[] = {11, 11, 111, 109, 109};
    expect_lines(9, "\x00\x01\x04\x64\x02\xfe", 6, lines);
    expect_lines(10, "\x04\x01\x02\x64\x02\xfe\x02\x80", 8, lines);
    expect_lines(11, "\xd9\x04\x08\xe8\x48\x03\xf0\x05\x00\x01\x01\xf8", 12, lines);
}

TEST(a_frame_keeps_its_address_and_its_inlined_callers) {
    struct managed_names *names = managed_names_new();
    struct name_frame outer = {"outer", "a.js", 3}, inner = {"inner", "b.js", 7};
    uint64_t outer_ip = managed_ip(names, LANGUAGE_JAVASCRIPT, outer, 0);
    uint64_t ip = managed_ip(names, LANGUAGE_JAVASCRIPT, inner, outer_ip);
    assert_int_equal(ip, managed_ip(names, LANGUAGE_JAVASCRIPT, inner, outer_ip));
    assert_int_not_equal(ip, managed_ip(names, LANGUAGE_JAVASCRIPT, inner, 0));
    struct lookup lookup = {0};
    managed_name(names, ip - 1, &lookup);
    assert_int_equal(lookup.frames.count, 2);
    assert_string_equal(lookup.frames.items[0].file, "b.js");
    assert_int_equal(lookup.frames.items[1].line, 3);
    uint64_t unread = managed_unread_ip(LANGUAGE_JAVASCRIPT);
    assert_int_equal(managed_ip(names, LANGUAGE_JAVASCRIPT, inner, unread), unread);
    vec_free(&lookup.frames);
    managed_names_free(names);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_read_is_as_old_as_the_last_renewal),
        cmocka_unit_test(memory_that_has_gone_fails_and_leaves_the_rest),
        cmocka_unit_test(texts_of_every_width_become_utf8),
        cmocka_unit_test(line_tables_of_each_python_go_forward_and_back),
        cmocka_unit_test(a_frame_keeps_its_address_and_its_inlined_callers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* This program's own debug information has dozens of units. */
#include "support/testing.h"

#include <fcntl.h>

#include "dwarf/dwarf.h"

enum { STRIDE = 3, ADDRESSES_AT_ONCE = 4096 };

static void expect_same_frames(const struct lookup *found, const struct lookup *expected) {
    assert_false(found->out_of_memory);
    assert_int_equal(found->frames.count, expected->frames.count);
    for (size_t i = 0; i < found->frames.count; i++)
        assert_ptr_equal(found->frames.items[i].function, expected->frames.items[i].function);
}

TEST(names_that_many_threads_prepare_are_those_that_one_finds) {
    AUTO_CLOSE int fd = open("/proc/self/exe", O_RDONLY);
    struct image *image;
    assert_int_equal(image_open(fd, "/proc/self/exe", "self", &image), 0);
    const struct section *text = image_find_section(image, ".text");
    struct dwarf *shared = dwarf_new(image), *alone = dwarf_new(image);
    struct pool strings = {0};
    size_t count = text->size / STRIDE, named = 0;
    uint64_t vaddrs[ADDRESSES_AT_ONCE];
    /* Each batch has addresses from all over, so later ones meet units that are half read. */
    for (size_t batch = 0, batches = count / ADDRESSES_AT_ONCE; batch < batches; batch++) {
        for (size_t i = 0; i < ADDRESSES_AT_ONCE; i++)
            vaddrs[i] = text->vaddr + (i * batches + batch) * STRIDE;
        dwarf_prepare(shared, vaddrs, ADDRESSES_AT_ONCE, (struct dwarf_finder){0}, &strings, 8);
        uint32_t prepared = strings.count;
        for (size_t i = 0; i < ADDRESSES_AT_ONCE; i++) {
            struct lookup found = {NAME_INLINES, &strings}, expected = found;
            dwarf_name(shared, vaddrs[i], (struct dwarf_finder){0}, &found);
            dwarf_name(alone, vaddrs[i], (struct dwarf_finder){0}, &expected);
            expect_same_frames(&found, &expected);
            named += found.frames.count && found.frames.items[0].function;
            vec_free(&found.frames);
            vec_free(&expected.frames);
        }
        assert_int_equal(strings.count, prepared);
    }
    assert_true(named > ADDRESSES_AT_ONCE / 2);
    dwarf_free(shared);
    dwarf_free(alone);
    pool_free(&strings);
    image_free(image);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_that_many_threads_prepare_are_those_that_one_finds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

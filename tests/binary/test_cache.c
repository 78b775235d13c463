/* The cache of images: what sets share, and what it lets go of. */
#include "support/testing.h"

#include <stdio.h>

#include "base/threads.h"
#include "binary/files.h"

static struct binary *intern(struct binary_set *set, uint64_t inode) {
    struct binary_key key = {BINARY_FILE, "/proc/self/exe", .inode = inode};
    struct binary *binary = binary_set_intern(set, &key);
    assert_non_null(binary);
    return binary;
}

static void name_entry_point(struct binary *binary) {
    const struct image *image = binary_image(binary);
    uint64_t offset = 0;
    struct place place;
    assert_true(image && image_vaddr_to_offset(image, image->entry, &offset));
    assert_true(binary_name(binary, offset, 0, 0, &place));
    assert_string_equal(place.frames[0].function, "_start");
}

/* The image of this program, under one of many identities, as a set of its own finds it. */
static const struct image *use(struct image_cache *cache, uint64_t inode, const char *debug_dirs) {
    struct binary_set *set =
        binary_set_new(&(struct binary_search){.debug_dirs = debug_dirs, .cache = cache});
    struct binary *binary = intern(set, inode);
    name_entry_point(binary);
    const struct image *image = binary_image(binary);
    binary_set_free(set);
    return image;
}

TEST(sets_share_by_identity_and_places) {
    AUTO_CACHE struct image_cache *cache = image_cache_new();
    const struct image *first = use(cache, 1, NULL);
    assert_ptr_equal(use(cache, 1, NULL), first);
    assert_ptr_not_equal(use(cache, 2, NULL), first);
    assert_ptr_not_equal(use(cache, 1, "/elsewhere"), first);
    assert_int_equal(image_cache_count(cache), 3);
}

TEST(an_idle_entry_goes_and_one_in_use_stays) {
    AUTO_CACHE struct image_cache *cache = image_cache_new();
    struct binary_set *holder = binary_set_new(&(struct binary_search){.cache = cache});
    struct binary *held = intern(holder, 1);
    for (uint64_t round = 0; round < 100; round++) {
        use(cache, 2 + round, NULL);
        image_cache_trim(cache);
        assert_int_equal(image_cache_count(cache), 1 + MIN(round + 1, MAX_IDLE_ROUNDS));
    }
    name_entry_point(held);
    binary_set_free(holder);
}

TEST(idle_entries_are_bounded) {
    AUTO_CACHE struct image_cache *cache = image_cache_new();
    for (uint64_t inode = 1; inode <= MAX_IDLE_ENTRIES + 20; inode++)
        use(cache, inode, NULL);
    image_cache_trim(cache);
    assert_in_range(image_cache_count(cache), 1, MAX_IDLE_ENTRIES);
}

static void use_and_trim(void *cache, size_t i) {
    use(cache, 1 + i % 5, NULL);
    image_cache_trim(cache);
}

TEST(threads_share_it) {
    AUTO_CACHE struct image_cache *cache = image_cache_new();
    parallel_for(8, 400, use_and_trim, cache);
    assert_in_range(image_cache_count(cache), 1, 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sets_share_by_identity_and_places),
        cmocka_unit_test(an_idle_entry_goes_and_one_in_use_stays),
        cmocka_unit_test(idle_entries_are_bounded),
        cmocka_unit_test(threads_share_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

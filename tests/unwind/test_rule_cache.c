#include "support/testing.h"

#include "support/scene.h"
#include "unwind/rule_cache.h"

static void expect_same_rule(const struct rule *found, struct rule expected) {
    assert_int_equal(found->kind, expected.kind);
    assert_int_equal(found->cfa_offset, expected.cfa_offset);
    assert_int_equal(found->return_slot, expected.return_slot);
    assert_int_equal(found->fp_slot, expected.fp_slot);
    assert_int_equal(found->has_record, expected.has_record);
    assert_int_equal(found->is_unchecked, expected.is_unchecked);
    assert_int_equal(found->is_implausible, expected.is_implausible);
    assert_int_equal(found->is_entered, expected.is_entered);
}

static size_t count_lone_rules(const struct file_rules *rules) {
    size_t count = 0;
    for (size_t i = 0; i < RULE_SHARDS; i++)
        count += rules->shards[i].known.count;
    return count;
}

TEST(a_rule_does_not_depend_on_which_neighbours_were_met_before) {
    enum { LOOKS = 400000, STRETCH = 256 << 10, LOADED_AT = 0x10000000 };
    struct binary_set *set = binary_set_new(&(struct binary_search){0});
    const struct arch *arch;
    struct binary *binary = own_c_library(set, &arch);
    const struct image *image = binary_image(binary);
    struct mapping text = {LOADED_AT, LOADED_AT + STRETCH,
                           image_find_section(image, ".text")->offset, binary, true};
    struct space space = {1, {&text, 1}};
    struct file_rules rules;
    file_rules_init(&rules);
    AUTO_FREE struct rule_cache *cache = calloc(1, sizeof *cache);
    cache->files = &rules;

    uint64_t seed = 1;
    for (size_t i = 0; i < LOOKS; i++) {
        struct unwind_frame frame = {LOADED_AT + 1 + next_random(&seed) % (STRETCH - 1),
                                     .is_exact = i % 2};
        struct site site;
        assert_true(site_of_frame(arch, &space, &frame, &site));
        expect_same_rule(rule_of_frame(cache, arch, &space, &frame),
                         rule_at(&site, &(struct reach){0}));
    }
    assert_in_range(count_lone_rules(&rules), 1, LOOKS / 3);
    rule_cache_free(cache);
    file_rules_free(&rules);
    binary_set_free(set);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rule_does_not_depend_on_which_neighbours_were_met_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

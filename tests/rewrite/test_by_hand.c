/* The rules of perch_edits, applied by a caller's own loop. */
#include "support/testing.h"

#include <errno.h>
#include <perch/rewrite.h>

TEST(rules_reach_the_header_and_the_records) {
    const perch_build_id old_id = {4, {1, 2, 3, 4}}, new_id = {2, {5, 6}};
    perch_error error;
    perch_header *header;
    perch_edits *edits;
    perch_record *record;
    assert_ok(perch_header_new(&header, &error), error);
    assert_ok(perch_header_set_build_id(header, "/lib", &old_id, &error), error);
    assert_ok(perch_record_new_mapping(1, "1000-2000 r-xp 0 0:0 0 /lib", NULL, &record, &error),
              error);

    assert_ok(perch_edits_new(&edits, &error), error);
    assert_ok(perch_edits_localize(edits, &old_id, "/local/lib", &error), error);
    assert_ok(perch_edits_set_build_id(edits, "/app", &new_id, &error), error);
    assert_ok(perch_edits_rename(edits, "/app", "/local/app", &error), error);
    assert_int_equal(perch_edits_localize(edits, &(perch_build_id){0}, "/", &error), -EINVAL);
    assert_ok(perch_edits_apply_to_header(edits, header, &error), error);
    perch_edits_apply_to_record(edits, record);
    assert_string_equal(record->mmap->path, "/local/lib");
    perch_edits_free(edits);

    perch_build_id found;
    assert_false(perch_header_find_build_id(header, "/lib", &found));
    assert_true(perch_header_find_build_id(header, "/local/lib", &found));
    assert_true(perch_build_id_equal(&found, &old_id));
    assert_true(perch_header_find_build_id(header, "/local/app", &found));
    assert_true(perch_build_id_equal(&found, &new_id));
    perch_record_free(record);
    perch_header_free(header);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(rules_reach_the_header_and_the_records)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What <perch/common.h> promises. */
#include "support/testing.h"

static perch_build_id parsed(const char *text) {
    perch_build_id id;
    perch_error error;
    assert_ok(perch_build_id_parse(text, &id, &error), error);
    return id;
}

TEST(a_build_id_is_padded_and_trimmed) {
    char text[PERCH_BUILD_ID_TEXT_SIZE];
    const perch_build_id original = parsed("C0FFEE0012340000");
    perch_build_id id = original;
    perch_build_id_pad(&id);
    assert_string_equal(perch_build_id_format(&id, text),
                        "c0ffee0012340000000000000000000000000000");
    assert_true(perch_build_id_equal(&id, &original));
    perch_build_id_trim(&id);
    assert_string_equal(perch_build_id_format(&id, text), "c0ffee0012340000");
}

TEST(every_reason_has_a_name_of_its_own) {
    assert_string_equal(perch_reason_name(PERCH_DAMAGED), "damaged");
    for (perch_reason reason = PERCH_OK; reason <= PERCH_CONFLICT; reason++)
        for (perch_reason other = PERCH_OK; other < reason; other++)
            assert_string_not_equal(perch_reason_name(reason), perch_reason_name(other));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_build_id_is_padded_and_trimmed),
        cmocka_unit_test(every_reason_has_a_name_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* <perch/profile.h>, on stacks whose sums are known. */
#include "support/testing.h"

#include <errno.h>
#include <inttypes.h>
#include <perch/profile.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"

static const char STACKS[] = "main;eval;call;eval;work 50\n"
                             "main;eval;work 20\n"
                             "main;eval 5\n"
                             "main;parse;work 15\n"
                             "[truncated];parse 10\n";

static perch_error error;

static int try_open(perch_input input, perch_profile **profile) {
    AUTO_CLOSE int fd = memfd_create("stacks", MFD_CLOEXEC);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    assert_int_equal(file_write_all(fd, STACKS, strlen(STACKS)), 0);
    input.size = sizeof input;
    input.path = path;
    return perch_profile_open(&input, profile, &error);
}

static perch_profile *open_with(perch_input input) {
    perch_profile *profile = NULL;
    assert_ok(try_open(input, &profile), error);
    return profile;
}

static void assert_rows(perch_input input, const char *expected) {
    perch_profile *profile = open_with(input);
    AUTO_OUT struct out text = out_to_memory();
    const perch_row *row;
    for (size_t i = 0; (row = perch_profile_row(profile, i)); i++)
        out_format(&text, "%s %" PRIu64 "/%" PRIu64 " ", row->label, row->self, row->total);
    assert_string_equal(out_string(&text), expected);
    perch_profile_close(profile);
}

static void assert_calls(const perch_call *call, const char *expected) {
    AUTO_OUT struct out text = out_to_memory();
    for (; call; call = call->next)
        out_format(&text, "%s %" PRIu64 " ", call->row->label, call->weight);
    assert_string_equal(out_string(&text), expected);
}

TEST(recursion_counts_once) {
    assert_rows((perch_input){0}, "work 85/85 parse 10/25 eval 5/75 main 0/90 call 0/50 ");
}

TEST(callers_and_callees) {
    perch_profile *profile = open_with((perch_input){0});
    const perch_row *eval = perch_profile_row(profile, 2), *work = perch_profile_row(profile, 0);
    const perch_call *callers, *callees, *again;
    assert_ok(perch_profile_callers(profile, eval, &callers, &error), error);
    assert_ok(perch_profile_callees(profile, eval, &callees, &error), error);
    assert_ok(perch_profile_callers(profile, eval, &again, &error), error);
    assert_calls(callers, "main 75 call 50 ");
    assert_calls(callees, "work 70 call 50 ");
    assert_ptr_equal(again, callers);
    assert_ok(perch_profile_callees(profile, work, &callees, &error), error);
    assert_null(callees);
    perch_profile_close(profile);
}

static void write_tree(const perch_tree *node, struct out *text) {
    uint64_t sum = node->self;
    out_format(text, "%s %" PRIu64 "(", node->label ? node->label : "", node->total);
    for (const perch_tree *child = node->first_child; child; child = child->next_sibling) {
        assert_ptr_equal(child->parent, node);
        sum += child->total;
        write_tree(child, text);
    }
    out_char(text, ')');
    assert_int_equal(sum, node->total);
}

TEST(the_tree_has_the_heaviest_first) {
    perch_profile *profile = open_with((perch_input){0});
    const perch_tree *root;
    assert_ok(perch_profile_tree(profile, &root, &error), error);
    AUTO_OUT struct out text = out_to_memory();
    write_tree(root, &text);
    assert_string_equal(out_string(&text),
                        " 100(main 90(eval 75(call 50(eval 50(work 50()))work 20())"
                        "parse 15(work 15()))[truncated] 10(parse 10()))");
    assert_int_equal(perch_profile_quality(profile)->weight, 100);
    assert_string_equal(perch_profile_quality(profile)->unit, "samples");
    perch_profile_close(profile);
}

TEST(filters_on_whole_stacks) {
    assert_rows((perch_input){.focus = "^call$"}, "work 50/50 call 0/50 eval 0/50 main 0/50 ");
    assert_rows((perch_input){.ignore = "eval|trunc"}, "work 15/15 main 0/15 parse 0/15 ");
    assert_rows((perch_input){.hide = "work|call"}, "eval 75/75 parse 25/25 main 0/90 ");
    assert_rows((perch_input){.focus = "call", .hide = "call|work"}, "eval 50/50 main 0/50 ");
    perch_profile *profile = NULL;
    assert_int_equal(try_open((perch_input){.focus = "nothing"}, &profile), -ENODATA);
    assert_int_equal(try_open((perch_input){.hide = "("}, &profile), -EINVAL);
    assert_null(profile);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recursion_counts_once),
        cmocka_unit_test(callers_and_callees),
        cmocka_unit_test(the_tree_has_the_heaviest_first),
        cmocka_unit_test(filters_on_whole_stacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

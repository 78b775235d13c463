/* What a launched command is given. */
#include "support/testing.h"

#include <errno.h>
#include <fcntl.h>
#include <perch/target.h>
#include <stdio.h>

#include "base/file.h"
#include "base/macros.h"

static perch_error error;

static int launch(const char *program, const char *script, perch_workload_options options) {
    options.size = sizeof options;
    perch_workload *workload;
    int status = perch_workload_open((const char *[]){program, "-c", script, NULL}, &options,
                                     &workload, &error);
    if (status < 0)
        return status;
    int exit_status = -1;
    status = perch_workload_start(workload, &error);
    if (status == 0)
        status = perch_workload_wait(workload, -1, &exit_status, &error);
    perch_workload_close(workload);
    return status < 0 ? status : exit_status;
}

static void assert_pipe_holds(int ends[2], const char *expected) {
    close(ends[1]);
    AUTO_OUT struct out content = out_to_memory();
    assert_int_equal(file_read_all(ends[0], 4096, &content), 0);
    close(ends[0]);
    assert_string_equal(out_string(&content), expected);
}

TEST(its_environment_folder_and_output) {
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    setenv("OURS", "secret", 1);
    perch_workload_options options = {.environment = (const char *[]){"WORD=a b", NULL},
                                      .folder = "/",
                                      .descriptors = (int[]){-1, ends[1]},
                                      .descriptor_count = 2};
    assert_int_equal(launch("bin/sh", "echo $WORD $OURS; pwd; exit 7", options), 7);
    assert_pipe_holds(ends, "a b\n/\n");
    assert_int_equal(launch("sh", "test $OURS = secret", (perch_workload_options){0}), 0);
}

TEST(descriptors_may_change_places) {
    enum { COUNT = 40 };
    int first[2], second[2], descriptors[COUNT];
    assert_int_equal(pipe2(first, O_CLOEXEC), 0);
    assert_int_equal(pipe2(second, O_CLOEXEC), 0);
    assert_true(second[1] < COUNT);
    for (int i = 0; i < COUNT; i++)
        descriptors[i] = i > STDERR_FILENO ? first[1] : -1;
    descriptors[first[1]] = second[1];
    char script[64];
    snprintf(script, sizeof script, "echo one >&%d; echo two >&%d", second[1], first[1]);
    perch_workload_options options = {.descriptors = descriptors, .descriptor_count = COUNT};
    assert_int_equal(launch("bash", script, options), 0);

    /* The library's own descriptor lies among these too, and must still bring back the failure. */
    assert_int_equal(launch("/no/such/file", "", options), -ENOENT);
    assert_pipe_holds(first, "one\n");
    assert_pipe_holds(second, "two\n");
}

TEST(a_bad_folder_or_descriptor_is_named) {
    assert_int_equal(launch("sh", "", (perch_workload_options){.folder = "/no/such"}), -ENOENT);
    assert_contains(error.message, "in /no/such");
    perch_workload_options closed = {.descriptors = (int[]){999}, .descriptor_count = 1};
    assert_int_equal(launch("sh", "", closed), -EINVAL);
    assert_contains(error.message, "descriptor 999");
    assert_int_equal(launch("sh", "", (perch_workload_options){.descriptor_count = 1}), -EINVAL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(its_environment_folder_and_output),
        cmocka_unit_test(descriptors_may_change_places),
        cmocka_unit_test(a_bad_folder_or_descriptor_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

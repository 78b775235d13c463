/* Recording on kernels that lack what came after Linux 4.18. */
#include "kernel/pretend.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "kernel/refusal.h"

/* What 4.18 refuses: the bits past the last that it has, and all past the 112th byte. */
static const struct attr since_4_18 = {.flags = UINT64_MAX << 29,
                                       .sample_type = UINT64_MAX << 20,
                                       .read_format = UINT64_MAX << 4,
                                       .branch_sample_type = UINT64_MAX << 17,
                                       .aux_sample_size = UINT32_MAX,
                                       .aux_action = UINT32_MAX,
                                       .sig_data = UINT64_MAX,
                                       .config3 = UINT64_MAX,
                                       .config4 = UINT64_MAX};

/* Calls that are newer have these numbers on every architecture. */
enum { FIRST_NEW_CALL = 424, LAST_NEW_CALL = 470, CLONE3 = 435 };

static struct attr unknown;
static int paranoid;

/* In the kernel's order: first the attr's bits, then the permissions. */
static int old_kernel(struct attr *attr, int cpu) {
    (void)cpu;
    for (size_t i = 0; i < sizeof *attr; i++)
        if (((uint8_t *)attr)[i] & ((uint8_t *)&unknown)[i])
            return i >= PERF_ATTR_SIZE_VER5 ? E2BIG : EINVAL;
    return paranoid > 2 || (paranoid == 2 && !(attr->flags & ATTR_EXCLUDE_KERNEL)) ? EACCES : 0;
}

static void boot(struct attr lacking, int level) {
    pretend = NULL;
    need_events();
    unknown = lacking;
    paranoid = level;
    pretend = old_kernel;
}

TEST(recording_does_without_each_newer_bit) {
    for (unsigned bit = 29; bit < 40; bit++) {
        boot((struct attr){.flags = ATTR_BIT(bit)}, 2);
        assert_records(NULL);
    }
    for (unsigned bit = 20; bit < 25; bit++) {
        boot((struct attr){.sample_type = ATTR_BIT(bit)}, 2);
        assert_records(NULL);
    }
    boot((struct attr){.read_format = PERF_FORMAT_LOST}, 2);
    assert_records(NULL);
}

TEST(recording_does_without_all_of_them) {
    for (int level = 1; level <= 2; level++) {
        boot(since_4_18, level);
        assert_records(NULL);
    }
    boot(since_4_18, 3);
    assert_int_equal(record_burn(NULL), -EACCES);
}

TEST(a_newer_feature_that_is_asked_for_is_named_even_to_a_user) {
    boot(since_4_18, 2);
    size_t count = 0;
    for (const struct attr_feature *feature = attr_features; strverscmp(feature->since, "4.18") > 0;
         feature++, count++) {
        struct opening opening = {"cpu-clock",
                                  {PERF_TYPE_SOFTWARE, sizeof opening.attr},
                                  &(perch_place){.cpu = -1},
                                  -1,
                                  -1};
        size_t skipped = HOST_BIG_ENDIAN ? sizeof feature->mask - feature->width : 0;
        memcpy((char *)&opening.attr + feature->offset, (char *)&feature->mask + skipped,
               feature->width);
        assert_int_equal(fail_to_open(&opening, try_opening(&opening), &error), -EOPNOTSUPP);
        assert_contains(error.message, feature->name);
        assert_contains(error.message, feature->since);
    }
    assert_true(count > 20);
}

static void refuse_calls(unsigned first, unsigned last, int code) {
    struct sock_filter program[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, first, 0, 2),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, last, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (unsigned)code),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
              &(struct sock_fprog){COUNT_OF(program), program}) < 0)
        _exit(1);
}

/* A filter cannot be taken off again, so a child records. Returns what record_burn did. */
static int record_without_calls(unsigned first, unsigned last, int code) {
    struct outcome {
        int status;
        perch_error error;
    } *outcome =
        mmap(NULL, sizeof *outcome, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(outcome, MAP_FAILED);
    if (fork() == 0) {
        refuse_calls(first, last, code);
        outcome->status = record_burn(NULL);
        outcome->error = error;
        _exit(0);
    }
    wait(NULL);
    int status = outcome->status;
    error = outcome->error;
    munmap(outcome, sizeof *outcome);
    return status;
}

/* An old container filter answers EPERM, on which the C library does not fall back. */
TEST(recording_does_without_each_newer_call_or_names_it) {
    boot((struct attr){0}, 2);
    for (unsigned call = FIRST_NEW_CALL; call <= LAST_NEW_CALL; call++) {
        int status = record_without_calls(call, call, EPERM);
        if (call == CLONE3 && status < 0)
            assert_contains(error.message, "refuses clone3");
        else if (status != 1)
            fail_msg("without call %u: %s", call, status < 0 ? error.message : "no stacks");
    }
}

TEST(recording_does_without_all_newer_calls_and_bits) {
    boot(since_4_18, 2);
    int status = record_without_calls(FIRST_NEW_CALL, LAST_NEW_CALL, ENOSYS);
    assert_ok(status, error);
    assert_int_equal(status, 1);
}

int main(int argc, char **argv) {
    (void)argv;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recording_does_without_each_newer_bit),
        cmocka_unit_test(recording_does_without_all_of_them),
        cmocka_unit_test(a_newer_feature_that_is_asked_for_is_named_even_to_a_user),
        cmocka_unit_test(recording_does_without_each_newer_call_or_names_it),
        cmocka_unit_test(recording_does_without_all_newer_calls_and_bits),
    };
    return argc > 1 ? burn() : cmocka_run_group_tests(tests, NULL, NULL);
}

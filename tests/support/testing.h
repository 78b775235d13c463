/* What every C test includes first. */
#pragma once

/* cmocka.h needs these before it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <perch/common.h>
#include <string.h>

/* The library has a function of this name. Tests use fail_msg. */
#undef fail
#undef fail_msg
#define fail_msg(...) (print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__))

/* The summary of ./dev test shows the reason. */
#define skip_because(...) (print_message(__VA_ARGS__), print_message("\n"), skip())

#define TEST(name) static void name(void **state __attribute__((unused)))

/* For a call that was given the perch_error `error`. */
#define assert_ok(call, error) ((call) < 0 ? fail_msg("%s", (error).message) : (void)0)

#define assert_contains(text, part)                                                                \
    (strstr(text, part) ? (void)0 : fail_msg("\"%s\" lacks \"%s\"", text, part))

/* A seeded generator, so that a failure repeats. */
static inline uint64_t next_random(uint64_t *seed) {
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    uint64_t mixed = (*seed ^ *seed >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return mixed ^ mixed >> 29;
}

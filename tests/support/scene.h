/* A made-up program and a sample of it, for the unwinder. It is little-endian on any host. */
#pragma once

#include "support/made_cfi.h"
#include "unwind/arch.h"
#include "unwind/unwind.h"

#define SCENE_STACK UINT64_C(0x7f000000)
#define SCENE_JIT UINT64_C(0x30000000)     /* a page of generated code */
#define SCENE_MISSING UINT64_C(0x40000000) /* a page of a file that is gone */

/* Unless a function is given code, it calls just before this offset, and traps everywhere else. */
enum { AFTER_CALL = 0x20 };

struct scene {
    /* The sample. Its stack pointer is SCENE_STACK + first_word words. */
    uint64_t registers[CFI_REGISTER_COUNT];
    uint64_t words[2 * UNWIND_MAX_FRAMES];
    size_t first_word, end_word;
    uint64_t chain[16]; /* the callers that the kernel found, ended by 0 */
    uint64_t thread;
    bool no_stitch;

    const struct arch *arch;
    struct out code, cfi;
    uint64_t entry;
    char path[32];
    struct binary_set *binaries;
    struct space space;
    struct unwinder *unwinder;
    struct unwind_result result;
};

/* The C library that this program runs with, and its architecture. */
struct binary *own_c_library(struct binary_set *set, const struct arch **arch);

struct scene *scene_new(const struct arch *arch);
void scene_free(struct scene **variable);
#define AUTO_SCENE CLEANUP(scene_free)

/* Each adds a function and returns its ip. They come before the first unwinding. */
uint64_t scene_function(struct scene *scene, struct bytes cfi_program);
uint64_t scene_signal_trampoline(struct scene *scene, struct bytes cfi_program);
uint64_t scene_outermost(struct scene *scene);
uint64_t scene_code(struct scene *scene, struct bytes code); /* without CFI */

uint64_t scene_address(const struct scene *scene, size_t word);

/* Unwinds from `ip`, and checks the state and the callers, whose list ends with 0. */
void scene_check(struct scene *scene, uint64_t ip, perch_stack_state state,
                 const uint64_t *callers);
#define assert_stack(scene, ip, state, ...)                                                        \
    scene_check(scene, ip, PERCH_STACK_##state, (const uint64_t[]){__VA_ARGS__, 0})

/* Only unwinds, into scene->result. */
void scene_unwind(struct scene *scene, uint64_t ip);

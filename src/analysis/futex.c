#include "analysis/futex.h"

#include <linux/futex.h>
#include <linux/perf_event.h>

#include "base/macros.h"
#include "base/text.h"

enum { LOCK_PI2 = 13, LOWEST_ADDRESS = 4096 };
enum { X86_ENOSYS = 38, ARM64_FUTEX = 98 };

/* By perf's numbers. */
struct futex_registers {
    const char *arch;
    uint8_t arguments[3];
    uint8_t sign; /* has this value during the call */
    uint64_t sign_value;
};

static const struct futex_registers LAYOUTS[] = {
    {"x86_64", {5, 4, 3}, 0, (uint64_t)-X86_ENOSYS}, /* di, si, dx; ax */
    {"aarch64", {0, 1, 2}, 8, ARM64_FUTEX},
    {"arm64", {0, 1, 2}, 8, ARM64_FUTEX},
};

static uint32_t command_of(uint32_t operation) {
    return operation & (uint32_t)FUTEX_CMD_MASK;
}

static bool inherits_priority(uint32_t command) {
    return command == FUTEX_LOCK_PI || command == LOCK_PI2;
}

struct futex_call futex_call_of(uint64_t address, uint64_t operation, uint64_t value) {
    uint32_t command = command_of((uint32_t)operation);
    bool waits = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET ||
                 command == FUTEX_WAIT_REQUEUE_PI || inherits_priority(command);
    if (!waits || address < LOWEST_ADDRESS || address % sizeof(uint32_t))
        return (struct futex_call){0};
    return (struct futex_call){address, (uint32_t)operation, (uint32_t)value};
}

int32_t futex_joined_tid(struct futex_call call) {
    enum { CONTENDED = 2 }; /* the highest value of a plain lock */
    bool may_join = !(call.operation & FUTEX_PRIVATE_FLAG) && !futex_names_owner(call) &&
                    call.value > CONTENDED;
    return may_join ? (int32_t)call.value : 0;
}

bool futex_names_owner(struct futex_call call) {
    return inherits_priority(command_of(call.operation)) || call.value & FUTEX_WAITERS;
}

const struct futex_registers *futex_registers_of(const char *arch) {
    for (size_t i = 0; arch && i < COUNT_OF(LAYOUTS); i++)
        if (text_equal(arch, LAYOUTS[i].arch))
            return &LAYOUTS[i];
    return NULL;
}

uint64_t futex_register_mask(const struct futex_registers *layout) {
    uint64_t mask = 0;
    for (size_t i = 0; layout && i < COUNT_OF(layout->arguments); i++)
        mask |= UINT64_C(1) << layout->arguments[i] | UINT64_C(1) << layout->sign;
    return mask;
}

static uint64_t value_of(const perch_registers *registers, unsigned number) {
    return registers->values[__builtin_popcountll(registers->mask & ((UINT64_C(1) << number) - 1))];
}

bool futex_call_in(const struct futex_registers *layout, const perch_registers *registers,
                   struct futex_call *call) {
    if (!layout || registers->abi != PERF_SAMPLE_REGS_ABI_64 ||
        futex_register_mask(layout) & ~registers->mask)
        return false;
    const uint8_t *at = layout->arguments;
    *call = value_of(registers, layout->sign) == layout->sign_value
                ? futex_call_of(value_of(registers, at[0]), value_of(registers, at[1]),
                                value_of(registers, at[2]))
                : (struct futex_call){0};
    return true;
}

/* The names of sampled registers. */
#include <perch/sample_fields.h>

#include "base/error.h"
#include "base/text.h"

/* In the order of perf's numbers. A slash parts the names of one register. */
static const struct {
    const char *archs, *registers;
} families[] = {
    {"x86_64,x86,i386,i486,i586,i686",
     "ax/rax/eax,bx/rbx/ebx,cx/rcx/ecx,dx/rdx/edx,si/rsi/esi,di/rdi/edi,bp/rbp/ebp/fp,sp/rsp/esp,"
     "ip/rip/eip/pc,flags/rflags/eflags,cs,ss,ds,es,fs,gs,r8,r9,r10,r11,r12,r13,r14,r15"},
    {"aarch64,aarch64_be,arm64",
     "x0,x1,x2,x3,x4,x5,x6,x7,x8,x9,x10,x11,x12,x13,x14,x15,x16,x17,x18,x19,x20,x21,x22,x23,x24,"
     "x25,x26,x27,x28,x29/fp,x30/lr,sp,pc/ip"},
    {"riscv64,riscv32,riscv",
     "pc/ip,ra,sp,gp,tp,t0,t1,t2,s0/fp,s1,a0,a1,a2,a3,a4,a5,a6,a7,s2,s3,s4,s5,s6,s7,s8,s9,s10,s11,"
     "t3,t4,t5,t6"},
};

static int number_of(const char *registers, const char *name) {
    int number = 0;
    for (const char *at = registers; *at; at += !!*at) {
        size_t length = strcspn(at, "/,");
        if (length == strlen(name) && strncasecmp(at, name, length) == 0)
            return number;
        at += length;
        number += *at == ',';
    }
    return -1;
}

int perch_register_value(const perch_registers *registers, const char *arch, const char *name,
                         uint64_t *value, perch_error *error) {
    size_t family = 0;
    while (family < COUNT_OF(families) && !text_list_has(families[family].archs, arch))
        family++;
    if (family == COUNT_OF(families))
        return fail(error, PERCH_UNSUPPORTED, "the registers of %s have no names here", arch);
    int number = number_of(families[family].registers, name);
    if (number < 0)
        return fail(error, PERCH_NOT_FOUND, "%s has no register '%s'", arch, name);
    uint64_t bit = UINT64_C(1) << number;
    if (!registers->abi || !(registers->mask & bit))
        return fail(error, PERCH_NOT_FOUND, "the register '%s' was not sampled", name);
    *value = registers->values[__builtin_popcountll(registers->mask & (bit - 1))];
    return 0;
}

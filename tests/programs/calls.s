// An aarch64 function with a loop, a branch and a call. It is read, never run.
    .text
    .globl _start
    .type helper, %function
helper:
    ret
    .size helper, . - helper
    .type _start, %function
_start:
    cbz x0, 2f
1:  subs x0, x0, #1
    b.ne 1b
    bl helper
    .inst 0xffffffff
2:  ret
    .size _start, . - _start

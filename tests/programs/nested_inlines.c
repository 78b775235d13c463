/* The label `mark` lies in three inlined calls. Tests find its lines by their comments. */
#include <stdio.h>

#define INLINE static inline __attribute__((always_inline))

static volatile int sink;

INLINE void innermost(int value) {
    sink = value;
    __asm__ volatile(".globl mark\nmark: nop"); /* in innermost */
}

INLINE void middle(int value) {
    for (int i = 0; i < sink; i++)
        sink += i;
    innermost(value * 3); /* in middle */
    sink++;
}

INLINE void outermost(int value) {
    sink--;
    middle(value + 1); /* in outermost */
    sink++;
}

static __attribute__((noinline, used)) void work(int value) {
    sink++;
    outermost(value); /* in work */
    sink++;
}

/* A linker that drops this leaves its debug information pointing at the start of the file. */
void discarded(void);
void discarded(void) {
    __asm__ volatile(".fill 16384, 4, 0");
}

int main(int count, char **arguments) {
    work(count);
    return puts(arguments[0]) < 0;
}

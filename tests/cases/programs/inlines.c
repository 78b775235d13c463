/* Cold branches split each inlined body into several address ranges. */

#include "burn.h"

volatile int rare;
FRAME __attribute__((cold)) void complain(int level) {
    rare = level;
}
#define CHECK(level)                                                                               \
    if (__builtin_expect(rare, 0))                                                                 \
    complain(level)

INLINE void level3(void) {
    CHECK(3);
    COUNT_TO(500000);
    CHECK(4);
}
INLINE void level2(void) {
    CHECK(2);
    level3();
    CHECK(5);
}
INLINE void level1(void) {
    CHECK(1);
    level2();
    CHECK(6);
}
FRAME void work(void) {
    REPEAT_FOR(MS) level1();
}
int main(void) {
    work();
}

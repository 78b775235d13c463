#include "burn.h"

FRAME long fib(int n) {
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}
int main(void) {
    REPEAT_FOR(MS) fib(24);
}

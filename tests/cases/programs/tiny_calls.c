#include "burn.h"

FRAME void leaf(void) {
}
FRAME void inner(void) {
    leaf();
}
FRAME void outer(void) {
    for (int i = 0; i < 100000; i++)
        inner();
}
int main(void) {
    REPEAT_FOR(MS) outer();
}

#include "burn.h"

FRAME void spin(void) {
    BURN(MS);
}
static FRAME void inner(void) {
    spin();
}
static FRAME void outer(void) {
    inner();
}
int main(void) {
    outer();
}

#include "burn.h"

FRAME void spin(void) {
    BURN(MS);
}
FRAME void inner(void) {
    spin();
}
FRAME void outer(void) {
    inner();
}
int main(void) {
    outer();
}

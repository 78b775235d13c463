#include "burn.h"

static FRAME void SPIN(void) {
    BURN(110);
}
void entry(void) {
    SPIN();
}

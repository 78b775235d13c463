#include "burn.h"

FRAME void spin(void) {
    BURN(MS);
}
FRAME void inner(void) {
    spin();
}

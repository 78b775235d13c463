/* Nothing here needs relocating, so that mapping it is all the loading there is. */
#include "burn.h"

static FRAME void spin(void) {
    COUNT_TO(500000);
}
FRAME void inner(void) {
    spin();
}

#include "burn.h"

void leaf(void) {
    COUNT_TO(500000);
}

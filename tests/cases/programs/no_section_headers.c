#include "burn.h"

void inner(void);

FRAME void outer(void) {
    inner();
}
int main(void) {
    outer();
}

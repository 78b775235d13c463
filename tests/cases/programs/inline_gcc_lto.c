#include "burn.h"

void middle(void);

FRAME void work(void) {
    REPEAT_FOR(MS) middle();
}
int main(void) {
    work();
}

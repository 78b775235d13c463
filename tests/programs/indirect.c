/* Calls through a pointer, through the GOT if built with -fno-plt, and directly. */
#include <unistd.h>

#include "burn.h"

static FRAME void often(void) {
    BURN(150);
}

static FRAME void seldom(void) {
    BURN(30);
}

static FRAME void dispatch(void (*function)(void)) {
    function();
    getppid();
}

int main(void) {
    dispatch(often);
    dispatch(seldom);
    return 0;
}

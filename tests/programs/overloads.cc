// Two overloads in the ratio 3:1, and a function whose time is split with a compiler's piece of it.
#include "burn.h"

FRAME void area(int ms) {
    BURN(ms);
}

FRAME void area(double ms) {
    BURN((long)ms);
}

FRAME void draw_seldom(int ms) __asm__("_Z4drawi.cold");

void draw_seldom(int ms) {
    BURN(ms);
}

FRAME void draw(int ms) {
    BURN(ms);
}

int main() {
    area(150);
    area(50.0);
    draw(50);
    draw_seldom(50);
}

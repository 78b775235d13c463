#include <dlfcn.h>
#include <stdlib.h>

#include "burn.h"

FRAME void use(const char *path) {
    static void (*previous)(void);
    void *library = dlopen(path, RTLD_NOW);
    void (*entry)(void) = dlsym(library, "entry");
    if (previous && entry != previous)
        abort(); /* the address was not reused */
    previous = entry;
    entry();
    dlclose(library);
}

FRAME void first(void) {
    use("./liba.so");
}
FRAME void second(void) {
    use("./libb.so");
}
FRAME void third(void) {
    use("./liba.so");
}
int main(void) {
    first();
    second();
    third();
}

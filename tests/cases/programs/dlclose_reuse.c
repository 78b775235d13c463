#include <assert.h>
#include <dlfcn.h>

#include "burn.h"

FRAME void use(const char *path) {
    static void (*previous)(void);
    void *library = dlopen(path, RTLD_NOW);
    void (*entry)(void) = dlsym(library, "entry");
    assert(!previous || entry == previous); /* the address really is reused */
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

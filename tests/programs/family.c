/* A server in small: an idle parent, its child and its grandchild. For each line of input the
 * grandchild calls getppid 10 times, burns so many milliseconds, and answers. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

int main(void) {
    for (int generation = 0; generation < 2; generation++)
        if (fork() != 0)
            return wait(NULL) < 0;
    setlinebuf(stdout);
    puts("ready");
    for (char line[32]; fgets(line, sizeof line, stdin); puts("done")) {
        for (int i = 0; i < 10; i++)
            getppid();
        BURN(strtol(line, NULL, 10));
    }
    return 0;
}

/* A static program crashes when the name service loads a module of the host's, so it looks users up
 * in /etc/passwd alone. The linker sends its calls of getpwnam_r here. */
#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>

int find_local_user(const char *name, struct passwd *entry, char *strings, size_t size,
                    struct passwd **found) __asm__("__wrap_getpwnam_r");

int find_local_user(const char *name, struct passwd *entry, char *strings, size_t size,
                    struct passwd **found) {
    *found = NULL;
    FILE *file = fopen("/etc/passwd", "re");
    if (!file)
        return errno;
    int status;
    while ((status = fgetpwent_r(file, entry, strings, size, found)) == 0 &&
           strcmp(entry->pw_name, name) != 0)
        continue;
    fclose(file);
    return status == ENOENT ? 0 : status;
}

/* glibc cannot load a library from inside a file, so this maps its segments as Android's loader
 * does. */
#include "burn.h"
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef START
#define START 0 /* of the library in the archive */
#endif

typedef void function(void);

static function *load(const char *path, off_t start) {
    int fd = open(path, O_RDONLY);
    char *base = mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    Elf64_Ehdr header;
    pread(fd, &header, sizeof header, start);
    for (int i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        pread(fd, &segment, sizeof segment, start + header.e_phoff + i * sizeof segment);
        size_t slack = segment.p_vaddr % 4096;
        if (segment.p_type == PT_LOAD &&
            mmap(base + segment.p_vaddr - slack, segment.p_filesz + slack,
                 PROT_READ | (segment.p_flags & PF_X ? PROT_EXEC : 0), MAP_PRIVATE | MAP_FIXED, fd,
                 start + segment.p_offset - slack) == MAP_FAILED)
            _exit(1);
    }
    return (function *)(base + header.e_entry);
}

FRAME void outer(function *inner) {
    REPEAT_FOR(MS) inner();
}
int main(void) {
    outer(load("app.apk", START));
}

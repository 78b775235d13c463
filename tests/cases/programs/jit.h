/* The smallest JIT: one loop, announced through a perf map or a jitdump file. */
#pragma once
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

static const unsigned char LOOP[] = {
    0x55, 0x48, 0x89, 0xe5, /* push %rbp; mov %rsp, %rbp */
    0xff, 0xcf, 0x75, 0xfc, /* 1: dec %edi; jnz 1b */
    0x5d, 0xc3,             /* pop %rbp; ret */
    0x90,                   /* padding */
};

static inline void *new_page(int protection) {
    return mmap(NULL, 4096, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static inline void announce_in_map(void *code, size_t size, const char *name) {
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    /* The link tells the case's cleanup which file to remove. */
    FILE *map = fopen(path, symlink(path, "map") == 0 ? "w" : "a");
    fprintf(map, "%lx %zx %s\n", (unsigned long)code, size, name);
    fclose(map);
}

static inline uint64_t monotonic_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

static inline void announce_in_dump(void *code, const char *name) {
    static int fd = -1;
    static uint64_t serial;
    if (fd < 0) {
        char path[64];
        snprintf(path, sizeof path, "jit-%d.dump", getpid());
        fd = open(path, O_CREAT | O_TRUNC | O_RDWR, 0644);
        struct {
            uint32_t magic, version, size, machine, pad, pid;
            uint64_t time, flags;
        } header = {0x4a695444, 1, sizeof header, 62, 0, getpid(), monotonic_ns(), 0};
        write(fd, &header, sizeof header);
        /* This is how profilers find it. */
        if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
            abort();
    }
    size_t name_size = strlen(name) + 1;
    struct {
        uint32_t kind, size;
        uint64_t time;
        uint32_t pid, tid;
        uint64_t vma, at, length, serial;
    } load = {0,
              sizeof load + name_size + sizeof LOOP,
              monotonic_ns(),
              getpid(),
              gettid(),
              (uintptr_t)code,
              (uintptr_t)code,
              sizeof LOOP,
              ++serial};
    write(fd, &load, sizeof load);
    write(fd, name, name_size);
    write(fd, code, sizeof LOOP);
}

struct phase {
    const char *name;
    void (*code)(int);
};

static void *phase_thread(void *argument) {
    struct phase *phase = argument;
    pthread_setname_np(pthread_self(), phase->name);
    REPEAT_FOR(MS) phase->code(2000000);
    return NULL;
}

/* A thread per phase tells the phases apart without any unwinding through JIT code. */
static inline void run_phase(const char *name, void *code) {
    pthread_t thread;
    pthread_create(&thread, NULL, phase_thread, &(struct phase){name, code});
    pthread_join(thread, NULL);
}

/* Things for a recorder to watch; the first argument picks one. Most make a known number of getppid
 * calls, each of which is one hit of a tracepoint. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static long number; /* the second argument */
static pthread_attr_t small_stack;
static int gate[2]; /* a pipe, whose closing lets the threads go */
static atomic_long thread_count, done_count;
static atomic_int is_breeding;

static void answer(const char *text) {
    puts(text);
    fflush(stdout);
}

static void await_line(void) {
    for (int c = 0; c != '\n' && c != EOF;)
        c = getchar();
}

static FRAME void hit(long times) {
    for (long i = 0; i < times; i++)
        getppid();
}

static void make_calls(void) {
    hit(number);
}

/* Each hit has 60 KB of stack above it. */
static FRAME void make_deep_calls(void) {
    volatile char room[60000];
    memset((char *)room, 1, sizeof room);
    for (long i = 0; i < number; i += 10) {
        hit(10);
        usleep(100);
    }
    fputs("done\n", stderr);
}

/* Makes as many calls as each line of input says. */
static void obey(void) {
    answer("ready");
    for (char line[32]; fgets(line, sizeof line, stdin); answer("done"))
        hit(atol(line));
}

static double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static FRAME void nap(void) {
    usleep(300000);
}

static FRAME void spin(void) {
    for (double end = now_ms() + 100; now_ms() < end;)
        continue;
}

/* Says how long each really took, which on a busy machine is longer. */
static void nap_and_spin(void) {
    double start = now_ms();
    nap();
    double woke = now_ms();
    spin();
    printf("%f %f\n", woke - start, now_ms() - woke);
}

/* Unlike spin, it gets its samples however busy the machine is. */
static FRAME void burn(void) {
    BURN(50);
}

static void start_thread(void *(*run)(void *), const char *name) {
    pthread_t thread;
    thread_count++;
    if (pthread_create(&thread, &small_stack, run, (void *)name) != 0)
        abort();
}

static void *wait_and_hit(void *name) {
    pthread_setname_np(pthread_self(), name);
    char nothing;
    if (read(gate[0], &nothing, 1) == 0)
        hit(1);
    done_count++;
    return NULL;
}

static void *breed(void *name) {
    while (is_breeding && thread_count < number) {
        start_thread(wait_and_hit, name);
        usleep(500);
    }
    return wait_and_hit(name);
}

/* After a line of input, each thread makes one call. Then it says how many there were. */
static void release_threads(void) {
    answer("ready");
    await_line();
    is_breeding = 0;
    close(gate[1]);
    while (done_count < thread_count)
        usleep(1000);
    printf("%ld\n", thread_count);
}

static void crowd(void) {
    for (long i = 0; i < number; i++)
        start_thread(wait_and_hit, i % 2 ? "odd" : "even");
    release_threads();
}

/* The breeders come last, so that a recorder reaches them after many of their threads are born. */
static void breed_crowd(void) {
    is_breeding = 1;
    for (long i = 0; i < number / 4; i++)
        start_thread(wait_and_hit, "elder");
    start_thread(breed, "bred");
    start_thread(breed, "bred");
    release_threads();
}

static void *obey_and_exit(void *unused) {
    obey();
    return unused;
}

static void lose_main_thread(void) {
    start_thread(obey_and_exit, NULL);
    pthread_exit(NULL);
}

static void run_children(void) {
    for (long i = 0; i < number; i++) {
        if (fork() == 0)
            _exit(execl("/proc/self/exe", "subject", "calls", "1", NULL));
        wait(NULL);
    }
}

/* Runs a copy of this loop in anonymous memory, and lists it as a JIT compiler would. */
static void run_generated_code(void) {
#ifdef __x86_64__
    static const unsigned char count_down[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#else
    static const unsigned count_down[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#endif
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, count_down, sizeof count_down);
    __builtin___clear_cache(code, code + sizeof count_down);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx %zx generated_loop\n", (unsigned long)code, sizeof count_down);
    fclose(map);
    for (long end = thread_ms() + number; thread_ms() < end;)
        ((void (*)(long))code)(1000000);
    BURN(number);
}

static FRAME void early(void) {
    BURN(100);
}

static FRAME void late(void) {
    BURN(100);
}

/* Spins in one function, then in another, each time after a line of input. */
static void spin_twice(void) {
    answer("ready");
    await_line();
    early();
    answer("done");
    await_line();
    late();
    answer("done");
    await_line();
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {
        {"calls", make_calls},
        {"deep", make_deep_calls},
        {"obey", obey},
        {"wall", nap_and_spin},
        {"crowd", crowd},
        {"breed", breed_crowd},
        {"headless", lose_main_thread},
        {"children", run_children},
        {"jit", run_generated_code},
        {"twice", spin_twice},
        {"burn", burn},
    };
    /* A copy of the stack may end at an untouched page before it reaches the environment. */
    const char *secret = getenv("SECRET");
    __asm__ volatile("" : : "r"(secret ? strdupa(secret) : NULL) : "memory");
    number = argc > 2 ? atol(argv[2]) : 0;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, 128 << 10);
    if (argc < 2 || pipe(gate) != 0)
        return EXIT_FAILURE;
    for (size_t i = 0; i < sizeof modes / sizeof modes[0]; i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            modes[i].run();
            return EXIT_SUCCESS;
        }
    }
    return EXIT_FAILURE;
}

#include "stacks/stop.h"

#include <elf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "base/cursor.h"

/* The kernel gives a thread's registers as its own program would see them, and their size tells
 * which kind that is. */
static const struct register_layout {
    size_t word_size, count;
    uint64_t mask;                  /* of perf's numbers */
    uint8_t places[MOST_REGISTERS]; /* for each bit of the mask */
    uint8_t sp;                     /* a place */
} LAYOUTS[] = {
    /* x86-64 and i386: ax, bx, cx, dx, si, di, bp, sp, ip, and then r8 to r15 */
    {8, 27, 0xff01ff, {10, 5, 11, 12, 13, 14, 4, 19, 16, 9, 8, 7, 6, 3, 2, 1, 0}, 19},
    {4, 17, 0x1ff, {6, 0, 1, 2, 3, 4, 5, 15, 12}, 15},
    /* aarch64: x0 to x30, sp, pc */
    {8,
     34,
     0x1ffffffff,
     {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
      17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32},
     31},
};

static uint64_t word_at(struct cursor words, const struct register_layout *layout, size_t place) {
    cursor_seek(&words, place * layout->word_size);
    return cursor_unsigned(&words, layout->word_size);
}

static int read_registers(struct stop *stop) {
    uint64_t bytes[2 * MOST_REGISTERS];
    struct iovec room = {bytes, sizeof bytes};
    if (ptrace(PTRACE_GETREGSET, stop->tid, (void *)NT_PRSTATUS, &room) < 0)
        return -errno;
    struct cursor words = cursor_over(bytes, room.iov_len, HOST_BIG_ENDIAN);
    for (const struct register_layout *layout = LAYOUTS; layout < LAYOUTS + COUNT_OF(LAYOUTS);
         layout++) {
        if (room.iov_len != layout->word_size * layout->count)
            continue;
        for (int i = 0; i < __builtin_popcountll(layout->mask); i++)
            stop->values[i] = word_at(words, layout, layout->places[i]);
        stop->sp = word_at(words, layout, layout->sp);
        stop->registers = (perch_registers){layout->word_size == 4 ? PERF_SAMPLE_REGS_ABI_32
                                                                   : PERF_SAMPLE_REGS_ABI_64,
                                            layout->mask, stop->values};
        return 0;
    }
    return -EOPNOTSUPP;
}

/* Unlike attaching, seizing sends no signal that could outlast us. */
int stop_begin(struct stop *stop, int32_t tid) {
    enum { EVENT_SHIFT = 16 };
    *stop = (struct stop){tid};
    int state;
    if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) < 0 ||
        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) < 0 ||
        TEMP_FAILURE_RETRY(waitpid(tid, &state, __WALL)) < 0)
        return -errno;
    if (!WIFSTOPPED(state))
        return -ESRCH;
    stop->signal = state >> EVENT_SHIFT ? 0 : WSTOPSIG(state);
    int status = read_registers(stop);
    if (status < 0)
        stop_end(stop);
    return status;
}

void stop_end(const struct stop *stop) {
    ptrace(PTRACE_DETACH, stop->tid, NULL, (void *)(uintptr_t)stop->signal);
}

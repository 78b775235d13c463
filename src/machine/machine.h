/* The processes, threads and maps of a recorded machine, as of the last record applied. */
#pragma once

#include <perch/record.h>

#include "machine/maps.h"
#include "records/announce.h"

struct process {
    int32_t pid;
    uint32_t generation; /* how many programs have run under this pid before */
    uint32_t thread_count;
    uint64_t birth;   /* the time of its fork or exec, or 0 if it was there before */
    const char *comm; /* that of its main thread, or NULL */
    struct maps *maps;
    const struct binary *program;     /* the first file of code that it mapped */
    bool has_jitdump;                 /* so a JIT address means different code at different times */
    const perch_record_mmap *jitdump; /* its own mapping of one, or NULL */
    bool in_exec;                     /* its user registers may still be those of the old program */
};

struct thread {
    int32_t tid;
    uint64_t serial;  /* never the same for two threads, or for one before and after exec */
    const char *comm; /* lasts as long as the machine */
    struct process *process;
    bool has_exited;
};

/* The kernel samples a thread for a moment after its EXIT record, so the latest ones are kept. */
enum { EXITED_THREADS_KEPT = 256 };

struct ksymbol {
    perch_record_ksymbol record;
    char name[];
};

struct machine {
    struct binary_set *binaries;
    bool live; /* hold each binary as it is mapped */
    void (*on_thread_end)(void *context, uint64_t serial);
    void *context;
    bool opens_no_files; /* it is kept only to be announced */

    /* The rest starts zeroed. */
    struct map threads, processes; /* by tid and pid */
    struct map generations;        /* by pid, for those that had JIT code */
    struct map cgroups;            /* paths by id */
    struct map ksymbols;           /* those that are registered, by address */
    struct map births; /* by pid; what machine_announce tells the next machine besides records */
    struct pool names;
    const perch_record_mmap *kernel_mapping; /* or NULL */
    struct binary *kernel;                   /* NULL until it is mapped or asked for */
    struct maps *modules;
    int32_t exited[EXITED_THREADS_KEPT];
    uint64_t exit_count, last_serial;
    uint32_t last_space_id;
};

void machine_free(struct machine *machine);

/* Each function below returns false or NULL when memory runs out. */

/* Finds a thread, or makes one that no record has announced. It lasts until the next record. */
struct thread *machine_thread(struct machine *machine, int32_t pid, int32_t tid);

/* These two only look. */
struct thread *machine_find_thread(const struct machine *machine, int32_t tid);
struct process *machine_find_process(const struct machine *machine, int32_t pid);

/* Visits the threads that have not exited: start with *position at 0, and stop at NULL. */
const struct thread *machine_next_thread(const struct machine *machine, size_t *position);

/* Applies any record but a sample. `listed` is the build id that the recording has for a mapping's
 * path, or NULL. */
bool machine_apply(struct machine *machine, const perch_record *record,
                   const perch_build_id *listed);

/* Its parts: for COMM, FORK, EXIT and CGROUP, and for MMAP and MMAP2. */
bool machine_apply_task(struct machine *machine, const perch_record *record);
bool machine_apply_mmap(struct machine *machine, const perch_record *record,
                        const perch_build_id *listed);

/* Writes the records from which an empty machine, `next`, becomes what is alive in this one. */
bool machine_announce(const struct machine *machine, const struct announcer *announcer,
                      struct machine *next);

/* The binary of every kernel address that is not in a module. */
struct binary *machine_kernel(struct machine *machine);

/* The name under which a recording lists the build id of a mapped path. */
const char *machine_listed_path(const char *path);

/* Whether an MMAP or MMAP2 record is of the kernel or a module. */
bool is_kernel_mapping(const perch_record *record);

/* Whether a mapping of this path announces a jitdump file. */
bool is_jitdump_path(const char *path);

/* The threads and maps that are alive, kept so that a new file can begin by announcing them.
 * A zeroed ledger is empty. */
#pragma once

#include "records/announce.h"

struct ledger {
    struct map threads, processes; /* by tid and pid */
    bool ignores_maps;             /* when it is asked only for names */
};

/* Takes in COMM, FORK, EXIT and mapping records. Returns false when memory runs out. */
bool ledger_apply(struct ledger *ledger, const perch_record *record);
void ledger_announce(const struct ledger *ledger, const struct announcer *announcer);
void ledger_free(struct ledger *ledger);

/* Start with a position of 0. Returns false after the last. */
bool ledger_next_thread(const struct ledger *ledger, size_t *position, int32_t *pid, int32_t *tid);

bool ledger_has_thread(const struct ledger *ledger, int32_t tid);

/* "" when they are not known. A process keeps the name of its main thread. */
const char *ledger_thread_name(const struct ledger *ledger, int32_t tid);
const char *ledger_process_name(const struct ledger *ledger, int32_t pid);

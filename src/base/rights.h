/* What another user may read, judged as the kernel does from modes, ACLs and capabilities. Taking
 * that user's ids for a moment would need CAP_SETUID, which a recorder should not have. */
#pragma once

#include <sys/stat.h>

#include "base/vec.h"

/* A user who owns nothing. */
#define ANYONE ((uid_t)-1)

struct id_range {
    uint64_t first, count;
};

struct id_ranges {
    VEC(struct id_range) all;
};

/* Ids are as this process sees them. With only `user` set, the groups count as not known. */
struct rights {
    uid_t user;
    VEC(gid_t) groups;
    /* Capabilities let it read any file, or in a user namespace those whose ids are mapped. */
    bool overrides, is_in_namespace;
    struct id_ranges mapped_users, mapped_groups;
};

/* Fills in zeroed rights, which the caller frees in any case, and the process's own idea of its
 * pid. Fails with -ENOMEM, or otherwise if the process is gone. */
int rights_of_process(int32_t pid, struct rights *rights, int32_t *inner_pid);
void rights_free(struct rights *rights);

/* `wanted` is R_OK or X_OK. `fd` may have been opened with O_PATH. */
bool rights_allow(const struct rights *rights, int fd, const struct stat *status, unsigned wanted);

/* Whether this thread can read the private files of others. */
bool is_privileged(void);

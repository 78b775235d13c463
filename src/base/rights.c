#include "base/rights.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/posix_acl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "base/cursor.h"
#include "base/file.h"

enum {
    MAX_PROC_FILE_SIZE = 1 << 20,
    MAX_ACL_SIZE = 8192,
    READS_ALL = 1 << CAP_DAC_OVERRIDE | 1 << CAP_DAC_READ_SEARCH,
};

static int read_proc_file(int32_t pid, const char *name, struct out *content) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    int status = file_read(path, MAX_PROC_FILE_SIZE, content);
    return status < 0 ? status : out_string(content) ? 0 : -ENOMEM;
}

/* Steps over the next number, unless the line ends first. */
static bool take_number(const char **text, int base, uint64_t *value) {
    char *end;
    *text += strspn(*text, " \t");
    if (hex_value(**text) < 0)
        return false;
    *value = strtoull(*text, &end, base);
    bool is_number = end != *text;
    *text = end;
    return is_number;
}

static const char *after_label(const char *status, const char *label) {
    const char *line = strstr(status, label);
    return line ? line + strlen(label) : "";
}

/* Of a process's four user or group ids, the last is the one for files. */
static uint64_t last_number(const char *text, int base, uint64_t otherwise) {
    while (take_number(&text, base, &otherwise))
        continue;
    return otherwise;
}

/* Each line has an inner id, an outer one and a count. */
static int read_id_map(int32_t pid, const char *name, struct id_ranges *ranges) {
    AUTO_OUT struct out content = out_to_memory();
    int status = read_proc_file(pid, name, &content);
    const char *text = status < 0 ? "" : content.bytes;
    struct id_range range;
    for (uint64_t inner; take_number(&text, 10, &inner) && take_number(&text, 10, &range.first) &&
                         take_number(&text, 10, &range.count);
         text += *text == '\n')
        if (!vec_push(&ranges->all, range))
            return -ENOMEM;
    return status == -ENOMEM ? status : 0;
}

static bool shares_user_namespace(int32_t pid) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/ns/user", pid);
    struct stat ours, theirs;
    /* A kernel may be built without them. */
    if (stat("/proc/thread-self/ns/user", &ours) < 0)
        return true;
    return stat(path, &theirs) == 0 && is_same_file(&ours, &theirs);
}

int rights_of_process(int32_t pid, struct rights *rights, int32_t *inner_pid) {
    AUTO_OUT struct out content = out_to_memory();
    int status = read_proc_file(pid, "status", &content);
    if (status < 0)
        return status;
    const char *text = content.bytes, *groups = after_label(text, "\nGroups:");
    *inner_pid = (int32_t)last_number(after_label(text, "\nNSpid:"), 10, (uint64_t)pid);
    rights->user = (uid_t)last_number(after_label(text, "\nUid:"), 10, ANYONE);
    uint64_t group = last_number(after_label(text, "\nGid:"), 10, ANYONE);
    do {
        if (!vec_push(&rights->groups, (gid_t)group))
            return -ENOMEM;
    } while (take_number(&groups, 10, &group));

    rights->overrides = last_number(after_label(text, "\nCapEff:"), 16, 0) & READS_ALL;
    rights->is_in_namespace = rights->overrides && !shares_user_namespace(pid);
    if (!rights->is_in_namespace)
        return 0;
    status = read_id_map(pid, "uid_map", &rights->mapped_users);
    return status < 0 ? status : read_id_map(pid, "gid_map", &rights->mapped_groups);
}

void rights_free(struct rights *rights) {
    vec_free(&rights->groups);
    vec_free(&rights->mapped_users.all);
    vec_free(&rights->mapped_groups.all);
}

static bool is_mapped(const struct id_ranges *ranges, uint64_t id) {
    vec_each (range, &ranges->all)
        if (id - range->first < range->count)
            return true;
    return false;
}

static bool is_member(const struct rights *rights, gid_t group) {
    vec_each (each, &rights->groups)
        if (*each == group)
            return true;
    return false;
}

/* For one who is not the owner. With an ACL, the mode's bits for the group are its mask. */
static bool acl_allows(const struct rights *rights, struct cursor acl, const struct stat *status,
                       unsigned wanted) {
    bool passes_mask = status->st_mode >> 3 & wanted, is_in_a_group = false;
    cursor_u32(&acl); /* version */
    while (cursor_left(&acl)) {
        uint16_t tag = cursor_u16(&acl);
        bool grants = cursor_u16(&acl) & wanted && passes_mask;
        uint32_t id = cursor_u32(&acl);
        if (tag == ACL_USER && id == rights->user)
            return grants;
        bool is_for_group = tag == ACL_GROUP || tag == ACL_GROUP_OBJ;
        bool applies = is_for_group && is_member(rights, tag == ACL_GROUP ? id : status->st_gid);
        if (applies && grants)
            return true;
        is_in_a_group |= applies || (is_for_group && !grants && !rights->groups.count);
    }
    return !is_in_a_group && status->st_mode & wanted;
}

bool rights_allow(const struct rights *rights, int fd, const struct stat *status, unsigned wanted) {
    if (rights->overrides &&
        (!rights->is_in_namespace || (is_mapped(&rights->mapped_users, status->st_uid) &&
                                      is_mapped(&rights->mapped_groups, status->st_gid))))
        return true;
    if (rights->user == status->st_uid)
        return status->st_mode >> 6 & wanted;
    uint8_t acl[MAX_ACL_SIZE];
    ssize_t size = getxattr(descriptor_path(fd).text, "system.posix_acl_access", acl, sizeof acl);
    if (size > 0 || (size < 0 && errno == ERANGE))
        return size > 0 &&
               acl_allows(rights, cursor_over(acl, (size_t)size, false), status, wanted);
    bool for_group = status->st_mode >> 3 & wanted, for_others = status->st_mode & wanted;
    if (!rights->groups.count)
        return for_group && for_others;
    return is_member(rights, status->st_gid) ? for_group : for_others;
}

bool is_privileged(void) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return geteuid() == 0 || syscall(SYS_capget, &header, sets) < 0 ||
           sets[0].effective & READS_ALL;
}

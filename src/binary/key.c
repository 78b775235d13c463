#include "binary/key.h"

#include "base/hash.h"
#include "base/text.h"

static bool same_inode(const struct binary_key *a, const struct binary_key *b) {
    return a->inode == b->inode && a->major == b->major && a->minor == b->minor;
}

static bool same_place(const struct binary_key *a, const struct binary_key *b) {
    return a->kind == b->kind && a->pid == b->pid && a->generation == b->generation &&
           a->is_32_bit == b->is_32_bit && text_equal(a->path, b->path);
}

bool binary_key_equal(const struct binary_key *a, const struct binary_key *b) {
    return same_place(a, b) && perch_build_id_equal(&a->build_id, &b->build_id) &&
           a->anchor_ip == b->anchor_ip && a->birth == b->birth &&
           (a->build_id.size || same_inode(a, b));
}

/* The first bytes of a build id are the same however it is padded. */
uint64_t binary_key_hash(const struct binary_key *key) {
    uint64_t file = key->build_id.size ? hash_bytes(key->build_id.bytes, 8) : key->inode;
    uint64_t hash = hash_word(hash_bytes(key->path, strlen(key->path)), file);
    return hash_word(hash_word(hash, key->generation), key->birth);
}

/* A table and a mapping record may each know parts of a binary's identity that the other lacks. */
bool binary_key_fits(const struct binary_key *table, const struct binary_key *key) {
    bool both_kernels = table->kind == BINARY_KERNEL && key->kind == BINARY_KERNEL;
    if (!both_kernels && !same_place(table, key))
        return false;
    if (both_kernels && table->anchor_ip && key->anchor_ip && table->anchor_ip != key->anchor_ip)
        return false;
    if (table->build_id.size && key->build_id.size)
        return perch_build_id_equal(&table->build_id, &key->build_id);
    return !table->inode || !key->inode || same_inode(table, key);
}

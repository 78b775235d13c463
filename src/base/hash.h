#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Folds one word into a hash. Every input bit reaches both halves of the result. */
static inline uint64_t hash_word(uint64_t hash, uint64_t word) {
    hash ^= word;
    hash = (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static inline uint64_t hash_bytes(const void *bytes, size_t size) {
    const unsigned char *at = bytes;
    uint64_t hash = size, word;
    for (; size >= sizeof word; at += sizeof word, size -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = hash_word(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | *at++;
    return word ? hash_word(hash, word) : hash;
}

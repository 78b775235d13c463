/* A recursive function whose time goes to qsort, beside one that computes a little by itself. */
#include <stdlib.h>
#include <string.h>

#include "burn.h"

enum { WORDS = 1 << 16, WORD_SIZE = 8 };

static char words[WORDS][WORD_SIZE];

static FRAME void make_words(unsigned seed) {
    for (size_t i = 0; i < WORDS; i++)
        for (size_t at = 0; at + 1 < WORD_SIZE; at++)
            words[i][at] = (char)('a' + (seed = seed * 1103515245 + 12345) % 23);
}

static FRAME void sort_halves(size_t first, size_t count) {
    if (count > 64) {
        sort_halves(first, count / 2);
        sort_halves(first + count / 2, count / 2);
    }
    qsort(words[first], count, WORD_SIZE, (int (*)(const void *, const void *))strcmp);
}

int main(void) {
    for (unsigned round = 0; thread_ms() < 400; round++) {
        make_words(round);
        sort_halves(0, WORDS);
    }
    return 0;
}

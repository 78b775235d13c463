/* Something to profile, for `./dev demo`: it makes up a text, and finds the commonest word twice,
 * by sorting and by hashing. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 200000, WORD_SIZE = 8, SLOTS = 1 << 16, ROUNDS = 20 };

#define OWN_FRAME __attribute__((noinline))

static char words[WORDS][WORD_SIZE];

static OWN_FRAME void make_text(unsigned seed) {
    for (size_t i = 0; i < WORDS; i++)
        snprintf(words[i], WORD_SIZE, "w%x", (unsigned)rand_r(&seed) % 200 * (rand_r(&seed) % 200));
}

static int compare_words(const void *a, const void *b) {
    return strcmp(a, b);
}

static OWN_FRAME int count_by_sorting(void) {
    qsort(words, WORDS, WORD_SIZE, compare_words);
    int most = 0;
    for (int i = 0, run = 0; i < WORDS; i++) {
        run = i && strcmp(words[i - 1], words[i]) == 0 ? run + 1 : 1;
        most = run > most ? run : most;
    }
    return most;
}

static inline unsigned hash(const char *word) {
    unsigned value = 0;
    while (*word)
        value = value * 31 + (unsigned char)*word++;
    return value;
}

static OWN_FRAME int count_by_hashing(void) {
    static struct {
        const char *word;
        int count;
    } slots[SLOTS];
    memset(slots, 0, sizeof slots);
    int most = 0;
    for (size_t i = 0; i < WORDS; i++) {
        unsigned at = hash(words[i]) % SLOTS;
        while (slots[at].word && strcmp(slots[at].word, words[i]) != 0)
            at = (at + 1) % SLOTS;
        slots[at].word = words[i];
        most = ++slots[at].count > most ? slots[at].count : most;
    }
    return most;
}

int main(void) {
    for (unsigned round = 0; round < ROUNDS; round++) {
        make_text(round);
        int by_hashing = count_by_hashing();
        if (count_by_sorting() != by_hashing)
            return 1;
    }
    return 0;
}

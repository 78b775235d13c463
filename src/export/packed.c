#include "export/packed.h"

enum { BASE = 26, MOST_DIGITS = 14 };

void pack_number(struct packer *packer, uint64_t number) {
    if (packer->has_last && number == packer->last) {
        out_char(packer->out, '.');
        return;
    }
    packer->last = number;
    packer->has_last = true;
    char digits[MOST_DIGITS];
    size_t first = MOST_DIGITS;
    digits[--first] = (char)('A' + number % BASE);
    while (number /= BASE)
        digits[--first] = (char)('a' + number % BASE);
    out_bytes(packer->out, digits + first, MOST_DIGITS - first);
}

#include "events/nearest.h"

#include <stdio.h>
#include <strings.h>

#include "base/macros.h"
#include "base/text.h"

static bool alike(char a, char b) {
    static const char joiners[] = "-_.:";
    return (a | 0x20) == (b | 0x20) || (strchr(joiners, a) && strchr(joiners, b));
}

/* The fewest insertions, removals, changes and swaps of neighbours, or any number over `most` if
 * there are more. Both names are short. */
static size_t edit_distance(const char *a, const char *b, size_t most) {
    size_t a_length = strlen(a), b_length = strlen(b);
    if (a_length > b_length + most || b_length > a_length + most)
        return most + 1;
    uint8_t cost[NEAREST_NAME_SIZE][NEAREST_NAME_SIZE];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            size_t least = MAX(i, j);
            if (i && j) {
                least = MIN(cost[i - 1][j], cost[i][j - 1]) + 1U;
                least = MIN(least, cost[i - 1][j - 1] + (alike(a[i - 1], b[j - 1]) ? 0U : 1U));
            }
            if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1]))
                least = MIN(least, cost[i - 2][j - 2] + 1U);
            cost[i][j] = (uint8_t)least;
        }
    }
    return cost[a_length][b_length];
}

/* People leave out a tracepoint's system, or the mask after a vendor event's dot. */
static size_t distance_to(const char *wanted, const char *name, size_t most) {
    size_t length = strlen(wanted);
    if (strncasecmp(wanted, name, length) == 0 && name[length] == '.')
        return 1;
    size_t distance = edit_distance(wanted, name, most);
    const char *colon = strchr(name, ':');
    if (!colon)
        return distance;
    const char *wanted_colon = strchr(wanted, ':');
    size_t without_system =
        edit_distance(wanted_colon ? wanted_colon + 1 : wanted, colon + 1, most) + 1;
    return MIN(distance, without_system);
}

void nearest_offer(struct nearest *nearest, const char *name) {
    size_t wanted_length = strlen(nearest->wanted), length = strlen(name);
    size_t most = 1 + wanted_length / 4;
    if (MAX(wanted_length, length) >= NEAREST_NAME_SIZE)
        return;
    size_t distance = distance_to(nearest->wanted, name, most);
    if (distance > most)
        return;
    size_t place = 0;
    for (; place < nearest->count && nearest->best[place].distance <= distance; place++)
        if (text_equal(nearest->best[place].text, name))
            return;
    if (place == NEAREST_COUNT)
        return;
    nearest->count = MIN(nearest->count + 1, NEAREST_COUNT);
    struct near_name *slot = &nearest->best[place];
    memmove(slot + 1, slot, (nearest->count - 1 - place) * sizeof *slot);
    snprintf(slot->text, sizeof slot->text, "%s", name);
    slot->distance = distance;
}

const char *nearest_advice(struct nearest *nearest) {
    size_t count = nearest->count;
    while (count > 1 && nearest->best[count - 1].distance > nearest->best[0].distance + 1)
        count--;
    char *end = nearest->advice;
    *end = '\0';
    for (size_t i = 0; i < count; i++) {
        end = stpcpy(end, i == 0 ? "; did you mean " : i + 1 < count ? ", " : " or ");
        end = stpcpy(end, nearest->best[i].text);
    }
    if (count)
        stpcpy(end, "?");
    return nearest->advice;
}

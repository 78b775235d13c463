#include "capture/preamble.h"

#include "records/codec.h"

struct announcer preamble_begin(struct preamble *preamble, const struct event_list *events) {
    *preamble = (struct preamble){out_to_memory(), 0, decoder_new(events, HOST_BIG_ENDIAN)};
    return (struct announcer){events->all.items[0], preamble->decoder ? &preamble->records : NULL};
}

int preamble_next(struct preamble *preamble, const perch_record **result, perch_error *error) {
    perch_record *record;
    int status =
        next_record_of(&preamble->records, &preamble->position, preamble->decoder, &record, error);
    if (status > 0)
        *result = record;
    else
        preamble_free(preamble);
    return status;
}

void preamble_free(struct preamble *preamble) {
    out_free(&preamble->records);
    decoder_free(preamble->decoder);
    *preamble = (struct preamble){0};
}

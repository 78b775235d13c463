/* Who calls a function, and what it calls:  callers [FUNCTION [RECORDING]]
 * Without a name, it takes the hottest function. */
#include <perch/profile.h>
#include <stdio.h>
#include <string.h>

static void print(const char *role, const perch_row *row, uint64_t weight, uint64_t whole) {
    printf("%6.2f%%  %-8s %s\n", whole ? 100.0 * (double)weight / (double)whole : 0, role,
           row->label);
}

static int show(perch_profile *profile, const perch_row *row, perch_error *error) {
    const perch_call *callers, *callees;
    if (perch_profile_callers(profile, row, &callers, error) < 0 ||
        perch_profile_callees(profile, row, &callees, error) < 0)
        return error->code;
    uint64_t whole = perch_profile_quality(profile)->weight;
    for (const perch_call *call = callers; call; call = call->next)
        print("caller", call->row, call->weight, whole);
    print("total", row, row->total, whole);
    print("self", row, row->self, whole);
    for (const perch_call *call = callees; call; call = call->next)
        print("callee", call->row, call->weight, whole);
    return 0;
}

int main(int argc, char **argv) {
    perch_input input = {.size = sizeof input, .path = argc > 2 ? argv[2] : NULL};
    perch_profile *profile = NULL;
    perch_error error;
    int status = perch_profile_open(&input, &profile, &error);
    const perch_row *row = NULL;
    for (size_t i = 0; status == 0 && (row = perch_profile_row(profile, i)); i++)
        if (argc < 2 || strcmp(row->label, argv[1]) == 0)
            break;
    if (row)
        status = show(profile, row, &error);
    if (status < 0 || !row)
        fprintf(stderr, "%s\n", status < 0 ? error.message : "no sample has that function");
    perch_profile_close(profile);
    return status < 0 || !row;
}

/* Prints the functions that have the most samples: hot_functions [RECORDING] */
#include <perch/samples.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FUNCTIONS = 100000 };
static struct function {
    const char *name;
    int samples;
} functions[MAX_FUNCTIONS];
static size_t count;

static void count_sample(const char *name) {
    size_t i = 0;
    while (i < count && strcmp(functions[i].name, name) != 0)
        i++;
    if (i == count && count < MAX_FUNCTIONS)
        functions[count++].name = name;
    if (i < count)
        functions[i].samples++;
}

static int most_first(const void *a, const void *b) {
    return ((const struct function *)b)->samples - ((const struct function *)a)->samples;
}

int main(int argc, char **argv) {
    perch_input input = {.size = sizeof input, .path = argc > 1 ? argv[1] : "perf.data"};
    perch_samples *samples = NULL;
    const perch_sample *sample;
    const perch_frame *const *frames; /* leaf first */
    perch_error error;

    int status = perch_samples_open(&input, &samples, &error);
    while (status >= 0 && (status = perch_samples_next(samples, &sample, &error)) > 0)
        if ((status = perch_samples_frames(samples, sample->stack, &frames, &error)) > 0)
            count_sample(frames[0]->label);
    if (status < 0)
        fprintf(stderr, "%s\n", error.message);

    qsort(functions, count, sizeof *functions, most_first);
    for (size_t i = 0; i < count && i < 10; i++)
        printf("%8d  %s\n", functions[i].samples, functions[i].name);
    perch_samples_close(samples); /* the names last until here */
    return status < 0;
}

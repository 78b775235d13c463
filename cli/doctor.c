#include <perch/doctor.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli.h"

static int run(int argc, char **argv) {
    parse_flags(&doctor_command, (const struct flag[]){{0}}, false, argc, argv);
    perch_finding finding;
    for (size_t i = 0; perch_doctor_examine(i, &finding); i++) {
        bool is_fine = !finding.prevents[0];
        printf("%-7s %-15s %s\n", is_fine ? "ok" : "limited", finding.topic, finding.state);
        if (!is_fine)
            printf("%23s %s\n%23s %s\n", "prevents:", finding.prevents, "remedy:", finding.remedy);
    }
    return EXIT_SUCCESS;
}

const struct command doctor_command = {
    "doctor", NULL, "Explain what this machine allows you to measure, and how to allow more", run};

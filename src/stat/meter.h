/* The counters that fill some columns of a sheet: those of one cgroup, or of none. */
#pragma once

#include "stat/sheet.h"

struct meter {
    const char *cgroup; /* or NULL */
    perch_events *events;
    VEC(size_t) columns; /* by event */

    /* While it is open. */
    perch_counters *counters;
    VEC(size_t) rows;        /* by place */
    perch_reading *readings; /* the latest of each place and event, then room for new ones */
};

typedef VEC(struct meter) meter_list;

/* Gives the sheet its columns, and shares the events out among meters. */
int meters_lay_out(meter_list *meters, struct sheet *sheet, const perch_events *events,
                   perch_error *error);
void meters_free(meter_list *meters);

/* `workload` is NULL unless it is what is counted. */
int meter_open(struct meter *meter, struct sheet *sheet, perch_workload *workload,
               perch_error *error);
void meter_close(struct meter *meter);

/* Adds to the sheet what has been counted since the last call. */
int meter_read(struct meter *meter, struct sheet *sheet, perch_error *error);

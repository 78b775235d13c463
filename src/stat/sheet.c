#include "stat/sheet.h"

#include <math.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "kernel/counters.h"

/* Welford's method, which loses no digits when the runs are nearly equal. */
void series_add(struct series *series, double value) {
    double step = value - series->mean;
    series->mean += step / ++series->count;
    series->squares += step * (value - series->mean);
}

double series_error(const struct series *series) {
    return series->count > 1 ? sqrt(series->squares / (series->count - 1) / series->count) : 0;
}

double series_error_percent(const struct series *series) {
    return series->mean > 0 ? 100 * series_error(series) / series->mean : 0;
}

static int topology_id(int32_t cpu, const char *name) {
    char line[32];
    file_read_line(line, sizeof line, "/sys/devices/system/cpu/cpu%d/topology/%s", cpu, name);
    return MAX((int)strtol(line, NULL, 10), 0);
}

static void write_label(char *label, size_t size, perch_split split, const perch_place *place) {
    int32_t cpu = place->cpu;
    switch (split) {
    case PERCH_SPLIT_BY_THREAD:
        snprintf(label, size, "%s-%d", place->comm ? place->comm : "", place->tid);
        break;
    case PERCH_SPLIT_BY_CPU:
        snprintf(label, size, "CPU%d", cpu);
        break;
    case PERCH_SPLIT_BY_CORE:
        snprintf(label, size, "S%d-D%d-C%d", topology_id(cpu, "physical_package_id"),
                 topology_id(cpu, "die_id"), topology_id(cpu, "core_id"));
        break;
    case PERCH_SPLIT_BY_SOCKET:
        snprintf(label, size, "S%d", topology_id(cpu, "physical_package_id"));
        break;
    default:
        *label = '\0';
    }
}

struct sheet_row *sheet_row_of(struct sheet *sheet, const perch_place *place) {
    char text[96];
    write_label(text, sizeof text, sheet->options->split, place);
    if (!vec_reserve(&sheet->rows, sheet->rows.count + 1))
        return NULL;
    const char *label = pool_text(&sheet->labels, text);
    if (!label)
        return NULL;
    if (pool_id(label) == sheet->rows.count) {
        struct sheet_cell *cells =
            arena_new(&sheet->arena, struct sheet_cell, sheet->columns.count + 1);
        if (!cells)
            return NULL;
        sheet->rows.items[sheet->rows.count++] = (struct sheet_row){label, .cells = cells};
    }
    return &sheet->rows.items[pool_id(label)];
}

void sheet_add_change(struct sheet_cell *cell, const perch_reading *before,
                      const perch_reading *after) {
    const struct tally change = {after->count - before->count,
                                 after->time_enabled - before->time_enabled,
                                 after->time_running - before->time_running};
    cell->current.value += tally_scaled(&change);
    cell->current.count += change.count;
    cell->current.time_enabled += change.enabled;
    cell->current.time_running += change.running;
    cell->is_available |= after->accuracy != PERCH_UNAVAILABLE;
}

static const uint64_t *time_of(const struct event_spec *event, const struct run_times *times) {
    if (event->attr.type != PERF_TYPE_SOFTWARE || event->attr.config != PERF_COUNT_SW_DUMMY)
        return NULL;
    if (text_starts_with(event->name, "duration_time"))
        return &times->elapsed_ns;
    if (text_starts_with(event->name, "user_time"))
        return &times->user_ns;
    return text_starts_with(event->name, "system_time") ? &times->system_ns : NULL;
}

bool is_time_event(const struct event_spec *event) {
    const struct run_times any = {0};
    return time_of(event, &any) != NULL;
}

static void end_cell(struct sheet_cell *cell, bool scales) {
    const perch_reading *reading = &cell->current;
    if (reading->time_running || reading->count)
        series_add(&cell->value, (double)(scales ? reading->value : reading->count));
    series_add(&cell->enabled_ns, (double)reading->time_enabled);
    series_add(&cell->running_ns, (double)reading->time_running);
    cell->current = (perch_reading){0};
}

void sheet_end_run(struct sheet *sheet, struct run_times times) {
    series_add(&sheet->elapsed_ns, (double)times.elapsed_ns);
    series_add(&sheet->user_ns, (double)times.user_ns);
    series_add(&sheet->system_ns, (double)times.system_ns);
    vec_each (row, &sheet->rows) {
        for (size_t i = 0; i < sheet->columns.count; i++) {
            const uint64_t *time = time_of(sheet->columns.items[i].event, &times);
            if (time)
                row->cells[i].current =
                    (perch_reading){*time, *time, times.elapsed_ns, times.elapsed_ns};
            end_cell(&row->cells[i], !sheet->options->no_scale);
        }
    }
}

void sheet_forget_runs(struct sheet *sheet) {
    sheet->elapsed_ns = sheet->user_ns = sheet->system_ns = (struct series){0};
    vec_each (row, &sheet->rows)
        memset(row->cells, 0, sheet->columns.count * sizeof *row->cells);
}

void sheet_free(struct sheet *sheet) {
    vec_free(&sheet->columns);
    vec_free(&sheet->rows);
    pool_free(&sheet->labels);
    arena_free(&sheet->arena);
}

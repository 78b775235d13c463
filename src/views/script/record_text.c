/* The text of the header, and of records that are not samples. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/escape.h"
#include "views/script/text.h"

static void write_mmap(struct out *out, const perch_record *record) {
    const perch_record_mmap *mmap = record->mmap;
    bool is_mmap2 = record->type == PERF_RECORD_MMAP2;
    out_format(out, "MMAP%s %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, is_mmap2 ? "2" : "",
               record->pid, record->tid, mmap->start, mmap->length, mmap->offset);
    char digits[PERCH_BUILD_ID_TEXT_SIZE];
    if (mmap->build_id.size)
        out_format(out, " <%s>", perch_build_id_format(&mmap->build_id, digits));
    else if (is_mmap2)
        out_format(out, " %02x:%02x %" PRIu64 " %" PRIu64, mmap->major, mmap->minor, mmap->inode,
                   mmap->inode_generation);
    if (is_mmap2)
        out_format(out, "]: %c%c%c%c ", mmap->protection & PROT_READ ? 'r' : '-',
                   mmap->protection & PROT_WRITE ? 'w' : '-',
                   mmap->protection & PROT_EXEC ? 'x' : '-', mmap->flags & MAP_SHARED ? 's' : 'p');
    else
        out_format(out, "]: %c ", record->misc & PERF_RECORD_MISC_MMAP_DATA ? 'r' : 'x');
    out_plain(out, mmap->path);
}

static void write_comm(struct out *out, const perch_record *record) {
    out_text(out, record->misc & PERF_RECORD_MISC_COMM_EXEC ? "COMM exec: " : "COMM: ");
    out_plain(out, record->comm->name);
    out_format(out, ":%d/%d", record->pid, record->tid);
}

static void write_task(struct out *out, const perch_record *record) {
    out_format(out, "%s(%d:%d):(%d:%d)", record->type == PERF_RECORD_FORK ? "FORK" : "EXIT",
               record->pid, record->tid, record->task->parent_pid, record->task->parent_tid);
}

static void write_switch(struct out *out, const perch_record *record) {
    const char *out_kind =
        record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? "OUT preempt" : "OUT        ";
    out_format(out, "SWITCH%s %s", record->type == PERF_RECORD_SWITCH ? "" : "_CPU_WIDE",
               record->misc & PERF_RECORD_MISC_SWITCH_OUT ? out_kind : "IN         ");
}

static void write_lost(struct out *out, const perch_record *record) {
    out_format(out, "LOST lost %" PRIu64, record->lost->count);
}

typedef void record_writer(struct out *out, const perch_record *record);

static record_writer *writer_for(uint32_t type, const perch_script_options *options) {
    switch (type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return options->show_mmap_events ? write_mmap : NULL;
    case PERF_RECORD_COMM:
        return options->show_task_events ? write_comm : NULL;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return options->show_task_events ? write_task : NULL;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        return options->show_switch_events ? write_switch : NULL;
    case PERF_RECORD_LOST:
        return options->show_lost_events ? write_lost : NULL;
    default:
        return NULL;
    }
}

void write_other_record(struct out *out, perch_samples *samples, const perch_record *record,
                        const perch_script_options *options, unsigned fields, uint64_t *origin) {
    record_writer *write = writer_for(record->type, options);
    if (!write || !samples_want_task(samples, record))
        return;
    /* What the recorder made up for tasks that already ran has no time, and perf shows no task. */
    struct line_start start = {"swapper", record->time, .cpu = record->cpu, .misc = record->misc};
    if (record->time) {
        bool is_fork = record->type == PERF_RECORD_FORK;
        start.pid = is_fork ? record->task->parent_pid : record->pid;
        start.tid = is_fork ? record->task->parent_tid : record->tid;
    }
    char made_up[16];
    snprintf(made_up, sizeof made_up, ":%d", start.tid);
    start.comm = start.tid ? made_up : start.comm;
    const char *comm = samples_comm(samples, record->time ? start.tid : record->tid);
    if (comm && (record->time || record->type == PERF_RECORD_COMM))
        start.comm = comm;
    write_who(out, &start, fields);
    uint64_t time = shown_time(start.time, options, fields, origin);
    write_seconds(out, time, fields);
    write_fraction(out, time, fields);
    out_text(out, "PERF_RECORD_");
    write(out, record);
    out_char(out, '\n');
}

static void write_fact(struct out *out, const char *name, const char *value) {
    if (!value)
        return;
    out_format(out, "# %s : ", name);
    out_plain(out, value);
    out_char(out, '\n');
}

void write_header(struct out *out, const perch_header *header) {
    out_text(out, "# ========\n");
    write_fact(out, "hostname", header->hostname);
    write_fact(out, "os release", header->os_release);
    write_fact(out, "perf version", perch_header_text(header, PERCH_FEATURE_VERSION));
    write_fact(out, "arch", header->arch);
    write_fact(out, "cpudesc", perch_header_text(header, PERCH_FEATURE_CPU_DESCRIPTION));
    write_fact(out, "cpuid", perch_header_text(header, PERCH_FEATURE_CPU_ID));
    write_fact(out, "cmdline", header->command_line);
    vec_each (event, &header->events.all) {
        const struct attr *attr = &(*event)->attr;
        out_text(out, "# event : name = ");
        out_plain(out, (*event)->name);
        out_format(out,
                   ", type = %u, config = %#" PRIx64 ", { sample_period, sample_freq } = %" PRIu64
                   ", freq = %d\n",
                   attr->type, attr->config, attr->period, !!(attr->flags & ATTR_FREQ));
    }
    out_text(out, "# ========\n#\n");
}

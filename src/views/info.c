/* `perch info`, as text. */
#include <perch/info.h>
#include <time.h>

#include "base/error.h"
#include "base/escape.h"
#include "views/stats.h"

enum { INDENT = 2, KEY_WIDTH = 22, COUNT_WIDTH = 12, PERIOD_WIDTH = 18 };

static void write_heading(struct out *out, const char *heading) {
    out_format(out, "\n%s\n", heading);
}

static void write_key(struct out *out, const char *key) {
    out_repeat(out, ' ', INDENT);
    out_plain_left(out, key, KEY_WIDTH);
    out_char(out, ' ');
}

static void write_time_range(struct out *out, const struct stats *stats) {
    write_key(out, "duration");
    out_fixed(out, (double)(stats->last_time - stats->first_time) / NS_PER_SECOND, 0, 6);
    out_text(out, " s");
    int64_t wall;
    bool is_known = perch_header_wall_time(stats->header, stats->first_time, &wall);
    time_t seconds = (time_t)(wall / (int64_t)NS_PER_SECOND);
    struct tm date;
    char text[64];
    if (is_known && gmtime_r(&seconds, &date) && strftime(text, sizeof text, "%F %T", &date))
        out_format(out, ", from %s UTC", text);
    out_char(out, '\n');
}

static void write_summary(struct out *out, const struct stats *stats) {
    out_plain(out, stats->path);
    out_char(out, '\n');
    write_key(out, "format");
    out_format(out, "%s mode, %s-endian, %s\n",
               perch_reader_is_pipe(stats->reader) ? "pipe" : "file",
               stats->header->big_endian ? "big" : "little",
               perch_reader_is_complete(stats->reader) ? "complete" : "cut short or damaged");
    write_key(out, "samples");
    out_decimal(out, stats->samples);
    out_char(out, '\n');
    if (stats->first_time)
        write_time_range(out, stats);
    vec_each (label, &stats->header->labels) {
        write_key(out, "label");
        out_plain(out, label->key);
        out_char(out, '=');
        out_plain(out, label->value);
        out_char(out, '\n');
    }
}

static void write_share(struct out *out, const char *key, uint64_t part, uint64_t whole) {
    write_key(out, key);
    out_decimal(out, part);
    out_text(out, " (");
    out_fixed(out, whole ? 100.0 * (double)part / (double)whole : 0, 0, 1);
    out_text(out, "%)\n");
}

static void write_advice(struct out *out, const char *binary, uint64_t count, const char *what,
                         const char *advice) {
    if (!count)
        return;
    write_key(out, binary);
    out_decimal(out, count);
    out_format(out, " %s%s", what, advice ? ": " : "");
    out_plain(out, advice ? advice : "");
    out_char(out, '\n');
}

static void write_time_share(struct out *out, const char *key, uint64_t ns,
                             const struct cpu_time *whole) {
    write_key(out, key);
    out_fixed(out, (double)ns / 1e9, 0, 3);
    out_text(out, " s (");
    out_fixed(out, 100 * (double)ns / (double)whole->used_ns, 0, 1);
    out_text(out, "%)");
}

static void write_cpu_time(struct out *out, const struct cpu_time *time) {
    if (!time->used_ns)
        return;
    const char *advice = quality_missed_advice(time);
    write_time_share(out, "sampled CPU time", time->sampled_ns, time);
    bool has_other_gap = time->sampled_ns + time->missed_ns < time->used_ns / 10 * 9;
    out_text(out, has_other_gap ? "; apart from the missed, the rest was lost, in a mode that was "
                                  "not sampled, or taken by a hypervisor\n"
                                : "\n");
    write_time_share(out, "missed CPU time", time->missed_ns, time);
    out_format(out, "%s%s\n", advice ? ": " : "", advice ? advice : "");
}

static void write_quality(struct out *out, const struct quality *quality) {
    write_heading(out, "Quality");
    write_share(out, "lost samples", quality->lost, quality->samples + quality->lost);
    write_cpu_time(out, &quality->cpu_time);
    /* Chains from elsewhere are unchecked: none is known to be complete. */
    if (quality->complete || quality->joined) {
        write_share(out, "complete stacks", quality->complete, quality->samples);
        write_share(out, "joined stacks", quality->joined, quality->samples);
    }
    if (quality->complete || quality->cut)
        write_share(out, "cut stacks", quality->cut, quality->samples);
    write_share(out, "named frames", quality->frames - quality->unnamed, quality->frames);
    write_advice(out, "managed frames", quality->unread, "unread", quality_unread_advice(quality));
    write_advice(out, "samples", quality->lost, "lost", quality_lost_advice(quality));
    vec_each (binary, &quality->binaries) {
        write_advice(out, binary->name, binary->cut, "cut", binary->cut_advice);
        write_advice(out, binary->name, binary->unnamed, "unnamed", binary->unnamed_advice);
    }
}

static void write_counts(struct out *out, const struct stats *stats) {
    out_format(out, "\nEvents\n%*s%*s  name\n", COUNT_WIDTH, "samples", PERIOD_WIDTH, "period");
    vec_each (event, &stats->header->events.all) {
        const struct event_count *count = &stats->events.items[(*event)->index];
        out_decimal_padded(out, count->samples, COUNT_WIDTH, ' ');
        out_char(out, ' ');
        out_decimal_padded(out, count->period, PERIOD_WIDTH - 1, ' ');
        out_text(out, "  ");
        out_plain(out, (*event)->name);
        out_char(out, '\n');
    }
    write_heading(out, "Records");
    vec_each (type, &stats->records) {
        char text[NUMBERED_NAME_SIZE];
        out_decimal_padded(out, type->count, COUNT_WIDTH, ' ');
        out_format(out, "  %s\n", stats_record_name(type->key, text));
    }
}

static void write_size(struct out *out, uint64_t size) {
    out_decimal(out, size);
    out_text(out, " bytes");
}

static void write_node(struct out *out, const perch_node *node) {
    if (node->name)
        out_format(out, "%s=", node->name);
    if (node->kind == PERCH_NODE_NUMBER)
        out_decimal(out, node->number);
    else if (node->kind == PERCH_NODE_TEXT)
        out_plain(out, node->text);
    else if (node->kind == PERCH_NODE_BYTES)
        write_size(out, node->number);

    bool is_inner_list = node->name && node->kind == PERCH_NODE_LIST;
    out_text(out, is_inner_list ? "[" : "");
    for (const perch_node *part = node->first; part; part = part->next) {
        write_node(out, part);
        if (part->next)
            out_text(out, part->kind == PERCH_NODE_STRUCT ? "; " : " ");
    }
    out_text(out, is_inner_list ? "]" : "");
}

/* A list of structs gets a line for each. */
static void write_content(struct out *out, const perch_node *content) {
    if (!content->first || content->first->kind != PERCH_NODE_STRUCT) {
        write_node(out, content);
        return;
    }
    for (const perch_node *item = content->first; item; item = item->next) {
        write_node(out, item);
        if (item->next) {
            out_char(out, '\n');
            write_key(out, "");
        }
    }
}

static void write_features(struct out *out, const perch_header *header) {
    write_heading(out, "Features");
    for (unsigned number = 0; number < PERCH_FEATURE_LIMIT; number++) {
        const perch_feature *feature = header->features[number];
        if (!feature)
            continue;
        char text[NUMBERED_NAME_SIZE];
        write_key(out, stats_feature_name(feature, text));
        if (!feature->size)
            out_text(out, "yes");
        else if (feature->content && feature->content->kind == PERCH_NODE_LIST &&
                 !feature->content->first)
            out_text(out, "none");
        else if (feature->content)
            write_content(out, feature->content);
        else
            write_size(out, feature->size);
        out_char(out, '\n');
    }
}

static void write_file(struct out *out, const char *build_id, const char *path) {
    out_format(out, "  %-*s ", PERCH_BUILD_ID_TEXT_SIZE, build_id ? build_id : "-");
    out_plain(out, path);
    out_char(out, '\n');
}

static void write_files(struct out *out, const struct stats *stats) {
    const perch_header *header = stats->header;
    char digits[PERCH_BUILD_ID_TEXT_SIZE];
    if (stats->files.count)
        write_heading(out, "Mapped files");
    vec_each (file, &stats->files)
        write_file(out, stats_build_id(stats, file, digits), file->key.path);

    if (header->build_ids.count)
        write_heading(out, "Listed build ids");
    vec_each (entry, &header->build_ids)
        write_file(out, perch_build_id_format(&entry->id, digits), entry->path);

    if (header->name_tables.count)
        write_heading(out, "Stored names");
    vec_each (table, &header->name_tables) {
        out_decimal_padded(out, (*table)->entries.count, COUNT_WIDTH, ' ');
        out_text(out, "  ");
        out_plain(out, (*table)->key.path);
        out_char(out, '\n');
    }
}

static void write_text(const struct stats *stats, struct out *out) {
    write_summary(out, stats);
    write_counts(out, stats);
    if (stats->samples)
        write_quality(out, &stats->quality);
    write_features(out, stats->header);
    write_files(out, stats);
}

int perch_info(const perch_input *given_input, const perch_info_options *given_options, int fd,
               perch_error *error) {
    perch_input input;
    perch_info_options options;
    int status = load_options(&input, given_input, error);
    if (status >= 0)
        status = load_options(&options, given_options, error);
    if (status < 0)
        return status;
    if (input.more_paths && input.more_paths[0])
        return fail(error, PERCH_INVALID, "info shows one recording at a time");

    CLEANUP(stats_free) struct stats stats = {0};
    status = stats_gather(&stats, &input, error);
    if (status < 0)
        return status;
    AUTO_OUT struct out out = out_to_fd(fd);
    (options.json ? stats_write_json : write_text)(&stats, &out);
    return out_flush(&out, error);
}

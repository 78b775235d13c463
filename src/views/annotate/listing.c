/* What the listings of lines and of code share. */
#include "views/annotate/listing.h"

#include <errno.h>

#include "base/encoding.h"
#include "base/error.h"
#include "base/escape.h"

enum { SHARE_WIDTH = 9, TAB_WIDTH = 8 };

void listing_free(struct listing *listing) {
    out_free(&listing->text);
    vec_free(&listing->rows);
}

void listing_end_row(struct listing *listing, struct listing_row row) {
    row.start = listing->rows.count ? vec_last(&listing->rows)->end + 1 : 0;
    row.end = listing->text.size;
    out_char(&listing->text, '\n');
    if (!vec_push(&listing->rows, row))
        listing->text.status = -ENOMEM;
}

void listing_end_remark(struct listing *listing) {
    listing_end_row(listing, (struct listing_row){ROW_REMARK});
}

void listing_write_costs(struct listing *listing, const struct profile *profile, const char *name,
                         uint64_t total, uint64_t self) {
    struct out *out = &listing->text;
    out_plain(out, name);
    out_text(out, ": ");
    out_fixed(out, percent_of(total, profile->events.items[0].weight), 0, 2);
    out_text(out, "% in all, ");
    out_fixed(out, percent_of(self, profile->events.items[0].weight), 0, 2);
    out_text(out, "% in its own code");
}

void listing_write_title(struct listing *listing, const struct profile *profile,
                         const char *function, uint64_t total, uint64_t self) {
    out_text(&listing->text, "# ");
    listing_write_costs(listing, profile, function, total, self);
    out_text(&listing->text, ", of ");
    out_plain(&listing->text, profile->events.items[0].name);
    listing_end_remark(listing);
}

void listing_write_percent(struct listing *listing, double percent) {
    out_fixed(&listing->text, percent, SHARE_WIDTH - 1, 2);
    out_char(&listing->text, '%');
}

void listing_write_share(struct listing *listing, uint64_t part, uint64_t whole) {
    if (part)
        listing_write_percent(listing, percent_of(part, whole));
    else
        out_repeat(&listing->text, ' ', SHARE_WIDTH);
}

void listing_write_source(struct listing *listing, struct span text) {
    size_t column = 0;
    for (const char *at = text.start, *end = at + text.length; at < end;) {
        const char *tab = memchr(at, '\t', (size_t)(end - at));
        size_t length = (size_t)((tab ? tab : end) - at);
        size_t spaces = tab ? TAB_WIDTH - (column + length) % TAB_WIDTH : 0;
        escape_plain(&listing->text, at, length);
        out_repeat(&listing->text, ' ', spaces);
        column += length + spaces;
        at += length + !!tab;
    }
}

const struct source_file *listing_source(struct listing *listing, const char *path) {
    static const struct source_file none;
    const struct source_file *file = path ? sources_get(listing->sources, path) : &none;
    if (!file)
        listing->text.status = -ENOMEM;
    listing->has_source |= file && file->is_readable;
    return file ? file : &none;
}

void listing_note_unreadable(const struct listing *listing, const struct source_file *file) {
    if (file->wide_encoding)
        notify(listing->listener, "the source of %s " WIDE_TEXT_ADVICE, file->path,
               file->wide_encoding);
    else if (file->is_private)
        notify(listing->listener,
               "%s is private, and a program can name any file as its source; if you trust this "
               "one, name its folder with --source-dir",
               file->path);
    else if (file->path && !file->is_readable)
        notify(listing->listener, "cannot read %s; name its folder with --source-dir", file->path);
}

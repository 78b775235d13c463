#include "views/summary/page.h"

#include <errno.h>

#include "base/escape.h"
#include "base/text.h"
#include "export/picture.h"

const char *page_checked(struct page *page, const char *text) {
    if (!text)
        page->out.status = -ENOMEM;
    return text ? text : "";
}

static const char *keep(struct page *page, struct out *text) {
    return page_checked(page,
                        out_string(text) ? arena_text(page->arena, text->bytes, text->size) : NULL);
}

/* The brackets of an operator open nothing, nor does the one that starts a Rust name. */
static void write_without_arguments(const char *name, struct out *out) {
    size_t depth = 0;
    for (const char *at = name; *at; at++) {
        size_t sign =
            text_starts_with(at, "operator") ? strspn(at + strlen("operator"), "<>=-") : 0;
        if (text_starts_with(at, "__cxx11::")) {
            at += strlen("__cxx11::") - 1;
        } else if (sign) {
            out_bytes(out, at, depth ? 0 : strlen("operator") + sign);
            at += strlen("operator") + sign - 1;
        } else if (*at == '<' && at > name) {
            out_text(out, depth++ ? "" : "<>");
        } else if (*at == '>' && depth) {
            depth -= at[-1] != '-';
        } else if (!depth) {
            out_char(out, *at);
        }
    }
}

/* `text` is valid UTF-8. */
static const char *skip_characters(const char *text, size_t count) {
    for (; count && *text; count--)
        do
            text++;
        while ((*text & 0xc0) == 0x80);
    return text;
}

const char *page_fit(struct page *page, const char *name, size_t width) {
    AUTO_OUT struct out escaped = out_to_memory();
    out_plain(&escaped, name);
    const char *text = keep(page, &escaped);
    if (plain_width(text) > width && strstr(text, "::")) {
        escaped.size = 0;
        write_without_arguments(text, &escaped);
        text = keep(page, &escaped);
    }
    const char *path = strstr(text, " /");
    if (plain_width(text) > width && path && text_starts_with(text, "JS:"))
        text = page_format(page, "%.*s %s", (int)(path - text), text, path_name(path));
    size_t length = plain_width(text), kept = width - MIN(width, strlen("..."));
    if (length <= width)
        return text;
    size_t head = kept * 2 / 5;
    return page_format(page, "%.*s...%s", (int)(skip_characters(text, head) - text), text,
                       skip_characters(text, length - (kept - head)));
}

const char *page_share(struct page *page, uint64_t weight) {
    AUTO_OUT struct out text = out_to_memory();
    out_fixed(&text, percent_of(weight, page->whole), 0, 1);
    out_char(&text, '%');
    return keep(page, &text);
}

void page_write_share(struct page *page, uint64_t weight, size_t width) {
    out_plain_right(&page->out, page_share(page, weight), width);
}

void page_write_wrapped(struct page *page, const char *text) {
    for (size_t indent = 0; *text; indent = 4) {
        const char *end = skip_characters(text, page->width - indent), *blank = end;
        while (*end && blank > text && *blank != ' ')
            blank--;
        end = blank > text ? blank : end;
        out_repeat(&page->out, ' ', indent);
        out_bytes(&page->out, text, (size_t)(end - text));
        out_char(&page->out, '\n');
        text = end + strspn(end, " ");
    }
}

void page_begin_bold(struct page *page) {
    out_text(&page->out, page->color ? "\033[1m" : "");
}

void page_end_bold(struct page *page) {
    out_text(&page->out, page->color ? "\033[m" : "");
}

void page_write_title(struct page *page, const char *title) {
    out_char(&page->out, '\n');
    page_begin_bold(page);
    out_text(&page->out, title);
    page_end_bold(page);
    out_char(&page->out, '\n');
}

size_t page_lines(const struct page *page) {
    size_t count = 0;
    for (size_t i = 0; i < page->out.size; i++)
        count += page->out.bytes[i] == '\n';
    return count;
}

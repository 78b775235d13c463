#include "events/folder.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/out.h"

bool find_paths(glob_t *paths, const char *root, const char *pattern_format, ...) {
    char below[PATH_MAX];
    va_list arguments;
    va_start(arguments, pattern_format);
    vsnprintf(below, sizeof below, pattern_format, arguments);
    va_end(arguments);

    AUTO_OUT struct out pattern = out_to_memory();
    for (; *root; root++) {
        if (strchr("*?[\\", *root))
            out_char(&pattern, '\\');
        out_char(&pattern, *root);
    }
    out_format(&pattern, "/%s", below);
    const char *text = out_string(&pattern);
    return text && glob(text, 0, NULL, paths) != GLOB_NOSPACE;
}

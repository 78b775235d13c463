/* Text as people save it: perhaps gzipped, perhaps in UTF-16, and with any kind of line end. */
#pragma once

#include "base/out.h"

enum content { CONTENT_OTHER, CONTENT_RECORDING, CONTENT_TEXT };

/* Looks at the first bytes of a file or pipe without taking them. */
enum content content_of(int fd);

/* Reads all of it as UTF-8, in which every line ends in LF or CRLF. */
int text_file_read(const char *path, int fd, struct out *text, perch_error *error);

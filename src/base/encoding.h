/* Recognizing text that was saved in a wide encoding, as Windows does, so as to say so. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A name such as "UTF-16LE" for a file that starts with these bytes, or NULL for any other file. */
const char *wide_encoding(const void *bytes, size_t size);

/* The same for a file that can seek. Its position stays as it is. */
const char *wide_encoding_of_file(int fd);

/* Whether the bytes are in such an encoding, and start with `ascii` as far as they go. */
bool wide_starts_with(const void *bytes, size_t size, const char *ascii);

/* What a message says of such a file, after its name. It takes the encoding. */
#define WIDE_TEXT_ADVICE "is %s text; save it as UTF-8"

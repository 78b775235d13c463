/* The lesser files of a binary. Each is NULL when there is none, and lasts as long as the set. */
#pragma once

#include "binary/image.h"

/* The symbols that Fedora and Android pack into a stripped file. */
const struct image *binary_mini_debug_image(struct binary *binary, const struct image *image);

/* The file into which dwz moved what `image` shares with others. */
const struct image *binary_shared_debug_image(struct binary *binary, const struct image *image);

/* The .dwp package of a binary's split units. */
const struct image *binary_package_image(struct binary *binary);

/* The .dwo file of one split unit, which was compiled in `folder`. */
const struct image *binary_split_image(struct binary *binary, const char *folder, const char *name);

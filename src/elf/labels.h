/* Assembly gives a function and a place within it the same kind of symbol: no size, and no type. */
#pragma once

#include "elf/image.h"

/* Whether the code says that `label` is part of the function before it. */
bool label_is_inner(const struct image *image, uint64_t label);

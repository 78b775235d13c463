/* A file may have lost its section headers, which nothing needs to run it. */
#pragma once

#include "elf/image.h"

/* Makes up the sections of code and of dynamic symbols from what the loader goes by. Returns false
 * when memory runs out. */
bool dynamic_add_sections(struct image *image);

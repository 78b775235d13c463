/* Large blocks that will be written all over at once. */
#pragma once

#include <stddef.h>

/* As calloc, but the pages are there already. Faulting them in one by one costs several times as
 * much, above all for a hash table, which reads each page before it writes it. */
void *calloc_present(size_t count, size_t size);

/* Says that a range is about to be written from end to end. */
void pages_prepare(void *bytes, size_t size);

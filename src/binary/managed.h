/* The frames of Python, Java and JavaScript have no address that lasts, so each gets a made-up one,
 * in a made-up mapping for its language. From there on they are stored and named like all others.
 */
#pragma once

#include "dwarf/lookup.h"

enum language { LANGUAGE_PYTHON, LANGUAGE_JAVA, LANGUAGE_JAVASCRIPT, LANGUAGE_COUNT };

enum { MANAGED_MAPPING_SIZE = 1 << 24 };

/* The name of the frame that stands for those that could not be read. */
#define MANAGED_UNREAD "[unread]"

/* A language's mapping. It lies above all that a process can map without asking for it. */
const char *managed_path(enum language language);
uint64_t managed_start(enum language language);

bool is_managed_path(const char *path);
bool is_managed_ip(uint64_t ip);

/* The frames that one capture has seen. Any thread may use it. */
struct managed_names;

/* NULL when memory runs out. */
struct managed_names *managed_names_new(void);
void managed_names_free(struct managed_names *names);

/* The address of a frame, whose strings are copied. `outer` is that of the frame that it is inlined
 * into, or 0. Without a name, room or memory, it gives the unread frame. */
uint64_t managed_ip(struct managed_names *names, enum language language, struct name_frame frame,
                    uint64_t outer);
uint64_t managed_unread_ip(enum language language);

/* Takes such an address, or the one before it. The strings last as long as `names`. */
void managed_name(struct managed_names *names, uint64_t ip, struct lookup *lookup);

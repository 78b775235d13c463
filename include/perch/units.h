/* Times and sizes as people type them. */
#ifndef PERCH_UNITS_H
#define PERCH_UNITS_H

#include <perch/common.h>

PERCH_BEGIN_DECLS

/* Reads a time such as "500ms", "1.5s" or "1h30m", in ns, us, ms, s, m, h or d. A number alone
 * counts in units of `bare_ns`, which is at most a day; 0 refuses it. */
PERCH_API int perch_duration_parse(const char *text, uint64_t bare_ns, uint64_t *ns,
                                   perch_error *error);

/* Reads a size such as "64K", "1.5G" or "1GB". K, KB and KiB are all 1024 bytes, in either case. A
 * whole number alone counts in units of `bare_bytes`; 0 refuses it. */
PERCH_API int perch_size_parse(const char *text, uint64_t bare_bytes, uint64_t *bytes,
                               perch_error *error);

PERCH_END_DECLS

#endif

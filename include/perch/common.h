/* What every part of libperch shares: errors, listeners and build ids.
 *
 * Calls
 * - Arguments come in one order: the handle, inputs, options, results, and last the error.
 * - A function that can fail returns a negative errno and fills in the caller's perch_error, which
 *   may be NULL. Test for `< 0`: some return a count, or 1 for an item and 0 for the end.
 * - No other pointer may be NULL unless its contract says so.
 * - The library never prints, exits, installs a signal handler or changes a resource limit. So a
 *   write to a pipe without a reader raises SIGPIPE; where that is ignored, the call fails.
 *
 * Ownership
 * - What _new, _load, _parse or _copy makes is released by _free, and what _open makes by _close.
 *   Both accept NULL. A call that fails makes no handle, and leaves nothing to release.
 * - Every other pointer that the library gives is lent, for as long as its contract says.
 * - An argument is needed only during the call, unless its contract says what it must outlive.
 *
 * Threads
 * - A handle, with all that it lends, is used by one thread at a time. Separate handles work on
 *   separate threads, and a function without a handle may be called on any.
 *
 * Growth
 * - A struct that the caller fills in starts with `size`: set it to sizeof the struct. Zero is the
 *   default for every other member, and a NULL pointer stands for a struct of defaults.
 * - A struct that the library lends may grow at its end, unless its layout is called final. Reach
 *   it by pointer; do not copy it, or make one of your own.
 * - An enum may gain values.
 */
#ifndef PERCH_COMMON_H
#define PERCH_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PERCH_API __attribute__((visibility("default")))

#ifdef __cplusplus
#define PERCH_BEGIN_DECLS extern "C" {
#define PERCH_END_DECLS }
#else
#define PERCH_BEGIN_DECLS
#define PERCH_END_DECLS
#endif

PERCH_BEGIN_DECLS

/* Why a call failed. */
typedef enum perch_reason {
    PERCH_OK,
    PERCH_SYSTEM,          /* a system call failed, and `code` is its errno */
    PERCH_NO_MEMORY,       /* -ENOMEM */
    PERCH_INVALID,         /* -EINVAL: an argument or option makes no sense */
    PERCH_SYNTAX,          /* -EINVAL: text does not parse */
    PERCH_NOT_FOUND,       /* -ENOENT: no such event, field, function or feature */
    PERCH_NOT_A_RECORDING, /* -ENOEXEC: empty, or some other kind of file */
    PERCH_DAMAGED,         /* -EBADMSG: bytes contradict their format */
    PERCH_TOO_LARGE,       /* -E2BIG: past a documented limit */
    PERCH_UNSUPPORTED,     /* -EOPNOTSUPP: this kernel, CPU or version of perch lacks it */
    PERCH_NOT_PERMITTED,   /* -EACCES: the kernel refused */
    PERCH_NO_SAMPLES,      /* -ENODATA: nothing to show */
    PERCH_CONFLICT,        /* -EEXIST: there may be only one, and there is one already */
    PERCH_CANCELLED,       /* -ECANCELED: the listener asked for it */
} perch_reason;

typedef struct perch_error {
    int code; /* the negative errno that the call returned */
    perch_reason reason;
    char message[1016]; /* for people: the place, the cause and the remedy; no control codes */
} perch_error;          /* its layout is final */

/* Hears what does not stop a call. Its functions run on the calling thread, and may be NULL. It
 * must outlive any handle that it is given to. */
typedef struct perch_listener {
    size_t size;
    void *context;
    /* A warning or remark: one line without control codes, lent for the call. */
    void (*note)(void *context, const char *message);
    /* Called often during long work. `total` is 0 when it is not known. */
    void (*progress)(void *context, const char *activity, uint64_t done, uint64_t total);
    /* Asked about as often while a recording is read. True makes the call fail, with
     * PERCH_CANCELLED. To cancel from another thread or a signal handler, have it test a flag. */
    bool (*is_cancelled)(void *context);
} perch_listener;

typedef enum perch_byte_order {
    PERCH_HOST_ENDIAN,
    PERCH_LITTLE_ENDIAN,
    PERCH_BIG_ENDIAN,
} perch_byte_order;

/* The identity of a binary. Its layout is final. A size of 0 means that it is not known. */
typedef struct perch_build_id {
    uint8_t size;
    uint8_t bytes[20]; /* zero past `size` */
} perch_build_id;

enum { PERCH_BUILD_ID_TEXT_SIZE = 41 };

/* Writes the id as lower-case hex digits, and returns `text`. */
PERCH_API char *perch_build_id_format(const perch_build_id *id,
                                      char text[PERCH_BUILD_ID_TEXT_SIZE]);

/* Reads hex digits. Those past the fortieth are dropped, as perf does. */
PERCH_API int perch_build_id_parse(const char *text, perch_build_id *id, perch_error *error);

/* Old recorders store every id as 20 bytes. Padding extends an id to that size, and trimming takes
 * off trailing groups of four zero bytes. */
PERCH_API void perch_build_id_pad(perch_build_id *id);
PERCH_API void perch_build_id_trim(perch_build_id *id);

/* Compares ids regardless of padding. */
PERCH_API bool perch_build_id_equal(const perch_build_id *a, const perch_build_id *b);

/* A static string such as "damaged". */
PERCH_API const char *perch_reason_name(perch_reason reason);

/* The library's version, a static string such as "1.2.3". */
PERCH_API const char *perch_version(void);

PERCH_END_DECLS

#endif

#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

static const struct {
    const char *name;
    int code;
} reasons[] = {
    [PERCH_OK] = {"ok", 0},
    [PERCH_SYSTEM] = {"system", EIO},
    [PERCH_NO_MEMORY] = {"no memory", ENOMEM},
    [PERCH_INVALID] = {"invalid", EINVAL},
    [PERCH_SYNTAX] = {"syntax", EINVAL},
    [PERCH_NOT_FOUND] = {"not found", ENOENT},
    [PERCH_NOT_A_RECORDING] = {"not a recording", ENOEXEC},
    [PERCH_DAMAGED] = {"damaged", EBADMSG},
    [PERCH_TOO_LARGE] = {"too large", E2BIG},
    [PERCH_UNSUPPORTED] = {"unsupported", EOPNOTSUPP},
    [PERCH_NOT_PERMITTED] = {"not permitted", EACCES},
    [PERCH_NO_SAMPLES] = {"no samples", ENODATA},
    [PERCH_CONFLICT] = {"conflict", EEXIST},
    [PERCH_CANCELLED] = {"cancelled", ECANCELED},
};

const char *perch_reason_name(perch_reason reason) {
    return (size_t)reason < COUNT_OF(reasons) ? reasons[reason].name : "unknown";
}

/* Messages quote names from recordings and end up on terminals. The cause keeps its line breaks,
 * because it may point at a column. */
static void compose(perch_error *error, const char *format, va_list arguments, const char *cause) {
    char *message = error->message;
    size_t length = (size_t)vsnprintf(message, sizeof error->message, format, arguments);
    text_make_printable(message, "");
    if (cause && length < sizeof error->message)
        snprintf(message + length, sizeof error->message - length, ": %s", cause);
    text_make_printable(message, "\n");
}

int fail(perch_error *error, perch_reason reason, const char *format, ...) {
    if (error) {
        va_list arguments;
        va_start(arguments, format);
        compose(error, format, arguments, NULL);
        va_end(arguments);
        error->code = -reasons[reason].code;
        error->reason = reason;
    }
    return -reasons[reason].code;
}

int fail_errno(perch_error *error, int code, const char *format, ...) {
    code = code ? abs(code) : EIO;
    if (error) {
        char buffer[128];
        va_list arguments;
        va_start(arguments, format);
        compose(error, format, arguments, strerror_r(code, buffer, sizeof buffer));
        va_end(arguments);
        error->code = -code;
        error->reason = code == ENOMEM ? PERCH_NO_MEMORY : PERCH_SYSTEM;
    }
    return -code;
}

int fail_memory(perch_error *error) {
    return fail(error, PERCH_NO_MEMORY, "out of memory");
}

int fail_within(perch_error *error, int status, const char *format, ...) {
    if (error) {
        const perch_error cause = *error;
        va_list arguments;
        va_start(arguments, format);
        compose(error, format, arguments, cause.message);
        va_end(arguments);
    }
    return status;
}

void notify(const perch_listener *listener, const char *format, ...) {
    if (!listener || !listener->note)
        return;
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    text_make_printable(message, "");
    listener->note(listener->context, message);
}

void notify_progress(const perch_listener *listener, const char *activity, uint64_t done,
                     uint64_t total) {
    if (listener && listener->progress)
        listener->progress(listener->context, activity, done, total);
}

int check_cancelled(const perch_listener *listener, perch_error *error) {
    bool can_cancel = listener && listener->size > offsetof(perch_listener, is_cancelled) &&
                      listener->is_cancelled;
    return can_cancel && listener->is_cancelled(listener->context)
               ? fail(error, PERCH_CANCELLED, "cancelled")
               : 0;
}

int load_sized(void *ours, size_t our_size, const void *theirs, perch_error *error) {
    memset(ours, 0, our_size);
    if (theirs) {
        size_t size;
        memcpy(&size, theirs, sizeof size);
        if (size < sizeof size)
            return fail(error, PERCH_INVALID, "the options' `size` is not set");
        for (size_t i = our_size; i < size; i++)
            if (((const uint8_t *)theirs)[i])
                return fail(error, PERCH_UNSUPPORTED, "an option needs a newer libperch than %s",
                            perch_version());
        memcpy(ours, theirs, MIN(size, our_size));
    }
    memcpy(ours, &our_size, sizeof our_size);
    return 0;
}

/* Reporting failures and warnings. Each fail function returns the negative errno to pass on. */
#pragma once

#include <perch/common.h>

#include "base/macros.h"

int fail(perch_error *error, perch_reason reason, const char *format, ...) PRINTF_LIKE(3);

/* `code` is an errno of either sign. Its description follows the text, after a colon. */
int fail_errno(perch_error *error, int code, const char *format, ...) PRINTF_LIKE(3);

int fail_memory(perch_error *error);

/* Puts a place, such as a file's name, and a colon before the message of a failure from below. */
int fail_within(perch_error *error, int status, const char *format, ...) PRINTF_LIKE(3);

/* Both accept a NULL listener. */
void notify(const perch_listener *listener, const char *format, ...) PRINTF_LIKE(2);
void notify_progress(const perch_listener *listener, const char *activity, uint64_t done,
                     uint64_t total);

/* Fails with PERCH_CANCELLED if the listener, which may be NULL, asks for that. */
int check_cancelled(const perch_listener *listener, perch_error *error);

/* Copies a caller's size-prefixed struct, which may be NULL, older or newer, into one of ours. */
#define load_options(ours, theirs, error) load_sized(ours, sizeof *(ours), theirs, error)
int load_sized(void *ours, size_t our_size, const void *theirs, perch_error *error);

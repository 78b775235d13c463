/* Where commands for a running capture come from: lines of text on a descriptor. */
#pragma once

#include <perch/capture.h>

/* Besides the values of perch_request. */
enum { COMMAND_NOTHING = PERCH_REQUEST_STOP + 1 };

struct channel {
    int command_fd, answer_fd; /* or -1 */
};

#define NO_CHANNEL ((struct channel){-1, -1})

/* `text` is perch_capture_options.control. The caller closes it even after a failure. */
int channel_open(struct channel *channel, const char *text, perch_error *error);
void channel_close(struct channel *channel);

/* Gives the next whole command, or returns false when none is waiting. */
bool channel_next(struct channel *channel, int *command);

/* Says that the last command is done. It may be called from any thread. */
void channel_answer(const struct channel *channel);

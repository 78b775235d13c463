#include "capture/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

enum { MAX_COMMAND_LENGTH = 64 };

/* Holding both ends means that opening never waits, and that no writer's leaving ends it. */
static int open_fifo(struct span name, int *fd, perch_error *error) {
    AUTO_FREE char *path = strndup(name.start, name.length);
    if (!path)
        return fail_memory(error);
    struct stat file;
    if ((mkfifo(path, S_IRUSR | S_IWUSR) < 0 && errno != EEXIST) || stat(path, &file) < 0)
        return fail_errno(error, errno, "cannot make the FIFO %s", path);
    if (!S_ISFIFO(file.st_mode))
        return fail(error, PERCH_INVALID, "%s is not a FIFO; name another path", path);
    *fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    return *fd < 0 ? fail_errno(error, errno, "cannot open %s", path) : 0;
}

static int copy_descriptor(struct span name, int *fd, perch_error *error) {
    uint64_t number;
    if (span_to_number(name, &number) && number <= INT_MAX)
        *fd = fcntl((int)number, F_DUPFD_CLOEXEC, 0);
    if (*fd < 0)
        return fail(error, PERCH_INVALID, "'%.*s' is not an open descriptor", (int)name.length,
                    name.start);
    return 0;
}

int channel_open(struct channel *channel, const char *text, perch_error *error) {
    bool is_fifo = text_starts_with(text, "fifo:");
    const char *list = is_fifo || text_starts_with(text, "fd:") ? strchr(text, ':') + 1 : NULL;
    struct span name;
    if (!text_next_item(&list, ',', &name))
        return fail(error, PERCH_SYNTAX,
                    "'%s' is not a control channel; write fifo:PATH[,ACK_PATH] or fd:N[,ACK_N]",
                    text);
    int (*open_end)(struct span, int *, perch_error *) = is_fifo ? open_fifo : copy_descriptor;
    int status = open_end(name, &channel->command_fd, error);
    if (status == 0 && text_next_item(&list, ',', &name))
        status = open_end(name, &channel->answer_fd, error);
    return status;
}

void channel_close(struct channel *channel) {
    close_descriptor(&channel->command_fd);
    close_descriptor(&channel->answer_fd);
}

static int command_of(const char *line) {
    static const char *const words[] = {
        [PERCH_REQUEST_ENABLE] = "enable",
        [PERCH_REQUEST_DISABLE] = "disable",
        [PERCH_REQUEST_SNAPSHOT] = "snapshot",
        [PERCH_REQUEST_STOP] = "stop",
    };
    struct span word;
    if (text_next_item(&line, ' ', &word))
        for (int command = 0; command < COMMAND_NOTHING; command++)
            if (span_equals(word, words[command]))
                return command;
    return COMMAND_NOTHING;
}

static bool is_ready(int fd, short events) {
    return fd >= 0 && poll(&(struct pollfd){fd, events}, 1, 0) > 0;
}

/* As with perf, a command is written in one piece, and needs no line break after it. */
bool channel_next(struct channel *channel, int *command) {
    char line[MAX_COMMAND_LENGTH + 1];
    size_t length = 0;
    while (length < MAX_COMMAND_LENGTH && is_ready(channel->command_fd, POLLIN)) {
        char c = 0;
        if (read(channel->command_fd, &c, 1) <= 0) {
            close(channel->command_fd);
            channel->command_fd = -1;
        }
        if (c && c != '\n' && c != '\r')
            line[length++] = c;
        else if (length)
            break;
    }
    line[length] = 0;
    *command = command_of(line);
    return length > 0;
}

void channel_answer(const struct channel *channel) {
    static const char answer[] = "ack\n"; /* perf's clients expect the NUL as well */
    if (is_ready(channel->answer_fd, POLLOUT))
        file_write_all(channel->answer_fd, answer, sizeof answer);
}

#include "sampler/ptrace/interrupted_call.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "proc/proc.h"

enum { MAX_TRANSFER_BYTES = 0x7ffff000, PATH_BYTES = 64 };
enum { IO_EVENT_BYTES = 32, URING_WAITS = 1 << 0, URING_MAY_TIME_OUT = 1 << 3 };
/* The words of a struct msghdr, which are as wide as a pointer; and of a struct mmsghdr. */
enum {
    MESSAGE_NAME,
    MESSAGE_NAME_LENGTH,
    MESSAGE_VECTOR,
    MESSAGE_COUNT,
    MESSAGE_CONTROL,
    MESSAGE_CONTROL_LENGTH,
    MESSAGE_FLAGS,
    MESSAGE_WORDS,
    MESSAGE_ENTRY_WORDS,
};

enum file_kind {
    FILE_OTHER = 0, /* or one that does not block, whose user expects short transfers */
    FILE_REGULAR = 1 << 0,
    FILE_GENERATOR = 1 << 1, /* /dev/zero, /dev/urandom and their like */
    FILE_PIPE = 1 << 2,
    FILE_STREAM = 1 << 3,
    FILE_DATAGRAMS = 1 << 4,
    FILE_TERMINAL = 1 << 5,
    FILE_WRITTEN_WHOLE = FILE_GENERATOR | FILE_PIPE | FILE_STREAM | FILE_TERMINAL,
    FILE_COPIED_WHOLE = FILE_REGULAR | FILE_GENERATOR | FILE_STREAM | FILE_TERMINAL,
};

/* How a call names what it transfers: by the argument `data`, and a count in the next one. */
enum layout {
    LAYOUT_BUFFER,
    LAYOUT_VECTOR,
    LAYOUT_MESSAGE,
    LAYOUT_MESSAGES,
    LAYOUT_COUNT,
    LAYOUT_EVENTS,      /* the least and the most, then the array */
    LAYOUT_SUBMISSIONS, /* how many to submit, then how many completions to wait for */
};

/* The calls that a signal cuts short, on the kinds of file where nothing else does but an error or
 * the end of the input. */
static const struct transfer {
    long number;
    enum layout layout;
    unsigned data;
    unsigned fd;
    unsigned files; /* 0 if it has none */
    unsigned flags; /* the argument with MSG_ flags, or 0 */
    bool receives;
} transfers[] = {
    {SYS_read, LAYOUT_BUFFER, 1, 0, FILE_GENERATOR},
    {SYS_pread64, LAYOUT_BUFFER, 1, 0, FILE_GENERATOR},
    {SYS_readv, LAYOUT_VECTOR, 1, 0, FILE_GENERATOR},
    {SYS_preadv, LAYOUT_VECTOR, 1, 0, FILE_GENERATOR},
    {SYS_preadv2, LAYOUT_VECTOR, 1, 0, FILE_GENERATOR},
    {SYS_getrandom, LAYOUT_BUFFER, 0},
    {SYS_write, LAYOUT_BUFFER, 1, 0, FILE_WRITTEN_WHOLE},
    {SYS_pwrite64, LAYOUT_BUFFER, 1, 0, FILE_GENERATOR},
    {SYS_writev, LAYOUT_VECTOR, 1, 0, FILE_WRITTEN_WHOLE},
    {SYS_pwritev, LAYOUT_VECTOR, 1, 0, FILE_GENERATOR},
    {SYS_pwritev2, LAYOUT_VECTOR, 1, 0, FILE_WRITTEN_WHOLE},
    {SYS_sendto, LAYOUT_BUFFER, 1, 0, FILE_STREAM, 3},
    {SYS_sendmsg, LAYOUT_MESSAGE, 1, 0, FILE_STREAM, 2},
    {SYS_sendmmsg, LAYOUT_MESSAGES, 1, 0, FILE_DATAGRAMS, 3},
    {SYS_recvfrom, LAYOUT_BUFFER, 1, 0, FILE_STREAM, 3, true},
    {SYS_recvmsg, LAYOUT_MESSAGE, 1, 0, FILE_STREAM, 2, true},
    {SYS_sendfile, LAYOUT_COUNT, 2, 0, FILE_COPIED_WHOLE},
    {SYS_splice, LAYOUT_COUNT, 3, 2, FILE_COPIED_WHOLE},
    {SYS_copy_file_range, LAYOUT_COUNT, 3, 2, FILE_REGULAR},
    {SYS_io_getevents, LAYOUT_EVENTS, 1},
    {SYS_io_pgetevents, LAYOUT_EVENTS, 1},
    {SYS_io_uring_enter, LAYOUT_SUBMISSIONS, 1},
};

/* What is left of a call. */
struct remainder {
    const struct stopped_thread *thread;
    size_t word_bytes;
    uint64_t done;
    struct system_call call;
    struct buffer scratch;
};

static char *read_fdinfo(pid_t tid, int fd)
{
    char name[PATH_BYTES];
    snprintf(name, sizeof name, "fdinfo/%d", fd);
    return proc_read(tid, name);
}

static bool is_blocking(pid_t tid, int fd)
{
    char *text = read_fdinfo(tid, fd);
    bool blocking = text && !(strtoul(proc_status_field(text, "flags"), NULL, 8) & O_NONBLOCK);
    free(text);
    return blocking;
}

/* Before Linux 5.15 every kind of Unix socket has the same protocol name. */
static bool is_listed_as_stream(pid_t tid, ino_t inode)
{
    char *table = proc_read(tid, "net/unix");
    bool stream = false;
    for (char *rest = table, *line; (line = strsep(&rest, "\n"));) {
        /* The columns: address, references, protocol, flags, type, state and inode. */
        uint64_t columns[5] = {0};
        line = strchr(line, ':');
        for (size_t i = 0; line && i < COUNT_OF(columns); i++)
            columns[i] = strtoull(line + !i, &line, 16);
        stream |= line && strtoull(line, NULL, 10) == inode && columns[3] == SOCK_STREAM;
    }
    free(table);
    return stream;
}

static enum file_kind socket_kind(pid_t tid, const char *path, ino_t inode)
{
    char protocol[32] = "";
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    bool stream = strstr(protocol, "TCP") || strcmp(protocol, "UNIX-STREAM") == 0 ||
                  (strcmp(protocol, "UNIX") == 0 && is_listed_as_stream(tid, inode));
    return stream ? FILE_STREAM : FILE_DATAGRAMS;
}

/* null, zero, full, random and urandom. */
static bool is_generator(dev_t device)
{
    unsigned number = minor(device);
    return major(device) == 1 && (number == 3 || number == 5 || (number >= 7 && number <= 9));
}

/* Consoles and serial lines, /dev/tty and the master of a pseudoterminal, and its slaves. */
static bool is_terminal(dev_t device)
{
    return major(device) == 4 || major(device) == 5 || major(device) == 136;
}

static enum file_kind file_kind(pid_t tid, int fd)
{
    char path[PATH_BYTES];
    struct stat file;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, fd);
    if (stat(path, &file) != 0)
        return FILE_OTHER;
    if (S_ISREG(file.st_mode) || S_ISBLK(file.st_mode))
        return FILE_REGULAR;
    if (S_ISCHR(file.st_mode) && is_generator(file.st_rdev))
        return FILE_GENERATOR;
    if (!is_blocking(tid, fd))
        return FILE_OTHER;
    if (S_ISSOCK(file.st_mode))
        return socket_kind(tid, path, file.st_ino);
    if (S_ISFIFO(file.st_mode))
        return FILE_PIPE;
    return S_ISCHR(file.st_mode) && is_terminal(file.st_rdev) ? FILE_TERMINAL : FILE_OTHER;
}

static uint64_t status_mask(const char *status, const char *key)
{
    return strtoull(proc_status_field(status, key), NULL, 16);
}

/* A program may rely on a signal of its own to end a call. */
static bool handler_is_due(pid_t tid, int signal)
{
    char *status = proc_read(tid, "status");
    if (!status)
        return false;
    uint64_t pending = status_mask(status, "SigPnd") | status_mask(status, "ShdPnd") |
                       (signal ? UINT64_C(1) << (signal - 1) : 0);
    bool due = pending & ~status_mask(status, "SigBlk") & status_mask(status, "SigCgt");
    free(status);
    return due;
}

static uint64_t word_at(const struct remainder *rest, size_t index)
{
    uint64_t word = 0;
    memcpy(&word, rest->scratch.items + index * rest->word_bytes, rest->word_bytes);
    return word;
}

static void set_word(struct remainder *rest, size_t index, uint64_t word)
{
    memcpy(rest->scratch.items + index * rest->word_bytes, &word, rest->word_bytes);
}

static bool copy_words(struct remainder *rest, uint64_t address, size_t count)
{
    size_t length = count * rest->word_bytes, at = rest->scratch.count;
    array_reserve(&rest->scratch, at + length);
    rest->scratch.count += length;
    return proc_read_memory(rest->thread->tid, address, rest->scratch.items + at, length) == length;
}

/* Appends a copy of an array of iovecs to the scratch, without the bytes that are done. Returns
 * whether any are left. */
static bool copy_vector(struct remainder *rest, uint64_t address, uint64_t count)
{
    size_t first = rest->scratch.count / rest->word_bytes;
    if (!count || count > IOV_MAX || !copy_words(rest, address, 2 * count))
        return false;
    uint64_t skipped = 0, total = 0;
    for (size_t at = first; at < first + 2 * count; at += 2) {
        uint64_t length = MIN(word_at(rest, at + 1), MAX_TRANSFER_BYTES - total);
        uint64_t skip = MIN(length, rest->done - skipped);
        set_word(rest, at, word_at(rest, at) + skip);
        set_word(rest, at + 1, length - skip);
        skipped += skip;
        total += length;
    }
    return total > rest->done;
}

/* Control data went with the first part. The room that a receiver had for more is overwritten. */
static bool copy_message(struct remainder *rest, uint64_t *address, bool receives)
{
    if (!copy_words(rest, *address, MESSAGE_WORDS) ||
        (receives && word_at(rest, MESSAGE_CONTROL)) ||
        !copy_vector(rest, word_at(rest, MESSAGE_VECTOR), word_at(rest, MESSAGE_COUNT)))
        return false;
    *address = stopped_thread_scratch(rest->thread, rest->scratch.count);
    set_word(rest, MESSAGE_VECTOR, *address + MESSAGE_WORDS * rest->word_bytes);
    set_word(rest, MESSAGE_CONTROL, 0);
    set_word(rest, MESSAGE_CONTROL_LENGTH, 0);
    return true;
}

/* Takes what is done off the arguments. False if nothing is left. */
static bool advance(struct remainder *rest, const struct transfer *transfer)
{
    uint64_t *data = &rest->call.arguments[transfer->data], *count = data + 1;
    uint64_t wanted = MIN(*count, MAX_TRANSFER_BYTES);
    switch (transfer->layout) {
    case LAYOUT_MESSAGE:
        return copy_message(rest, data, transfer->receives);
    case LAYOUT_VECTOR:
        if (!copy_vector(rest, *data, *count))
            return false;
        *data = stopped_thread_scratch(rest->thread, rest->scratch.count);
        return true;
    case LAYOUT_EVENTS:
        if (data[0] <= rest->done || data[3] /* a timeout */)
            return false;
        data[0] -= rest->done;
        data[1] -= rest->done;
        data[2] += rest->done * IO_EVENT_BYTES;
        return true;
    case LAYOUT_SUBMISSIONS:
        /* The result does not tell whether the wait was cut, but one for a single completion can
         * be repeated: it returns at once if that has come. */
        wanted = (uint32_t)*data;
        *data = 0;
        return wanted == rest->done && (uint32_t)*count == 1 &&
               (data[2] & (URING_WAITS | URING_MAY_TIME_OUT)) == URING_WAITS;
    case LAYOUT_MESSAGES:
        wanted = MIN((uint32_t)*count, IOV_MAX);
        *data += rest->done * MESSAGE_ENTRY_WORDS * rest->word_bytes;
        break;
    case LAYOUT_BUFFER:
        *data += rest->done;
        break;
    case LAYOUT_COUNT:
        break;
    }
    *count = wanted - rest->done;
    return wanted > rest->done;
}

static bool waits_for_all(uint64_t flags)
{
    return (flags & (MSG_WAITALL | MSG_DONTWAIT | MSG_OOB | MSG_ERRQUEUE)) == MSG_WAITALL;
}

/* False if the flags allow a short result, or if nothing was consumed. */
static bool adapt_flags(struct remainder *rest, const struct transfer *transfer)
{
    /* splice ends when its pipe is empty, and must not wait for more. */
    if (transfer->number == SYS_splice)
        rest->call.arguments[5] |= SPLICE_F_NONBLOCK;
    if (!transfer->flags)
        return true;
    uint64_t *flags = &rest->call.arguments[transfer->flags];
    if (transfer->receives)
        return waits_for_all(*flags) && !(*flags & MSG_PEEK);
    /* A send that has sent something raises no SIGPIPE. */
    *flags = (*flags | MSG_NOSIGNAL) & ~(uint64_t)MSG_FASTOPEN;
    return !(*flags & MSG_DONTWAIT);
}

static struct call_repair make_call(const struct stopped_thread *thread,
                                    const struct system_call *call, const void *scratch,
                                    size_t scratch_bytes)
{
    uint64_t wait_pc = stopped_thread_continue_with(thread, call, scratch, scratch_bytes);
    return (struct call_repair){!wait_pc, call->number == SYS_execve, wait_pc};
}

static struct call_repair finish_transfer(const struct stopped_thread *thread,
                                          const struct transfer *transfer, int signal)
{
    struct remainder rest = {thread, thread->registers.narrow ? 4 : 8,
                             (uint64_t)(thread->earlier + thread->result), thread->call};
    struct call_repair repair = {0};
    if (adapt_flags(&rest, transfer) && advance(&rest, transfer) &&
        (!transfer->files ||
         file_kind(thread->tid, (int)thread->call.arguments[transfer->fd]) & transfer->files) &&
        !handler_is_due(thread->tid, signal))
        repair = make_call(thread, &rest.call, rest.scratch.items, rest.scratch.count);
    buffer_free(&rest.scratch);
    return repair;
}

static unsigned long effective_id(const char *status, const char *key)
{
    char *after_real;
    strtoul(proc_status_field(status, key), &after_real, 10);
    return strtoul(after_real, NULL, 10);
}

static bool lacks_privileges(pid_t tid, const char *path, const struct stat *file)
{
    bool capabilities = getxattr(path, "security.capability", NULL, 0) > 0;
    if (!capabilities && !(file->st_mode & (S_ISUID | S_ISGID)))
        return false;
    char *status = proc_read(tid, "status");
    bool lacks = status && *proc_status_field(status, "NoNewPrivs") != '1' &&
                 ((file->st_mode & S_ISUID && effective_id(status, "Uid") != file->st_uid) ||
                  (file->st_mode & S_ISGID && effective_id(status, "Gid") != file->st_gid) ||
                  (capabilities && !status_mask(status, "CapPrm")));
    free(status);
    return lacks;
}

/* The name by which the program was run, if that is no script and still leads to it; or 0. */
static uint64_t name_of_program(pid_t tid, size_t word_bytes, const struct stat *program)
{
    char name[PATH_MAX] = "";
    uint64_t address = proc_auxiliary_value(tid, AT_EXECFN, word_bytes);
    proc_read_memory(tid, address, name, sizeof name - 1);
    char *path = memory_format("/proc/%d/%s/%s", tid, *name == '/' ? "root" : "cwd", name);
    struct stat file;
    bool same = stat(path, &file) == 0 && file_is_same(&file, program);
    free(path);
    return same ? address : 0;
}

/* The new program has yet to run, and its arguments and environment lie on its stack. */
static struct call_repair repeat_exec(const struct stopped_thread *thread)
{
    static const char own_program[] = "/proc/self/exe";
    char path[PATH_BYTES];
    struct stat file;
    snprintf(path, sizeof path, "/proc/%d/exe", thread->tid);
    if (stat(path, &file) != 0 || !lacks_privileges(thread->tid, path, &file))
        return (struct call_repair){0};
    uint64_t word_bytes = thread->registers.narrow ? 4 : 8;
    uint64_t sp = thread->registers.values[REGISTER_SP], count = 0;
    proc_read_memory(thread->tid, sp, &count, word_bytes);
    uint64_t name = name_of_program(thread->tid, word_bytes, &file);
    struct system_call call = {SYS_execve,
                               {name ? name : stopped_thread_scratch(thread, sizeof own_program),
                                sp + word_bytes, sp + (count + 2) * word_bytes}};
    return make_call(thread, &call, own_program, sizeof own_program);
}

struct call_repair interrupted_call_repair(const struct stopped_thread *thread, int signal)
{
    long number = thread->call.number;
    if (!thread->in_system_call || !thread->registers.known)
        return (struct call_repair){0};
    /* Most waits restart by themselves. Those that signal(7) lists as failing after a stop, such as
     * epoll_wait, do not. They had done nothing yet, apart from close. */
    if (thread->result == -EINTR && number != SYS_close)
        stopped_thread_restart(thread);
    if (thread->result == 0 && !thread->stub_frame &&
        (number == SYS_execve || number == SYS_execveat))
        return repeat_exec(thread);
    for (size_t i = 0; thread->result > 0 && i < COUNT_OF(transfers); i++)
        if (transfers[i].number == number)
            return finish_transfer(thread, &transfers[i], signal);
    return (struct call_repair){0};
}

static bool terminal_waits_for_several(const char *path)
{
    struct termios modes;
    int fd = open(path, O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool several = tcgetattr(fd, &modes) == 0 && !(modes.c_lflag & ICANON) && modes.c_cc[VMIN] > 1;
    close(fd);
    return several;
}

/* What a driver does about a signal is its own affair, so only those known to return whatever is
 * there pass. The name comes first, since stat would hang on a dead NFS server. */
static bool device_may_wait_for_more(pid_t tid, int fd)
{
    char path[PATH_BYTES], start[sizeof "/dev/"] = "";
    struct stat file;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, fd);
    if (readlink(path, start, sizeof start - 1) < 0 || strcmp(start, "/dev/") != 0 ||
        stat(path, &file) != 0 || !S_ISCHR(file.st_mode) || is_generator(file.st_rdev))
        return false;
    dev_t device = file.st_rdev;
    dev_t master = makedev(5, 2), tun = makedev(10, 200), fuse = makedev(10, 229);
    if (device == master || device == tun || device == fuse || !is_blocking(tid, fd))
        return false;
    /* Opening a serial line would raise its control signals. */
    bool serial = major(device) == 4 && minor(device) >= 64;
    return !is_terminal(device) || serial || terminal_waits_for_several(path);
}

static bool receives_control_data(pid_t tid, uint64_t message, size_t word_bytes)
{
    uint64_t control = 0;
    proc_read_memory(tid, message + MESSAGE_CONTROL * word_bytes, &control, word_bytes);
    return control;
}

/* A kernel that does not show the queue is taken to have none. */
static uint32_t ready_completions(pid_t tid, int fd)
{
    char *text = read_fdinfo(tid, fd);
    uint32_t count = text ? (uint32_t)(strtoul(proc_status_field(text, "CqTail"), NULL, 10) -
                                       strtoul(proc_status_field(text, "CqHead"), NULL, 10))
                          : 0;
    free(text);
    return count;
}

bool interrupted_call_is_beyond_repair(pid_t tid, const struct system_call *call, bool narrow)
{
    const uint64_t *arguments = call->arguments;
    int fd = (int)arguments[0];
    uint32_t count = (uint32_t)arguments[2];
    switch (call->number) {
    case SYS_read:
        return count > 1 && device_may_wait_for_more(tid, fd);
    case SYS_readv:
        return device_may_wait_for_more(tid, fd);
    case SYS_recvmmsg: /* which leaves the interruption behind as the socket's error */
        return count > 1 && !(arguments[3] & (MSG_WAITFORONE | MSG_DONTWAIT)) &&
               is_blocking(tid, fd);
    case SYS_sendmmsg: /* which may stop within a message */
        return !(arguments[3] & MSG_DONTWAIT) && file_kind(tid, fd) == FILE_STREAM;
    case SYS_recvfrom:
        return waits_for_all(arguments[3]) && arguments[3] & MSG_PEEK &&
               file_kind(tid, fd) == FILE_STREAM;
    case SYS_recvmsg:
        return waits_for_all(arguments[2]) &&
               (arguments[2] & MSG_PEEK ||
                receives_control_data(tid, arguments[1], narrow ? 4 : 8)) &&
               file_kind(tid, fd) == FILE_STREAM;
    case SYS_io_getevents: /* a short result may be the timeout's doing, as in the next */
    case SYS_io_pgetevents:
        return arguments[1] > 1 && arguments[4];
    case SYS_io_uring_enter:
        return arguments[3] & URING_WAITS &&
               (count > 1 || ((uint32_t)arguments[1] && arguments[3] & URING_MAY_TIME_OUT)) &&
               ready_completions(tid, fd) < count;
    default:
        return false;
    }
}

#include "proc/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "proc/process_tree.h"

enum { MAX_FILE_BYTES = 256 << 20, PATH_BYTES = 96 };

int proc_open(int32_t id, const char *name, int flags)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "/proc/%d/%s", id, name);
    return open(path, flags | O_CLOEXEC);
}

int proc_open_thread(struct thread_id thread, const char *name)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", thread.pid, thread.tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

char *proc_read(int32_t id, const char *name)
{
    int fd = proc_open(id, name, O_RDONLY);
    if (fd < 0)
        return NULL;
    struct buffer text = {0};
    bool whole = file_read_all(fd, MAX_FILE_BYTES, &text);
    int code = errno;
    close(fd);
    if (whole)
        return buffer_take(&text);
    buffer_free(&text);
    errno = code;
    return NULL;
}

bool proc_reread(int fd, char *text, size_t size)
{
    ssize_t length = pread(fd, text, size - 1, 0);
    text[length > 0 ? length : 0] = '\0';
    return length >= 0;
}

bool proc_read_and_close(int fd, char *text, size_t size)
{
    if (fd < 0)
        return false;
    bool read = proc_reread(fd, text, size);
    close(fd);
    return read;
}

const char *proc_status_field(const char *status, const char *key)
{
    size_t length = strlen(key);
    for (const char *line = status; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, key, length) == 0 && line[length] == ':')
            return line + length + 1 + strspn(line + length + 1, " \t");
    }
    return "";
}

unsigned long proc_status_last(const char *status, const char *key, unsigned long otherwise)
{
    const char *field = proc_status_field(status, key);
    for (char *end; *field >= '0' && *field <= '9'; field = end + strspn(end, " \t"))
        otherwise = strtoul(field, &end, 10);
    return otherwise;
}

const char *proc_stat_field(const char *stat, unsigned number)
{
    /* The second field is the name, in parentheses, and may hold anything. */
    const char *field = strrchr(stat, ')');
    for (unsigned at = 2; field && at < number; at++) {
        field = strchr(field, ' ');
        if (field)
            field++;
    }
    return field ? field : "";
}

int64_t proc_stat_cpu_ns(const char *stat, unsigned number)
{
    int64_t ticks = strtoll(proc_stat_field(stat, number), NULL, 10) +
                    strtoll(proc_stat_field(stat, number + 1), NULL, 10);
    return ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
}

struct proc_schedule proc_schedule_parse(const char *text)
{
    struct proc_schedule schedule;
    char *next;
    schedule.cpu_ns = strtoll(text, &next, 10);
    schedule.waiting_ns = strtoll(next, &next, 10);
    schedule.runs = strtoull(next, NULL, 10);
    return schedule;
}

struct proc_schedule proc_schedule_read(struct thread_id thread)
{
    char text[96];
    bool is_read = proc_read_and_close(proc_open_thread(thread, "schedstat"), text, sizeof text);
    return proc_schedule_parse(is_read ? text : "");
}

long proc_setting(const char *name, long otherwise)
{
    char path[PATH_BYTES], text[32];
    snprintf(path, sizeof path, "/proc/sys/%s", name);
    bool read = proc_read_and_close(open(path, O_RDONLY | O_CLOEXEC), text, sizeof text);
    return read ? strtol(text, NULL, 10) : otherwise;
}

static bool has_memory(int32_t id)
{
    char path[PATH_BYTES], first;
    snprintf(path, sizeof path, "/proc/%d/exe", id);
    return readlink(path, &first, 1) > 0 || (errno != ENOENT && errno != ESRCH);
}

int32_t proc_living_thread(int32_t pid)
{
    if (has_memory(pid))
        return pid;
    struct pid_list threads = {0};
    int32_t living = 0;
    process_tree_threads(pid, &threads);
    for (size_t i = 0; i < threads.count && !living; i++)
        if (threads.items[i] != pid && has_memory(threads.items[i]))
            living = threads.items[i];
    array_free(&threads);
    return living;
}

int32_t proc_inner_id(int32_t tid)
{
    char *status = proc_read(tid, "status");
    int32_t inner = status ? (int32_t)proc_status_last(status, "NSpid", (unsigned)tid) : 0;
    free(status);
    return inner;
}

uint64_t proc_auxiliary_value(int32_t id, uint64_t type, size_t word_bytes)
{
    uint8_t vector[1024];
    int fd = proc_open(id, "auxv", O_RDONLY);
    if (fd < 0)
        return 0;
    ssize_t length = read(fd, vector, sizeof vector);
    close(fd);
    for (size_t at = 0; (ssize_t)(at + 2 * word_bytes) <= length; at += 2 * word_bytes) {
        uint64_t found = 0, value = 0;
        memcpy(&found, vector + at, word_bytes);
        memcpy(&value, vector + at + word_bytes, word_bytes);
        if (found == type)
            return value;
    }
    return 0;
}

static size_t read_memory_file(int32_t id, uint64_t address, void *out, size_t length)
{
    int fd = proc_open(id, "mem", O_RDONLY);
    if (fd < 0)
        return 0;
    ssize_t copied = pread(fd, out, length, (off_t)address);
    close(fd);
    return copied > 0 ? (size_t)copied : 0;
}

size_t proc_read_memory(int32_t id, uint64_t address, void *out, size_t length)
{
    /* A transfer is promised to stop short only between elements, so each page is one. */
    enum { PAGE_BYTES = 4096, BATCH = 64 };
    size_t done = 0;
    while (done < length) {
        struct iovec remote[BATCH], local = {(char *)out + done, 0};
        unsigned count = 0;
        for (; count < BATCH && done + local.iov_len < length; count++) {
            uint64_t from = address + done + local.iov_len;
            size_t part = MIN(length - done - local.iov_len, PAGE_BYTES - from % PAGE_BYTES);
            remote[count] = (struct iovec){(void *)(uintptr_t)from, part};
            local.iov_len += part;
        }
        ssize_t copied = process_vm_readv(id, &local, 1, remote, count, 0);
        /* Some containers refuse the call, and allow the slower file. */
        if (copied < 0 && (errno == EPERM || errno == ENOSYS))
            return done + read_memory_file(id, address + done, local.iov_base, length - done);
        done += copied > 0 ? (size_t)copied : 0;
        if (copied != (ssize_t)local.iov_len)
            break;
    }
    return done;
}

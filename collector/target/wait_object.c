#include "target/wait_object.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/clock.h"
#include "proc/proc.h"

enum { MOST_POLLED = 4, MOST_REMEMBERED = 4096, MOST_LOOKUPS = 4, LOOKUP_COST_FACTOR = 50 };
/* Looking up peers may take 2% of the collector's time, saved up over this long. */
#define LOOKUP_SAVINGS_NS (2 * NS_PER_SECOND)
#define LOOKUP_RETRY_NS (50 * NS_PER_MS)
#define LONGEST_SCAN_NS (5 * NS_PER_MS)

enum argument_kind {
    ARGUMENT_DESCRIPTOR,
    ARGUMENT_POLL,
    ARGUMENT_SELECT,
    ARGUMENT_EPOLL,
    ARGUMENT_FUTEX,
    ARGUMENT_WAIT4,
    ARGUMENT_WAITID,
};

/* What the first argument is. */
static const struct {
    long number;
    enum argument_kind kind;
} calls[] = {
    {SYS_read},
    {SYS_readv},
    {SYS_pread64},
    {SYS_preadv},
    {SYS_preadv2},
    {SYS_write},
    {SYS_writev},
    {SYS_pwrite64},
    {SYS_pwritev},
    {SYS_pwritev2},
    {SYS_recvfrom},
    {SYS_recvmsg},
    {SYS_recvmmsg},
    {SYS_sendto},
    {SYS_sendmsg},
    {SYS_sendmmsg},
    {SYS_connect},
    {SYS_accept},
    {SYS_accept4},
    {SYS_fsync},
    {SYS_fdatasync},
    {SYS_syncfs},
    {SYS_fallocate},
    {SYS_ftruncate},
    {SYS_sync_file_range},
    {SYS_flock},
    {SYS_fcntl},
    {SYS_ioctl},
    {SYS_getdents64},
    {SYS_ppoll, ARGUMENT_POLL},
    {SYS_pselect6, ARGUMENT_SELECT},
    {SYS_epoll_pwait, ARGUMENT_EPOLL},
    {SYS_futex, ARGUMENT_FUTEX},
    {SYS_wait4, ARGUMENT_WAIT4},
    {SYS_waitid, ARGUMENT_WAITID},
#ifdef SYS_poll
    {SYS_poll, ARGUMENT_POLL},
    {SYS_select, ARGUMENT_SELECT},
    {SYS_epoll_wait, ARGUMENT_EPOLL},
#endif
};

struct object_search {
    struct wait_objects *objects;
    const struct blocked_call *blocked;
    struct wait_record *record;
    uint64_t arguments[SYSCALL_ARGUMENT_COUNT];
    /* Of a pipe or a socket. */
    uint64_t inode;
    bool writes;
    char protocol[32];
};

struct descriptor_list {
    int numbers[MOST_POLLED];
    size_t count; /* may exceed the room */
};

void wait_objects_free(struct wait_objects *objects)
{
    array_free(&objects->ends);
    id_map_free(&objects->end_ids);
    id_map_free(&objects->large_polls);
    id_map_free(&objects->own_ids);
}

static bool read_target(const struct object_search *search, uint64_t address, void *out,
                        size_t length)
{
    return proc_read_memory(search->blocked->thread.tid, address, out, length) == length;
}

static bool read_thread_file(struct thread_id thread, const char *name, char *text, size_t size)
{
    return proc_read_and_close(proc_open_thread(thread, name), text, size);
}

struct descriptor_path {
    char text[64];
};

static struct descriptor_path descriptor_path(const struct object_search *search, int number)
{
    struct descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/fd/%d", search->blocked->thread.tid, number);
    return path;
}

static bool read_link(int folder_fd, const char *path, char *text, size_t size)
{
    ssize_t length = readlinkat(folder_fd, path, text, size - 1);
    text[MAX(length, 0)] = '\0';
    return length > 0;
}

/* The link's own permissions tell how its descriptor was opened. */
static bool link_is_writable(int folder_fd, const char *path)
{
    struct stat status;
    return fstatat(folder_fd, path, &status, AT_SYMLINK_NOFOLLOW) == 0 && status.st_mode & S_IWUSR;
}

/* A file is never given to stat, which would hang where the thread does: on a dead NFS server. */
static void describe_descriptor(struct object_search *search, int number)
{
    struct descriptor_path path = descriptor_path(search, number);
    char *name = search->objects->name;
    if (!read_link(AT_FDCWD, path.text, name, sizeof search->objects->name))
        return;
    search->record->kind = WAIT_ON_FILE;
    if (strncmp(name, "pipe:[", strlen("pipe:[")) == 0) {
        search->record->kind = WAIT_ON_PIPE;
        search->writes = link_is_writable(AT_FDCWD, path.text);
    } else if (strncmp(name, "socket:[", strlen("socket:[")) == 0) {
        search->record->kind = WAIT_ON_SOCKET;
        getxattr(path.text, "system.sockprotoname", search->protocol, sizeof search->protocol - 1);
    }
    if (search->record->kind != WAIT_ON_FILE)
        search->inode = strtoull(strchr(name, '[') + 1, NULL, 10);
}

static void add_descriptor(struct descriptor_list *list, int number)
{
    if (list->count++ < MOST_POLLED)
        list->numbers[list->count - 1] = number;
}

static void list_polled(const struct object_search *search, struct descriptor_list *list)
{
    struct pollfd polled[MOST_POLLED];
    uint32_t count = (uint32_t)search->arguments[1];
    if (count <= MOST_POLLED &&
        read_target(search, search->arguments[0], polled, count * sizeof *polled))
        for (size_t i = 0; i < count; i++)
            if (polled[i].fd >= 0)
                add_descriptor(list, polled[i].fd);
}

static void list_selected(const struct object_search *search, struct descriptor_list *list)
{
    uint8_t sets[2][FD_SETSIZE / 8] = {0};
    uint32_t count = (uint32_t)search->arguments[0];
    if (count > FD_SETSIZE)
        return;
    for (int i = 0; i < 2; i++)
        if (search->arguments[1 + i])
            read_target(search, search->arguments[1 + i], sets[i], (count + 7) / 8);
    for (uint32_t i = 0; i < count; i++)
        if ((sets[0][i / 8] | sets[1][i / 8]) >> i % 8 & 1)
            add_descriptor(list, (int)i);
}

/* Listing an epoll set holds up its users, so one that proved large is not listed again. */
static void list_epolled(const struct object_search *search, struct descriptor_list *list)
{
    struct id_map *large = &search->objects->large_polls;
    uint32_t number = (uint32_t)search->arguments[0];
    uint64_t key = id_map_key((uint32_t)search->blocked->thread.pid, number);
    char name[32], text[1024];
    snprintf(name, sizeof name, "fdinfo/%u", number);
    if (id_map_get(large, key) != NO_ID ||
        !read_thread_file(search->blocked->thread, name, text, sizeof text))
        return;
    for (const char *at = text; (at = strstr(at, "tfd:")); at++)
        add_descriptor(list, (int)strtol(at + strlen("tfd:"), NULL, 10));
    if (large->entries.count >= MOST_REMEMBERED)
        id_map_clear(large);
    if (list->count > MOST_POLLED)
        id_map_put(large, key, 0);
}

/* Beside the socket that it waits for, a thread often polls a few descriptors that can wake it. */
static void describe_polled(struct object_search *search,
                            void (*list_descriptors)(const struct object_search *,
                                                     struct descriptor_list *))
{
    struct descriptor_list list = {0}, sockets = {0};
    list_descriptors(search, &list);
    for (size_t i = 0; list.count > 1 && list.count <= MOST_POLLED && i < list.count; i++) {
        char link[sizeof "socket:"];
        if (read_link(AT_FDCWD, descriptor_path(search, list.numbers[i]).text, link, sizeof link) &&
            strcmp(link, "socket:") == 0)
            add_descriptor(&sockets, list.numbers[i]);
    }
    if (list.count == 1 || sockets.count == 1)
        describe_descriptor(search, list.count == 1 ? list.numbers[0] : sockets.numbers[0]);
}

/* A process in a container knows its threads and children by other ids than we do. */
static bool has_own_ids(const struct object_search *search)
{
    struct id_map *known = &search->objects->own_ids;
    int32_t pid = search->blocked->thread.pid;
    if (known->entries.count >= MOST_REMEMBERED)
        id_map_clear(known);
    if (id_map_get(known, (uint32_t)pid) == NO_ID)
        id_map_put(known, (uint32_t)pid, proc_inner_id(pid) != pid);
    return id_map_get(known, (uint32_t)pid);
}

/* Our id for the other thread of its process that the waiter knows as `tid`, or 0. */
static int32_t find_sibling(const struct object_search *search, uint32_t tid)
{
    struct thread_id thread = search->blocked->thread;
    int32_t found = 0;
    if (tid && has_own_ids(search)) {
        struct pid_list tids = {0};
        process_tree_threads(thread.pid, &tids);
        int64_t stop_ns = clock_monotonic_ns() + LONGEST_SCAN_NS;
        array_each (other, &tids)
            if (!found && clock_monotonic_ns() < stop_ns && (uint32_t)proc_inner_id(*other) == tid)
                found = *other;
        array_free(&tids);
    } else if (tid) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/task/%u", thread.pid, tid);
        found = access(path, F_OK) == 0 ? (int32_t)tid : 0;
    }
    return found == thread.tid ? 0 : found;
}

static int64_t futex_deadline_ns(const struct object_search *search, int operation)
{
    struct timespec timeout;
    if (!search->arguments[3] ||
        !read_target(search, search->arguments[3], &timeout, sizeof timeout) ||
        (uint64_t)timeout.tv_sec > UINT32_MAX || (uint64_t)timeout.tv_nsec >= NS_PER_SECOND)
        return 0;
    int64_t ns = timeout.tv_sec * NS_PER_SECOND + timeout.tv_nsec;
    if (operation == FUTEX_WAIT)
        return search->blocked->since_ns + ns;
    bool by_wall_clock = search->arguments[1] & FUTEX_CLOCK_REALTIME || operation == FUTEX_LOCK_PI;
    return MAX(1, by_wall_clock ? ns - clock_read_ns(CLOCK_REALTIME) + clock_monotonic_ns() : ns);
}

static void describe_futex(struct object_search *search)
{
    struct wait_record *record = search->record;
    int operation = (int)search->arguments[1] & FUTEX_CMD_MASK;
    bool is_private = search->arguments[1] & FUTEX_PRIVATE_FLAG;
    uint32_t expected = (uint32_t)search->arguments[2], owner = 0;
    /* How glibc's mutex begins. It waits while `word` is 2, which means contended. */
    struct {
        uint32_t word, depth, owner, users;
    } mutex = {0};
    if (operation == FUTEX_LOCK_PI || expected == 2)
        read_target(search, search->arguments[0], &mutex, sizeof mutex);
    if (operation == FUTEX_LOCK_PI)
        owner = mutex.word & FUTEX_TID_MASK;
    else if (mutex.word == 2 && mutex.users && mutex.users <= UINT16_MAX &&
             mutex.depth <= UINT16_MAX)
        owner = mutex.owner;
    /* pthread_join waits for the kernel to clear a word that holds the thread's id. */
    bool may_join = !is_private && operation != FUTEX_LOCK_PI && expected > 2;
    int32_t holder = find_sibling(search, may_join ? expected : owner);
    bool joins = may_join && holder;

    record->kind = joins ? WAIT_ON_THREAD : WAIT_ON_LOCK;
    record->address = joins ? 0 : search->arguments[0];
    record->deadline_ns = futex_deadline_ns(search, operation);
    record->holder_is_certain = holder;
    if (record->holder_is_certain || is_private)
        record->holder.pid = search->blocked->thread.pid;
    record->holder.tid = holder;
    /* A condition variable waits on two neighbouring words in turn. */
    if (joins)
        snprintf(search->objects->name, sizeof search->objects->name, "thread %d", holder);
    else
        snprintf(search->objects->name, sizeof search->objects->name, "lock at 0x%" PRIx64,
                 record->address & ~UINT64_C(7));
}

/* `pid` is the child that was asked for, or 0 or less for any. */
static void describe_child(struct object_search *search, int32_t pid)
{
    char children[512], *rest = children;
    if (!read_thread_file(search->blocked->thread, "children", children, sizeof children))
        children[0] = '\0';
    if (pid <= 0) {
        int32_t first = (int32_t)strtol(children, &rest, 10);
        pid = strtol(rest, NULL, 10) ? 0 : first;
    } else if (has_own_ids(search)) {
        int32_t inner = pid;
        do
            pid = (int32_t)strtol(rest, &rest, 10);
        while (pid && proc_inner_id(pid) != inner);
    }
    struct thread_facts child;
    search->record->kind = WAIT_ON_CHILD;
    snprintf(search->objects->name, sizeof search->objects->name, "any child");
    if (pid <= 0 || !thread_facts_read((struct thread_id){pid, pid}, &child) ||
        child.parent != search->blocked->thread.pid)
        return;
    snprintf(search->objects->name, sizeof search->objects->name, "child %d", pid);
    search->record->holder = (struct thread_id){pid, pid};
    search->record->holder_is_certain = true;
}

/* Whether the process has a descriptor with that link; for a pipe, one of the other direction. */
static bool has_other_end(const struct object_search *search, pid_t pid, const char *wanted,
                          int64_t stop_ns)
{
    int fd = proc_open(pid, "fd", O_RDONLY | O_DIRECTORY);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    bool found = false;
    for (const struct dirent *entry;
         folder && !found && clock_monotonic_ns() < stop_ns && (entry = readdir(folder));) {
        char link[48];
        found = read_link(fd, entry->d_name, link, sizeof link) && strcmp(link, wanted) == 0 &&
                (search->record->kind != WAIT_ON_PIPE ||
                 link_is_writable(fd, entry->d_name) != search->writes);
    }
    if (folder)
        closedir(folder);
    else if (fd >= 0)
        close(fd);
    return found;
}

/* A process often keeps both ends after a fork, so its own counts only if no other has one. */
static int32_t find_other_end(const struct object_search *search, uint64_t inode)
{
    char wanted[48];
    snprintf(wanted, sizeof wanted, "%s:[%" PRIu64 "]",
             search->record->kind == WAIT_ON_PIPE ? "pipe" : "socket", inode);
    struct pid_list pids = {0};
    search->blocked->list_processes(search->blocked->context, &pids);
    int64_t stop_ns = clock_monotonic_ns() + LONGEST_SCAN_NS;
    int32_t own = search->blocked->thread.pid, found = 0, count = 0;
    array_each (pid, &pids)
        if (*pid != own && count < 2 && clock_monotonic_ns() < stop_ns &&
            has_other_end(search, *pid, wanted, stop_ns)) {
            found = *pid;
            count++;
        }
    array_free(&pids);
    if (!count && has_other_end(search, own, wanted, stop_ns))
        return own;
    return count == 1 && clock_monotonic_ns() < stop_ns ? found : 0;
}

static void look_up_peer(const struct object_search *search, struct channel_end *end)
{
    struct wait_objects *objects = search->objects;
    int64_t now_ns = clock_monotonic_ns();
    if (end->peer_pid || end->lookups >= MOST_LOOKUPS || now_ns < objects->next_lookup_ns ||
        now_ns < end->looked_up_ns + (LOOKUP_RETRY_NS << end->lookups))
        return;
    int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    struct socket_peer peer = {.inode = search->inode};
    if (search->record->kind == WAIT_ON_PIPE ||
        socket_peer_find(search->inode, search->protocol, &peer))
        end->peer = peer;
    if (end->peer.inode)
        end->peer_pid = find_other_end(search, end->peer.inode);
    end->lookups++;
    end->looked_up_ns = now_ns;
    objects->next_lookup_ns =
        MAX(objects->next_lookup_ns, now_ns - LOOKUP_SAVINGS_NS) +
        LOOKUP_COST_FACTOR * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
}

static void describe_peer(const struct object_search *search)
{
    struct wait_objects *objects = search->objects;
    struct wait_record *record = search->record;
    struct thread_id thread = search->blocked->thread;
    uint64_t key = search->inode << 1 | search->writes;
    if (id_map_get(&objects->end_ids, key) == NO_ID) {
        if (objects->ends.count == MOST_REMEMBERED) {
            objects->ends.count = 0;
            id_map_clear(&objects->end_ids);
        }
        id_map_put(&objects->end_ids, key, (uint32_t)objects->ends.count);
        array_push(&objects->ends, (struct channel_end){.waiter = thread});
    }
    struct channel_end *end = &objects->ends.items[id_map_get(&objects->end_ids, key)];
    if (end->waiter.tid != thread.tid)
        end->waiter.tid = -1;
    look_up_peer(search, end);
    if (*end->peer.name)
        snprintf(objects->name, sizeof objects->name, "%s", end->peer.name);
    if (end->peer.is_accepted)
        record->kind = end->peer.listens ? WAIT_ON_LISTENER : WAIT_ON_CLIENT;
    record->holder.pid = end->peer_pid;
    bool other_writes = record->kind == WAIT_ON_PIPE && !search->writes;
    uint32_t other = id_map_get(&objects->end_ids, end->peer.inode << 1 | other_writes);
    if (other != NO_ID && objects->ends.items[other].waiter.tid > 0)
        record->holder = objects->ends.items[other].waiter;
}

static bool is_still_in_call(const struct blocked_call *blocked)
{
    char text[sizeof blocked->text];
    return read_thread_file(blocked->thread, "syscall", text, sizeof text) &&
           strcmp(text, blocked->text) == 0;
}

bool wait_object_find(struct wait_objects *objects, const struct blocked_call *blocked,
                      struct wait_record *record)
{
    size_t call = 0;
    while (call < COUNT_OF(calls) && calls[call].number != strtol(blocked->text, NULL, 10))
        call++;
    /* A 32-bit program numbers its calls differently. */
    if (call == COUNT_OF(calls) || blocked->registers.values[REGISTER_SP] <= UINT32_MAX)
        return false;
    objects->name[0] = '\0';
    *record = (struct wait_record){.name = objects->name, .object = NO_ID};
    struct object_search search = {objects, blocked, record};
    for (size_t i = 0; i < SYSCALL_ARGUMENT_COUNT; i++)
        search.arguments[i] = blocked->registers.values[architecture.syscall_arguments[i]];
    switch (calls[call].kind) {
    case ARGUMENT_DESCRIPTOR:
        describe_descriptor(&search, (int)search.arguments[0]);
        break;
    case ARGUMENT_POLL:
        describe_polled(&search, list_polled);
        break;
    case ARGUMENT_SELECT:
        describe_polled(&search, list_selected);
        break;
    case ARGUMENT_EPOLL:
        describe_polled(&search, list_epolled);
        break;
    case ARGUMENT_FUTEX:
        describe_futex(&search);
        break;
    case ARGUMENT_WAIT4:
        describe_child(&search, (int32_t)search.arguments[0]);
        break;
    case ARGUMENT_WAITID:
        describe_child(&search, search.arguments[0] == P_PID ? (int32_t)search.arguments[1] : 0);
        break;
    }
    /* A descriptor's number may have been closed and given to something else meanwhile. */
    if (!record->address && !is_still_in_call(blocked))
        return false;
    if (search.inode)
        describe_peer(&search);
    return true;
}

#include "tui/live/process_list.h"

#include <dirent.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

enum { CPU, PID, USER, THREADS, COMMAND };
enum { TICKS_MASK = INT32_MAX, FILE_MAX_BYTES = 4096 };

static const struct column columns[] = {
    [CPU] = {NULL, "cpu", COLUMN_SHARE},
    [PID] = {NULL, "pid", COLUMN_NUMBER, COLUMN_ASCENDING},
    [USER] = {NULL, "user", COLUMN_TEXT, COLUMN_OPTIONAL},
    [THREADS] = {NULL, "threads", COLUMN_COUNT, COLUMN_OPTIONAL},
    [COMMAND] = {NULL, "command", COLUMN_TEXT},
};

bool process_stat_parse(const char *text, struct process_stat *stat)
{
    /* Fields are numbered as in proc(5). */
    enum { FIRST = 4, FLAGS = 9, UTIME = 14, STIME = 15, THREAD_COUNT = 20, START = 22 };
    enum { KERNEL_THREAD = 0x200000 };
    const char *open = strchr(text, '('), *close = strrchr(text, ')');
    if (!open || !close || close < open || strlen(close) < strlen(") S "))
        return false;
    uint64_t fields[START + 1];
    const char *next = close + strlen(") S");
    for (int field = FIRST; field <= START; field++) {
        char *end;
        fields[field] = strtoull(next, &end, 10);
        if (end == next)
            return false;
        next = end;
    }
    *stat = (struct process_stat){
        .attachable =
            !(fields[FLAGS] & KERNEL_THREAD) && (close[2] != 'Z' || fields[THREAD_COUNT] > 1),
        .cpu_ticks = fields[UTIME] + fields[STIME],
        .start_ticks = fields[START],
        .threads = fields[THREAD_COUNT],
    };
    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(close - open - 1), open + 1);
    return true;
}

/* The beginning of a file, with its NULs as spaces. */
static void read_text(int folder_fd, const char *name, char text[FILE_MAX_BYTES])
{
    int fd = file_open_regular(folder_fd, name);
    ssize_t length = fd < 0 ? 0 : read(fd, text, FILE_MAX_BYTES - 1);
    while (length > 0 && (!text[length - 1] || text[length - 1] == ' '))
        length--;
    for (ssize_t i = 0; i < length; i++)
        if (!text[i])
            text[i] = ' ';
    text[MAX(length, 0)] = '\0';
    if (fd >= 0)
        close(fd);
}

/* Since the last reading, or else over the process's life. */
static double cpu_share(const struct process_list *list, pid_t pid, const struct process_stat *stat,
                        int64_t now_ns)
{
    double tick_ns = (double)NS_PER_SECOND / (double)sysconf(_SC_CLK_TCK);
    uint32_t former = id_map_get(&list->ticks, (uint64_t)pid);
    double start_ns = (double)stat->start_ticks * tick_ns;
    bool known = former != NO_ID && start_ns < (double)list->read_ns;
    double ticks = (double)(known ? (stat->cpu_ticks - former) & TICKS_MASK : stat->cpu_ticks);
    double elapsed_ns = (double)now_ns - (known ? (double)list->read_ns : start_ns);
    return ticks * tick_ns / MAX(elapsed_ns, 10 * tick_ns);
}

static void add_process(const struct process_list *list, struct process_list *next, int folder_fd,
                        pid_t pid, struct table *table)
{
    char text[FILE_MAX_BYTES];
    struct stat status;
    struct process_stat stat;
    if (fstat(folder_fd, &status) != 0 || (geteuid() && status.st_uid != geteuid()))
        return;
    read_text(folder_fd, "stat", text);
    if (!process_stat_parse(text, &stat) || !stat.attachable)
        return;
    id_map_put(&next->ticks, (uint64_t)pid, (uint32_t)(stat.cpu_ticks & TICKS_MASK));
    read_text(folder_fd, "cmdline", text);
    struct cell *cells = table_add_row(table, (uint64_t)pid)->cells;
    cells[CPU] = cell_real(cpu_share(list, pid, &stat, next->read_ns));
    cells[PID] = cell_integer(pid);
    cells[THREADS] = cell_count(stat.threads);
    cells[COMMAND] = cell_text(table_keep_text(table, *text ? text : stat.name));
    const struct passwd *user = geteuid() ? NULL : getpwuid(status.st_uid);
    if (user)
        cells[USER] = cell_text(table_keep_text(table, user->pw_name));
}

void process_list_read(struct process_list *list, struct table *table)
{
    struct process_list next = {.read_ns = clock_read_ns(CLOCK_BOOTTIME)};
    table_set_columns(table, columns, COUNT_OF(columns));
    table->if_empty = "None of your processes can be seen in /proc. To launch one, quit and type "
                      "`hotspan top -- COMMAND`.";
    DIR *proc = opendir("/proc");
    for (struct dirent *entry; proc && (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid <= 0 || pid == getpid())
            continue;
        int folder_fd = openat(dirfd(proc), entry->d_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (folder_fd < 0)
            continue;
        add_process(list, &next, folder_fd, pid, table);
        close(folder_fd);
    }
    if (proc)
        closedir(proc);
    table_sort(table, CPU, false);
    process_list_free(list);
    *list = next;
}

void process_list_free(struct process_list *list)
{
    id_map_free(&list->ticks);
}

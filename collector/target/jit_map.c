#include "target/jit_map.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "proc/proc.h"
#include "proc/process_tree.h"
#include "target/process_files.h"

enum { CHUNK_BYTES = 1 << 16, MAX_CHUNKS_AT_ONCE = 256, MAX_INHERITED_MAPS = 8 };
enum { STAT_START_TIME = 22 };
#define READ_INTERVAL_NS (NS_PER_MS / 2)
#define SEARCH_INTERVAL_NS (100 * NS_PER_MS)

struct jit_map *jit_map_create(void)
{
    struct jit_map *map = memory_zeroed(1, sizeof *map);
    map->fd = -1;
    return map;
}

void jit_map_destroy(struct jit_map *map)
{
    if (!map)
        return;
    if (map->fd >= 0)
        close(map->fd);
    name_table_free(&map->names);
    free(map);
}

/* Nobody removes these files, so one may be left from an earlier process with this pid. */
static bool predates_process(const struct stat *file, int32_t pid)
{
    char *stat = proc_read(pid, "stat");
    if (!stat)
        return false;
    int64_t started_s =
        strtoll(proc_stat_field(stat, STAT_START_TIME), NULL, 10) / sysconf(_SC_CLK_TCK);
    free(stat);
    int64_t boot_s = (clock_wall_ns() - clock_read_ns(CLOCK_BOOTTIME)) / NS_PER_SECOND;
    return file->st_mtime < boot_s + started_s - 1;
}

static int open_map(int32_t pid, int32_t ancestor_pid)
{
    struct process_files files;
    process_files_identify(&files, pid, ancestor_pid);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", files.inner_pid);
    int fd = process_files_open(&files, path);
    struct stat file;
    /* Anyone may write to /tmp, but only the process's own user speaks for it. */
    if (fd >= 0 && (fstat(fd, &file) != 0 || predates_process(&file, pid) ||
                    (file.st_uid != (files.known ? files.uid : geteuid()) && file.st_uid != 0))) {
        close(fd);
        fd = -1;
    }
    process_files_free(&files);
    return fd;
}

static void read_more(struct jit_map *map)
{
    struct stat file;
    if (fstat(map->fd, &file) != 0 || file.st_size == map->offset)
        return;
    if (file.st_size < map->offset) {
        name_table_free(&map->names);
        map->offset = 0;
    }
    char *chunk = memory_resize(NULL, CHUNK_BYTES, 1);
    for (unsigned count = 0; count < MAX_CHUNKS_AT_ONCE; count++) {
        ssize_t length = pread(map->fd, chunk, CHUNK_BYTES, map->offset);
        if (length <= 0)
            break;
        size_t used = name_table_add_perf_map(&map->names, chunk, (size_t)length);
        map->offset += used || length < CHUNK_BYTES ? (int64_t)used : length;
        if (length < CHUNK_BYTES)
            break;
    }
    free(chunk);
    name_table_settle(&map->names);
}

void jit_map_refresh(struct jit_map *map, int32_t pid, int32_t ancestor_pid)
{
    int64_t now_ns = clock_monotonic_ns();
    if (now_ns < map->next_look_ns)
        return;
    if (map->fd < 0)
        map->fd = open_map(pid, ancestor_pid);
    if (map->fd >= 0)
        read_more(map);
    map->next_look_ns = now_ns + (map->fd < 0 ? SEARCH_INTERVAL_NS : READ_INTERVAL_NS);
}

/* The parent of a living process that has run no other program since its fork; otherwise 0. */
static int32_t forked_from(int32_t pid)
{
    struct thread_facts facts;
    bool known = thread_facts_read((struct thread_id){pid, pid}, &facts);
    return known && facts.before_exec ? facts.parent : 0;
}

void jit_map_inherit(struct jit_map *map, int32_t pid, int32_t parent_pid)
{
    int32_t ancestors[MAX_INHERITED_MAPS];
    size_t count = 0;
    for (int32_t next = parent_pid ? parent_pid : forked_from(pid);
         next > 0 && count < MAX_INHERITED_MAPS; next = forked_from(next))
        ancestors[count++] = next;
    /* The oldest first, since of two names for one address the later holds. */
    while (count--) {
        map->fd = open_map(ancestors[count], pid);
        if (map->fd < 0)
            continue;
        read_more(map);
        close(map->fd);
        map->fd = -1;
        map->offset = 0;
    }
}

#include "sampler/perf/syscall_sites.h"

#include <sys/syscall.h>

#include "base/search.h"
#include "unwind/unwinder.h"

enum { SCAN_STEP_BYTES = 2 << 20, MAX_SITES = 4096, MAX_TABLES = 1024, FEW_SITES = 64 };
enum { LIKELIEST_STRIDE = 6, LIKELY_STRIDE = 100, UNKNOWN_STRIDE = 400, UNLIKELY_STRIDE = 1600 };

/* Newer architectures have only the general form of these calls. */
#ifndef SYS_poll
#define SYS_epoll_wait SYS_epoll_pwait
#define SYS_poll SYS_ppoll
#define SYS_rename SYS_renameat
#define SYS_unlink SYS_unlinkat
#define SYS_vfork SYS_clone
#endif

/* The calls that can take much time while being too few for a sample to land behind one, the
 * likeliest first. */
static const long likely_calls[] = {
    SYS_read,     SYS_write,     SYS_munmap,    SYS_epoll_wait,  SYS_recvfrom,
    SYS_sendto,   SYS_writev,    SYS_pread64,   SYS_pwrite64,    SYS_sendfile,
    SYS_close,    SYS_openat,    SYS_mmap,      SYS_brk,         SYS_madvise,
    SYS_fsync,    SYS_fdatasync, SYS_clone,     SYS_newfstatat,  SYS_getdents64,
    SYS_sendmsg,  SYS_recvmsg,   SYS_accept4,   SYS_accept,      SYS_connect,
    SYS_readv,    SYS_pwritev,   SYS_preadv,    SYS_ioctl,       SYS_poll,
    SYS_mprotect, SYS_mremap,    SYS_unlink,    SYS_unlinkat,    SYS_rename,
    SYS_splice,   SYS_getrandom, SYS_ftruncate, SYS_fallocate,   SYS_copy_file_range,
    SYS_wait4,    SYS_vfork,     SYS_shutdown,  SYS_epoll_pwait, SYS_clock_nanosleep,
};

void syscall_sites_clear(struct syscall_sites *sites)
{
    array_each (table, &sites->tables)
        array_free(table);
    array_free(&sites->tables);
    id_map_free(&sites->places);
}

static struct site_table *table_of(struct syscall_sites *sites, const struct unwind_region *code)
{
    uint32_t place = id_map_get(&sites->places, code->module->serial);
    if (place == NO_ID) {
        place = (uint32_t)sites->tables.count;
        id_map_put(&sites->places, code->module->serial, place);
        array_push(&sites->tables, (struct site_table){0});
    }
    return &sites->tables.items[place];
}

static uint64_t end_of(const struct unwind_region *code)
{
    return code->start + code->length;
}

/* A site with no fixed number may be the one through which a small runtime makes all its calls. */
static struct syscall_site rank_site(const struct syscall_sites *sites,
                                     const struct site_table *table, uint64_t address, long number)
{
    for (size_t rank = 0; rank < COUNT_OF(likely_calls); rank++)
        if (likely_calls[rank] == number)
            return (struct syscall_site){address, sites->turn + rank,
                                         LIKELIEST_STRIDE + 4 * (uint32_t)rank};
    if (number != SYSCALL_UNKNOWN)
        return (struct syscall_site){address, sites->turn + UNKNOWN_STRIDE, UNLIKELY_STRIDE};
    uint64_t rank = table->count < FEW_SITES ? table->count / 4 : LIKELY_STRIDE;
    return (struct syscall_site){address, sites->turn + rank, UNKNOWN_STRIDE};
}

/* Returns how many bytes it went through. */
static uint64_t scan(const struct syscall_sites *sites, struct site_table *table,
                     const struct unwind_region *code, uint64_t most_bytes)
{
    uint64_t start = MAX(table->scanned_to, code->start - code->bias);
    uint64_t end = MIN(end_of(code) - code->bias, start + most_bytes);
    if (end <= start)
        return 0;
    long number;
    for (uint64_t address = start;
         table->count < MAX_SITES && syscall_site_find(code->module, &address, end, &number);
         address += architecture.syscall_bytes) {
        struct syscall_site site = rank_site(sites, table, address, number);
        array_push(table, site);
    }
    table->scanned_to = end;
    return end - start;
}

static bool is_mapped(const struct syscall_site *site, const struct unwind_region *code)
{
    return site->address + code->bias - code->start < code->length;
}

uint64_t syscall_sites_next(struct syscall_sites *sites, struct target *target, int32_t pid,
                            bool everywhere)
{
    if (sites->tables.count > MAX_TABLES)
        syscall_sites_clear(sites);
    struct syscall_site *next = NULL;
    uint64_t bias = 0, left_bytes = SCAN_STEP_BYTES;
    for (const struct unwind_region *code = target_next_code(target, pid, 0, everywhere); code;
         code = target_next_code(target, pid, end_of(code), everywhere)) {
        struct site_table *table = table_of(sites, code);
        /* A huge program must not keep its libc waiting. */
        left_bytes -=
            scan(sites, table, code, code->length > SCAN_STEP_BYTES ? left_bytes / 4 : left_bytes);
        array_each (site, table)
            if (is_mapped(site, code) && (!next || site->turn < next->turn)) {
                next = site;
                bias = code->bias;
            }
    }
    if (!next)
        return 0;
    sites->turn = MAX(sites->turn, next->turn);
    next->turn = sites->turn + next->stride;
    return next->address + bias;
}

uint64_t syscall_sites_next_used(struct syscall_sites *sites, struct target *target, int32_t pid,
                                 uint64_t address, int64_t since_ns)
{
    for (const struct unwind_region *code = target_next_code(target, pid, address, false); code;
         code = target_next_code(target, pid, end_of(code), false)) {
        const struct site_table *table = table_of(sites, code);
        array_each (site, table)
            if (site->used_ns > since_ns && site->address + code->bias > address &&
                is_mapped(site, code))
                return site->address + code->bias;
    }
    return 0;
}

void syscall_sites_mark_used(struct syscall_sites *sites, struct target *target, int32_t pid,
                             uint64_t address, int64_t time_ns)
{
    const struct unwind_region *code = target_next_code(target, pid, address, false);
    if (!code || code->start > address)
        return;
    struct site_table *table = table_of(sites, code);
    address -= code->bias;
    size_t at = search_first(i, table->count, table->items[i].address >= address);
    if (at < table->count && table->items[at].address == address) {
        table->items[at].used_ns = time_ns;
        table->items[at].stride = MIN(table->items[at].stride, LIKELY_STRIDE);
    }
}

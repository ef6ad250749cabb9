/* Go's Mutex, RWMutex and WaitGroup all park their goroutines in runtime.semtable: 251 trees of
 * `sudog` records, chosen by the lock's address. One read of that table lists every waiter.
 *
 * The table is found with no symbols, once it has a waiter. A word among the binary's variables is
 * one of its entries if it points to a sudog, whose goroutine points back to itself. The address of
 * that sudog's lock then says which entry it is. */
#include "target/runtimes/go_locks.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/hash_index.h"
#include "proc/proc.h"

enum {
    TABLE_ENTRIES = 251,
    MOST_WAITERS = 512,
    MOST_SEARCHED_WORDS = 1 << 17,
    MOST_CANDIDATES = 256
};
enum { COST_FACTOR = 30 };
#define SEARCH_INTERVAL_NS (40 * NS_PER_MS)

struct semaphore_root {
    uint64_t lock, tree, waiter_count, padding[5];
};

struct sudog {
    uint64_t goroutine, later, earlier, address;
    uint64_t rest[6];
};

/* How a `g` begins. The saved registers are those of a goroutine that is not running. */
struct goroutine {
    uint64_t stack_low, stack_high, others[5];
    uint64_t sp, pc, self;
};

struct go_waiter {
    uint64_t goroutine; /* 0 in a slot that is free */
    uint64_t address, sp, pc;
};

struct go_waiters {
    ARRAY_OF(struct go_waiter);
};

struct go_process {
    int32_t pid;
    uint64_t variables, table; /* the table is 0 until it is found */
    int64_t next_search_ns;
    struct go_waiters slots; /* each is one thread of the recording */
};

void go_locks_free(struct go_locks *locks)
{
    array_each (process, &locks->processes)
        array_free(&process->slots);
    array_free(&locks->processes);
}

void go_locks_add(struct go_locks *locks, int32_t pid, uint64_t variables)
{
    array_each (process, &locks->processes)
        if (process->pid == pid)
            return;
    array_push(&locks->processes, (struct go_process){pid, variables});
}

static struct thread_id thread_of_slot(const struct go_process *process,
                                       const struct go_waiter *slot)
{
    return (struct thread_id){process->pid,
                              RECORD_FIRST_GOROUTINE_TID + (int32_t)(slot - process->slots.items)};
}

void go_locks_remove(struct go_locks *locks, int32_t pid, struct stream_writer *writer)
{
    array_each (process, &locks->processes) {
        if (process->pid != pid)
            continue;
        array_each (slot, &process->slots)
            stream_writer_thread_exit(writer, MAX(locks->polled_ns, clock_monotonic_ns()),
                                      thread_of_slot(process, slot));
        array_free(&process->slots);
        *process = locks->processes.items[--locks->processes.count];
        return;
    }
}

static bool read_waiter(int32_t pid, uint64_t address, struct sudog *sudog,
                        struct go_waiter *waiter)
{
    struct goroutine goroutine;
    if (proc_read_memory(pid, address, sudog, sizeof *sudog) != sizeof *sudog ||
        proc_read_memory(pid, sudog->goroutine, &goroutine, sizeof goroutine) != sizeof goroutine)
        return false;
    *waiter = (struct go_waiter){sudog->goroutine, sudog->address, goroutine.sp, goroutine.pc};
    return sudog->address && goroutine.self == sudog->goroutine &&
           goroutine.stack_low < goroutine.sp && goroutine.sp < goroutine.stack_high;
}

static uint64_t entry_of(uint64_t lock_address)
{
    return (lock_address >> 3) % TABLE_ENTRIES;
}

static void find_table(struct go_process *process)
{
    enum { ROOT_WORDS = sizeof(struct semaphore_root) / sizeof(uint64_t) };
    uint64_t *words = memory_resize(NULL, MOST_SEARCHED_WORDS, sizeof *words);
    size_t count = proc_read_memory(process->pid, process->variables, words,
                                    MOST_SEARCHED_WORDS * sizeof *words) /
                   sizeof *words;
    for (size_t i = 0, tried = 0;
         i + ROOT_WORDS <= count && tried < MOST_CANDIDATES && !process->table; i++) {
        const uint64_t *root = words + i;
        struct sudog sudog;
        struct go_waiter waiter;
        if (root[0] || root[1] <= UINT32_MAX || !root[2] || root[2] >> 24 ||
            root[3] | root[4] | root[5] | root[6] | root[7])
            continue;
        tried++;
        if (read_waiter(process->pid, root[1], &sudog, &waiter) &&
            entry_of(sudog.address) * ROOT_WORDS <= i)
            process->table =
                process->variables + (i - entry_of(sudog.address) * ROOT_WORDS) * sizeof *words;
    }
    free(words);
}

/* The process runs on meanwhile, so a link may lead anywhere. What does not check out is dropped.
 */
static void list_waiters(const struct go_process *process, struct go_waiters *waiters)
{
    struct semaphore_root roots[TABLE_ENTRIES];
    if (proc_read_memory(process->pid, process->table, roots, sizeof roots) != sizeof roots)
        return;
    ARRAY(uint64_t) links = {0};
    for (size_t entry = 0, reads = 0; entry < TABLE_ENTRIES; entry++) {
        array_push(&links, roots[entry].tree);
        while (links.count) {
            uint64_t link = links.items[--links.count];
            struct sudog sudog;
            struct go_waiter waiter;
            if (!link || reads++ >= MOST_WAITERS ||
                !read_waiter(process->pid, link, &sudog, &waiter) ||
                entry_of(sudog.address) != entry)
                continue;
            array_push(waiters, waiter);
            array_push(&links, sudog.later);
            array_push(&links, sudog.earlier);
            /* The next waiter for the same lock. Since Go 1.26 the address is there twice. */
            array_push(&links, sudog.rest[sudog.rest[0] == sudog.address ? 5 : 4]);
        }
    }
    array_free(&links);
}

static struct go_waiter *find_waiter(const struct go_waiters *waiters, struct go_waiter wanted)
{
    array_each (waiter, waiters)
        if (waiter->goroutine == wanted.goroutine && waiter->address == wanted.address &&
            waiter->sp == wanted.sp)
            return waiter;
    return NULL;
}

static void begin_wait(struct go_process *process, struct go_waiter waiter, int64_t time_ns,
                       const struct go_locks_output *output)
{
    struct registers registers = {.known = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_IP)};
    registers.values[REGISTER_SP] = waiter.sp;
    registers.values[REGISTER_IP] = waiter.pc;
    struct stack_record stack = output->unwind(output->context, process->pid, &registers);
    struct goroutine now;
    if (proc_read_memory(process->pid, waiter.goroutine, &now, sizeof now) != sizeof now ||
        now.sp != waiter.sp || now.pc != waiter.pc)
        return;
    struct go_waiter *slot = find_waiter(&process->slots, (struct go_waiter){0});
    if (!slot) {
        array_push(&process->slots, waiter);
        slot = array_last(&process->slots);
    }
    *slot = waiter;
    struct thread_id thread = thread_of_slot(process, slot);
    char name[32];
    snprintf(name, sizeof name, "lock at 0x%" PRIx64, waiter.address & ~UINT64_C(7));
    struct wait_record record = {WAIT_ON_LOCK, name, NO_ID, waiter.address};
    output->place(output->context, process->pid, &record);
    stack.estimated = true;
    stream_writer_thread_name(output->writer, thread, "goroutine");
    stream_writer_state(output->writer, time_ns, thread, THREAD_BLOCKED);
    stream_writer_wait_stack(output->writer, time_ns, thread, &stack);
    stream_writer_wait_object(output->writer, time_ns, thread, &record, false);
}

static void poll_process(struct go_process *process, int64_t time_ns, bool paused,
                         const struct go_locks_output *output)
{
    if (!paused && !process->table && time_ns >= process->next_search_ns) {
        int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        find_table(process);
        int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
        process->next_search_ns = time_ns + MAX(SEARCH_INTERVAL_NS, 4 * COST_FACTOR * cost_ns);
    }
    struct go_waiters waiters = {0};
    if (!paused && process->table)
        list_waiters(process, &waiters);
    array_each (slot, &process->slots) {
        if (!slot->goroutine || find_waiter(&waiters, *slot))
            continue;
        stream_writer_state(output->writer, time_ns, thread_of_slot(process, slot), THREAD_ABSENT);
        *slot = (struct go_waiter){0};
    }
    array_each (waiter, &waiters)
        if (!find_waiter(&process->slots, *waiter))
            begin_wait(process, *waiter, time_ns, output);
    array_free(&waiters);
}

void go_locks_poll(struct go_locks *locks, const struct go_locks_output *output, bool paused)
{
    int64_t now_ns = locks->processes.count ? clock_monotonic_ns() : 0;
    if (now_ns <= locks->next_poll_ns)
        return;
    /* What has changed since the last poll did so, on average, halfway. */
    int64_t changed_ns = now_ns - MIN(now_ns - locks->polled_ns, 2 * RECORD_GOROUTINE_POLL_NS) / 2;
    int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    for (size_t i = 0, count = locks->processes.count; i < count; i++) {
        /* Unwinding can add a process, and so move the others. */
        struct go_process process = locks->processes.items[i];
        poll_process(&process, changed_ns, paused, output);
        locks->processes.items[i] = process;
    }
    int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    locks->polled_ns = now_ns;
    locks->next_poll_ns = now_ns + MAX(RECORD_GOROUTINE_POLL_NS / 2, COST_FACTOR * cost_ns);
}

#include "libhotspan/pstat/registry.h"

#include <limits.h>
#include <pstat.h>
#include <pthread.h>
#include <string.h>

#include "base/text.h"
#include "libhotspan/pstat/statistics.h"
#include "libhotspan/pstat/summary.h"
#include "libhotspan/timers.h"

struct accumulator {
    int register_index;
    double total;
    hotspan_probe *probe;
};

struct slot {
    int handle; /* 0 while the slot is free */
    char *name;
    int groups;
    bool on;
    uint64_t calls;
    struct statistics at_on;
    struct statistics totals;
    struct accumulator *accumulators;
    int accumulator_count;
    hotspan_timer *timer;
    hotspan_scope scope;
};

struct tables {
    struct slot *slots; /* NULL outside pstat_init and pstat_terminate */
    int slot_count;
    int first_free; /* no slot below it is free */
    char **registers;
    int register_count;
    bool fortran_is_wide;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct tables tables;
/* The upper part of a handle, by which a stale one is told from its slot's next timer. */
static int generation;

static void lock_tables(void)
{
    pthread_mutex_lock(&lock);
}

static void unlock_tables(void)
{
    pthread_mutex_unlock(&lock);
}

/* After the ring's own handlers, since this lock is held while that one is taken. */
__attribute__((constructor(102))) static void guard_against_fork(void)
{
    pthread_atfork(lock_tables, unlock_tables, unlock_tables);
}

static void clear_slot(struct slot *slot)
{
    free(slot->name);
    free(slot->accumulators);
    *slot = (struct slot){0};
}

static void clear_tables(void)
{
    for (int i = 0; tables.slots && i < tables.slot_count; i++)
        if (tables.slots[i].handle)
            clear_slot(&tables.slots[i]);
    for (int i = 0; i < tables.register_count; i++)
        free(tables.registers[i]);
    free(tables.slots);
    free(tables.registers);
    tables = (struct tables){0};
}

static bool fill_tables(int max_timers, int nacc, const char *const names[])
{
    tables.slots = calloc((size_t)max_timers + 1, sizeof *tables.slots);
    tables.slot_count = max_timers;
    tables.registers = calloc((size_t)nacc + 1, sizeof *tables.registers);
    bool done = tables.slots && tables.registers;
    for (int i = 0; done && i < nacc; i++)
        done = names[i] && (tables.registers[tables.register_count++] = strdup(names[i]));
    if (!done)
        clear_tables();
    return done;
}

bool pstat_init(int max_timers, int nacc, const char *const names[])
{
    if (max_timers < 0 || max_timers > REGISTRY_MAX_TIMERS || nacc < 0 ||
        nacc > REGISTRY_MAX_REGISTERS || (nacc && !names))
        return false;
    lock_tables();
    bool done = !tables.slots && fill_tables(max_timers, nacc, names);
    unlock_tables();
    return done;
}

bool pstat_terminate(void)
{
    lock_tables();
    bool was_ready = tables.slots;
    clear_tables();
    unlock_tables();
    return was_ready;
}

static int64_t integer_at(const struct pstat_selection *selection,
                          const struct pstat_integers *array, int index)
{
    return selection->from_fortran && tables.fortran_is_wide
               ? ((const int64_t *)array->items)[index]
               : ((const int *)array->items)[index];
}

/* Counted from 0, or else -1 if there is no such register. */
static int register_at(const struct pstat_selection *selection, int index)
{
    int64_t number = integer_at(selection, &selection->registers, index);
    int first = selection->from_fortran;
    return number >= first && number - first < tables.register_count ? (int)number - first : -1;
}

static bool fill_accumulators(struct slot *slot, const struct pstat_selection *selection)
{
    for (int i = 0; i < selection->registers.count; i++) {
        int index = register_at(selection, i);
        if (index < 0)
            return false;
        slot->accumulators[slot->accumulator_count++].register_index = index;
    }
    for (int i = 0; i < slot->accumulator_count; i++) {
        char *name;
        if (asprintf(&name, "%s.%s", slot->name,
                     tables.registers[slot->accumulators[i].register_index]) < 0)
            return false;
        slot->accumulators[i].probe = timers_create_real_probe(name);
        free(name);
    }
    return true;
}

static bool grow_slots(void)
{
    int count = MIN(2 * tables.slot_count + 1, REGISTRY_MAX_TIMERS);
    struct slot *slots = tables.slots && count > tables.slot_count
                             ? realloc(tables.slots, (size_t)count * sizeof *slots)
                             : NULL;
    if (!slots)
        return false;
    memset(slots + tables.slot_count, 0, (size_t)(count - tables.slot_count) * sizeof *slots);
    tables.slots = slots;
    tables.slot_count = count;
    return true;
}

/* The new timer's handle, or 0. */
static int fill_free_slot(const char *name, const struct pstat_selection *selection)
{
    while (tables.first_free < tables.slot_count && tables.slots[tables.first_free].handle)
        tables.first_free++;
    if (tables.first_free == tables.slot_count && !grow_slots())
        return 0;
    struct slot *slot = &tables.slots[tables.first_free];
    slot->name = strdup(name);
    slot->accumulators = calloc((size_t)selection->registers.count + 1, sizeof *slot->accumulators);
    if (!slot->name || !slot->accumulators || !fill_accumulators(slot, selection)) {
        clear_slot(slot);
        return 0;
    }
    slot->groups = statistics_read(statistics_groups(selection->functions), &slot->at_on);
    slot->timer = hotspan_timer_create(name);
    generation = generation % (INT_MAX / REGISTRY_MAX_TIMERS) + 1;
    return slot->handle = generation * REGISTRY_MAX_TIMERS + tables.first_free;
}

int registry_allocate(const char *name, const struct pstat_selection *selection, bool wide)
{
    const struct pstat_integers *registers = &selection->registers;
    if (!name || selection->functions < 0 || registers->count < 0 ||
        registers->count > REGISTRY_MAX_REGISTERS || (registers->count && !registers->items))
        return 0;
    lock_tables();
    if (selection->from_fortran)
        tables.fortran_is_wide = wide;
    int handle = fill_free_slot(name, selection);
    unlock_tables();
    return handle;
}

bool pstat_allocate(const char *name, int functions, int nacc, const int accumulators[],
                    int *handle)
{
    struct pstat_selection selection = {functions, {accumulators, nacc}};
    int made = handle ? registry_allocate(name, &selection, false) : 0;
    if (made)
        *handle = made;
    return made;
}

static struct slot *find_slot(int64_t handle)
{
    int64_t index = handle % REGISTRY_MAX_TIMERS;
    bool assigned = handle > 0 && index < tables.slot_count && tables.slots[index].handle == handle;
    return assigned ? &tables.slots[index] : NULL;
}

bool pstat_free(int handle)
{
    lock_tables();
    struct slot *slot = find_slot(handle);
    if (slot) {
        clear_slot(slot);
        tables.first_free = MIN(tables.first_free, handle % REGISTRY_MAX_TIMERS);
    }
    unlock_tables();
    return slot;
}

/* Unlocks first, since a handler of SIGABRT may well print the timers. */
_Noreturn static void give_up(void)
{
    unlock_tables();
    abort();
}

static struct slot *lock_slot(const char *call, int handle)
{
    lock_tables();
    struct slot *slot = find_slot(handle);
    if (!slot) {
        text_notice(call, "handle %d is not assigned; get one from pstat_allocate", handle);
        give_up();
    }
    return slot;
}

void pstat_on(int handle)
{
    struct slot *slot = lock_slot(__func__, handle);
    if (slot->on) {
        text_notice(__func__, "timer \"%s\" is already on; call pstat_off first", slot->name);
        give_up();
    }
    slot->on = true;
    slot->groups = statistics_read(slot->groups, &slot->at_on);
    slot->scope = hotspan_scope_begin(&slot->timer, slot->name);
    unlock_tables();
}

void pstat_off(int handle)
{
    struct slot *slot = lock_slot(__func__, handle);
    if (!slot->on) {
        text_notice(__func__, "timer \"%s\" is already off; call pstat_on first", slot->name);
        give_up();
    }
    hotspan_scope_end(&slot->scope);
    struct statistics now = slot->at_on;
    slot->groups = statistics_read(slot->groups, &now);
    /* The counters of a forked child begin again at zero. */
    for (int i = 0; i < STATISTIC_COUNT; i++)
        slot->totals.values[i] += MAX(now.values[i] - slot->at_on.values[i], 0);
    slot->on = false;
    slot->calls++;
    unlock_tables();
}

void pstat_acc(int handle, int n, const double data[])
{
    struct slot *slot = lock_slot(__func__, handle);
    if (n != slot->accumulator_count || (n && !data)) {
        text_notice(__func__, "timer \"%s\" was allocated with %d registers, but n is %d",
                    slot->name, slot->accumulator_count, data ? n : 0);
        give_up();
    }
    for (int i = 0; i < n; i++) {
        slot->accumulators[i].total += data[i];
        timers_record_real(slot->accumulators[i].probe, data[i]);
    }
    unlock_tables();
}

static bool selects_register(const struct pstat_selection *selection, int index)
{
    for (int i = 0; selection->registers.items && i < selection->registers.count; i++)
        if (register_at(selection, i) == index)
            return true;
    return selection->all_registers;
}

static void describe_slot(const struct slot *slot, const struct pstat_selection *selection,
                          struct buffer *out)
{
    summary_encode(out, SUMMARY_TIMER, slot->name, 0);
    summary_encode(out, SUMMARY_COUNT, "calls", (double)slot->calls);
    int groups = slot->groups & statistics_groups(selection->functions);
    for (int i = 0; i < STATISTIC_COUNT; i++) {
        const struct statistic_kind *kind = &STATISTIC_KINDS[i];
        double value = (double)slot->totals.values[i];
        if (groups & kind->group)
            summary_encode(out, kind->is_time ? SUMMARY_SECONDS : SUMMARY_COUNT, kind->name,
                           kind->is_time ? value / 1e9 : value);
    }
    for (int i = 0; i < slot->accumulator_count; i++) {
        const struct accumulator *accumulator = &slot->accumulators[i];
        if (selects_register(selection, accumulator->register_index))
            summary_encode(out, SUMMARY_REGISTER, tables.registers[accumulator->register_index],
                           accumulator->total);
    }
}

struct description {
    const struct pstat_selection *selection;
    struct buffer *out;
};

static void describe_slots(void *context)
{
    const struct description *description = context;
    const struct pstat_selection *selection = description->selection;
    const struct pstat_integers *handles = selection->handles;
    int count = !handles ? tables.slot_count : handles->items ? handles->count : 0;
    for (int i = 0; i < count; i++) {
        const struct slot *slot =
            find_slot(handles ? integer_at(selection, handles, i) : tables.slots[i].handle);
        if (slot)
            describe_slot(slot, selection, description->out);
    }
}

bool registry_describe(const struct pstat_selection *selection, struct buffer *out)
{
    lock_tables();
    bool whole = memory_attempt(describe_slots, &(struct description){selection, out});
    unlock_tables();
    return whole;
}

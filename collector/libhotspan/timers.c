/* <hotspan.h>. A handle is its timer's id, and points to nothing, so no handle can crash a call.
 * Each entry point only asks whether anyone records, and leaves the work to a function of its own:
 * that keeps even the saving of registers off the idle path. */
#include "libhotspan/timers.h"

#include <string.h>
#include <unwind.h>

#include "base/memory.h"
#include "libhotspan/thread_log.h"
#include "libhotspan/timer_table.h"

#define OUT_OF_LINE __attribute__((noinline)) static
#define INLINE __attribute__((always_inline)) static inline

/* The lowest bits of a measurement's stamp. The rest names the thread and the period of recording,
 * so what is left from another thread, or from before a gap, counts as idle. */
enum phase { IDLE, RUNNING, PAUSED, RESUMED };

static void *create(const char *name, enum timer_kind kind, enum timer_units units)
{
    uint32_t id = process_ring_define(&(struct timer_record){name ? name : "(null)", kind, units});
    return (void *)(uintptr_t)(RING_MAX_TIMERS + id);
}

INLINE uint32_t id_of(const void *handle)
{
    return (uintptr_t)handle % RING_MAX_TIMERS;
}

static enum timer_units stored_units(enum hotspan_units units)
{
    static const enum timer_units stored[] = {
        [HOTSPAN_UNITS_BYTES] = UNITS_BYTES,     [HOTSPAN_UNITS_WORDS] = UNITS_WORDS,
        [HOTSPAN_UNITS_COUNT] = UNITS_COUNT,     [HOTSPAN_UNITS_NANOSECONDS] = UNITS_NANOSECONDS,
        [HOTSPAN_UNITS_SECONDS] = UNITS_SECONDS,
    };
    return (unsigned)units < COUNT_OF(stored) ? stored[units] : UNITS_COUNT;
}

INLINE bool put(struct thread_log *log, int32_t tid, uint32_t id, uint32_t flags,
                uint64_t start_ticks, uint64_t stop_ticks, uint64_t value)
{
    return thread_log_put(log, (struct ring_event){start_ticks, stop_ticks, (int64_t)value, tid,
                                                   id | flags << RING_EVENT_FLAGS_SHIFT});
}

INLINE uint64_t idle_stamp(const struct thread_log *log)
{
    return log->serial | (process_ring_readers() >> RING_GENERATION_SHIFT << RING_GENERATION_SHIFT);
}

/* A timer is a delta of the clock: `counter` is NULL for it. */
INLINE void start(uint32_t id, const int64_t *counter)
{
    struct thread_log *log = thread_log_get();
    if (!log)
        return;
    struct measurement *measurement = &log->measurements[id];
    uint64_t idle = idle_stamp(log);
    measurement->stamp = idle + (measurement->stamp == idle + PAUSED ? RESUMED : RUNNING);
    uint64_t ticks = process_ring_ticks();
    measurement->last_ticks = ticks;
    measurement->start_value = counter ? (uint64_t)*counter : ticks;
}

OUT_OF_LINE void end_stretch(struct thread_log *log, uint32_t id, uint64_t ticks, uint64_t value)
{
    struct measurement *measurement = &log->measurements[id];
    uint64_t idle = idle_stamp(log);
    if (measurement->stamp == idle + RUNNING) {
        measurement->first_ticks = measurement->last_ticks;
        measurement->total = 0;
    } else if (measurement->stamp != idle + RESUMED) {
        return;
    }
    uint64_t start_ticks = measurement->last_ticks, growth = value - measurement->start_value;
    measurement->stamp = idle + PAUSED;
    measurement->last_ticks = ticks;
    measurement->total += growth;
    put(log, log->id.tid, id, EVENT_STRETCH, start_ticks, ticks, growth);
}

OUT_OF_LINE void record_total(uint32_t id)
{
    struct thread_log *log = thread_log_own;
    if (!log)
        return;
    struct measurement *measurement = &log->measurements[id];
    if (measurement->stamp != idle_stamp(log) + PAUSED)
        return;
    measurement->stamp = IDLE;
    put(log, log->id.tid, id, EVENT_TOTAL, measurement->first_ticks, measurement->last_ticks,
        measurement->total);
}

OUT_OF_LINE void end_last_stretch(struct thread_log *log, uint32_t id, uint64_t ticks,
                                  uint64_t value)
{
    end_stretch(log, id, ticks, value);
    record_total(id);
}

INLINE void end(uint32_t id, const int64_t *counter, bool pausing)
{
    struct thread_log *log = thread_log_own;
    if (!log)
        return;
    uint64_t ticks = process_ring_ticks(), value = counter ? (uint64_t)*counter : ticks;
    struct measurement *measurement = &log->measurements[id];
    if (!pausing && __builtin_expect(measurement->stamp == idle_stamp(log) + RUNNING, 1)) {
        measurement->stamp = IDLE;
        put(log, log->id.tid, id, 0, measurement->last_ticks, ticks,
            value - measurement->start_value);
        return;
    }
    if (pausing)
        end_stretch(log, id, ticks, value);
    else
        end_last_stretch(log, id, ticks, value);
}

OUT_OF_LINE void start_timer(uint32_t id)
{
    start(id, NULL);
}

OUT_OF_LINE void start_delta(uint32_t id, int64_t value)
{
    start(id, &value);
}

OUT_OF_LINE void stop_timer(uint32_t id)
{
    end(id, NULL, false);
}

OUT_OF_LINE void pause_timer(uint32_t id)
{
    end(id, NULL, true);
}

OUT_OF_LINE void end_delta(uint32_t id, int64_t value, bool pausing)
{
    end(id, &value, pausing);
}

OUT_OF_LINE hotspan_timer_state start_stateless(void)
{
    struct thread_log *log = thread_log_get();
    if (!log)
        return (hotspan_timer_state){0};
    return (hotspan_timer_state){process_ring_ticks(), log->id.pid, log->id.tid};
}

/* A state from before the recording, or from the parent process, has another pid. */
OUT_OF_LINE void stop_stateless(uint32_t id, hotspan_timer_state state, bool may_nest)
{
    struct thread_log *log = thread_log_get();
    if (!log || state.pid != log->id.pid)
        return;
    uint32_t flags = may_nest ? 0 : EVENT_UNNESTED;
    if (state.tid != log->id.tid)
        flags = EVENT_UNNESTED | EVENT_HANDED_OVER;
    put(log, state.tid, id, flags, state.ticks, process_ring_ticks(), 0);
}

OUT_OF_LINE hotspan_timer_state start_scope(uint32_t id, void *stack_pointer, void *return_address)
{
    struct thread_log *log = thread_log_get();
    if (!log)
        return (hotspan_timer_state){0};
    uint64_t ticks = process_ring_ticks();
    uint32_t count = log->scope_count;
    if (count < THREAD_LOG_SCOPES) {
        log->scope_count = count + 1;
        atomic_signal_fence(memory_order_seq_cst);
        log->scopes[count] =
            (struct open_scope){ticks, id, (uintptr_t)stack_pointer, return_address};
    }
    return (hotspan_timer_state){ticks, log->id.pid, log->id.tid};
}

/* Those that began inside it go too. */
INLINE void forget_scope(struct thread_log *log, uint32_t id, uint64_t ticks)
{
    for (uint32_t at = log->scope_count; at-- && log->scopes[at].ticks >= ticks;)
        if (log->scopes[at].ticks == ticks && log->scopes[at].id == id) {
            log->scope_count = at;
            return;
        }
}

struct frame_search {
    const struct open_scope *scope;
    uintptr_t function; /* of the outermost frame so far that could hold the scope */
    bool found;
};

/* The part of a function that the compiler thinks cold counts as another function, so it is known
 * by its stack pointer alone. */
static _Unwind_Reason_Code look_at_frame(struct _Unwind_Context *frame, void *context)
{
    struct frame_search *search = context;
    uintptr_t stack_pointer = _Unwind_GetCFA(frame);
    if (stack_pointer < search->scope->stack_pointer) {
        search->function = _Unwind_GetRegionStart(frame);
        return _URC_NO_REASON;
    }
    search->found =
        stack_pointer == search->scope->stack_pointer ||
        search->function == (uintptr_t)_Unwind_FindEnclosingFunction(search->scope->return_address);
    return _URC_END_OF_STACK;
}

static bool is_on_stack(const struct open_scope *scope)
{
    struct frame_search search = {scope};
    _Unwind_Backtrace(look_at_frame, &search);
    return search.found;
}

/* What the thread that calls exit is timing ends there. It runs before the pmc log is closed. */
__attribute__((destructor(103))) static void end_measurements_at_exit(void)
{
    struct thread_log *log = thread_log_own;
    if (!log || !thread_log_is_wanted())
        return;
    while (log->scope_count) {
        const struct open_scope *scope = &log->scopes[--log->scope_count];
        if (is_on_stack(scope))
            put(log, log->id.tid, scope->id, 0, scope->ticks, process_ring_ticks(), 0);
    }
    for (uint32_t id = 1; id <= timer_table_last_id(); id++)
        if (timer_table_get(id)->kind == TIMER_TIMER)
            stop_timer(id);
}

OUT_OF_LINE bool put_instant(uint32_t id, uint32_t flags, uint64_t value)
{
    struct thread_log *log = thread_log_get();
    if (!log)
        return !thread_log_is_wanted();
    uint64_t ticks = process_ring_ticks();
    return put(log, log->id.tid, id, flags, ticks, ticks, value);
}

hotspan_timer *hotspan_timer_create(const char *name)
{
    return create(name, TIMER_TIMER, UNITS_NANOSECONDS);
}

void hotspan_timer_start(hotspan_timer *timer)
{
    if (thread_log_is_wanted())
        start_timer(id_of(timer));
}

void hotspan_timer_stop(hotspan_timer *timer)
{
    if (thread_log_is_wanted())
        stop_timer(id_of(timer));
}

void hotspan_timer_pause(hotspan_timer *timer)
{
    if (thread_log_is_wanted())
        pause_timer(id_of(timer));
}

void hotspan_timer_record(hotspan_timer *timer)
{
    if (thread_log_is_wanted())
        record_total(id_of(timer));
}

hotspan_timer_state hotspan_timer_stateless_start(hotspan_timer *timer)
{
    (void)timer;
    return thread_log_is_wanted() ? start_stateless() : (hotspan_timer_state){0};
}

void hotspan_timer_stateless_stop(hotspan_timer *timer, hotspan_timer_state state)
{
    if (thread_log_is_wanted())
        stop_stateless(id_of(timer), state, false);
}

/* The state lives in the block's own frame, so a scope may recurse. */
hotspan_scope hotspan_scope_begin(hotspan_timer **site, const char *name)
{
    hotspan_timer *timer = __atomic_load_n(site, __ATOMIC_ACQUIRE);
    if (__builtin_expect(!timer, 0)) {
        timer = create(name, TIMER_TIMER, UNITS_NANOSECONDS);
        __atomic_store_n(site, timer, __ATOMIC_RELEASE);
    }
    return (hotspan_scope){
        timer, thread_log_is_wanted()
                   ? start_scope(id_of(timer), __builtin_dwarf_cfa(), __builtin_return_address(0))
                   : (hotspan_timer_state){0}};
}

void hotspan_scope_end(hotspan_scope *scope)
{
    /* Also while nobody records, or a later collector would find the scope still open. */
    if (scope->state.pid && thread_log_own)
        forget_scope(thread_log_own, id_of(scope->timer), scope->state.ticks);
    if (thread_log_is_wanted())
        stop_stateless(id_of(scope->timer), scope->state, true);
}

hotspan_delta *hotspan_delta_create(const char *name, enum hotspan_units units)
{
    return create(name, TIMER_DELTA, stored_units(units));
}

void hotspan_delta_start(hotspan_delta *delta, int64_t value)
{
    if (thread_log_is_wanted())
        start_delta(id_of(delta), value);
}

void hotspan_delta_stop(hotspan_delta *delta, int64_t value)
{
    if (thread_log_is_wanted())
        end_delta(id_of(delta), value, false);
}

void hotspan_delta_pause(hotspan_delta *delta, int64_t value)
{
    if (thread_log_is_wanted())
        end_delta(id_of(delta), value, true);
}

void hotspan_delta_record(hotspan_delta *delta)
{
    if (thread_log_is_wanted())
        record_total(id_of(delta));
}

hotspan_delta_state hotspan_delta_stateless_start(hotspan_delta *delta, int64_t value)
{
    (void)delta;
    return value;
}

void hotspan_delta_stateless_stop(hotspan_delta *delta, hotspan_delta_state state, int64_t value)
{
    if (thread_log_is_wanted())
        put_instant(id_of(delta), EVENT_UNNESTED, (uint64_t)value - (uint64_t)state);
}

hotspan_probe *hotspan_probe_create(const char *name, enum hotspan_units units)
{
    return create(name, TIMER_PROBE, stored_units(units));
}

void hotspan_probe_record(hotspan_probe *probe, int64_t value)
{
    timers_try_probe(probe, value);
}

bool timers_try_probe(hotspan_probe *probe, int64_t value)
{
    return !thread_log_is_wanted() || put_instant(id_of(probe), 0, (uint64_t)value);
}

hotspan_probe *timers_create_real_probe(const char *name)
{
    return create(name, TIMER_PROBE, UNITS_REAL);
}

void timers_record_real(hotspan_probe *probe, double value)
{
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    timers_try_probe(probe, bits);
}

static void request_sampling(bool resume)
{
    if (process_ring_prepare() && thread_log_is_wanted())
        ring_writer_request(&process_ring.writer, process_ring_ticks(), resume);
}

void hotspan_pause(void)
{
    request_sampling(false);
}

void hotspan_resume(void)
{
    request_sampling(true);
}

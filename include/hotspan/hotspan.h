/* Timers, deltas and probes, recorded while a hotspan collector watches the process.
 * See hotspan_timer(3), hotspan_delta(3), hotspan_probe(3) and hotspan_pause(3).
 *
 * No call fails, waits for a collector or changes errno, and all may be made from any thread and
 * from signal handlers. With HOTSPAN_DISABLE defined they compile to nothing and need no library.
 */
#ifndef HOTSPAN_H
#define HOTSPAN_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hotspan_timer hotspan_timer;
typedef struct hotspan_delta hotspan_delta;
typedef struct hotspan_probe hotspan_probe;

enum hotspan_units {
    HOTSPAN_UNITS_BYTES = 0,
    HOTSPAN_UNITS_WORDS = 1,
    HOTSPAN_UNITS_COUNT = 2,
    HOTSPAN_UNITS_NANOSECONDS = 3,
    HOTSPAN_UNITS_SECONDS = 4
};

/* A measurement in flight. It may be copied and passed between threads; the members are private. */
typedef struct hotspan_timer_state {
    uint64_t ticks;
    int32_t pid;
    int32_t tid;
} hotspan_timer_state;

typedef int64_t hotspan_delta_state;

/* Private to HOTSPAN_SCOPE. */
typedef struct hotspan_scope {
    hotspan_timer *timer;
    hotspan_timer_state state;
} hotspan_scope;

#ifndef HOTSPAN_DISABLE

#if defined(__GNUC__) && __GNUC__ >= 6 && !defined(__clang__)
#define HOTSPAN_API __attribute__((visibility("default"), nothrow, noplt))
#else
#define HOTSPAN_API __attribute__((visibility("default"), nothrow))
#endif

/* The name is copied, and the same name gives the same timer, which lasts as long as the process.
 * On each thread the order of calls is: start (pause start)* (pause record | stop). */
HOTSPAN_API hotspan_timer *hotspan_timer_create(const char *name);
HOTSPAN_API void hotspan_timer_start(hotspan_timer *timer);
HOTSPAN_API void hotspan_timer_stop(hotspan_timer *timer);
HOTSPAN_API void hotspan_timer_pause(hotspan_timer *timer);
HOTSPAN_API void hotspan_timer_record(hotspan_timer *timer);
/* Any number may be in flight, and any thread may stop them. */
HOTSPAN_API hotspan_timer_state hotspan_timer_stateless_start(hotspan_timer *timer);
HOTSPAN_API void hotspan_timer_stateless_stop(hotspan_timer *timer, hotspan_timer_state state);

/* Likewise for the growth of any counter, whose present value the caller passes. */
HOTSPAN_API hotspan_delta *hotspan_delta_create(const char *name, enum hotspan_units units);
HOTSPAN_API void hotspan_delta_start(hotspan_delta *delta, int64_t value);
HOTSPAN_API void hotspan_delta_stop(hotspan_delta *delta, int64_t value);
HOTSPAN_API void hotspan_delta_pause(hotspan_delta *delta, int64_t value);
HOTSPAN_API void hotspan_delta_record(hotspan_delta *delta);
HOTSPAN_API hotspan_delta_state hotspan_delta_stateless_start(hotspan_delta *delta, int64_t value);
HOTSPAN_API void hotspan_delta_stateless_stop(hotspan_delta *delta, hotspan_delta_state state,
                                              int64_t value);

HOTSPAN_API hotspan_probe *hotspan_probe_create(const char *name, enum hotspan_units units);
HOTSPAN_API void hotspan_probe_record(hotspan_probe *probe, int64_t value);

/* Turn the collector's sampling off and on. */
HOTSPAN_API void hotspan_pause(void);
HOTSPAN_API void hotspan_resume(void);

/* Private to HOTSPAN_SCOPE. */
HOTSPAN_API hotspan_scope hotspan_scope_begin(hotspan_timer **site, const char *name);
HOTSPAN_API void hotspan_scope_end(hotspan_scope *scope);

/* Times the rest of the enclosing block. `name` must be the same every time. */
#define HOTSPAN_SCOPE(name) HOTSPAN_SCOPE_AT(name, __COUNTER__)
#define HOTSPAN_SCOPE_AT(name, number) HOTSPAN_SCOPE_NUMBERED(name, number)
#define HOTSPAN_SCOPE_NUMBERED(name, number)                                                   \
    static hotspan_timer *hotspan_site_##number;                                               \
    hotspan_scope hotspan_scope_##number __attribute__((cleanup(hotspan_scope_end), unused)) = \
        hotspan_scope_begin(&hotspan_site_##number, name)

#else

/* Arguments are still evaluated and type-checked, so that a program means the same either way. */
#define HOTSPAN_API static __inline__ __attribute__((always_inline, unused))

/* clang-format off */
HOTSPAN_API hotspan_timer *hotspan_timer_create(const char *n) { (void)n; return (hotspan_timer *)1; }
HOTSPAN_API void hotspan_timer_start(hotspan_timer *t) { (void)t; }
HOTSPAN_API void hotspan_timer_stop(hotspan_timer *t) { (void)t; }
HOTSPAN_API void hotspan_timer_pause(hotspan_timer *t) { (void)t; }
HOTSPAN_API void hotspan_timer_record(hotspan_timer *t) { (void)t; }
HOTSPAN_API hotspan_timer_state hotspan_timer_stateless_start(hotspan_timer *t)
{ hotspan_timer_state s = {0, 0, 0}; (void)t; return s; }
HOTSPAN_API void hotspan_timer_stateless_stop(hotspan_timer *t, hotspan_timer_state s)
{ (void)t; (void)s; }

HOTSPAN_API hotspan_delta *hotspan_delta_create(const char *n, enum hotspan_units u)
{ (void)n; (void)u; return (hotspan_delta *)1; }
HOTSPAN_API void hotspan_delta_start(hotspan_delta *d, int64_t v) { (void)d; (void)v; }
HOTSPAN_API void hotspan_delta_stop(hotspan_delta *d, int64_t v) { (void)d; (void)v; }
HOTSPAN_API void hotspan_delta_pause(hotspan_delta *d, int64_t v) { (void)d; (void)v; }
HOTSPAN_API void hotspan_delta_record(hotspan_delta *d) { (void)d; }
HOTSPAN_API hotspan_delta_state hotspan_delta_stateless_start(hotspan_delta *d, int64_t v)
{ (void)d; return v; }
HOTSPAN_API void hotspan_delta_stateless_stop(hotspan_delta *d, hotspan_delta_state s, int64_t v)
{ (void)d; (void)s; (void)v; }

HOTSPAN_API hotspan_probe *hotspan_probe_create(const char *n, enum hotspan_units u)
{ (void)n; (void)u; return (hotspan_probe *)1; }
HOTSPAN_API void hotspan_probe_record(hotspan_probe *p, int64_t v) { (void)p; (void)v; }

HOTSPAN_API void hotspan_pause(void) {}
HOTSPAN_API void hotspan_resume(void) {}
/* clang-format on */

#define HOTSPAN_SCOPE(name) ((void)(name))

#endif

#undef HOTSPAN_API

#ifdef __cplusplus
}
#endif

#endif

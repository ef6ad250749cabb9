/* A histogram of the program counter, in the caller's buffer. See monitor(3).
 *
 *     monitor(lowpc, highpc, buffer, bufsize)    starts; bufsize counts 16- or 32-bit integers
 *     monitor(lowpc, highpc, buffer, bufsize, nfunc)    the same; calls are not counted
 *     monitor(0)                                 stops, and writes mon.out
 *
 * All give 0, or -1 with errno. */
#ifndef HOTSPAN_MONITOR_H
#define HOTSPAN_MONITOR_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Private to the macro. The counters' type is told by its highest value. */
__attribute__((visibility("default"))) int hotspan_monitor(uintptr_t lowpc, uintptr_t highpc,
                                                           volatile void *buffer, size_t bufsize,
                                                           uint32_t highest_count);

#ifdef __cplusplus
}

/* clang-format off */
extern "C++" {
template <class T> struct hotspan_counter;
template <class T> struct hotspan_counter<volatile T> : hotspan_counter<T> {};
template <> struct hotspan_counter<int16_t> { static const uint32_t highest = 0x7fff; };
template <> struct hotspan_counter<uint16_t> { static const uint32_t highest = 0xffff; };
template <> struct hotspan_counter<int32_t> { static const uint32_t highest = 0x7fffffff; };
template <> struct hotspan_counter<uint32_t> { static const uint32_t highest = 0xffffffff; };
template <class T> inline uint32_t hotspan_highest_count(T *) { return hotspan_counter<T>::highest; }
inline uint32_t hotspan_highest_count(...) { return 0; }
}
#define HOTSPAN_HIGHEST_COUNT(buffer) hotspan_highest_count(buffer)
#else
/* Any other type of buffer fails to compile. The last line is for monitor(0, 0, 0, 0). */
#define HOTSPAN_HIGHEST_COUNT(buffer) (__extension__ _Generic((buffer),    \
    int16_t *: 0x7fffu,      volatile int16_t *: 0x7fffu,                  \
    uint16_t *: 0xffffu,     volatile uint16_t *: 0xffffu,                 \
    int32_t *: 0x7fffffffu,  volatile int32_t *: 0x7fffffffu,              \
    uint32_t *: 0xffffffffu, volatile uint32_t *: 0xffffffffu,             \
    int: 0u, void *: 0u))
#endif
/* clang-format on */

#define HOTSPAN_MONITOR_START(lowpc, highpc, buffer, bufsize)                           \
    hotspan_monitor((uintptr_t)(lowpc), (uintptr_t)(highpc), buffer, (size_t)(bufsize), \
                    HOTSPAN_HIGHEST_COUNT(buffer))
#define HOTSPAN_MONITOR_STOP(zero) hotspan_monitor((uintptr_t)(zero), 0, 0, 0, 0)
#define HOTSPAN_MONITOR_START_5(lowpc, highpc, buffer, bufsize, nfunc) \
    ((void)(nfunc), HOTSPAN_MONITOR_START(lowpc, highpc, buffer, bufsize))
#define HOTSPAN_MONITOR_PICK(a, b, c, d, e, form, ...) form
#define monitor(...)                                                                         \
    HOTSPAN_MONITOR_PICK(__VA_ARGS__, HOTSPAN_MONITOR_START_5, HOTSPAN_MONITOR_START,        \
                         monitor_takes_1_4_or_5_arguments, monitor_takes_1_4_or_5_arguments, \
                         HOTSPAN_MONITOR_STOP, 0)                                            \
    (__VA_ARGS__)

#endif

#include "sampler/perf/perf_events.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/times.h"
#include "target/perf_registers.h"

enum { FORMAT_LOST = 1 << 4 }; /* PERF_FORMAT_LOST, which older headers lack */

/* Flags that came with Linux 5.13, by their place among the bit fields. Older headers lack them. */
enum late_flag { INHERIT_THREAD = 35, REMOVE_ON_EXEC = 36 };

static void set_flag(struct perf_event_attr *attributes, enum late_flag flag, bool on)
{
    uint8_t *byte = (uint8_t *)attributes + offsetof(struct perf_event_attr, read_format) +
                    sizeof attributes->read_format + flag / 8;
    *byte = (uint8_t)((*byte & ~(1 << flag % 8)) | on << flag % 8);
}

static int open_event(struct perf_event_attr *attributes, pid_t tid, int cpu)
{
    return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static struct perf_event_attr idle_event(void)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(struct perf_event_attr),
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

/* perf_records.c reads what this asks for. */
static void ask_for_stacks(struct perf_event_attr *attributes, const struct perf_config *config)
{
    attributes->sample_type |= PERF_SAMPLE_ID | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes->sample_regs_user = architecture.perf_mask;
    attributes->sample_stack_user = config->window_bytes;
    if (config->features.counts)
        attributes->sample_type |= PERF_SAMPLE_READ;
    if (config->features.kernel) {
        attributes->sample_type |= PERF_SAMPLE_CALLCHAIN;
        attributes->exclude_kernel = 0;
        attributes->exclude_callchain_user = 1;
    }
}

static struct perf_event_attr describe(enum perf_role role, const struct perf_config *config)
{
    struct perf_event_attr attributes = idle_event();
    attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    attributes.sample_id_all = 1;
    attributes.read_format = config->features.lost_totals ? FORMAT_LOST : 0;
    attributes.inherit = 1;
    set_flag(&attributes, INHERIT_THREAD, !config->children && config->features.threads_only);
    attributes.enable_on_exec = config->start_at_exec;
    if (role == PERF_ROLE_TASKS) {
        attributes.task = attributes.comm = attributes.comm_exec = 1;
        attributes.mmap = attributes.mmap2 = 1;
        attributes.context_switch = config->switches;
        return attributes;
    }
    ask_for_stacks(&attributes, config);
    if (role == PERF_ROLE_WAITS) {
        attributes.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
        attributes.sample_period = 1;
    } else {
        attributes.config = PERF_COUNT_SW_CPU_CLOCK;
        attributes.sample_period = (uint64_t)config->period_ns;
        /* With no switches to go by, a thread's last reading tells how long it ran. */
        attributes.inherit_stat = !config->switches;
    }
    return attributes;
}

int perf_events_open(enum perf_role role, const struct perf_config *config, pid_t tid, unsigned cpu)
{
    struct perf_event_attr attributes = describe(role, config);
    return open_event(&attributes, tid, (int)cpu);
}

int perf_events_open_on_thread(enum perf_role role, const struct perf_config *config, pid_t tid,
                               size_t wake_bytes)
{
    struct perf_event_attr attributes = describe(role, config);
    attributes.sample_type |= PERF_SAMPLE_CPU;
    attributes.inherit = attributes.inherit_stat = 0;
    set_flag(&attributes, INHERIT_THREAD, false);
    attributes.watermark = 1;
    attributes.wakeup_watermark = (uint32_t)wake_bytes;
    return open_event(&attributes, tid, -1);
}

int perf_events_open_counter(uint32_t type, uint64_t code, uint64_t frequency_hz,
                             const struct perf_config *config, pid_t tid, int cpu)
{
    struct perf_event_attr attributes = describe(PERF_ROLE_SAMPLES, config);
    attributes.type = type;
    attributes.config = code;
    attributes.freq = 1;
    attributes.sample_freq = frequency_hz;
    attributes.sample_type =
        (attributes.sample_type & ~(uint64_t)PERF_SAMPLE_READ) | PERF_SAMPLE_PERIOD;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes.inherit_stat = 0;
    return open_event(&attributes, tid, cpu);
}

int perf_events_open_ring_holder(unsigned cpu, size_t wake_bytes)
{
    struct perf_event_attr attributes = idle_event();
    attributes.watermark = 1;
    attributes.wakeup_watermark = (uint32_t)wake_bytes;
    return open_event(&attributes, 0, (int)cpu);
}

int perf_events_open_swap_guard(pid_t tid)
{
    struct perf_event_attr attributes = idle_event();
    return open_event(&attributes, tid, -1);
}

int perf_events_open_trap(const struct perf_trap *trap, const struct perf_config *config, pid_t tid,
                          int cpu, int leader_fd)
{
    static const uint64_t counts[] = {[TRAP_FAULT_BEGINS] = PERF_COUNT_SW_PAGE_FAULTS,
                                      [TRAP_MINOR_FAULT_ENDS] = PERF_COUNT_SW_PAGE_FAULTS_MIN,
                                      [TRAP_MAJOR_FAULT_ENDS] = PERF_COUNT_SW_PAGE_FAULTS_MAJ};
    struct perf_event_attr attributes = describe(PERF_ROLE_SAMPLES, config);
    attributes.config = counts[trap->kind];
    attributes.sample_period = 1;
    attributes.sample_stack_user = MIN(trap->stack_bytes, config->window_bytes);
    attributes.disabled = leader_fd < 0;
    attributes.exclude_kernel = 1;
    attributes.inherit = trap->inherited;
    if (!trap->inherited)
        set_flag(&attributes, INHERIT_THREAD, false);
    set_flag(&attributes, REMOVE_ON_EXEC, trap->inherited && config->features.threads_only);
    attributes.inherit_stat = attributes.enable_on_exec = 0;
    if (trap->kind == TRAP_BREAKPOINT) {
        attributes.type = PERF_TYPE_BREAKPOINT;
        attributes.bp_type = HW_BREAKPOINT_X;
        attributes.bp_addr = trap->address;
        attributes.bp_len = sizeof(long);
    }
    return (int)syscall(SYS_perf_event_open, &attributes, tid, cpu, leader_fd,
                        PERF_FLAG_FD_CLOEXEC);
}

static bool granted(struct perf_features features)
{
    struct perf_config config = {.features = features, .period_ns = NS_PER_MS, .window_bytes = 512};
    struct perf_event_attr attributes = describe(PERF_ROLE_SAMPLES, &config);
    int fd = open_event(&attributes, 0, -1);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

bool perf_events_probe(struct perf_features *features)
{
    *features = (struct perf_features){0};
    if (!granted(*features))
        return false;
    features->kernel = granted((struct perf_features){.kernel = true});
    features->counts = granted((struct perf_features){.counts = true});
    features->lost_totals = granted((struct perf_features){.lost_totals = true});
    features->threads_only = granted((struct perf_features){.threads_only = true});
    return true;
}

/* Not the least of the trials: while another timer is due sooner, a clock costs next to nothing. */
static int64_t start_and_stop_ns(uint64_t software_event)
{
    enum { TRIALS = 63 };
    struct perf_event_attr attributes = idle_event();
    attributes.config = software_event;
    attributes.sample_period = NS_PER_MS / 10;
    int fd = open_event(&attributes, 0, -1);
    if (fd < 0)
        return 0;
    int64_t times_ns[TRIALS];
    for (size_t trial = 0; trial < TRIALS; trial++) {
        int64_t began_ns = clock_monotonic_ns();
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
        ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
        times_ns[trial] = clock_monotonic_ns() - began_ns;
    }
    close(fd);
    return times_median(times_ns, TRIALS);
}

int64_t perf_events_switch_cost_ns(void)
{
    return MAX(start_and_stop_ns(PERF_COUNT_SW_CPU_CLOCK) - start_and_stop_ns(PERF_COUNT_SW_DUMMY),
               0);
}

struct perf_totals perf_events_read(int fd)
{
    uint64_t values[2] = {0};
    if (read(fd, values, sizeof values) < 0)
        return (struct perf_totals){0};
    return (struct perf_totals){(int64_t)values[0], values[1]};
}

struct perf_counter_totals perf_events_read_counter(int fd)
{
    struct perf_counter_totals totals;
    return read(fd, &totals, sizeof totals) == sizeof totals ? totals
                                                             : (struct perf_counter_totals){0};
}

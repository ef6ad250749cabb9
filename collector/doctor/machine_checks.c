#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "doctor/doctor.h"
#include "proc/proc.h"
#include "sampler/perf/perf_events.h"
#include "sampler/perf/ring_layout.h"
#include "sampler/ptrace/ptrace_probe.h"

enum { AMPLE_WINDOW_BYTES = 30 << 10, AMPLE_THREADS = 100, SPARE_DESCRIPTORS = 48 };

static bool is_sandboxed(void)
{
    char *status = proc_read(getpid(), "status");
    bool filtered = status && strtol(proc_status_field(status, "Seccomp"), NULL, 10);
    free(status);
    return filtered;
}

static void explain_no_perf_event(struct diagnosis *diagnosis, int code)
{
    static const char cost[] =
        "ptrace stands in, which samples a fifth as often, slows the program more and only "
        "estimates its waits";
    long paranoia = proc_setting("kernel/perf_event_paranoid", LONG_MIN);
    if (paranoia == LONG_MIN && code == ENOSYS) {
        diagnosis_add(diagnosis, "perf_event", VERDICT_DENIED, NULL, "this kernel lacks it; %s",
                      cost);
        return;
    }
    bool paranoid = paranoia > 2 && (code == EACCES || !is_sandboxed());
    if (paranoid)
        diagnosis_add(diagnosis, "perf_event", VERDICT_DENIED,
                      "sudo sysctl kernel.perf_event_paranoid=2",
                      "kernel.perf_event_paranoid is %ld; %s", paranoia, cost);
    else if (is_sandboxed())
        diagnosis_add(diagnosis, "perf_event", VERDICT_DENIED, "docker run --cap-add PERFMON ...",
                      "the seccomp filter of this container or sandbox refuses it; %s", cost);
    else
        diagnosis_add(diagnosis, "perf_event", VERDICT_DENIED, "sudo hotspan record ...",
                      "%s, perhaps by a security module; %s", strerror(code), cost);
}

static bool kernel_names_are_shown(void)
{
    char text[4096];
    int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool shown = false;
    /* Symbols at address zero may come first, so it takes a function to tell. */
    for (ssize_t length; (length = read(fd, text, sizeof text - 1)) > 0;) {
        text[length] = '\0';
        const char *type = strstr(text, " T ");
        if (type && type - text >= 16) {
            shown = strtoull(type - 16, NULL, 16) != 0;
            break;
        }
    }
    close(fd);
    return shown;
}

static void check_kernel(struct diagnosis *diagnosis, const struct perf_features *features)
{
    if (!features->kernel)
        diagnosis_add(diagnosis, "kernel", VERDICT_LIMITED,
                      geteuid() ? "sudo sysctl kernel.perf_event_paranoid=1"
                                : "docker run --cap-add PERFMON ...",
                      "time in the kernel is [kernel] under estimated callers, and brief "
                      "waits get their stacks by chance");
    else if (!kernel_names_are_shown())
        diagnosis_add(diagnosis, "kernel", VERDICT_LIMITED, "sudo sysctl kernel.kptr_restrict=0",
                      "time in the kernel is sampled, but /proc/kallsyms hides its functions");
    else
        diagnosis_add(diagnosis, "kernel", VERDICT_FINE, NULL,
                      "time in the kernel is sampled and named, and every wait has its stack");
}

static size_t cpu_count(void)
{
    return (size_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

static void check_locked_memory(struct diagnosis *diagnosis)
{
    struct ring_needs needs = {cpu_count(), (size_t)getpagesize(), NS_PER_SECOND / 999};
    struct ring_layout layout = ring_layout_fit(&needs, ring_layout_allowance(needs.cpus, 0));
    uint32_t window_bytes = ring_layout_window(layout.sample_bytes, needs.period_ns);
    bool ample = window_bytes >= AMPLE_WINDOW_BYTES && layout.sample_bytes >= 1 << 20;
    diagnosis_add(diagnosis, "locked memory", ample ? VERDICT_FINE : VERDICT_LIMITED,
                  ample ? NULL : "sudo sysctl kernel.perf_event_mlock_kb=8192",
                  "buffers of %s for each CPU; stacks are followed through %s%s",
                  quantity_size((int64_t)layout.sample_bytes).text,
                  quantity_size(window_bytes).text,
                  ample ? "" : ", deeper ones are truncated, and a busy machine may lose samples");
}

long doctor_attachable_threads(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    long spare = (long)MIN(limit.rlim_max, INT32_MAX) - SPARE_DESCRIPTORS;
    return MAX(spare, 0) / (2 * (long)cpu_count() + 1);
}

static void check_descriptors(struct diagnosis *diagnosis)
{
    long threads = doctor_attachable_threads();
    bool ample = threads >= AMPLE_THREADS;
    diagnosis_add(diagnosis, "descriptors", ample ? VERDICT_FINE : VERDICT_LIMITED,
                  ample ? NULL : DOCTOR_MORE_DESCRIPTORS, "enough to attach to about %s threads%s",
                  quantity_count(threads).text, ample ? "" : "; further ones are left out");
}

static void check_ptrace(struct diagnosis *diagnosis)
{
    static const char allow[] = "sudo sysctl kernel.yama.ptrace_scope=0";
    const char *cost =
        diagnosis->perf_event ? "waits have times but no stacks" : "nothing can be recorded";
    long scope = proc_setting("kernel/yama/ptrace_scope", 0);
    struct ptrace_abilities abilities = ptrace_probe();
    int code = abilities.refusal;
    diagnosis->ptrace = code == 0;
    if (code && scope >= 2)
        diagnosis_add(diagnosis, "ptrace", VERDICT_DENIED, scope == 2 ? allow : NULL,
                      "kernel.yama.ptrace_scope is %ld%s, so %s", scope,
                      scope == 2 ? "" : " until the next boot", cost);
    else if (code)
        diagnosis_add(diagnosis, "ptrace", VERDICT_DENIED, "docker run --cap-add SYS_PTRACE ...",
                      "a container, sandbox or security module refuses it (%s), so %s",
                      strerror(code), cost);
    else if (!abilities.reads_memory)
        diagnosis_add(diagnosis, "ptrace", VERDICT_LIMITED, "docker run --cap-add SYS_PTRACE ...",
                      "allowed, but a process's memory cannot be read, so %s have one frame",
                      diagnosis->perf_event ? "the stacks of waits" : "all stacks");
    else if (!abilities.finishes_calls && !diagnosis->perf_event)
        diagnosis_add(diagnosis, "ptrace", VERDICT_LIMITED, NULL,
                      "allowed, but on this system a sample can cut a read or write short, so "
                      "recording takes a yes");
    else if (scope == 1 && geteuid() != 0)
        diagnosis_add(diagnosis, "ptrace", VERDICT_LIMITED, allow,
                      "kernel.yama.ptrace_scope is 1, which allows it on commands that hotspan "
                      "launches; with -p, %s",
                      cost);
    else
        diagnosis_add(diagnosis, "ptrace", VERDICT_FINE, NULL, "allowed, so %s",
                      diagnosis->perf_event ? "waits have stacks"
                                            : "recording works: a trial stopped a child, read its "
                                              "stack and left its write whole");
}

void doctor_check_machine(struct diagnosis *diagnosis)
{
    struct perf_features features;
    diagnosis->perf_event = perf_events_probe(&features);
    if (diagnosis->perf_event) {
        diagnosis_add(diagnosis, "perf_event", VERDICT_FINE, NULL,
                      "allowed, so programs are sampled without being stopped");
        check_kernel(diagnosis, &features);
        check_locked_memory(diagnosis);
        check_descriptors(diagnosis);
    } else {
        explain_no_perf_event(diagnosis, errno);
    }
    check_ptrace(diagnosis);
}

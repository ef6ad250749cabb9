#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/limit.h"
#include "base/quantity.h"
#include "doctor/doctor.h"
#include "proc/proc.h"
#include "sampler/perf/perf_tasks.h"
#include "sampler/ptrace/ptrace_probe.h"

enum { AMPLE_THREADS = 100, SPARE_DESCRIPTORS = 48 };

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

static void add_locked_memory(struct diagnosis *diagnosis, const struct perf_watches *watches,
                              bool limited, const char *text)
{
    char remedy[80];
    snprintf(remedy, sizeof remedy, "sudo prlimit --memlock=%zu --pid $$",
             watches->advised_limit_bytes);
    diagnosis_add(diagnosis, "locked memory", limited ? VERDICT_LIMITED : VERDICT_FINE,
                  limited && watches->advised_limit_bytes ? remedy : NULL, "%s", text);
}

static void check_locked_memory(struct diagnosis *diagnosis, const struct perf_watches *watches)
{
    const struct ring_needs *needs = &watches->needs;
    const struct ring_layout *layout = &watches->layout;
    struct buffer text = {0};
    buffer_format(
        &text, "buffers of %s for each of %zu CPU%s, with %s of stack in a sample",
        quantity_size((int64_t)layout->usable.sample_bytes).text, needs->usable_cpus,
        needs->usable_cpus == 1 ? "" : "s",
        quantity_size(ring_layout_window(layout->usable.sample_bytes, needs->period_ns)).text);
    if (needs->cpus > needs->usable_cpus)
        buffer_format(&text, "; %s for those outside the affinity",
                      layout->spare.sample_bytes
                          ? quantity_size((int64_t)layout->spare.sample_bytes).text
                          : "none");
    if (layout->threads)
        buffer_format(&text, "; %s for each thread",
                      quantity_size((int64_t)layout->thread.sample_bytes).text);
    if (watches->config.features.kernel && !layout->usable.wait_bytes)
        buffer_add_text(&text, "; none for the stacks of brief waits");
    bool cramped = ring_layout_is_cramped(needs, layout);
    if (cramped)
        buffer_add_text(&text, "; deeper stacks may be cut, and a busy machine may lose samples");
    add_locked_memory(diagnosis, watches, cramped, buffer_text(&text));
    buffer_free(&text);
}

static void check_descriptors(struct diagnosis *diagnosis, const struct perf_watches *watches,
                              size_t wanted)
{
    size_t limit = (size_t)MIN(limit_raise(RLIMIT_NOFILE).rlim_max, INT32_MAX);
    size_t each = watches->roles * watches->cpus + 1;
    size_t spare = limit - MIN(SPARE_DESCRIPTORS + each, limit);
    /* Beyond those that have inherited events, it takes locked memory as well. */
    struct ring_needs needs = watches->needs;
    struct ring_limits limits = ring_limits_read(0);
    needs.threads = spare / watches->roles;
    size_t own = ring_layout_fit(&needs, ring_layout_allowance(&needs, &limits)).threads;
    size_t threads = own + (spare - own * watches->roles) / each;
    bool ample = threads >= MAX(wanted, AMPLE_THREADS);
    diagnosis_add(diagnosis, "descriptors", ample ? VERDICT_FINE : VERDICT_LIMITED,
                  ample ? NULL : "sudo prlimit --nofile=1048576 --pid $$",
                  "enough to attach to about %s threads%s", quantity_count((int64_t)threads).text,
                  ample ? "" : "; further ones are left out");
}

/* Opens the rings as a recording of that process would, or of a command if `pid` is 0. */
static void check_rings(struct diagnosis *diagnosis, const struct perf_features *features,
                        pid_t pid)
{
    limit_raise(RLIMIT_NOFILE);
    limit_raise(RLIMIT_MEMLOCK);
    struct sampler_options options = {&(pid_t){pid ? pid : getpid()},
                                      1,
                                      NS_PER_SECOND / 999,
                                      .launched = !pid,
                                      .children = true,
                                      .waits = true};
    struct perf_watches watches = {.config.features = *features};
    struct pid_list tids = perf_tasks_list_threads(&options);
    struct error error = {0};
    if (perf_watches_init(&watches, &options, &tids, &error))
        check_locked_memory(diagnosis, &watches);
    else
        add_locked_memory(diagnosis, &watches, true, error.message);
    check_descriptors(diagnosis, &watches, tids.count);
    perf_watches_free(&watches);
    array_free(&tids);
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

void doctor_check_machine(struct diagnosis *diagnosis, pid_t pid)
{
    struct perf_features features;
    diagnosis->perf_event = perf_events_probe(&features);
    if (diagnosis->perf_event) {
        diagnosis_add(diagnosis, "perf_event", VERDICT_FINE, NULL,
                      "allowed, so programs are sampled without being stopped");
        check_kernel(diagnosis, &features);
        check_rings(diagnosis, &features, pid);
    } else {
        explain_no_perf_event(diagnosis, errno);
    }
    check_ptrace(diagnosis);
}

#include "target/refusal.h"

#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proc/proc.h"

static long status_number(const char *status, const char *key)
{
    return strtol(proc_status_field(status, key), NULL, 10);
}

/* One of the real, effective and saved ids that is not ours, or else ours. */
static unsigned long foreign_id(const char *status, const char *key, unsigned long ours)
{
    char *next = (char *)proc_status_field(status, key);
    for (int i = 0; i < 3; i++) {
        unsigned long id = strtoul(next, &next, 10);
        if (id != ours)
            return id;
    }
    return ours;
}

/* The kernel gives the files of such a process to root. */
static bool is_undumpable(pid_t pid)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    struct stat file;
    return stat(path, &file) == 0 && file.st_uid != geteuid();
}

/* getpwuid would load libraries, which a statically linked collector cannot. */
static char *name_of_user(uid_t uid)
{
    FILE *file = fopen("/etc/passwd", "re");
    const struct passwd *user = NULL;
    while (file && (user = fgetpwent(file)) && user->pw_uid != uid)
        continue;
    if (file)
        fclose(file);
    return user ? memory_string(user->pw_name) : memory_format("%u", uid);
}

static bool explain_ownership(pid_t pid, const char *status, struct error *error)
{
    uid_t uid = (uid_t)foreign_id(status, "Uid", getuid());
    if (uid != getuid()) {
        char *name = name_of_user(uid);
        error_set(error, "it belongs to user %s; run as that user, or with sudo", name);
        free(name);
    } else if (foreign_id(status, "Gid", getgid()) != getgid()) {
        error_set(error, "it runs in another group; run in that group, or with sudo");
    } else if (is_undumpable(pid) || strtoull(proc_status_field(status, "CapPrm"), NULL, 16)) {
        error_set(error,
                  "it has or had privileges, or has asked not to be inspected; run with sudo");
    } else {
        return false;
    }
    return true;
}

static void explain_policy(enum refused what, int code, struct error *error)
{
    long scope = what == REFUSED_PTRACE ? proc_setting("kernel/yama/ptrace_scope", 0) : 0;
    char *own = proc_read(getpid(), "status");
    if (scope >= 3)
        error_set(error, "kernel.yama.ptrace_scope is 3, which forbids ptrace until the next boot; "
                         "use perf_event, as `hotspan doctor` explains");
    else if (scope >= 1 && geteuid() != 0)
        error_set(error,
                  "kernel.yama.ptrace_scope is %ld; %srun with sudo, or allow it with "
                  "`sudo sysctl kernel.yama.ptrace_scope=0`",
                  scope, scope == 1 ? "have hotspan launch the command, " : "");
    else if (own && status_number(own, "Seccomp"))
        error_set(error, "this container or sandbox forbids it; for Docker, add --cap-add %s",
                  what == REFUSED_PTRACE ? "SYS_PTRACE" : "PERFMON");
    else if (geteuid() == 0)
        error_set(error, "%s, even to root; in a container, add --cap-add SYS_PTRACE",
                  strerror(code));
    else
        error_set(error, "%s; try with sudo, and see `hotspan doctor`", strerror(code));
    free(own);
}

bool refusal_explain(pid_t pid, enum refused what, int code, struct error *error)
{
    char *status = proc_read(pid, "status");
    long tracer = status && what == REFUSED_PTRACE ? status_number(status, "TracerPid") : 0;
    if (!status || code == ESRCH)
        error_set(error, "there is no such process; `ps -e` lists those that run");
    else if (*proc_status_field(status, "State") == 'Z' && !proc_living_thread(pid))
        error_set(error, "it has ended; choose a process that runs");
    else if (!proc_living_thread(pid))
        error_set(error, "it is a kernel thread; choose a program");
    else if (tracer)
        error_set(error, "process %ld is tracing it; detach that debugger first", tracer);
    else if (geteuid() == 0 || !explain_ownership(pid, status, error))
        explain_policy(what, code, error);
    free(status);
    error->system_code = code;
    return error_context(error, "cannot attach to %d", pid);
}

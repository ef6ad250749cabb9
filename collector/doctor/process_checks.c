#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "doctor/doctor.h"
#include "proc/proc.h"
#include "proc/process_tree.h"
#include "sampler/perf/perf_events.h"
#include "sampler/ptrace/tracee.h"
#include "target/process.h"
#include "target/refusal.h"

static int probe_perf_event(pid_t tid)
{
    int fd = perf_events_open_swap_guard(tid);
    if (fd < 0)
        return errno;
    close(fd);
    return 0;
}

static bool memory_is_readable(pid_t tid)
{
    enum { STAT_STACK_START = 28 };
    char *stat = proc_read(tid, "stat"), byte;
    uint64_t address = stat ? strtoull(proc_stat_field(stat, STAT_STACK_START), NULL, 10) : 0;
    free(stat);
    return proc_read_memory(tid, address, &byte, 1);
}

static void check_access(struct diagnosis *diagnosis, pid_t pid, pid_t tid)
{
    int perf_code = diagnosis->perf_event ? probe_perf_event(tid) : 0;
    int ptrace_code = tracee_probe(pid);
    struct error why = {0};
    if (perf_code || ptrace_code)
        refusal_explain(pid, perf_code ? REFUSED_PERF_EVENT : REFUSED_PTRACE,
                        perf_code ? perf_code : ptrace_code, &why);
    diagnosis->perf_event = diagnosis->perf_event && !perf_code;
    diagnosis->ptrace = !ptrace_code;
    char remedy[64];
    snprintf(remedy, sizeof remedy, "sudo hotspan record -p %d", pid);
    if (!why.kind && !memory_is_readable(tid))
        diagnosis_add(diagnosis, "attaching", VERDICT_LIMITED, geteuid() ? remedy : NULL,
                      "allowed, but its memory cannot be read, so %s have one frame",
                      diagnosis->perf_event ? "the stacks of waits" : "all stacks");
    else if (!why.kind)
        diagnosis_add(diagnosis, "attaching", VERDICT_FINE, NULL, "allowed");
    else if (diagnosis->perf_event)
        diagnosis_add(diagnosis, "attaching", VERDICT_LIMITED, NULL,
                      "allowed, but waits may have no stacks, since ptrace %s", why.message);
    else
        diagnosis_add(diagnosis, "attaching", VERDICT_DENIED, geteuid() ? remedy : NULL, "%s",
                      why.message);
}

static void list_binary(struct diagnosis *diagnosis, const char *path, const struct loaded_elf *elf,
                        const struct image_source *source)
{
    struct stat file = {0};
    if (source->fd < 0 || fstat(source->fd, &file) != 0)
        diagnosis_add(diagnosis, "binaries", VERDICT_LIMITED, NULL,
                      "%s has been deleted or replaced; its stacks are read from memory, and its "
                      "names need a debug file or a restart",
                      path);
    const struct module_layout *layout = &elf->layout;
    if (!(layout->eh_frame_hdr.size | layout->eh_frame.size | layout->debug_frame.size |
          layout->go_table.size))
        diagnosis_add(diagnosis, "binaries", VERDICT_LIMITED, NULL,
                      "%s has no unwind tables, so some stacks may be truncated in it; build it "
                      "with -fasynchronous-unwind-tables",
                      path);
    array_push(&diagnosis->binaries,
               (struct object_record){OBJECT_ELF, memory_string(path),
                                      memory_string(loaded_elf_build_id(elf).text), file.st_size,
                                      file.st_mtim.tv_sec * NS_PER_SECOND + file.st_mtim.tv_nsec});
}

/* Returns whether the mapping is one of generated code. */
static bool check_mapping(struct diagnosis *diagnosis, pid_t pid, const struct target_mapping *told)
{
    if (!told->inode)
        return strcmp(told->path, "[vdso]") != 0 && strcmp(told->path, "[vsyscall]") != 0;
    array_each (binary, &diagnosis->binaries)
        if (strcmp(binary->path, told->path) == 0)
            return false;
    struct image_source source;
    struct loaded_elf elf;
    if (!image_source_open(&source, (struct image_user){pid, 0, told})) {
        diagnosis_add(diagnosis, "binaries", VERDICT_LIMITED, NULL,
                      "%s cannot be read, so stacks are truncated in it; record with sudo",
                      told->path);
        return false;
    }
    bool is_elf = loaded_elf_parse(image_source_for_parsing(&source), &elf);
    if (is_elf)
        list_binary(diagnosis, told->path, &elf, &source);
    image_source_close(&source);
    return !is_elf;
}

static void check_generated_code(struct diagnosis *diagnosis, pid_t pid)
{
    struct jit_map *map = jit_map_create();
    jit_map_refresh(map, pid, 0);
    if (map->fd >= 0)
        diagnosis_add(diagnosis, "generated code", VERDICT_FINE, NULL, "named by its perf map");
    else
        diagnosis_add(diagnosis, "generated code", VERDICT_LIMITED, NULL,
                      "it has no /tmp/perf-PID.map to name it by; have the runtime write one, as "
                      "`node --perf-basic-prof` and `jcmd %d Compiler.perfmap` do",
                      pid);
    jit_map_destroy(map);
}

static void check_code(struct diagnosis *diagnosis, pid_t pid)
{
    struct process *process = process_create(pid);
    bool generates = false;
    process_read_maps(process);
    array_each (mapping, &process->mappings)
        generates |= check_mapping(diagnosis, pid, &mapping->told);
    if (generates)
        check_generated_code(diagnosis, pid);
    process_destroy(process);
}

bool doctor_check_process(struct diagnosis *diagnosis, pid_t pid, struct error *error)
{
    pid_t owner = process_tree_owner(pid);
    pid_t tid = owner ? proc_living_thread(owner) : 0;
    if (!tid)
        return refusal_explain(pid, REFUSED_PTRACE, owner ? EPERM : ESRCH, error);
    check_access(diagnosis, owner, tid);
    check_code(diagnosis, owner);
    return true;
}

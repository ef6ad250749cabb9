#include "hotspan-collect/mpi_job.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash_index.h"
#include "proc/process_tree.h"

enum { MAX_ANCESTORS = 16 };

static const struct launcher {
    const char *name;
    const char *rank;
    const char *local_ranks;
    const char *identity[6]; /* together they tell one job from another */
} launchers[] = {
    {"openmpi",
     "OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_LOCAL_SIZE",
     {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"}},
    /* Before Slurm: Hydra starts its proxies with srun, and its ranks inherit their variables. */
    {"pmi",
     "PMI_RANK",
     "MPI_LOCALNRANKS",
     {"PMI_JOBID", "PMI_KVSNAME", "PMI_SIZE", "SLURM_JOB_ID", "SLURM_STEP_ID"}},
    {"slurm",
     "SLURM_PROCID",
     "SLURM_STEP_TASKS_PER_NODE",
     {"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"}},
    {"pmix", "PMIX_RANK", "PMIX_LOCAL_SIZE", {"PMIX_NAMESPACE"}},
};

/* The number that the variable begins with, or -1. */
static int32_t number_in(const char *variable)
{
    const char *text = getenv(variable);
    if (!text || *text < '0' || *text > '9')
        return -1;
    long long number = strtoll(text, NULL, 10);
    return number <= INT32_MAX ? (int32_t)number : -1;
}

/* Slurm also gives a rank to a batch script and to an interactive shell, which are no job step. */
static bool is_in_use(const struct launcher *launcher)
{
    if (strcmp(launcher->name, "slurm") == 0 &&
        (number_in("SLURM_STEP_ID") < 0 || getenv("SLURM_PTY_PORT")))
        return false;
    return number_in(launcher->rank) >= 0;
}

static bool add_control_port(pid_t pid, struct buffer *identity)
{
    static const char option[] = "--control-port";
    char path[32];
    struct buffer words = {0};
    snprintf(path, sizeof path, "/proc/%d/cmdline", pid);
    file_read(AT_FDCWD, path, 1 << 20, &words);
    const char *text = buffer_text(&words);
    const char *found = memmem(text, words.count, option, sizeof option);
    if (found)
        buffer_add_text(identity, found + sizeof option);
    buffer_free(&words);
    return found;
}

/* MPICH's Hydra names no job in the environment, but its proxy on every host is told the address
 * of the one mpiexec. */
static void add_hydra_address(struct buffer *identity)
{
    struct thread_facts facts = {.parent = getppid()};
    for (int depth = 0; depth < MAX_ANCESTORS && facts.parent > 1; depth++)
        if (add_control_port(facts.parent, identity) ||
            !thread_facts_read((struct thread_id){facts.parent, facts.parent}, &facts))
            return;
}

static struct mpi_job describe(const struct launcher *launcher)
{
    struct mpi_job job = {.present = true, .rank = number_in(launcher->rank)};
    int32_t local_ranks = number_in(launcher->local_ranks);
    job.neighbours = local_ranks > 1 ? (unsigned)local_ranks - 1 : 0;

    struct buffer identity = {0};
    for (const char *const *variable = launcher->identity; *variable; variable++) {
        const char *value = getenv(*variable);
        buffer_format(&identity, "%s\n", value ? value : "");
    }
    if (strcmp(launcher->name, "pmi") == 0)
        add_hydra_address(&identity);
    /* Only a hash is stored, since one of the values is the job's secret key. */
    snprintf(job.name, sizeof job.name, "%s-%08x", launcher->name,
             hash_text(buffer_text(&identity)));
    buffer_free(&identity);
    return job;
}

struct mpi_job mpi_job_detect(void)
{
    for (size_t at = 0; at < COUNT_OF(launchers); at++)
        if (is_in_use(&launchers[at]))
            return describe(&launchers[at]);
    return (struct mpi_job){.rank = RECORD_NO_RANK};
}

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
    const char *rank, *size;
    const char *local_ranks; /* srun sets none of these, whatever interface it offers */
    const char *identity[7]; /* together they tell one job from another */
} launchers[] = {
    {"openmpi",
     "OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_SIZE",
     {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"}},
    /* Before Slurm: Hydra starts its proxies with srun, and its ranks inherit their variables. */
    {"pmi",
     "PMI_RANK",
     "PMI_SIZE",
     "MPI_LOCALNRANKS",
     {"PMI_JOBID", "PMI_KVSNAME", "PMI_SIZE", "SLURM_JOB_ID", "SLURM_STEP_ID", "I_MPI_HYDRA_UUID"}},
    {"slurm",
     "SLURM_PROCID",
     "SLURM_STEP_NUM_TASKS",
     NULL,
     {"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"}},
    {"pmix", "PMIX_RANK", NULL, "PMIX_LOCAL_SIZE", {"PMIX_NAMESPACE"}},
};

/* The number that the variable begins with, or -1. */
static int32_t number_in(const char *variable)
{
    const char *text = variable ? getenv(variable) : NULL;
    if (!text || *text < '0' || *text > '9')
        return -1;
    long long number = strtoll(text, NULL, 10);
    return number <= INT32_MAX ? (int32_t)number : -1;
}

/* The steps that are started from such a shell inherit its variable, but not its terminal. */
static bool is_in_slurm_shell(void)
{
    if (!getenv("SLURM_PTY_PORT"))
        return false;
    int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (terminal >= 0)
        close(terminal);
    return terminal >= 0 || number_in("SLURM_STEP_NUM_TASKS") <= 1;
}

/* Slurm also gives a rank to a batch script, and to the shell of `srun --pty`, there through PMI
 * and PMIx as well. */
static bool is_in_use(const struct launcher *launcher)
{
    if (strcmp(launcher->name, "slurm") == 0 && number_in("SLURM_STEP_ID") < 0)
        return false;
    bool may_be_srun =
        strcmp(launcher->name, "openmpi") != 0 && number_in(launcher->local_ranks) < 0;
    return number_in(launcher->rank) >= 0 && !(may_be_srun && is_in_slurm_shell());
}

/* Slurm lists the tasks of each node, with repeats: `4(x2),3` stands for 4, 4 and 3. */
static long slurm_local_ranks(void)
{
    long node = MAX(number_in("SLURM_NODEID"), 0);
    for (char *at = getenv("SLURM_STEP_TASKS_PER_NODE"); at; at = strchr(at, ',')) {
        long tasks = strtol(at + (*at == ','), &at, 10);
        long nodes = strncmp(at, "(x", 2) == 0 ? strtol(at + 2, &at, 10) : 1;
        if (node < nodes)
            return MIN(tasks, INT32_MAX);
        node -= MAX(nodes, 0);
    }
    return -1;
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
    job.size = number_in(launcher->size);
    long local_ranks = number_in(launcher->local_ranks);
    if (local_ranks < 0)
        local_ranks = slurm_local_ranks();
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

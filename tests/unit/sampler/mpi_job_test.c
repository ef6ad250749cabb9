/* How many ranks share this host's locked memory. */
#include <stdlib.h>

#include "../testing.h"
#include "hotspan-collect/mpi_job.h"

static unsigned neighbours_on_node(const char *node)
{
    setenv("SLURM_NODEID", node, 1);
    return mpi_job_detect().neighbours;
}

TEST(under_sruns_pmi2_the_ranks_on_a_node_come_from_slurm)
{
    clearenv();
    setenv("PMI_RANK", "5", 1);
    setenv("SLURM_STEP_TASKS_PER_NODE", "64(x2),8,3", 1);
    assert_int_equal(neighbours_on_node("1"), 63);
    assert_int_equal(neighbours_on_node("2"), 7);
    assert_int_equal(neighbours_on_node("3"), 2);
    assert_int_equal(neighbours_on_node("4"), 0);
    setenv("MPI_LOCALNRANKS", "16", 1);
    assert_int_equal(neighbours_on_node("1"), 15);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(under_sruns_pmi2_the_ranks_on_a_node_come_from_slurm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Whether the collector is one rank of a parallel job, from what the job's launcher tells it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct mpi_job {
    bool present;
    int32_t rank;
    int32_t size;        /* or -1 if unknown */
    unsigned neighbours; /* the other ranks on this host */
    char name[64];       /* the same in all the ranks of one job */
};

struct mpi_job mpi_job_detect(void);

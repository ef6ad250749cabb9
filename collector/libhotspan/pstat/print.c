/* Printing pstat's timers, alone or through an add-on. */
#include <stdio.h>

#include "libhotspan/pstat/registry.h"
#include "libhotspan/pstat/summary.h"

#define PRINT_LINKAGE __attribute__((weak))
#define PRINT_GATHERER NULL
#include "libhotspan/pstat/print_calls.h"

/* GNU Fortran's FLUSH; with NULL, of every unit. */
__attribute__((weak, visibility("default"))) void _gfortran_flush_i4(const int *unit);

struct pstat_printing {
    struct summary summary;
    struct buffer table;
    int rank_count;
    bool out_of_memory;
    /* The contribution that is being added. */
    int rank;
    const void *bytes;
    size_t length;
};

static void add_contribution(void *context)
{
    struct pstat_printing *printing = context;
    summary_add(&printing->summary, printing->rank, printing->bytes, printing->length);
}

static void receive(void *context, int rank, const void *bytes, size_t length)
{
    struct pstat_printing *printing = context;
    printing->rank = rank;
    printing->bytes = bytes;
    printing->length = length;
    printing->out_of_memory = printing->out_of_memory || length == PSTAT_LOST_BYTES ||
                              !memory_attempt(add_contribution, printing);
}

static void format_table(void *context)
{
    struct pstat_printing *printing = context;
    summary_format(&printing->summary, printing->rank_count, &printing->table);
}

static void print(struct pstat_printing *printing, bool from_fortran)
{
    if (printing->out_of_memory || !memory_attempt(format_table, printing)) {
        fputs("pstat_print: out of memory, so the timers are not printed\n", stderr);
        return;
    }
    /* Fortran buffers its own output, which must come out first. */
    if (from_fortran && _gfortran_flush_i4)
        _gfortran_flush_i4(NULL);
    fwrite(printing->table.items, 1, printing->table.count, stdout);
    fflush(stdout);
}

/* A rank that is out of memory still takes part, or the others would wait for it. */
void pstat_print_selection(const struct pstat_selection *selection, pstat_gatherer *gather)
{
    struct buffer own = {0};
    bool described = registry_describe(selection, &own);
    const void *bytes = described ? own.items : PSTAT_LOST;
    size_t length = described ? own.count : PSTAT_LOST_BYTES;
    struct pstat_printing printing = {0};
    printing.rank_count = gather ? gather(bytes, length, receive, &printing) : -1;
    if (printing.rank_count < 0) {
        receive(&printing, 0, bytes, length);
        printing.rank_count = 1;
    }
    if (printing.rank_count)
        print(&printing, selection->from_fortran);
    buffer_free(&printing.table);
    summary_free(&printing.summary);
    buffer_free(&own);
}

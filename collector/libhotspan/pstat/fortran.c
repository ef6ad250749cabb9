#include "libhotspan/pstat/fortran.h"

#include <pstat.h>
#include <stdlib.h>
#include <string.h>

#include "libhotspan/pstat/registry.h"

/* Fortran pads strings with blanks. NULL if memory is short. */
static char *trimmed_copy(const char *text, size_t length)
{
    while (length && text[length - 1] == ' ')
        length--;
    return strndup(text, length);
}

int pstat_init_(const int *max_timers, const int *nacc, const char *names, size_t name_bytes)
{
    if (*nacc < 0 || *nacc > REGISTRY_MAX_REGISTERS)
        return false;
    char **copies = calloc((size_t)*nacc + 1, sizeof *copies);
    if (!copies)
        return false;
    for (int i = 0; i < *nacc; i++)
        copies[i] = trimmed_copy(names + (size_t)i * name_bytes, name_bytes);
    bool done = pstat_init(*max_timers, *nacc, (const char *const *)copies);
    for (int i = 0; i < *nacc; i++)
        free(copies[i]);
    free(copies);
    return done;
}

int pstat_terminate_(void)
{
    return pstat_terminate();
}

int pstat_allocate_(const char *name, const int *functions, const int *nacc,
                    const int accumulators[], int *handle, size_t name_bytes)
{
    char *copy = trimmed_copy(name, name_bytes);
    struct pstat_selection selection = {*functions, false, *nacc, accumulators, 1};
    bool done = registry_allocate(copy, &selection, handle);
    free(copy);
    return done;
}

int pstat_free_(const int *handle)
{
    return pstat_free(*handle);
}

void pstat_on_(const int *handle)
{
    pstat_on(*handle);
}

void pstat_off_(const int *handle)
{
    pstat_off(*handle);
}

void pstat_acc_(const int *handle, const int *n, const double data[])
{
    pstat_acc(*handle, *n, data);
}

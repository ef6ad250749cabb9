#include "libhotspan/pstat/fortran.h"

#include <pstat.h>
#include <stdlib.h>
#include <string.h>

#include "libhotspan/pstat/registry.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "an int must read an INTEGER*8");

/* Fortran pads strings with blanks. NULL if memory is short. */
static char *trimmed_copy(const char *text, size_t length)
{
    while (length && text[length - 1] == ' ')
        length--;
    return strndup(text, length);
}

int64_t pstat_init_(const int *max_timers, const int *nacc, const char *names, size_t name_bytes)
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

int64_t pstat_terminate_(void)
{
    return pstat_terminate();
}

static int allocate(const char *name, size_t name_bytes, int functions,
                    struct pstat_integers registers, bool wide)
{
    char *copy = trimmed_copy(name, name_bytes);
    int handle = registry_allocate(
        copy, &(struct pstat_selection){functions, registers, .from_fortran = true}, wide);
    free(copy);
    return handle;
}

int64_t pstat_allocate_(const char *name, const int *functions, const int *nacc,
                        const int accumulators[], int *handle, size_t name_bytes)
{
    int made =
        allocate(name, name_bytes, *functions, (struct pstat_integers){accumulators, *nacc}, false);
    if (made)
        *handle = made;
    return made != 0;
}

int64_t pstat_allocate_i8_(const char *name, const int *functions, const int *nacc,
                           const int64_t accumulators[], int64_t *handle, size_t name_bytes)
{
    int made =
        allocate(name, name_bytes, *functions, (struct pstat_integers){accumulators, *nacc}, true);
    if (made)
        *handle = made;
    return made != 0;
}

int64_t pstat_free_(const int *handle)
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

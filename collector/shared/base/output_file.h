/* Writes a file that takes the place of an existing one only once it is whole. The new file keeps
 * the old one's permissions, and a symbolic link keeps pointing at it. A device, a pipe or a name
 * for an open descriptor is written directly. Failures leave the cause in errno, and nothing here
 * ends the program when memory is short. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

struct output_file {
    FILE *stream;
    char path[PATH_MAX];      /* with links resolved */
    char temporary[PATH_MAX]; /* its name until it is whole; "" if it is written directly */
    bool unnamed;             /* it has yet to get even that name */
};

bool output_file_open(struct output_file *file, const char *path);
/* Closes the file and puts it in place. If any write to it has failed, so does this. */
bool output_file_commit(struct output_file *file);
/* Closes the file and leaves the old one as it was. Keeps errno. */
void output_file_discard(struct output_file *file);

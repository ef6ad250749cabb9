#include "tools/synthetic_profile.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>

#include "tools/synthesizer.h"

struct profile *synthetic_profile_open(const char *description)
{
    struct error error = {0};
    const char *temporary = getenv("TMPDIR");
    char *folder = memory_format("%s/synthetic-XXXXXX", temporary ? temporary : "/tmp");
    if (!mkdtemp(folder))
        error_system(&error, errno, "cannot make %s", folder);

    char *path = memory_format("%s/test.er", folder);
    struct profile *profile = NULL;
    if (!error.kind && synthesize_experiment(path, description, &error))
        profile = profile_open(path, NULL, NULL, &error);
    free(path);
    free(folder);
    if (!profile)
        exit(error_report(&error, "synthetic profile"));
    return profile;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void synthetic_profile_close(struct profile *profile)
{
    const char *path = profile->experiment->path;
    char *folder = memory_substring(path, (size_t)(strrchr(path, '/') - path));
    profile_close(profile);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(folder);
}

/* hotspan manual: shows a page. The archive has its pages as text, for systems without man. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/program.h"
#include "commands/subcommand.h"

static const struct usage usage = {
    .program = "hotspan manual",
    .synopsis = "[PAGE]",
    .summary = "Show a page of the manual, or the first one, which lists the others.",
    .options = (const struct option_entry[]){{0}},
    .examples = "hotspan manual\nhotspan manual tutorial\nhotspan manual er_label",
};

/* Each returns only if it fails, with the name of the program that it could not run. */
static const char *show_text(const char *path)
{
    const char *pager = getenv("PAGER");
    if (isatty(STDOUT_FILENO)) {
        if (pager && *pager)
            execlp("sh", "sh", "-c", "exec $PAGER \"$0\"", path, (char *)NULL);
        execlp("less", "less", path, (char *)NULL);
        execlp("more", "more", path, (char *)NULL);
    }
    execlp("cat", "cat", path, (char *)NULL);
    return "cat";
}

static const char *show_with_man(const char *path)
{
    execlp("man", "man", "-l", path, (char *)NULL);
    return "man";
}

static const struct {
    const char *folder, *ending;
    const char *(*show)(const char *path);
} places[] = {
    {"hotspan/manual", "txt", show_text}, {"man/man1", "1", show_with_man},
    {"man/man3", "3", show_with_man},     {"man/man5", "5", show_with_man},
    {"man/man7", "7", show_with_man},
};

/* Returns only if it fails. */
static void show_page(const char *page, struct error *error)
{
    /* `record` is short for hotspan-record, and a distribution compresses its pages. */
    static const char *const forms[][2] = {
        {"hotspan-", ""}, {"hotspan-", ".gz"}, {"", ""}, {"", ".gz"}};
    char *share = program_share_folder();
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        for (size_t j = 0; j < COUNT_OF(places) && !error->kind; j++) {
            char *path = memory_format("%s/%s/%s%s.%s%s", share, places[j].folder, forms[i][0],
                                       page, places[j].ending, forms[i][1]);
            if (access(path, R_OK) == 0) {
                const char *program = places[j].show(path);
                error_system(error, errno, "cannot run %s to show %s", program, path);
            }
            free(path);
        }
    if (!error->kind)
        error_set(error, "there is no page \"%.80s\" in %s; `hotspan manual` lists them", page,
                  share);
    free(share);
}

static int run(char **words, struct error *error)
{
    struct option_parser parser = {.usage = &usage, .next = words};
    const char *page = NULL;
    for (int option; (option = options_next(&parser, error)) != OPTIONS_END;) {
        if (subcommand_answers(&usage, option))
            return 0;
        if (option == OPTIONS_OPERAND && !page)
            page = parser.value;
        else if (!error->kind)
            error_malformed(error, "it takes the name of one page");
        if (error->kind)
            return ERROR_MALFORMED;
    }
    show_page(page ? page : "hotspan", error);
    return ERROR_FAILED;
}

const struct subcommand manual_subcommand = {"manual", "Show a page of the manual", &usage, run};

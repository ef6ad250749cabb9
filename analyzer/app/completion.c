#include "app/completion.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#include "app/program_options.h"
#include "app/subcommands.h"
#include "base/file.h"
#include "commands/candidates.h"
#include "experiment/labels/label_reader.h"

struct answer {
    struct candidates candidates;
    const char *word; /* being typed; candidates may be for only its end */
    bool commands;
};

/* What the words before the one being typed amount to. */
struct context {
    const char *operand, *output;
    const struct option_entry *awaiting; /* the option whose value is being typed */
    char **command;                      /* the words after `--` */
};

static struct experiment *open_quietly(const char *path)
{
    const char *home = getenv("HOME");
    char *expanded =
        path && home && strncmp(path, "~/", 2) == 0 ? memory_format("%s%s", home, path + 1) : NULL;
    struct experiment *experiment = experiment_open(expanded ? expanded : path, &(struct error){0});
    free(expanded);
    return experiment;
}

static void offer_folder(struct candidates *candidates, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return;
    struct experiment *experiment = open_quietly(path);
    char *word = memory_format("%s%s", path, experiment ? "" : "/");
    candidates_offer(candidates, word);
    free(word);
    experiment_close(experiment);
}

/* Experiments and the folders that may hold more; failing those, any file. */
static void offer_experiments(struct candidates *candidates)
{
    const char *start = file_base_name(candidates->typed);
    char *folder = memory_substring(candidates->typed, (size_t)(start - candidates->typed));
    DIR *listing = opendir(*folder ? folder : ".");
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (entry->d_name[0] == '.' || strncmp(entry->d_name, start, strlen(start)) != 0)
            continue;
        char *path = memory_format("%s%s", folder, entry->d_name);
        offer_folder(candidates, path);
        free(path);
    }
    if (listing)
        closedir(listing);
    free(folder);
    candidates->files = !candidates->found.strings.count;
}

/* The last name of a list or an expression. Timers are left out: they take reading the data. */
static void offer_labels(struct candidates *candidates, const struct context *context)
{
    for (const char *at = candidates->typed; *at; at++)
        if (strchr(", !&|(", *at))
            candidates->typed = at + 1;
    struct experiment *experiment =
        open_quietly(context->operand ? context->operand : context->output);
    if (!experiment)
        return;
    struct label_reader *reader = label_reader_create(experiment);
    if (label_reader_refresh(reader, &(struct error){0}))
        candidates_offer_labels(candidates, label_reader_labels(reader));
    label_reader_destroy(reader);
    experiment_close(experiment);
}

static void offer_values(struct candidates *candidates, const struct context *context)
{
    const char *value = context->awaiting->value;
    candidates_offer_choices(candidates, value);
    if (strcmp(value, "EXP") == 0)
        offer_experiments(candidates);
    else if (strncmp(value, "NAME", strlen("NAME")) == 0 || strcmp(value, "EXPR") == 0)
        offer_labels(candidates, context);
    else if (strcmp(value, "VIEW") == 0)
        for (const struct view *const *view = view_catalog; *view; view++)
            candidates_offer(candidates, (*view)->name);
    else
        candidates->files =
            strcmp(value, "FILE") == 0 || strcmp(value, "BINARY") == 0 || strcmp(value, "OUT") == 0;
}

static struct context read_context(const struct program_options *options, char **words)
{
    struct context context = {0};
    for (; words[1] && !context.command; words++) {
        const struct option_entry *awaited = context.awaiting;
        context.awaiting = NULL;
        if (awaited && awaited->letter == 'o')
            context.output = *words;
        if (awaited)
            continue;
        if (strcmp(*words, "--") == 0)
            context.command = words + 1;
        else if (**words != '-' && !context.operand)
            context.operand = *words;
        array_each (entry, options)
            if (entry->value && candidates_word_is_option(*words, entry))
                context.awaiting = entry;
    }
    return context;
}

static void complete_subcommand(struct answer *answer, const struct subcommand *subcommand,
                                char **words)
{
    struct candidates *candidates = &answer->candidates;
    struct program_options options = program_options_of(subcommand);
    struct context context = read_context(&options, words);
    const char *synopsis = subcommand->usage ? subcommand->usage->synopsis : "";
    bool wants_operand = !context.operand && *answer->word != '-';
    if (context.command) {
        answer->commands = !context.command[1];
        candidates->files = true;
    } else if (context.awaiting) {
        offer_values(candidates, &context);
    } else if (wants_operand && strncmp(synopsis + (*synopsis == '['), "EXP", strlen("EXP")) == 0) {
        offer_experiments(candidates);
    } else if (wants_operand && strncmp(synopsis, "FILE", strlen("FILE")) == 0) {
        candidates->files = true;
    } else {
        array_each (entry, &options)
            candidates_offer_option(candidates, entry);
    }
    program_options_free(&options);
}

static void complete_line(struct answer *answer, char **words)
{
    bool is_er_label = strcmp(file_base_name(words[0]), "er_label") == 0;
    if (!is_er_label && (!words[2] || (strcmp(words[1], "help") == 0 && !words[3]))) {
        for (const struct subcommand *const *subcommand = subcommands; *subcommand; subcommand++)
            candidates_offer(&answer->candidates, (*subcommand)->name);
        if (*answer->word) {
            candidates_offer(&answer->candidates, "--help");
            candidates_offer(&answer->candidates, "--version");
        }
        return;
    }
    const struct subcommand *subcommand =
        subcommands_find(is_er_label ? "label" : words[1], &(struct error){0});
    if (subcommand)
        complete_subcommand(answer, subcommand, words + (is_er_label ? 1 : 2));
}

void completion_print(char **words, FILE *out)
{
    size_t count = 0;
    while (words[count])
        count++;
    if (count < 2)
        return;
    struct answer answer = {{.typed = words[count - 1]}, words[count - 1]};
    complete_line(&answer, words);
    fputs(answer.commands ? "commands\n" : answer.candidates.files ? "files\n" : "words\n", out);
    array_each (candidate, &answer.candidates.found.strings)
        fprintf(out, "%.*s%s\n", (int)(answer.candidates.typed - answer.word), answer.word,
                *candidate);
    candidates_free(&answer.candidates);
}

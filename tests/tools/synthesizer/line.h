/* One line of a description, split into words and settings. */
#pragma once

#include "base/buffer.h"

struct line_setting {
    const char *key, *value;
    bool used;
};

struct line {
    ARRAY(const char *) words; /* the verb first */
    ARRAY(struct line_setting) settings;
    char *storage;
};

bool line_split(struct line *line, const char *text, struct error *error);
void line_free(struct line *line);

/* NULL if the line is shorter. */
const char *line_word(const struct line *line, size_t index);
const char *line_setting(struct line *line, const char *key, const char *otherwise);
/* These two leave `*value` alone if the setting is absent. */
bool line_integer(struct line *line, const char *key, int64_t lowest, int64_t highest,
                  int64_t *value, struct error *error);
bool line_duration(struct line *line, const char *key, int64_t *value, struct error *error);
/* Fails if some setting was never asked for. */
bool line_check_settings(struct line *line, struct error *error);

/* The place of `word` among `names`, which end with NULL, or -1 with an error. */
int line_choice(const char *word, const char *const names[], struct error *error);

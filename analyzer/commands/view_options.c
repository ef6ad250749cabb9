#include "commands/view_options.h"

#include "base/quantity.h"
#include "commands/filter_state.h"

enum {
    FIRST = 900,
    VIEW = FIRST,
    FORMAT,
    LIMIT,
    SORT,
    FUNCTION,
    LABEL,
    METRIC,
    BY,
    INVERTED,
    FOLD_RECURSION,
    MIN_PERCENT,
    SLOW,
    BASE,
    BASE_EXPERIMENT,
    PER,
    END,
};

#define DEFAULT_LEAST_SHARE 0.005

const struct option_entry view_options[] = {
    {VIEW, 0, "view", "VIEW", "The view to print; by default functions"},
    {FORMAT, 0, "format", "text|csv|json", "By default text"},
    {LIMIT, 0, "limit", "N", "Only the first N rows; 0 for all"},
    {SORT, 0, "sort", "COLUMN", "Sort by a column's title or JSON key; -COLUMN reverses"},
    {FUNCTION, 0, "function", "FUNCTION", "The function to show callers, source or asm of"},
    {LABEL, 0, "label", "NAME", "The label or timer to explain or list"},
    {METRIC, 0, "metric", "cpu|wall[|NAME]", "CPU time, running plus waiting, or another metric"},
    {BY, 0, "by", "rank|pid|thread|text",
     "Add each function's lowest, mean and highest time; or list a label by text"},
    {INVERTED, 0, "inverted", NULL, "Begin the tree at the innermost functions"},
    {FOLD_RECURSION, 0, "fold-recursion", NULL, "Merge recursive calls in the tree"},
    {MIN_PERCENT, 0, "min-percent", "P", "Leave out lighter branches; in text 0.5, otherwise 0"},
    {SLOW, 0, "slow", "SELECTOR", "The intervals to explain; by default 'slowest 5%'"},
    {BASE, 0, "base", "EXPR", "The selection to compare with"},
    {BASE_EXPERIMENT, 0, "base-experiment", "EXP", "The experiment to compare with"},
    {PER, 0, "per", "total|second|interval", "Compare totals, or time per second or per interval"},
    {0},
};

/* What a view must declare to heed each, or one of; 0 for those that suit every view. */
static const unsigned view_option_of[END - FIRST] = {
    [FUNCTION - FIRST] = VIEW_FUNCTION,
    [LABEL - FIRST] = VIEW_LABEL,
    [METRIC - FIRST] = VIEW_METRIC,
    [BY - FIRST] = VIEW_BY | VIEW_BY_TEXT,
    [INVERTED - FIRST] = VIEW_INVERTED,
    [FOLD_RECURSION - FIRST] = VIEW_INVERTED,
    [MIN_PERCENT - FIRST] = VIEW_LEAST_SHARE,
    [SLOW - FIRST] = VIEW_SLOW,
    [BASE - FIRST] = VIEW_BASE,
    [BASE_EXPERIMENT - FIRST] = VIEW_BASE,
    [PER - FIRST] = VIEW_PER,
};

bool view_options_has(int option)
{
    return option >= FIRST && option < END;
}

static bool was_given(const struct view_choice *choice, int option)
{
    return choice->given >> (option - FIRST) & 1;
}

static bool take_choice(struct view_request *request, const struct option_parser *parser,
                        struct error *error)
{
    int place = options_choice(parser, error);
    if (place < 0)
        return false;
    if (parser->entry->id == FORMAT)
        request->format = place;
    else if (parser->entry->id == BY)
        request->by = BY_RANK + place;
    else
        request->per = PER_TOTAL + place;
    return true;
}

static bool parse_limit(const char *text, size_t *limit, struct error *error)
{
    int64_t count;
    if (!quantity_parse_integer(text, 0, INT64_MAX, &count, error))
        return false;
    *limit = count ? (size_t)count : SIZE_MAX;
    return true;
}

static bool parse_percent(const char *text, double *share, struct error *error)
{
    char *end;
    *share = strtod(text, &end) / 100;
    if (end > text && !end[*end == '%'] && *share >= 0 && *share <= 1)
        return true;
    return error_malformed(error, "\"%.80s\" is not a percentage from 0 to 100", text);
}

static bool take_value(struct view_choice *choice, int option, const char *value,
                       struct error *error)
{
    struct view_request *request = &choice->request;
    switch (option) {
    case VIEW:
        return (choice->view = view_find(value, error));
    case LIMIT:
        return parse_limit(value, &request->limit, error);
    case MIN_PERCENT:
        return parse_percent(value, &request->least_share, error);
    case SLOW: {
        struct selector selector;
        bool parsed = selector_parse(request->slow = value, &selector, error);
        selector_free(&selector);
        return parsed;
    }
    case BASE:
        request->base = value;
        return filter_state_check_expression(value, error);
    case METRIC:
        choice->metric = value;
        request->names_metric = true;
        break;
    case SORT:
        request->sort = value;
        break;
    case FUNCTION:
        request->function = value;
        break;
    case LABEL:
        request->label = value;
        break;
    case BASE_EXPERIMENT:
        request->base_experiment = value;
        break;
    case FOLD_RECURSION:
        request->fold_recursion = true;
        break;
    default:
        request->inverted = true;
    }
    return true;
}

bool view_options_take(struct view_choice *choice, const struct option_parser *parser,
                       struct error *error)
{
    int option = parser->entry->id;
    choice->given |= 1U << (option - FIRST);
    if (option == FORMAT || option == BY || option == PER)
        return take_choice(&choice->request, parser, error);
    return take_value(choice, option, parser->value, error) || options_blame(parser, error);
}

static bool heeds_by(const struct view_choice *choice)
{
    enum view_by by = choice->request.by;
    return by && choice->view->options & (by == BY_TEXT ? VIEW_BY_TEXT : VIEW_BY);
}

bool view_options_finish(struct view_choice *choice, struct error *error)
{
    struct view_request *request = &choice->request;
    if (!choice->view)
        choice->view = view_catalog[0];
    if (!heeds_by(choice))
        request->by = BY_NOTHING;
    if (choice->view->options & VIEW_FUNCTION && !request->function)
        return error_malformed(error, "the %s view is of one function: name it with --function",
                               choice->view->name);
    if (request->format == FORMAT_TEXT && !was_given(choice, MIN_PERCENT))
        request->least_share = DEFAULT_LEAST_SHARE;
    return true;
}

bool view_options_applies(const struct option_entry *entry, const struct view *view)
{
    unsigned needed = view_option_of[entry->id - FIRST];
    return !needed || view->options & needed;
}

const struct option_entry *view_options_unheeded(const struct view_choice *choice)
{
    for (const struct option_entry *entry = view_options; entry->id; entry++)
        if (was_given(choice, entry->id) &&
            !(entry->id == BY ? heeds_by(choice) : view_options_applies(entry, choice->view)))
            return entry;
    return NULL;
}

#include "tui/terminal/keymap.h"

#include "tui/terminal/input.h"
#include "tui/terminal/theme.h"

// clang-format off
const struct key_binding keymap[] = {
    {"Timeline",
     {' '}, ACTION_SELECT, IN_TIMELINE, 0, "Begin or finish selecting a stretch of time", "select", 1},
    {0, {INPUT_LEFT, 'h'}, ACTION_LEFT, IN_TIMELINE, 0, "Move the caret earlier"},
    {0, {INPUT_RIGHT, 'l'}, ACTION_RIGHT, IN_TIMELINE, 0, "Move the caret later", "move", 1},
    {0, {INPUT_WORD_LEFT, '<'}, ACTION_STRIDE_LEFT, IN_TIMELINE, 0, "Move it earlier in long steps"},
    {0, {INPUT_WORD_RIGHT, '>'}, ACTION_STRIDE_RIGHT, IN_TIMELINE, 0, "Move it later in long steps"},
    {0, {INPUT_SHIFT_LEFT, 'H'}, ACTION_EXTEND_LEFT, IN_TIMELINE, 0, "Select while moving earlier"},
    {0, {INPUT_SHIFT_RIGHT, 'L'}, ACTION_EXTEND_RIGHT, IN_TIMELINE, 0, "Select while moving later"},
    {0, {'.'}, ACTION_NEXT_ITEM, IN_TIMELINE | ON_NAME, 0, NULL, "next", 2},
    {0, {'.'}, ACTION_NEXT_ITEM, IN_TIMELINE, 0, "Select the track's next interval, or burst of work", "next burst", 1},
    {0, {','}, ACTION_PREVIOUS_ITEM, IN_TIMELINE, 0, "Select its previous one"},
    {0, {INPUT_ENTER}, ACTION_NARROW, IN_TIMELINE | WITH_RANGE, 0, "Narrow every view to the selection", "functions", 2},
    {0, {INPUT_ENTER}, ACTION_OPEN, IN_TIMELINE | ON_IDLE, 0, "Give each idle thread a track", "each thread", 0},
    {0, {INPUT_ENTER}, ACTION_OPEN, IN_TIMELINE, 0},
    {0, {'m'}, ACTION_LABEL_RANGE, WITH_RANGE, ON_INSTANCE, "Make the selection a label", "label", 0},
    {0, {'m'}, ACTION_LABEL_RANGE, WITH_RANGE, 0},
    {0, {'['}, ACTION_MOVE_START, IN_TIMELINE | ON_LABEL, 0, "Move the start of the label's interval to the caret", "start here", 3},
    {0, {']'}, ACTION_MOVE_STOP, IN_TIMELINE | ON_LABEL, 0, "Move its stop to the caret", "stop here", 3},
    {0, {'+', '='}, ACTION_ZOOM_IN, IN_TIMELINE, 0, "Zoom in, to the selection if there is one", "zoom", 2},
    {0, {'-'}, ACTION_ZOOM_OUT, IN_TIMELINE, 0, "Zoom out"},
    {0, {'0'}, ACTION_ZOOM_ALL, IN_TIMELINE, 0, "Show the whole run"},

    {"Call tree",
     {INPUT_ENTER, ' '}, ACTION_OPEN, IN_TREE, 0, "Open or close a branch; so do Right and Left", "open", 0},
    {0, {'H'}, ACTION_HOTTEST, IN_TREE, 0, "Open the hottest path", "hottest path", 1},
    {0, {'I'}, ACTION_INVERT, IN_TREE, 0, "Invert the tree or the flame graph", "invert", 2},
    {0, {'K'}, ACTION_SKIP_SHARED, IN_TREE, 0, "Skip the frames that all stacks share, or show them", "skip shared", 3},
    {0, {'r'}, ACTION_FOLD_RECURSION, IN_TREE, 0, "Merge recursive calls, or part them again"},

    {"Flame graph",
     {INPUT_ENTER, '+'}, ACTION_ZOOM_IN, IN_FLAME, 0, "Zoom to the frame", "zoom", 0},
    {0, {'-', INPUT_BACKSPACE}, ACTION_ZOOM_OUT, IN_FLAME, 0, "Zoom out one level", "out", 1},
    {0, {'0'}, ACTION_ZOOM_ALL, IN_FLAME, 0, "Show the whole graph"},
    {0, {'H'}, ACTION_HOTTEST, IN_FLAME, 0, "Go down the hottest path", "hottest", 4},
    {0, {'I'}, ACTION_INVERT, IN_FLAME, IN_DIFF},
    {0, {'K'}, ACTION_SKIP_SHARED, IN_FLAME, IN_DIFF, NULL, "skip shared", 2},
    {0, {'r'}, ACTION_FOLD_RECURSION, IN_FLAME},
    {0, {'F'}, ACTION_DIFF_FLAME, IN_DIFF, IN_FLAME, "From a diff, its red and blue flame graph", "flame graph", 0},

    {"Source and instructions",
     {'H'}, ACTION_HOTTEST, IN_CODE, 0, "Go to the hottest line", "hottest", 1},
    {0, {'.'}, ACTION_NEXT_ITEM, IN_CODE, 0, "Go to the next line with samples", "next hot", 2},
    {0, {','}, ACTION_PREVIOUS_ITEM, IN_CODE, 0, "Go to the previous one"},
    {0, {INPUT_ENTER}, ACTION_OPEN, IN_CODE | ON_CALL, 0, "Go into the function that the line calls", "callee", 1},
    {0, {'A'}, ACTION_ASM, IN_CODE, IN_ASM, NULL, "instructions", 0},
    {0, {'P'}, ACTION_PROMPT, IN_CODE, IN_ASM, "Say where source files are now", "pathmap", 3, "pathmap "},

    {"Labels and timers",
     {INPUT_ENTER}, ACTION_WHY, IN_WHY_MENU | ON_NAME, 0, NULL, "explain", 0},
    {0, {INPUT_ENTER}, ACTION_WHEN, ON_INSTANCE, 0, NULL, "timeline", 0},
    {0, {INPUT_ENTER}, ACTION_INTERVALS, ON_NAME, 0, "List its intervals", "intervals", 2},
    {0, {'b'}, ACTION_BY_TEXT, ON_TEXTS, IN_TIMELINE, NULL, "by text", 1},
    {0, {'b'}, ACTION_BY_TEXT, ON_LABEL, 0, "List the label by text: each URL or statement"},
    {0, {'W'}, ACTION_WORST, IN_WHY, 0, "In Why, show the interval with most of the cause", "worst", 1},
    {0, {'W'}, ACTION_SLOWEST, ON_TIMER, ON_INSTANCE, "Show its slowest instance", "slowest", 1},
    {0, {'W'}, ACTION_SLOWEST, ON_NAME, 0},
    {0, {'y'}, ACTION_WHY, ON_NAME, IN_WHY | IN_WHY_MENU | IN_TIMELINE, "Explain why its slow intervals are slow", "why", 3},
    {0, {'y'}, ACTION_WHY, ON_NAME, 0},
    {0, {'D'}, ACTION_DIFF, ON_NAME, 0, "Compare what the filter keeps with it", "diff", 5},
    {0, {'r'}, ACTION_RENAME, ON_LABEL, 0, "Rename the label", "rename", 4},
    {0, {'e'}, ACTION_COMMENT, ON_LABEL, 0, "Edit its comment", "comment", 5},
    {0, {'d', INPUT_DELETE}, ACTION_DELETE, ON_LABEL, 0, "Delete the label, or the chosen interval", "delete", 4},

    {"Functions, lines, threads and binaries",
     {INPUT_ENTER}, ACTION_CHOOSE_VIEW, IN_MENU, 0, NULL, "show", 0},
    {0, {INPUT_ENTER}, ACTION_OPEN, IN_PICKER, 0, NULL, "attach", 0},
    {0, {INPUT_ENTER}, ACTION_PATH, ON_CAUSE, IN_CODE, NULL, "call path", 0},
    {0, {INPUT_ENTER}, ACTION_SOURCE, ON_LINE, IN_CODE, NULL, "source", 0},
    {0, {INPUT_ENTER}, ACTION_NARROW, ON_PART, 0, NULL, "only this", 0},
    {0, {INPUT_ENTER}, ACTION_CALLERS, ON_FUNCTION, IN_CODE, "Go in: to callers, a line's source, a cause's call path", "callers", 1},
    {0, {'C'}, ACTION_CALLERS, ON_FUNCTION | IN_CODE, 0, NULL, "callers", 3},
    {0, {'C'}, ACTION_CALLERS, ON_FUNCTION, 0, "Show the function's callers and callees"},
    {0, {'a'}, ACTION_SOURCE, ON_FUNCTION | IN_ASM, 0, NULL, "source", 0},
    {0, {'a'}, ACTION_SOURCE, ON_FUNCTION, IN_CODE | ON_LINE, "Show its source", "source", 1},
    {0, {'a'}, ACTION_SOURCE, ON_FUNCTION, 0},
    {0, {'A'}, ACTION_ASM, ON_FUNCTION, IN_ASM, "Show its instructions", "instructions", 5},
    {0, {'t'}, ACTION_WHEN, ON_FUNCTION, IN_TIMELINE, "Show in the timeline when it ran", "when", 4},
    {0, {'t'}, ACTION_WHEN, WITH_SESSION, IN_TIMELINE},
    {0, {'X', 'Y', 'Z'}, ACTION_PLACE, WITH_PLACES, 0, "Go to a place that the summary above the functions names"},
    {0, {'O'}, ACTION_HOLDER, ON_HOLDER, 0, "Show in the timeline the thread that a wait was behind", "holder", 0},
    {0, {'s'}, ACTION_SORT, IN_TABLE, 0, "Sort by the next column", "sort", 5},
    {0, {'S'}, ACTION_SORT_REVERSE, IN_TABLE, 0, "Reverse the order"},

    {"While recording",
     {'m'}, ACTION_MARK, WHILE_MARKING, 0, NULL, "stop label", 0},
    {0, {'m'}, ACTION_MARK, WHILE_LIVE, 0, "Start a label now, or stop the one started", "start label", 2},
    {0, {'m'}, ACTION_LABEL_RANGE, WITH_SESSION, 0},
    {0, {'z'}, ACTION_FREEZE, WHILE_FROZEN, 0, NULL, "unfreeze", 0},
    {0, {'z'}, ACTION_FREEZE, WHILE_LIVE, 0, "Freeze the display; recording goes on", "freeze", 3},
    {0, {'R'}, ACTION_RECENT, WHILE_RECENT, 0, NULL, "whole run", 1},
    {0, {'R'}, ACTION_RECENT, WHILE_LIVE, IN_TIMELINE | IN_WHY | IN_DIFF, "Show the last five seconds, or the whole run", "last 5 s", 3},
    {0, {'B'}, ACTION_TIME, WHILE_LIVE | ON_FUNCTION, 0, "Start or stop timing each call of the function", "time calls", 3},
    {0, {'B'}, ACTION_TIME, WHILE_LIVE | ON_TIMER, 0},
    {0, {'o'}, ACTION_OUTPUT, WITH_OUTPUT, IN_TEXT, "Read what the launched command printed", "output", 2},

    {"Filter",
     {'i'}, ACTION_INCLUDE, ON_NAME, 0, NULL, "include", 1},
    {0, {'x'}, ACTION_EXCLUDE, ON_NAME, 0, NULL, "exclude", 0},
    {0, {'i'}, ACTION_INCLUDE, WITH_SESSION, IN_TEXT | IN_MENU | IN_CODE, "Include what the cursor is on; again to let go", "include", 3},
    {0, {'x'}, ACTION_EXCLUDE, WITH_SESSION, IN_TEXT | IN_MENU | IN_CODE, "Exclude it; again to let go", "exclude", 3},
    {0, {'c'}, ACTION_COMMAND, WITH_FILTER, 0, "Clear the filter", "clear", 2, "filter"},
    {0, {'f'}, ACTION_PROMPT, WITH_SESSION, 0, "Type a filter", "filter", 4, "filter "},
    {0, {'u'}, ACTION_COMMAND, WITH_SESSION, 0, "Undo a label edit or a filter change", "undo", 4, "undo"},
    {0, {'U', CONTROL('R')}, ACTION_COMMAND, WITH_SESSION, 0, "Redo it", NULL, 0, "redo"},

    {"Views",
     {'1', '2', '3', '4', '5', '6', '7', '8', '9'}, ACTION_TAB, WITH_SESSION, 0, "Go to the view of that number"},
    {0, {INPUT_TAB}, ACTION_NEXT_TAB, WITH_SESSION, 0, "Go to the next view"},
    {0, {INPUT_BACK_TAB}, ACTION_PREVIOUS_TAB, WITH_SESSION, 0, "Go to the previous view"},
    {0, {'v'}, ACTION_VIEWS, WITH_SESSION, IN_MENU, "List all views: lines, objects, budget, waits and more", "views", 4},
    {0, {'p'}, ACTION_NEXT_PART, HAS_PARTS, 0, "Open the view's next table, to scroll and choose in it", "next table", 2},
    {0, {'T'}, ACTION_WHOLE_TEXT, IS_CUT, 0, "Read notes that did not fit, as text", "read all", 1},
    {0, {'!'}, ACTION_COMMAND, WITH_SESSION, 0, "Show the experiment's details and warnings", "info", 5, "info"},
    {0, {'E'}, ACTION_IDLE, WITH_WALL_TIME, 0, "Count idle threads in wall time, or leave them out", "idle", 2},
    {0, {'w'}, ACTION_METRIC, WITH_SESSION, 0, "Count CPU time, wall time, or the next metric", "wall/cpu", 5},
    {0, {'M'}, ACTION_COMMAND, WITH_SESSION, 0, "Download missing symbols from the distribution's server", NULL, 0, "fetch"},

    {"Moving",
     {INPUT_UP, 'k'}, ACTION_UP, 0, 0, "Up"},
    {0, {INPUT_DOWN, 'j'}, ACTION_DOWN, 0, 0, "Down"},
    {0, {INPUT_LEFT, 'h'}, ACTION_LEFT, 0, 0, "Left, or scroll long lines back"},
    {0, {INPUT_RIGHT, 'l'}, ACTION_RIGHT, 0, 0, "Right, or scroll long lines"},
    {0, {INPUT_PAGE_UP, CONTROL('B')}, ACTION_PAGE_UP, 0, 0, "Back a page"},
    {0, {' '}, ACTION_PAGE_DOWN, HAS_MORE, 0, NULL, "more", 0},
    {0, {INPUT_PAGE_DOWN, CONTROL('F'), ' '}, ACTION_PAGE_DOWN, 0, 0, "On a page"},
    {0, {CONTROL('U')}, ACTION_HALF_UP, 0, 0, "Back half a page"},
    {0, {CONTROL('D')}, ACTION_HALF_DOWN, 0, 0, "On half a page"},
    {0, {'g', INPUT_HOME}, ACTION_FIRST, 0, 0, "To the beginning"},
    {0, {'G', INPUT_END}, ACTION_LAST, 0, 0, "To the end"},
    {0, {'/'}, ACTION_SEARCH, 0, IN_TIMELINE, "Search as you type; capitals make case matter", "search", 2},
    {0, {'/'}, ACTION_SEARCH},
    {0, {'n'}, ACTION_MATCH_NEXT, WITH_SEARCH, 0, "Go to the next match", "next match", 1},
    {0, {'N'}, ACTION_MATCH_PREVIOUS, WITH_SEARCH, 0, "Go to the previous match"},

    {"Everywhere",
     {':'}, ACTION_PROMPT, WITH_SESSION, 0, "Type a command; Tab completes", "command", 2, ""},
    {0, {'?', INPUT_F1}, ACTION_HELP, WITH_SESSION, 0, "Show this help", "help", 0},
    {0, {CONTROL('L')}, ACTION_REPAINT, 0, 0, "Draw the screen again"},
    {0, {INPUT_ESCAPE}, ACTION_CANCEL, IN_TIMELINE | WITH_RANGE, 0, NULL, "deselect", 3},
    {0, {INPUT_ESCAPE}, ACTION_CANCEL, 0, 0, "Drop the search or the selection, or else go back"},
    {0, {'q'}, ACTION_QUIT, AT_TOP, 0, NULL, "quit", 0},
    {0, {'q'}, ACTION_BACK, 0, 0, "Go back; from the first view, quit", "back", 0},
    {0, {'Q', CONTROL('C')}, ACTION_QUIT, 0, 0, "Quit"},
};
// clang-format on

const size_t keymap_count = COUNT_OF(keymap);

const struct key_binding *keymap_find(int key, uint64_t situation)
{
    for (const struct key_binding *binding = keymap; key && binding < keymap + keymap_count;
         binding++) {
        if ((situation & binding->needs) != binding->needs || (situation & binding->unless))
            continue;
        for (size_t i = 0; i < COUNT_OF(binding->keys); i++)
            if (binding->keys[i] == key)
                return binding;
    }
    return NULL;
}

static void add_key(struct buffer *out, int key)
{
    static const struct {
        int key;
        const char *name;
    } names[] = {
        {' ', "Space"},
        {INPUT_TAB, "Tab"},
        {INPUT_ENTER, "Enter"},
        {INPUT_ESCAPE, "Esc"},
        {INPUT_BACKSPACE, "Backspace"},
        {INPUT_UP, "Up"},
        {INPUT_DOWN, "Down"},
        {INPUT_LEFT, "Left"},
        {INPUT_RIGHT, "Right"},
        {INPUT_SHIFT_LEFT, "Shift-Left"},
        {INPUT_SHIFT_RIGHT, "Shift-Right"},
        {INPUT_WORD_LEFT, "Ctrl-Left"},
        {INPUT_WORD_RIGHT, "Ctrl-Right"},
        {INPUT_PAGE_UP, "PgUp"},
        {INPUT_PAGE_DOWN, "PgDn"},
        {INPUT_HOME, "Home"},
        {INPUT_END, "End"},
        {INPUT_DELETE, "Delete"},
        {INPUT_BACK_TAB, "Shift-Tab"},
        {INPUT_F1, "F1"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (names[i].key == key) {
            buffer_add_text(out, names[i].name);
            return;
        }
    }
    buffer_format(out, key < ' ' ? "Ctrl-%c" : "%c", key < ' ' ? key + '@' : key);
}

void keymap_add_keys(struct buffer *out, const struct key_binding *binding)
{
    for (size_t i = 0; i < COUNT_OF(binding->keys) && binding->keys[i]; i++) {
        buffer_add_text(out, i ? " " : "");
        add_key(out, binding->keys[i]);
    }
}

void keymap_add_hint_key(struct buffer *out, const struct key_binding *binding)
{
    if (binding->keys[0] == INPUT_RIGHT)
        buffer_add_text(out, theme_glyph(GLYPH_LEFT_RIGHT));
    else if (binding->keys[0] == '+')
        buffer_add_text(out, "+-");
    else
        add_key(out, binding->keys[0]);
}

#include "tui/widgets/line_editor.h"

#include <stdio.h>
#include <string.h>

#include <readline/history.h>
#include <readline/readline.h>

#include "base/buffer.h"
#include "base/file.h"
#include "views/text_fit.h"

enum { COMPLETION_ROWS = 6, COMPLETION_WIDTH = 38, COMPLETIONS_KEPT = 200 };

static struct {
    bool open, completing;
    enum editor_outcome outcome;
    char *accepted;
    const char *pending; /* the bytes of a key that readline has yet to read */
    ARRAY(char *) completions;
    size_t completion_count; /* of all, kept or not */
    FILE *nowhere;
} editor;

static void forget_completions(void)
{
    array_each (completion, &editor.completions)
        free(*completion);
    array_free(&editor.completions);
}

static void keep_completions(char **matches, int count, int longest)
{
    (void)longest;
    forget_completions();
    editor.completion_count = (size_t)count;
    for (int i = 1; i <= MIN(count, COMPLETIONS_KEPT); i++) {
        const char *name = rl_filename_completion_desired ? file_base_name(matches[i]) : "";
        array_push(&editor.completions, memory_string(*name ? name : matches[i]));
    }
}

static int has_byte(void)
{
    return editor.pending && *editor.pending;
}

/* A command that asks for more than was typed is told to give up, so that nothing blocks. */
static int next_byte(FILE *stream)
{
    (void)stream;
    return has_byte() ? (unsigned char)*editor.pending++ : CONTROL('G');
}

static void draw_nothing(void)
{
}

static void take_line(char *line)
{
    free(editor.accepted);
    editor.accepted = line;
    editor.outcome = line ? EDITOR_ACCEPTED : EDITOR_CANCELLED;
    editor.open = false;
    rl_callback_handler_remove();
}

static void cancel(void)
{
    rl_free_line_state();
    rl_callback_sigcleanup();
    rl_replace_line("", 1);
    take_line(NULL);
}

static void detach_from_terminal(void)
{
    rl_catch_signals = rl_catch_sigwinch = rl_change_environment = 0;
    rl_prep_term_function = NULL;
    rl_deprep_term_function = NULL;
    rl_getc_function = next_byte;
    rl_input_available_hook = has_byte;
    rl_redisplay_function = draw_nothing;
    rl_completion_display_matches_hook = keep_completions;
    if (!editor.nowhere)
        rl_outstream = editor.nowhere = fopen("/dev/null", "we");
}

void line_editor_begin(const char *prompt, const char *text, bool completing)
{
    detach_from_terminal();
    editor.open = true;
    editor.completing = completing;
    editor.outcome = EDITOR_EDITING;
    rl_callback_handler_install(prompt, take_line);
    using_history();
    rl_insert_text(text);
}

bool line_editor_is_open(void)
{
    return editor.open;
}

static const char *sequence_of(int key)
{
    static const struct {
        int key;
        const char *sequence;
    } sequences[] = {
        {INPUT_UP, "\033[A"},           {INPUT_DOWN, "\033[B"},
        {INPUT_RIGHT, "\033[C"},        {INPUT_LEFT, "\033[D"},
        {INPUT_HOME, "\033[H"},         {INPUT_END, "\033[F"},
        {INPUT_WORD_LEFT, "\033[1;5D"}, {INPUT_WORD_RIGHT, "\033[1;5C"},
        {INPUT_DELETE, "\033[3~"},      {INPUT_BACK_TAB, "\033[Z"},
        {INPUT_PAGE_UP, "\033[5~"},     {INPUT_PAGE_DOWN, "\033[6~"},
    };
    for (size_t i = 0; i < COUNT_OF(sequences); i++)
        if (sequences[i].key == key)
            return sequences[i].sequence;
    return "";
}

/* Readline knows keys beyond the arrows only from the terminal's description or an .inputrc. */
static bool is_bound(const char *sequence)
{
    int type;
    return *sequence && rl_function_of_keyseq(sequence, NULL, &type);
}

static void edit_directly(int key)
{
    if (key == INPUT_DELETE && rl_point < rl_end)
        rl_delete(1, key);
    else if (key == INPUT_WORD_LEFT)
        rl_backward_word(1, key);
    else if (key == INPUT_WORD_RIGHT)
        rl_forward_word(1, key);
    else if (key == INPUT_HOME || key == INPUT_END)
        rl_point = key == INPUT_HOME ? 0 : rl_end;
}

static bool cancels(const struct input *input)
{
    bool leaves_vi_insertion = rl_get_keymap() == rl_get_keymap_by_name("vi-insert");
    if (input->key == INPUT_ESCAPE)
        return !leaves_vi_insertion;
    if (input->key == INPUT_BACKSPACE)
        return !rl_end && rl_display_prompt == rl_prompt && !input->meta;
    return input->key == CONTROL('C');
}

enum editor_outcome line_editor_feed(const struct input *input)
{
    char typed[] = {INPUT_ESCAPE, (char)input->key, 0};
    forget_completions();
    if (cancels(input))
        cancel();
    else if (input->key <= 0xff && (input->key != INPUT_TAB || editor.completing))
        editor.pending = input->meta ? typed : typed + 1;
    else if (is_bound(sequence_of(input->key)))
        editor.pending = sequence_of(input->key);
    else
        edit_directly(input->key);
    while (editor.open && has_byte())
        rl_callback_read_char();
    editor.pending = NULL;
    return editor.outcome;
}

const char *line_editor_text(void)
{
    return editor.open ? rl_line_buffer : editor.accepted ? editor.accepted : "";
}

static void draw_completions(struct rect area)
{
    int width = 0;
    array_each (completion, &editor.completions)
        width = MAX(width, MIN(pen_measure(*completion), COMPLETION_WIDTH) + 2);
    if (!width)
        return;
    int count = (int)editor.completions.count, across = MAX(area.width / width, 1);
    area = rect_take_bottom(&area, MIN((count + across - 1) / across, COMPLETION_ROWS));
    int places = area.height * across;
    int shown = (size_t)places < editor.completion_count ? MIN(places - 1, count) : count;
    for (int row = 0; row < area.height; row++) {
        struct pen pen = pen_at(area, row);
        pen_highlight(&pen, ROLE_CURSOR);
        for (int i = row * across; i < (row + 1) * across && i < shown; i++) {
            struct buffer name = {0};
            struct pen cell = pen_split(&pen, width);
            text_fit_function(&name, editor.completions.items[i], (size_t)width - 2);
            pen_text(&cell, ROLE_PLAIN, buffer_text(&name));
            buffer_free(&name);
        }
        if (row == area.height - 1 && (size_t)shown < editor.completion_count)
            pen_format(&pen, ROLE_PLAIN, "%zu more", editor.completion_count - (size_t)shown);
    }
}

int line_editor_draw(struct rect area)
{
    struct pen pen = pen_at(rect_take_bottom(&area, 1), 0);
    draw_completions(area);
    const char *prompt = rl_display_prompt ? rl_display_prompt : "";
    pen_text(&pen, ROLE_KEY, pen_after(prompt, pen_measure(prompt) - pen_room(&pen) * 3 / 4));

    /* rl_point counts bytes. Keep the cursor in sight, with room for an ellipsis after it. */
    char *before = memory_substring(rl_line_buffer, (size_t)rl_point);
    const char *visible = pen_after(before, pen_measure(before) - MAX(pen_room(&pen) - 2, 0));
    int cursor = pen.x + pen_measure(visible);
    pen_text(&pen, ROLE_PLAIN, rl_line_buffer + (visible - before));
    free(before);
    return cursor;
}

void line_editor_free(void)
{
    if (editor.open)
        cancel();
    forget_completions();
    free(editor.accepted);
    editor.accepted = NULL;
    if (editor.nowhere)
        fclose(editor.nowhere);
    rl_outstream = editor.nowhere = NULL;
}

#include "unit/testing.h"

#include <string.h>

#include "commands/command.h"
#include "tui/terminal/input.h"
#include "tui/terminal/keymap.h"

TEST(a_key_means_what_suits_the_cursor)
{
    static const struct {
        uint64_t situation;
        int key;
        enum action action;
    } cases[] = {
        {ON_FUNCTION, INPUT_ENTER, ACTION_CALLERS},
        {ON_FUNCTION | ON_LINE, INPUT_ENTER, ACTION_SOURCE},
        {ON_FUNCTION | ON_CAUSE, INPUT_ENTER, ACTION_PATH},
        {ON_FUNCTION | IN_FLAME, INPUT_ENTER, ACTION_ZOOM_IN},
        {WHILE_LIVE, 'm', ACTION_MARK},
        {WHILE_LIVE | WITH_RANGE, 'm', ACTION_LABEL_RANGE},
        {WITH_SESSION, 'm', ACTION_LABEL_RANGE},
        {AT_TOP, 'q', ACTION_QUIT},
        {0, 'q', ACTION_BACK},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(keymap_find(cases[i].key, cases[i].situation)->action, cases[i].action);
    assert_null(keymap_find('z', WITH_SESSION));
}

TEST(no_binding_is_hidden_by_an_earlier_one)
{
    for (const struct key_binding *binding = keymap; binding < keymap + keymap_count; binding++) {
        const struct key_binding *found = keymap_find(binding->keys[0], binding->needs);
        /* One without help or hint only takes over where the one before it does not apply. */
        if (found != binding && !(found->action == binding->action && found->unless))
            fail_msg("binding %td is hidden by %td", binding - keymap, found - keymap);
    }
}

TEST(keys_name_only_commands_that_exist)
{
    for (const struct key_binding *binding = keymap; binding < keymap + keymap_count; binding++) {
        if (!binding->text || !*binding->text)
            continue;
        struct command command;
        struct error error = {0};
        char *name = memory_substring(binding->text, strcspn(binding->text, " "));
        assert_true(command_find(name, &command, &error));
        free(name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_means_what_suits_the_cursor),
        cmocka_unit_test(no_binding_is_hidden_by_an_earlier_one),
        cmocka_unit_test(keys_name_only_commands_that_exist),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

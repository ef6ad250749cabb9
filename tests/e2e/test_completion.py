"""Completion of command lines, by pressing Tab in real bash and zsh."""

import shutil

import pytest

from support.dialogue import Dialogue
from support.server_run import SERVER_RUN
from support.synthetic import synthesize

# The keys pressed, and the words that the shell then holds.
CASES = [
    ("hotspan rep\t", "hotspan|report"),
    ("hotspan help sh\t", "hotspan|help|shell"),
    ("hotspan report te\t--vi\tcal\t", "hotspan|report|test.er|--view|callers"),
    ("hotspan report --format=j\t", "hotspan|report|--format=json"),
    ("hotspan report test.er --include load,wa\t", "hotspan|report|test.er|--include|load,warmup"),
    ("hotspan report test.er -f WA\t", "hotspan|report|test.er|-f|warmup"),
    ("hotspan shell ol\tfi\t--exclude o\t", "hotspan|shell|old runs/first.er|--exclude|other"),
    ("hotspan report --program not\t", "hotspan|report|--program|notes.txt"),
    ("hotspan record --samp\tpt\t-- hotspan-col\tnot\t",
     "hotspan|record|--sampler|ptrace|--|hotspan-collect|notes.txt"),
    ("hotspan label -o te\t-n lo\t", "hotspan|label|-o|test.er|-n|load"),
    ("er_label -o te\t-n w\t-t sto\t--ren\t", "er_label|-o|test.er|-n|warmup|-t|stop|--rename"),
]
SETUP = {
    "bash": "source {share}/bash-completion/completions/er_label",
    "zsh": "fpath+=({share}/zsh/site-functions); autoload compinit; compinit -u -D; bindkey -e",
}


@pytest.mark.parametrize("shell", [["bash", "--norc"], ["zsh", "-f"]], ids=lambda words: words[0])
def test_tab_completes_commands_options_views_experiments_and_labels(box, shell):
    if not shutil.which(shell[0]):
        pytest.skip(f"{shell[0]} is not installed")
    box.run("mkdir", "old runs")
    synthesize(box, "run 1ms main\nlabel other 0 0.001", "old runs/first.er")
    synthesize(box, SERVER_RUN)
    box.write("notes.txt", "")
    setup = SETUP[shell[0]].format(share=box.prefix / "share")
    box.write("setup", f'{setup}\nPS1="ready> "\nshow() {{ local IFS="|"; echo "words=$*="; }}\n')
    with Dialogue(box, *shell, columns=200) as terminal:
        terminal.send("source ./setup\n")
        for keys, words in CASES:
            terminal.expect("ready> ")
            terminal.send(f"{keys}\x01show \n")
            assert terminal.expect(r"words=(.*)=\r")[1].decode() == words
        terminal.send("exit\n")
        terminal.finish()

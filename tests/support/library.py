"""Building programs against the installed libhotspan, and reading their timers back."""

import shlex

from support.sandbox import SOURCE


def library_folder(box):
    return next(box.prefix.rglob("libhotspan.so")).parent


def hotspan_flags(box, package="hotspan", static=False):
    """The compiler's and linker's arguments for a program that uses `package`."""
    folder = library_folder(box)
    options = ["--static"] if static else []
    found = box.run("pkg-config", "--cflags", "--libs", *options, package,
                    env={"PKG_CONFIG_PATH": str(folder / "pkgconfig")})
    flags = shlex.split(found.stdout)
    if not static:
        return [*flags, f"-Wl,-rpath,{folder}"]
    return [f"-l:lib{flag[2:]}.a" if flag.startswith("-lhotspan") else flag for flag in flags]


def timer_rows(box, experiment, *options):
    """The rows of the timers view, by name."""
    rows = box.report(experiment, "--view", "timers", *options)["rows"]
    by_name = {row["name"]: row for row in rows}
    assert len(by_name) == len(rows), "a timer has several rows"
    return by_name


def manual_examples(page):
    """The literal displays under a manual page's EXAMPLES, as plain text."""
    text = (SOURCE / "man" / page).read_text()
    section = text.split("\n.Sh EXAMPLES\n")[1].split("\n.Sh ")[0]
    displays = [part.split("\n", 1)[1].split("\n.Ed")[0] for part in section.split(".Bd ")[1:]]
    return [display.replace("\\&", "").replace("\\e", "\\") + "\n" for display in displays]

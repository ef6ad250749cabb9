"""Holds our symbolizer, through the `symbolize` tool, against llvm-symbolizer."""

import collections
import json
import os
import random
import re

Frame = collections.namedtuple("Frame", "function scope file line")


def code_addresses(box, binary, count, seed=1):
    """Seeded random addresses in a binary's .text, ascending."""
    sections = box.run("readelf", "-SW", binary).stdout
    start, size = (int(field, 16) for field in
                   re.search(r" \.text +\w+ +(\w+) \w+ (\w+)", sections).groups())
    return sorted(random.Random(seed).sample(range(start, start + size), min(count, size)))


def as_input(addresses):
    return "".join(f"{address:#x}\n" for address in addresses)


def our_chains(box, binary, addresses, **options):
    """For each address, its frames, innermost first."""
    output = box.run("symbolize", binary, input=as_input(addresses), **options).stdout
    return [[Frame(*fields[:3], int(fields[3]))
             for fields in (line.split("\t") for line in chain.split("\n"))]
            for chain in output.split("\n\n")[:-1]]


def llvm_chains(box, binary, addresses, names):
    output = box.run("llvm-symbolizer", f"--obj={binary}", "--output-style=JSON", "--no-demangle",
                     f"--functions={names}", input=as_input(addresses)).stdout
    return [json.loads(line)["Symbol"] for line in output.splitlines()]


def file_with_symbols(box, binary):
    """The installed debug file if there is one: LLVM takes DWARF from it, but no symbols."""
    build_id = re.search(r"Build ID: (..)(\w+)", box.run("readelf", "-n", binary).stdout)
    debug_file = build_id and "/usr/lib/debug/.build-id/{}/{}.debug".format(*build_id.groups())
    return debug_file if debug_file and os.path.exists(debug_file) else binary


def alias_groups(box, table):
    """For each name of a function, all the names at its address."""
    at = collections.defaultdict(set)
    for address, name in re.findall(r"^(\w+) [tTwWi] ([^@\n]+)", box.run("nm", table).stdout, re.M):
        at[address].add(name)
    groups = collections.defaultdict(set)
    for names in at.values():
        for name in names:
            groups[name] |= names
    return groups


def stem(symbol):
    """Without endings such as .cold and .isra.0."""
    return re.sub(r"(\.[a-z_]+(\.\d+)?)+$", "", symbol)


def demangled(box, names):
    """By binutils, without parameters."""
    mangled = sorted({stem(name) for name in names if name.startswith(("_Z", "_R"))})
    output = box.run("c++filt", "-p", "-i", input="\n".join(mangled) + "\n").stdout
    return dict(zip(mangled, re.sub(r"\[abi:\w+\]", "", output).splitlines()))


def same_file(ours, theirs):
    """LLVM leaves `..` in paths, and joins a relative build folder to itself."""
    theirs = re.sub(r"^(\./.*/)\1", r"\1", theirs)
    return ours in (theirs, os.path.normpath(theirs), os.path.realpath(theirs))


def disagreements(box, binary, addresses, reference=None):
    """The addresses at which the depth, a function, a file or a line differs, with both answers.

    A function agrees if we give LLVM's linkage name, demangled; or an alias of that symbol; or
    LLVM's short name, which we may qualify. LLVM is asked about `reference`, if that is given.
    """
    reference = reference or file_with_symbols(box, binary)
    linkage = llvm_chains(box, reference, addresses, "linkage")
    short = llvm_chains(box, reference, addresses, "short")
    aliases = alias_groups(box, reference)
    readable = demangled(box, [frame["FunctionName"] for chain in linkage for frame in chain]
                         + list(aliases))

    def same_frame(ours, theirs, short_name):
        name = theirs["FunctionName"].split("@")[0]
        stems = {stem(alias) for alias in aliases.get(name, {name})}
        stems |= {alias for one in stems for alias in aliases.get(one, ())}
        same_function = (ours.function in {name} | {readable.get(one, one) for one in stems}
                         or bool(short_name) and f"::{ours.function}".endswith(f"::{short_name}"))
        # Where there is no line, LLVM shows the symbol table's file, which is our scope.
        return (same_function and ours.line == theirs["Line"]
                and (not ours.line or same_file(ours.file, theirs["FileName"])))

    return [(hex(address), ours, theirs) for address, ours, theirs, brief
            in zip(addresses, our_chains(box, binary, addresses), linkage, short, strict=True)
            if len(ours) != len(theirs)
            or not all(map(same_frame, ours, theirs, (frame["FunctionName"] for frame in brief)))]

"""Adds up the JUnit files in a folder, and repeats each failure's message so that the end of a log
has them all: count_results.py FOLDER FAILED_STEPS"""

import sys
from pathlib import Path
from xml.etree import ElementTree


def main(folder: Path, failed_steps: int) -> int:
    passed = failed = skipped = 0
    for path in folder.glob("*.xml"):
        for case in ElementTree.parse(path).iter("testcase"):
            faults = case.findall("failure") + case.findall("error")
            if faults:
                failed += 1
                print(f"{path.stem}: {case.get('name')}: {faults[0].get('message', '')[:4500]}")
            elif case.find("skipped") is not None:
                skipped += 1
            else:
                passed += 1
    # A step can fail with no test to show for it, as when a linter objects.
    failed = max(failed, failed_steps)
    if skipped:
        print(f"({skipped} skipped)")
    print(f"{passed} passed, {failed} failed")
    return 0 if passed and not failed else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), int(sys.argv[2])))

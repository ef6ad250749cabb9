"""Adds up the JUnit files in a folder: count_results.py FOLDER FAILED_STEPS"""

import sys
from pathlib import Path
from xml.etree import ElementTree


def main(folder: Path, failed_steps: int) -> int:
    passed = failed = skipped = 0
    for path in folder.glob("*.xml"):
        for case in ElementTree.parse(path).iter("testcase"):
            if case.find("failure") is not None or case.find("error") is not None:
                failed += 1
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

"""Writes the verdict as compare.md for people, compare.json for programs and compare.xml (JUnit) for CI servers."""

import re
from dataclasses import asdict
from pathlib import Path
from xml.etree import ElementTree

from robustbench.formats import files
from robustbench.formats.wording import condition_name
from robustbench.gate.results import LimitTest, Verdict
from robustbench.gate.wording import describe, summary, tables
from robustbench.reports.exports import markdown, markdown_text

FORMAT_VERSION = 1


def _markdown(verdict: Verdict) -> str:
    headline, *reasons = map(markdown_text, summary(verdict))
    title = "Regression" if verdict.failed else "No regression" if verdict.passed else "Cannot tell"
    blocks = [f"## {title}\n", f"{headline}\n"]
    if reasons:
        blocks.append("".join(f"- {sentence}\n" for sentence in reasons))
    blocks += [*map(markdown, tables(verdict)), *(f"{markdown_text(note)}\n" for note in verdict.notes)]
    return "\n".join(blocks)


def _json(verdict: Verdict) -> dict[str, object]:
    return {
        "format_version": FORMAT_VERSION,
        "regression": verdict.failed,
        "passed": verdict.passed,
        "undecided": list(verdict.undecided),
        "alpha": verdict.alpha,
        "old": verdict.old.signature.id if verdict.old else None,
        "new": verdict.new.signature.id,
        "notes": list(verdict.notes),
        "checks": list(map(asdict, verdict.scores)),
        "failure_rates": list(map(asdict, verdict.failure_rates)),
        "limits": list(map(asdict, verdict.limits)),
    }


def _junit(verdict: Verdict) -> bytes:
    failures = sum(test.regression for test in verdict.tests)
    total, errors = len(verdict.tests) + len(verdict.undecided), len(verdict.undecided)
    counts = {"name": "robustbench", "tests": str(total), "failures": str(failures), "errors": str(errors)}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, skipped="0", time="0")
    for test in verdict.tests:
        if isinstance(test, LimitTest):
            group = f"{test.system}.limits"
            name = f"{test.metric}, {condition_name(test.noise, test.p)}, {test.kind} {test.limit:g}"
        else:
            group, name = f"{test.new_system}.{test.test}", f"{test.metric}, {test.noise}"
        case = ElementTree.SubElement(suite, "testcase", classname=group, name=name, time="0")
        sentence = describe(verdict, test)
        if test.regression:
            ElementTree.SubElement(case, "failure", message=sentence, type="regression").text = sentence
        else:
            ElementTree.SubElement(case, "system-out").text = sentence
    for number, reason in enumerate(verdict.undecided, start=1):
        case = ElementTree.SubElement(suite, "testcase", classname="evidence", name=f"reason {number}", time="0")
        ElementTree.SubElement(case, "error", message=reason, type="undecided").text = reason
    ElementTree.SubElement(suite, "system-out").text = "\n".join(verdict.notes)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n"


def _is_a_verdict(path: Path) -> bool:
    return path.is_file() and re.match(rb'{\s*"format_version": 1,\s*"regression":', path.read_bytes()) is not None


def write_verdict(verdict: Verdict, folder: Path) -> list[Path]:
    """Writes all three files or none."""
    paths = [folder / f"compare.{ending}" for ending in ("md", "json", "xml")]
    with files.owning(paths[1], unlisted=paths if _is_a_verdict(paths[1]) else ()) as ledger:
        ledger.check(*paths)
        files.write_text(paths[0], _markdown(verdict))
        files.write_json(paths[1], _json(verdict))
        files.write_bytes(paths[2], _junit(verdict))
    return paths

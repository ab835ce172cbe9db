"""A suite as JSON files with the expected answers, for CI that has no Python."""

from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path, PurePath

from tascs_ref import high_precision
from tascs_ref.core.errors import InvalidOption
from tascs_ref.files.as_json import create_header, encode_json
from tascs_ref.files.writing import check_output_paths, write_files
from tascs_ref.oracle import suites
from tascs_ref.oracle.candidates import call_candidate
from tascs_ref.oracle.case import Case
from tascs_ref.oracle.formats import CandidateAnswer, CaseFile, encode_case
from tascs_ref.oracle.judging import Dtype, Judge
from tascs_ref.oracle.judging.branches import Branch
from tascs_ref.oracle.judging.task import AcceptedAnswer

MAX_LISTED_ANSWERS = 64
"""The largest number of branches that a vector lists."""

MAX_CERTIFICATION_COST = 125_000
"""The largest estimated cost of one stage at which mpmath runs: a few seconds."""


def write_vectors(
    folder: Path | str,
    suite: str | Iterable[Case] = "quick",
    *,
    dtype: Dtype = "float64",
    strict: bool = False,
    force: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> int:
    """Write `index.json`, `schema.json` and `<id>.json` for each case. Return the case count."""
    if suite == "scale":
        raise InvalidOption("suite 'scale' is too large to write as JSON; use `tascs-ref check`")
    judge = Judge(dtype, strict)
    cases = [case.with_arrays() for case in suites.resolve_suite(suite, dtype)]
    _validate_ids(cases)
    check_output_paths(Path(folder), ["index.json", "schema.json"], force)
    files, exclusions = {}, {}
    for completed_count, case in enumerate(cases, 1):
        if reason := judge.get_exclusion_reason(case):
            exclusions[case.id] = reason
        elif (
            len(branches := list(islice(judge.iter_answers(case), MAX_LISTED_ANSWERS + 1)))
            > MAX_LISTED_ANSWERS
        ):
            exclusions[case.id] = "ties allow too many answers to list"
        else:
            files[f"{case.id}.json"] = encode_case(
                case, expected=_create_expected(judge, case, branches)
            )
        if progress:
            progress(completed_count, len(cases))

    index = create_header("vectors", include_release=True)
    index |= {"dtype": dtype, "strict": strict}
    index |= {"files": list(files), "left_out": exclusions}
    metadata_files = {"index.json": index, "schema.json": _create_schema()}
    write_files(
        Path(folder),
        files | {n: encode_json(v, indent=1) for n, v in metadata_files.items()},
        force,
    )
    return len(files)


def _create_schema() -> dict[str, object]:
    """Return the schema of a case. Its definitions include that of a candidate's answer."""
    schema, answer_schema = CaseFile.model_json_schema(), CandidateAnswer.model_json_schema()
    schema["$defs"] |= answer_schema.pop("$defs") | {"CandidateAnswer": answer_schema}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema


def _validate_ids(cases: list[Case]) -> None:
    """Each id becomes a relative file path, possibly on a case-insensitive file system."""
    used_names = {PurePath("index"), PurePath("schema")}
    for case in cases:
        name = PurePath(case.id.casefold())
        if name in used_names or name.anchor or ".." in name.parts:
            raise InvalidOption(
                f"case id {case.id!r} is a duplicate, reserved, or outside the output directory"
            )
        used_names.add(name)


def _certify_case(judge: Judge, case: Case, branch: Branch[AcceptedAnswer]) -> bool:
    """Return True if the 50-digit implementation ran on `case`. Raise if the judge fails it."""
    (n, p), q = case.data["X"].shape, case.data["Y"].shape[1]
    answer = branch.result.answer if branch.result else {"supports": [()] * q, "edges": ()}
    cost = high_precision.estimate_cost(n, p, answer["supports"], answer["edges"])
    if cost > MAX_CERTIFICATION_COST:
        return False
    if not (verdict := judge(case, call_candidate({"fit": high_precision.fit}, case))):
        raise AssertionError(f"the 50-digit answer fails {case.id}: {verdict}")
    return True


def _create_expected(
    judge: Judge, case: Case, branches: list[Branch[AcceptedAnswer]]
) -> dict[str, object]:
    answers = (branch.result for branch in branches if branch.result)
    distinct = {encode_json(accepted.answer): accepted for accepted in answers}
    return {
        "dtype": judge.dtype,
        "accept": list(distinct.values()),
        "may_refuse": any(branch.refusal for branch in branches),
        "certified": case.function == "fit" and _certify_case(judge, case, branches[0]),
    }

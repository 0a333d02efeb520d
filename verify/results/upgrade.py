"""The differences from a baseline of format 1 that come from stricter rules alone."""

from verify.results.baseline import Baseline
from verify.results.records import DECIDED, Finding, LemmaResult, Results

_UPDATE = "write the baseline again with `verify gate --update`"


def spans_upgrade(baseline: Baseline, results: Results) -> bool:
    return baseline.format == 1 and results.format > 1


def live_rule_changed(lemma: LemmaResult) -> bool:
    """Then neither its being live nor its slack, which is taken over live checks, can be compared."""
    return lemma.default_trivial or lemma.recounted


def changed_verdicts(baseline: Baseline, results: Results) -> dict[str, Finding]:
    """A note for each, by id. A violation is never among them: its counterexample is real under any rules."""
    if not spans_upgrade(baseline, results):
        return {}
    return {
        lemma.id: _note(lemma, was)
        for lemma in results.lemmas
        if (was := baseline.verdicts.get(lemma.id)) in DECIDED and _by_the_rules(lemma)
    }


def _by_the_rules(lemma: LemmaResult) -> bool:
    """Format 1 called a claim held on weaker evidence, and rounding a violation. It proved claims about
    floats as if these were exact, and kept no record of its prover.
    """
    return lemma.verdict == "inconclusive" or (lemma.verdict == "vacuous" and live_rule_changed(lemma))


def _note(lemma: LemmaResult, was: str) -> Finding:
    message = (
        f"it was {was} under the rules of lemmacheck 0.1, and is {lemma.verdict} under today's: "
        f"{lemma.reason}. See to that, and then {_UPDATE}"
    )
    return Finding(kind="note", subject=lemma.id, message=message, fails=False)


def old_format() -> Finding:
    message = (
        "this baseline is from lemmacheck 0.1, and gates as it did then. To compare failure rates, the worst "
        f"runs, long runs and the agent's path too, {_UPDATE}"
    )
    return Finding(kind="note", subject="gate", message=message, fails=False)


def new_runs(family: str, count: int) -> Finding:
    message = (
        f"{count} of its runs are not in this baseline of lemmacheck 0.1, so their slack and regret were "
        f"not compared. To include them, {_UPDATE}"
    )
    return Finding(kind="note", subject=family, message=message, fails=False)

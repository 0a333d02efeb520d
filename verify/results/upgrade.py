"""The differences from a baseline of format 1 that come from stricter rules alone."""

from verify.results.baseline import Baseline
from verify.results.records import DECIDED, Finding, LemmaResult, Results

# The lemmas of the catalogue that format 1 counted as live in checks that could not fail.
_LIVE_RULE_CHANGED = frozenset(
    {
        "l1-concentration",
        "l1-concentration-sharp",
        "l1-holder",
        "value-concentration",
        "value-concentration-sharp",
        "value-range",
        "bernstein-concentration",
        "bernstein-concentration-sharp",
        "self-bounding-entry",
        "self-bounding-error",
        "model-error-bound",
        "martingale-bound",
        "regret-decomposition",
        "episode-regret",
        "refined-episode-regret",
        "online-to-batch",
        "ucbvi-regret",
        "ucbvi-regret-sharp",
        "ucbvi-refined-regret",
        "ucbvi-refined-regret-constant",
        "ucb-concentration",
        "ucb-concentration-sharp",
        "lin-vertex-noise",
        "lin-all-vertices",
        "lin-episode-bound",
        "lin-regret-martingale",
        "lin-regret-bonuses",
        "lin-regret",
        "lin-regret-sharp",
        "golf-containment",
        "golf-containment-margin",
        "golf-martingale-bound",
        "golf-regret-decomposition",
        "golf-regret-eluder-policies",
        "golf-regret-eluder-points",
        "golf-regret-eluder",
        "golf-regret-coverability",
        "optimal-parameters-feasible",
        "return-concentration",
        "linear-values-decomposition",
        "eps-independence-count",
        "eps-independence-count-sharp",
        "eps-independence-count-rounds",
        "pac-guarantee",
    }
)
_UPDATE = "write the baseline again with `verify gate --update`"


def spans_upgrade(baseline: Baseline, results: Results) -> bool:
    return baseline.format == 1 and results.format > 1


def live_rule_changed(lemma: LemmaResult) -> bool:
    """Then neither its being live nor its slack, which is taken over live checks, can be compared."""
    return lemma.default_trivial or (bool(lemma.topic) and lemma.id in _LIVE_RULE_CHANGED)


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

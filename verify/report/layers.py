"""What a broken layer means for an agent with constants of its own, and what its author can do."""

from verify.results.records import LemmaResult, Results

_MEANING = {
    "formula": "the bonus in the plan is not {formula}",
    "structure": "the plan is not what the algorithm computes from the agent's own bonus",
    "enough": "the bonus is less than the proof needs for optimism",
    "not too much": "the bonus does not shrink as fast as the bound on regret needs",
}
_DECLARE = (
    "An agent with another bonus declares it, in its class or in `__init__`, with the terms of "
    "verify.quantities: for example `bonus_formula = sqrt(2 * log(k) / N)`. Another clip is its `value_cap`."
)


def broken_layer(lemma: LemmaResult, results: Results) -> list[str]:
    """Sentences on the layer of a lemma that is violated, if it has one."""
    if lemma.layer not in _MEANING:
        return []
    declared = [run.declared["bonus_formula"] for run in results.regrets if "bonus_formula" in run.declared]
    meaning = _MEANING[lemma.layer].format(formula="the declared one" if declared else "the printed one")
    named = f'The layer that broke is "{lemma.layer}": {meaning}.'
    advice = next((run.how_to_declare for run in results.regrets if run.how_to_declare), "")
    sentences = [named]
    if declared:
        sentences.append(f"The agent declares bonus_formula = {declared[0]}.")
    if results.settings.algorithm and (advice or not declared):
        sentences.append(advice or _DECLARE)
    return sentences

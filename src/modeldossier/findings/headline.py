"""The few sentences that open the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from modeldossier.disclosure import Disclosure
from modeldossier.evaluation.performance import Evaluation
from modeldossier.findings.judgement import Judgement
from modeldossier.findings.leaders import headline_rankings
from modeldossier.findings.model_disclosures import explained_share
from modeldossier.findings.ranked import SHUFFLED, Ranked
from modeldossier.findings.sensitivity import Refit
from modeldossier.findings.standing import Standing
from modeldossier.findings.subject import reliance_sentence, standing_sentence
from modeldossier.study.endings import FOLLOW_UP, SECOND_OUTCOME
from modeldossier.study.leaks import LIKELY_LEAK
from modeldossier.study.study import Study
from modeldossier.wording import counted, listed

MOST_SENTENCES = 4
MOST_LEADERS = 8


@dataclass(frozen=True)
class Headline:
    sentences: list[str]
    offers_ranking: bool


def headline_of(
    study: Study,
    evaluation: Evaluation,
    ranked: Ranked,
    judgement: Judgement | None,
    refits: Sequence[Refit],
    standings: Mapping[str, Standing],
    *,
    split_by_time: bool,
    advice: str = "",
    is_review: bool = False,
    challenged: str = "",
) -> Headline:
    """Under `is_review` the subject is a user's own, and `challenged` tells of its faults."""
    standings = {m: standing for m, standing in standings.items() if m not in evaluation.in_sample}
    better = {model: standing != "none" for model, standing in standings.items()}
    offered, confirmed = any(better.values()), bool({"explains", "orders"} & {*standings.values()})
    leaders, rest = leaders_sentence(better, ranked, evaluation.mark), [CORE_SENTENCE]
    if judgement:
        credit = judgement.credit
        # An order among predictors of which none is shown to matter is no finding.
        if credit.too_little or not (credit.supported | credit.shared).any():
            offered, leaders = False, ""
        general, verdicts = (
            offered and confirmed and not split_by_time,
            judgement.tables["verdicts"],
        )
        rest = [
            verdicts_sentence(verdicts, credit.too_little, general),
            sensitivity_sentence(refits),
        ]
    first = [leak_sentence(study.disclosures), performance_sentence(evaluation, study.test.size)]
    if is_review:
        if not evaluation.overall("deviance_explained").empty:
            first[-1] = standing_sentence(evaluation, study.test.size)
        first[-1] += f" {advice}" * bool(advice)
        about_data = f"The verdicts are on the data, not on the model. {rest[0]}"
        said = [*first, reliance_sentence(ranked), challenged, about_data if judgement else ""]
        return Headline(list(filter(None, said)), offered)
    if offered and "explains" not in standings.values():
        if evaluation.is_censored:
            first[-1] += " The risks themselves are not shown to beat one risk for every row."
        first[-1] += (
            " Even so, the predictions put those rows in order better than chance does."
            if confirmed
            else " Those rows settle nothing, so what follows rests on the training rows."
        )
    first[-1] += f" {advice}" * bool(advice)
    return Headline(list(filter(None, [*first, leaders, *rest]))[:MOST_SENTENCES], offered)


def performance_sentence(evaluation: Evaluation, rows: int) -> str:
    if evaluation.is_censored:
        return _concordance_sentence(evaluation, rows)
    explained = evaluation.overall("deviance_explained")
    if explained.empty:
        return (
            f"The outcome equals its training mean in all {rows:,} held-out rows, so nothing is "
            "shown."
        )
    shares = [
        f"{explained_share(explained.loc[model], '' if index else '95% interval ')} for the {label}"
        for index, (model, label) in enumerate(evaluation.labels.items())
        if model not in evaluation.in_sample
    ]
    return f"On {rows:,} held-out rows, the share of deviance explained is {listed(shares)}."


def _concordance_sentence(evaluation: Evaluation, rows: int) -> str:
    """A good Cox model explains only a few per cent of the deviance, which would mislead."""
    found, parts = evaluation.overall("c_index"), list[str]()
    if found.empty:
        return f"No two of the {rows:,} held-out rows have a known order, so nothing is shown."
    for model, label in evaluation.labels.items():
        value, low, high = found.loc[model, ["value", "low", "high"]]
        span = f" ({'95% interval ' * (not parts)}{low:.3f} to {high:.3f})" if low >= 0 else ""
        parts.append(f"{value:.3f}{span} for the {label}")
    return f"On {rows:,} held-out rows, the concordance is {listed(parts)}, where 0.5 is chance."


def leaders_sentence(better: Mapping[str, bool], ranked: Ranked, mark: str = "the mean") -> str:
    rankings, ranges = ranked.single, ranked.ranges
    keys = [key for key in headline_rankings(ranked.labels, rankings) if better.get(key[1])]
    # A model that can't be refitted has no ranges, so it has no say in what holds under resampling.
    keys = [key for key in keys if key in ranges] or keys
    if not keys:
        return (
            f"{'Neither' if len(better) == 2 else 'No'} model is shown to be better than {mark} "
            "on those rows, so no ranking is offered as a finding."
        )
    names, measures = rankings[SHUFFLED].names, listed([ranked.title(key) for key in keys])
    if len(names) == 1:
        return f"{names[0]} is the only predictor, so there is nothing to rank."
    firsts: dict[str, list[str]] = {}
    for key in keys:
        first = [names[j] for j in np.flatnonzero(rankings[key].ranks == 1).tolist()]
        firsts.setdefault(listed(first, 3), []).append(ranked.title(key))
    places = "; ".join(f"{name} by {listed(titles)}" for name, titles in firsts.items())
    if keys[0] not in ranges:
        return f"In this one sample, first place goes to {places}."
    could_lead = np.array([ranges[key].best == 1 for key in keys])
    if (could_lead.sum(axis=1) == 1).all():
        if len(firsts) == 1:
            return (
                f"{next(iter(firsts))} ranks first by {measures}, and that holds under resampling."
            )
        return f"The measures disagree, and not by chance: first place goes to {places}."
    # A range from first place to far down the list is no lead; it is only ignorance.
    near_top = np.array([ranges[key].worst <= max(len(names) * 2 / 3, 1) for key in keys])
    leads, order = (could_lead & near_top).any(axis=0), ranked.leaders
    is_first = np.any([rankings[key].ranks == 1 for key in keys], axis=0)
    leaders = [names[j] for j in order if leads[j]]
    unplaced = [names[j] for j in order if could_lead[:, j].any() and not leads[j]]
    count = len(leaders) + len(unplaced)
    if (is_first & ~leads).any() or count > MOST_LEADERS or count == len(names):
        how_many = "any" if count == len(names) else f"{count:,}"
        return (
            f"No leader is established: {how_many} of the {len(names):,} predictors could rank "
            "first, depending on the sample and the measure."
        )
    caveat = f"; {listed(unplaced)} can't be ruled out for first place" if unplaced else ""
    if len(leaders) == 1:
        return f"{leaders[0]} ranks first by {measures} in this sample{caveat}."
    which = f"at least one of {measures}" if len(keys) > 1 else measures
    return (
        f"{listed(leaders)} lead, and their order is not determined: each could rank first by "
        f"{which}{caveat}."
    )


def verdicts_sentence(verdicts: pd.DataFrame, too_little: str, general: bool) -> str:
    """`general` is false where the test rows do not bear the verdicts out, or are later."""
    if too_little:
        return f"There is too little data for a confident verdict on any predictor: {too_little}."
    of = {verdict: rows["predictor"].tolist() for verdict, rows in verdicts.groupby("verdict")}
    supported, shared = of.get("supported", []), of.get("shared", [])
    rest = len(verdicts) - len(supported) - len(shared)
    if not supported and not shared:
        return (
            "No predictor is shown to add predictive value, alone or with its group, which is not "
            "proof that none does. So no ranking is offered as a finding."
        )
    if len(verdicts) == 1:
        return f"{supported[0]} is shown to add predictive value."
    parts = ["none is shown to add predictive value of its own"]
    if supported:
        verb, whose = ("adds", "its") if len(supported) == 1 else ("add", "their")
        parts = [
            f"{len(supported):,} {verb} predictive value of {whose} own ({listed(supported, 5)})"
        ]
    if shared:
        verb = "belongs" if len(shared) == 1 else "belong"
        parts.append(
            f"{len(shared):,} {verb} to a correlated group that does ({listed(shared, 4)})"
        )
    if rest:
        parts.append(f"for {rest:,} the evidence is unstable or absent")
    lead = "Of" if general else "Within the training rows, of"
    return f"{lead} {counted(len(verdicts), 'predictor')}, {'; '.join(parts)}."


def sensitivity_sentence(refits: Sequence[Refit]) -> str:
    worst = sorted(refits, key=lambda refit: (refit.moves.share, refit.moves.sizes.max()))[-1]
    if not worst.moves.share:
        others = counted(len(refits), "other modelling choice")
        none = f"no {worst.predictions} moves by more than {worst.moves.limit}"
        return f"In refits under {others}, {none}."
    choice = f"{worst.detail[0].lower()}{worst.detail[1:]}: {worst.movement}"
    if len(refits) == 1:
        return f"One other modelling choice was tried, {choice}."
    tried = f"Of {len(refits)} other modelling choices tried"
    return f"{tried}, the one that moves most predictions is {choice}."


_LEAKS = (LIKELY_LEAK, FOLLOW_UP, SECOND_OUTCOME)


def leak_sentence(disclosures: Sequence[Disclosure]) -> str:
    leaks = [name for note in disclosures if note.code in _LEAKS for name in note.predictors]
    if not leaks:
        return ""
    return (
        f"{listed(list(dict.fromkeys(leaks)), 4)} may give the outcome away; unless that is ruled "
        "out, the findings that follow do not describe real prediction."
    )


CORE_SENTENCE = (
    "No resampling was run, so nothing here shows that an order would hold on another sample."
)

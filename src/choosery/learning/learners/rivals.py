"""I-SAW's usual rivals. The manual's methods give each one's formulas and source."""

from collections.abc import Collection
from typing import Any

import numpy as np

from choosery.learning.learners.rules.tracing import Memory, Traits, Trial

DELTA_PARTS = "trace", "forgetting", "asymmetry", "scaling"
_SENSITIVITY = "how strongly choice follows the learnt values"


def delta(trial: Trial, memory: Memory, traits: Traits, parts: Collection[str] = ()) -> Any:
    """The delta rule (Rescorla–Wagner, or Q-learning), with any of ``DELTA_PARTS``."""
    error = trial.seen * (trial.payoff - memory.value)
    if "asymmetry" in parts:
        rate = np.where(
            error > 0,
            traits.share("gain_rate", "the share learnt of a payoff above the option's value"),
            traits.share("loss_rate", "the share learnt of a payoff below it"),
        )
    else:
        rate = traits.share("rate", "the share of each prediction error that is learnt")
    memory.value += rate * error
    if "scaling" in parts:
        sensitivity = traits.positive("sensitivity", f"{_SENSITIVITY}, over their range", typical=2)
        sensitivity = sensitivity * per_range(trial, memory)
    else:
        sensitivity = traits.positive("sensitivity", _SENSITIVITY, typical=2, unit="per payoff")
    if "forgetting" in parts:
        forgetting = traits.share(
            "forgetting", "the share of its value that an unchosen option loses", typical=0.2
        )
        memory.value *= 1 - forgetting * (1 - trial.chosen)
    return sensitivity * memory.value + _perseveration(trial, memory, traits, "trace" in parts)


def instance_based(trial: Trial, memory: Memory, traits: Traits) -> Any:
    """Each option's payoffs are blended by their activation, which decays as a power of their age."""
    decay = traits.positive("decay", "how fast a payoff's weight falls with its age", typical=0.5)
    activation = memory.recall(trial.seen, decay)
    blended = np.where(activation > 0, memory.recall(trial.payoff, decay) / activation, 0)
    sensitivity = traits.positive("sensitivity", f"{_SENSITIVITY}, over their range", typical=2)
    return sensitivity * per_range(trial, memory) * blended + _perseveration(trial, memory, traits, True)


def kalman(trial: Trial, memory: Memory, traits: Traits) -> Any:
    """A Kalman filter for each option's mean. Variances are in units of a payoff's own noise."""
    doubt = traits.positive(
        "doubt", "the variance of an option's mean at the start, over the noise", typical=3
    )
    drift = traits.positive("drift", "what that variance gains in each trial", typical=0.1)
    variance = np.where(trial.number == 1, doubt, memory.variance)
    gain = trial.seen * variance / (variance + 1)
    memory.mean += gain * (trial.payoff - memory.mean)
    memory.variance = (1 - gain) * variance + drift
    sensitivity = traits.positive("sensitivity", _SENSITIVITY, typical=2, unit="per payoff")
    bonus = traits.real("bonus", "the pull of an option that is as uncertain as an untried one in trial 2")
    exploration = bonus * np.sqrt(memory.variance * (1 / (doubt + drift)))
    return sensitivity * memory.mean + exploration + _perseveration(trial, memory, traits, False)


def pvl_delta(trial: Trial, memory: Memory, traits: Traits) -> Any:
    """Prospect valence learning, with the delta rule."""
    rate = traits.share("rate", "the share of each prediction error that is learnt")
    memory.value += rate * trial.chosen * (_utility(trial, traits) - memory.value * _was_shown(trial))
    return _consistency(traits) * memory.value


def pvl_decay(trial: Trial, memory: Memory, traits: Traits) -> Any:
    """Prospect valence learning, in which every value decays and the chosen one is reinforced."""
    retention = traits.share("retention", "the share of each value that is kept from trial to trial")
    memory.value = retention * memory.value + trial.chosen * _utility(trial, traits)
    return _consistency(traits) * memory.value


def vpp(trial: Trial, memory: Memory, traits: Traits) -> Any:
    """Value plus perseverance, without its weight w, which the other traits can always absorb."""
    rate = traits.share("rate", "the share of each prediction error that is learnt")
    memory.value += rate * trial.chosen * (_utility(trial, traits) - memory.value * _was_shown(trial))
    consistency = _consistency(traits)
    after = np.where(
        trial.obtained < 0,
        traits.real("after_loss", "what a loss adds to the chosen option's perseverance", spread=1),
        traits.real("after_gain", "what a gain adds to it", spread=1),
    )
    retention = traits.share("retention", "the share of perseverance that is kept from trial to trial")
    memory.perseverance = retention * memory.perseverance + trial.chosen * after
    return consistency * memory.value + memory.perseverance


def orl(trial: Trial, memory: Memory, traits: Traits) -> Any:
    """Outcome-representation learning: value, the frequency of gains, and perseverance."""
    gain_rate = traits.share("gain_rate", "the share of a prediction error that is learnt after a gain")
    loss_rate = traits.share("loss_rate", "the share that is learnt after a loss")
    lost, shown, sign = trial.obtained < 0, _was_shown(trial), np.sign(trial.obtained)
    own, other = shown * np.where(lost, loss_rate, gain_rate), shown * np.where(lost, gain_rate, loss_rate)
    memory.value += trial.chosen * own * (trial.obtained / trial.unit - memory.value)
    target = np.where(trial.chosen, sign, sign / (1 - trial.options))
    memory.frequency += np.where(trial.chosen, own, other) * (target - memory.frequency)
    decay = traits.share(
        "decay", "K: perseverance is divided by 3 to this power in each trial", most=5, typical=1
    )
    memory.perseverance = np.where(trial.chosen, 1, memory.perseverance) * 3**-decay
    frequency = traits.real("frequency", "the weight of how often an option gains")
    perseverance = traits.real("perseverance", "the pull of recent choices")
    return memory.value + frequency * memory.frequency + perseverance * memory.perseverance


def repeat(trial: Trial, memory: Memory, traits: Traits) -> Any:
    """A baseline that ignores payoffs."""
    return _perseveration(trial, memory, traits, False)


def chance(trial: Trial, memory: Memory, traits: Traits) -> Any:
    return 0


def _perseveration(trial: Trial, memory: Memory, traits: Traits, traced: bool) -> Any:
    if not traced:
        return traits.real("stickiness", "the pull of the last choice") * trial.chosen
    stickiness = traits.real("stickiness", "the pull of past choices", spread=3)
    memory.trace += traits.share("trace_rate", "the last choice's weight among them") * (
        trial.chosen - memory.trace
    )
    return stickiness * memory.trace


def per_range(trial: Trial, memory: Memory) -> Any:
    """One over the range of the payoffs seen in the problem and of 0, where values start."""
    memory.highest = np.maximum(memory.highest, trial.payoff.max())
    memory.lowest = np.minimum(memory.lowest, trial.payoff.min())
    return np.where(memory.highest > memory.lowest, 1 / (memory.highest - memory.lowest), 0)


def _was_shown(trial: Trial) -> Any:
    return (trial.chosen * trial.seen).sum()


def _utility(trial: Trial, traits: Traits) -> Any:
    shape = traits.share("shape", "the power of a payoff's size in its utility", most=2)
    aversion = traits.share("loss_aversion", "the weight of a loss against a gain", most=10, typical=2)
    return np.where(trial.obtained < 0, -aversion, 1) * abs(trial.obtained / trial.unit) ** shape


def _consistency(traits: Traits) -> Any:
    return (
        3 ** traits.share("consistency", "c: the sensitivity is 3 to this power, less 1", most=5, typical=1)
        - 1
    )

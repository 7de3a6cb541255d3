"""Objectives whose best setting is known, for trying samplers without a tracker."""

import numpy as np
from pydantic import create_model

from tracktune import Params
from tracktune.search.sampler.proposer import Proposer
from tracktune.spec.schema import SamplerSpec
from tracktune.spec.space import Interval, Space

UNIT = Interval(low=0.0, high=1.0, log=False, integer=False)


def space_of(**parameters):
    """From each parameter's default and range."""
    fields = {name: (object, default) for name, (default, _) in parameters.items()}
    kind = create_model("Landscape", __base__=Params, **fields)
    return Space(kind, {name: values for name, (_, values) in parameters.items()})


def cube_space(parameters, listed=None):
    """Each runs from 0 to 1, continuously or in so many `listed` values, and is 0.5 by default."""
    values = tuple(np.linspace(0, 1, listed).tolist()) if listed else UNIT
    return space_of(**{f"x{number}": (0.5, values) for number in range(parameters)})


def bowl(setting):
    """Highest, with 0, where the parameters are 0.25 and 0.75 in turn."""
    return -sum((value - (0.75 if place % 2 else 0.25)) ** 2 for place, value in enumerate(setting.values()))


def climb(space, objective, sign=1, **sampler):
    """The settings that a sampler tries, in order. An objective of None is a failed trial."""
    proposer = Proposer(space, SamplerSpec(**sampler), sign)
    settings = []
    while trials_left := proposer.total - proposer.asked:
        proposals = [proposer.ask() for _ in range(min(proposer.start_round(), trials_left))]
        for proposal in proposals:
            proposer.tell(proposal, objective(proposal.values))
            settings.append(proposal.values)
    return settings

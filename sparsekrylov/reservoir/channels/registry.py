"""Every kind of channel. A reservoir takes the first that applies to it."""

from sparsekrylov.reservoir.channels.channel import Channel
from sparsekrylov.reservoir.channels.driven import DrivenChannel
from sparsekrylov.reservoir.channels.unitary import UnitaryChannel
from sparsekrylov.reservoir.channels.whole_state import WholeStateChannel
from sparsekrylov.reservoir.setup import Clock, Setup

CHANNELS: list[type[Channel]] = [DrivenChannel, UnitaryChannel, WholeStateChannel]


def channel_for(setup: Setup, clock: Clock) -> Channel:
    for kind in CHANNELS:
        if kind.applies(setup):
            return kind(setup, clock)
    raise TypeError(f"a reservoir cannot be built on {setup.system.description}")

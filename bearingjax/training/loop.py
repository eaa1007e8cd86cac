"""The one host loop, for classifiers and GANs: play the rounds that are left, and checkpoint between them."""

from collections.abc import Callable
from typing import Any

from bearingjax.training.checkpoint import Checkpoints
from bearingjax.training.parallel import Slots


def run_rounds[Device, Host](
    slots: Slots,
    state: Device,
    record: Host,
    rounds: int,
    play: Callable[[int, Device, Host], Device],
    checkpoints: Checkpoints,
    advance: Callable[[int], object],
) -> tuple[Device, Host]:
    """The state and the record after all the rounds, starting from a checkpoint if there is one.

    Args:
        state: arrays on the devices, with a row for each of the `slots`.
        record: NumPy arrays that `play` fills in.
        play: `(round's number, state, record)` gives the state after that round.
        advance: is told how many more rounds are done, summed over the runs.
    """

    def snapshot() -> Any:
        return slots.get(state), record

    done, restored = checkpoints.restore(snapshot)
    if restored is not None:
        state, record = slots.put(restored[0]), restored[1]
        advance(done * slots.count)
    for number in range(done, rounds):
        state = play(number, state, record)
        advance(slots.count)
        if number + 1 < rounds:
            checkpoints.save_if_due(number + 1, snapshot)
    return state, record

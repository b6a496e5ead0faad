"""Long kernels run in short calls, so that Ctrl-C is heard and hopeless runs end early."""

from collections.abc import Callable

from shiftline.core.errors import InputError
from shiftline.core.parallel import stop_if_cancelled

# An update brings one number of one segment's fit up to date.
UPDATES_PER_CALL = 30_000_000
_UPDATES_PER_SEARCH = 30_000_000_000
_OVERDRAFT = 1_000_000_000
_ALWAYS_ALLOWED = 1000


def run_paced(
    advance: Callable[[int], tuple[int, int]], samples: int, size: int, searches: int = 1
) -> None:
    """Call `advance` until it has passed every sample.

    Args:
        advance: Weighs about as many starts as it is told, then returns the samples passed so
            far and the starts that it weighed.
        samples: How many there are.
        size: The updates that one start costs at one sample.
        searches: How many runs like this one share the allowance.
    """
    allowed = max(_UPDATES_PER_SEARCH // (size * samples * searches), _ALWAYS_ALLOWED)
    done = debt = 0
    while done < samples:
        stop_if_cancelled()
        reached, weighed = advance(UPDATES_PER_CALL // size + 1)
        done, debt = reached, max(debt + weighed - allowed * (reached - done), 0)
        if debt * size > _OVERDRAFT and done < samples:
            raise InputError(
                f"the exact search would take too long: more than {allowed:,} places stay in the "
                "running for one change, as under slow drift, a very low penalty, or far fewer "
                "changes than the series has; use SeededBinseg, or average the series down"
            )

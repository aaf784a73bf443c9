"""`lemmacheck hunt`."""

import math
import re
import signal
from contextlib import closing
from typing import TYPE_CHECKING

import click
from tqdm import tqdm

from lemmacheck.output.cli import common
from lemmacheck.project.pools import ClusterError, ClusterPool, LocalPool, cores

if TYPE_CHECKING:
    from lemmacheck.project.hunt.claim_state import ClaimState
    from lemmacheck.project.hunt.coordinator import Hunt

_PIPE_SECONDS = (2, 60)
"""The least and the most time between two lines of progress in a pipe. Within that, a hunt writes ten."""
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "": 1}
_SPAN = r"(\d+(?:\.\d*)?|\.\d+) ?(?:([dhms]) ?|$)"


def _duration(_: click.Context, __: click.Parameter, text: str) -> float:
    spans = re.findall(_SPAN, text) if re.fullmatch(f"(?:{_SPAN})+", text) else []
    seconds = sum(float(number) * _UNITS[unit] for number, unit in spans)
    if not 0 < seconds < math.inf or (len(spans) > 1 and not spans[-1][1]):
        raise click.BadParameter(f"{text!r} is not a length of time. Write it like 90s, 10m or 1h30m.")
    return seconds


@click.command()
@common.paths_argument
@click.option(
    "--for", "seconds", default="1m", show_default=True, callback=_duration, metavar="TIME", help="As 90s, 10m or 2h."
)
@common.workers_option
@click.option("--cluster", metavar="ADDRESS", help="Search on the Dask cluster whose scheduler is at ADDRESS.")
@common.seed_option
def hunt(paths: tuple[str, ...], seconds: float, workers: int | None, cluster: str | None, seed: int) -> None:
    """Search the claims in each PATH for a long time, on all cores or on a cluster.

    Each witness goes into reports/witnesses/ as it is found, and later checks try it first. Ctrl-C ends the hunt and
    prints the evidence so far.

    Exits with 0 if all are as expected, 1 if one fails, 2 for bad usage, a malformed claim or a lost cluster, and
    130 if it was interrupted before any of those.
    """
    from lemmacheck.project.hunt.claim_state import ClaimState
    from lemmacheck.project.hunt.coordinator import Hunt
    from lemmacheck.project.ledger.guard import Guards

    claims, sound = common.collect(paths)
    guards = Guards()
    states = [ClaimState(claim, guards.baseline(claim)) for claim in claims]
    common.require_readable(guards)
    try:
        pool = ClusterPool(cluster, workers) if cluster else LocalPool(workers or cores())
    except ClusterError as error:
        raise click.UsageError(str(error)) from None
    search, interrupted = Hunt(states, pool, seconds, seed), False
    handlers = {kind: signal.signal(kind, signal.default_int_handler) for kind in (signal.SIGINT, signal.SIGTERM)}
    with closing(pool), closing(_Progress(search)) as progress:
        try:
            search.run(progress.update)
        except KeyboardInterrupt:
            interrupted = True
        except ClusterError as error:
            common.complain(error)
            sound = False
        finally:
            for kind, handler in handlers.items():
                signal.signal(kind, handler)
        progress.update()
    _conclude(search, interrupted=interrupted)
    malformed = not sound or any(state.error for state in states)
    failed = any(state.result and not state.result.as_expected for state in states)
    if interrupted and not (malformed or failed):
        raise SystemExit(common.INTERRUPTED)
    common.finish(malformed=malformed, failed=failed)


class _Progress:
    """Shows each claim as it is settled; and a bar on a terminal, or a line now and then in a pipe."""

    def __init__(self, hunt: "Hunt") -> None:
        self.hunt, self.reported = hunt, 0.0
        self.unsettled = list(hunt.states)
        layout = "{percentage:3.0f}%|{bar}| {elapsed}{postfix}"
        self.bar = tqdm(total=hunt.clock.allowance, disable=None, leave=False, bar_format=layout)

    def update(self) -> None:
        for state in list(self.unsettled):
            if state.error or (state.result and not state.is_open):
                self.unsettled.remove(state)
                _show(state)
        clock = self.hunt.clock
        elapsed = clock.allowance - max(clock.left, 0)
        status = f"{len(self.unsettled)} of {len(self.hunt.states)} claims open, {_points(self.hunt):,} points"
        if not self.bar.disable:
            self.bar.n = elapsed
            self.bar.set_postfix_str(status)
        elif elapsed >= self.reported + min(max(clock.allowance / 10, _PIPE_SECONDS[0]), _PIPE_SECONDS[1]):
            self.reported = elapsed
            common.complain(f"{elapsed:.0f} s: {status}")

    def close(self) -> None:
        self.bar.close()


def _points(hunt: "Hunt") -> int:
    return sum(state.result.points for state in hunt.states if state.result)


def _show(state: "ClaimState") -> None:
    from lemmacheck.output.text import hunted
    from lemmacheck.project.ledger.files import shown

    if result := state.result:
        stored = f"\n  stored in {shown(state.stored)}" if state.stored else ""
        common.say(f"{hunted(result, state.first_evidence)}{stored}\n", "green" if result.as_expected else "red")
    if state.error:
        common.say_error(state.claim.name, state.error)


def _conclude(hunt: "Hunt", *, interrupted: bool) -> None:
    from lemmacheck.output.summary import summary
    from lemmacheck.project.runner import ClaimRun

    begun = [state for state in hunt.states if state.result or state.error]
    for state in begun:
        if state.is_open:
            _show(state)
    counts = {
        "points": f"{_points(hunt):,}",
        "searches by workers": hunt.returned,
        "repeated after a worker was lost": hunt.repeated,
        "witnesses stored": sum(bool(state.stored) for state in hunt.states),
        "claims not reached": len(hunt.states) - len(begun),
    }
    ending = "Interrupted after" if interrupted else "Hunted for"
    total = f"{ending} {hunt.clock.allowance - hunt.clock.left:.0f} s: {common.counted(counts)}"
    click.echo("\n".join([*summary(ClaimRun.of(state.claim, state.result) for state in begun), total]))

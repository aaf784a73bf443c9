"""How many more points two workers try than one: `python benchmarks/hunt_scaling.py [--seconds 20] [--cluster]`.

Both hunts search the same true claims for the same time. Run it on an idle machine with at least two cores.
"""

import argparse
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from lemmacheck.project import discovery
from lemmacheck.project.hunt.claim_state import ClaimState
from lemmacheck.project.hunt.coordinator import Hunt
from lemmacheck.project.ledger.guard import Guard
from lemmacheck.project.pools import ClusterPool, LocalPool, cores

SOURCE = Path(__file__).resolve().parent / "corpus" / "subtle_true.py"
# Of like cost a point, so that the totals do not depend on how the time happens to be shared out.
CLAIMS = ("jensen_shannon_triangular", "kl_by_hellinger", "renyi_half_hellinger")


def points_tried(workers: int, seconds: float, *, on_cluster: bool) -> int:
    """Everything counts against the time: starting the local workers, the first checks and reading the claims."""
    claims = dict(discovery.claims_in(discovery.load(SOURCE)))
    with ExitStack() as stack:
        guard = Guard(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        if on_cluster:
            from distributed import LocalCluster

            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            )
            pool = ClusterPool(stack.enter_context(cluster).scheduler_address)
        else:
            pool = LocalPool(workers)
        states = [ClaimState(claims[name], guard.baseline(claims[name])) for name in CLAIMS]
        Hunt(states, stack.enter_context(closing(pool)), seconds, seed=0).run()
    if unfit := [state.claim.name for state in states if not state.is_open]:
        raise SystemExit(f"{', '.join(unfit)} did not last the hunt, so the counts cannot be compared.")
    return sum(state.result.points for state in states)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="the length of each of the two hunts")
    parser.add_argument("--cluster", action="store_true", help="use a Dask cluster on this machine")
    options = parser.parse_args()
    print(f"{options.seconds:g} s a hunt, {cores()} cores\n\n| workers | points | against one worker |\n|---|---|---|")
    counts = []
    for workers in (1, 2):
        counts.append(points_tried(workers, options.seconds, on_cluster=options.cluster))
        print(f"| {workers} | {counts[-1]:,} | {counts[-1] / counts[0]:.2f} |", flush=True)


if __name__ == "__main__":
    main()

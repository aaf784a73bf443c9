"""A normal form of a slice. Two slices that have the same one mean the same at all sizes, and no code is run to tell.

The form leaves out layout, the names of locals and helpers, and the order of terms, domains and hypotheses. Each step
is taken only where it cannot matter, so two wordings of one statement may still have different forms.
"""

from collections.abc import Mapping

from lemmacheck.project.ledger.slices import Slice
from lemmacheck.project.ledger.wording.functions import GiveUp
from lemmacheck.project.ledger.wording.modules import Modules
from lemmacheck.project.ledger.wording.program import Program
from lemmacheck.project.ledger.wording.state import Cells, Restart


def normal_form(source: Slice, labels: Mapping[str, str]) -> str | None:
    """A digest, in which each variable goes by its label. None if the source is too intricate to have one."""
    try:
        program, cells = Program(source), Cells()
    except SyntaxError:
        return None
    while True:
        try:
            return Modules(program, labels, cells).whole().key
        except Restart:
            continue
        except (GiveUp, RecursionError):
            return None

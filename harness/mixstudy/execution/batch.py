"""The commands of each batch system: to submit a job, to list jobs, and to cancel them."""

import getpass
import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from mixstudy.errors import InputError
from mixstudy.execution.stopping import RunStopped

COMMAND_SECONDS = 300
# A line that holds nothing else, as from `sbatch --parsable`, `qsub -terse` or a site's wrapper.
_BARE_RECEIPT = r"^\s*(?P<id>\d+)(?:;(?P<cluster>\S+))?\s*$"
_EMPTY_QUEUE = "No unfinished job found"  # for which bjobs may exit with an error


class Script(NamedTuple):
    text: str
    piped: bool  # to the submit command, and not named as a file


class Ticket(NamedTuple):
    """A submitted job."""

    id: str
    cluster: str | None = None  # if SLURM sent it to another, whose numbers are its own

    def __str__(self) -> str:
        return f"{self.id} on cluster {self.cluster}" if self.cluster else self.id


@dataclass(frozen=True)
class BatchSystem:
    submit_command: str
    receipt: str  # the pattern of a job's ID in what that prints, among a site's banners
    cancel_command: str
    # Followed by a user's name, it prints a line for each job that starts with its number.
    list_command: tuple[str, ...]

    def submit(self, script: Script) -> Ticket:
        with TemporaryDirectory() as folder:
            path = Path(folder, "mixstudy.sh")
            path.write_text(script.text, encoding="utf-8")
            words, given = ([], script.text) if script.piped else ([str(path)], "")
            try:
                answer = _call([self.submit_command, *words], given)
            except (OSError, subprocess.TimeoutExpired) as fault:
                raise InputError(f"{self.submit_command} failed: {fault}") from None
        if answer.returncode:
            reason = answer.stderr.strip() or answer.stdout.strip()
            raise InputError(f"{self.submit_command} refused the job: {reason}")
        for pattern in (self.receipt, _BARE_RECEIPT):
            if found := list(re.finditer(pattern, answer.stdout, re.MULTILINE)):
                return Ticket(**found[-1].groupdict())
        raise RunStopped(
            f"{self.submit_command} named no job, so one may be left in the queue; it printed "
            f"{(answer.stdout + answer.stderr).strip()!r}"
        )

    def cancel(self, tickets: Iterable[Ticket]) -> None:
        """Jobs that have ended already are no error."""
        for where, group in _by_cluster(tickets).items():
            with suppress(OSError, subprocess.TimeoutExpired):
                _call([self.cancel_command, *where, *(ticket.id for ticket in group)])

    def ended(self, tickets: Iterable[Ticket]) -> set[Ticket]:
        """Those that have surely left the queue: none, if it cannot be listed just now."""
        gone = set()
        for where, group in _by_cluster(tickets).items():
            with suppress(OSError, subprocess.TimeoutExpired):
                listing = _call([*self.list_command, getpass.getuser(), *where])
                if not listing.returncode or _EMPTY_QUEUE in listing.stderr:
                    queued = set(re.findall(r"^\s*(\d+)", listing.stdout, re.MULTILINE))
                    gone |= {each for each in group if each.id.partition(".")[0] not in queued}
        return gone


SYSTEMS = {
    "slurm": BatchSystem(
        "sbatch",
        r"Submitted batch job (?P<id>\d+)(?: on cluster (?P<cluster>\S+))?",
        "scancel",
        ("squeue", "--all", "--noheader", "--format=%i", "--user"),
    ),
    "pbs": BatchSystem(
        "qsub",
        r"^\s*(?:Request )?(?P<id>\d+\.(?=\S*[A-Za-z])[\w.-]+)(?: submitted.*|\s*)$",
        "qdel",
        ("qstat", "-u"),
    ),
    "sge": BatchSystem("qsub", r"Your job (?P<id>\d+) \(", "qdel", ("qstat", "-u")),
    "lsf": BatchSystem("bsub", r"Job <(?P<id>\d+)> is submitted", "bkill", ("bjobs", "-w", "-u")),
}


def _by_cluster(tickets: Iterable[Ticket]) -> dict[tuple[str, ...], list[Ticket]]:
    """Tickets, under the options that reach their cluster."""
    groups: defaultdict[tuple[str, ...], list[Ticket]] = defaultdict(list)
    for ticket in tickets:
        groups[("-M", ticket.cluster) if ticket.cluster else ()].append(ticket)
    return groups


def _call(command: Sequence[str], given: str = "") -> subprocess.CompletedProcess[str]:
    # A user's defaults for these commands are filters, which would hide our jobs from them.
    filters = ("SQUEUE_", "SCANCEL_")
    return subprocess.run(
        command,
        input=given,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env={key: value for key, value in os.environ.items() if not key.startswith(filters)},
        timeout=COMMAND_SECONDS,
        process_group=0,  # out of reach of Ctrl-C, which would leave us unsure what it had done
        check=False,
    )

"""Whether an exception in a fit is its method's failure, or trouble that the fit only met."""

import errno
import traceback
from collections.abc import Iterator

from mixstudy.errors import InputError
from mixstudy.execution.stopping import RunStopped

_USED_UP = (errno.ENOMEM, errno.EMFILE, errno.ENFILE, errno.EAGAIN)
_OF_THE_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ESTALE)

Cause = tuple[str, str, int]  # the type of an exception, and the file and line that raised it


def is_the_methods(fault: BaseException, first_fit: bool, proven: set[Cause]) -> bool:
    """False if earlier fits may have spoilt this process, so that only a new one can tell.

    A cause that has struck the first fit of a process is added to `proven`, and believed from
    then on, unless it is a shortage. Trouble with a disk stops the run.
    """
    if isinstance(fault, InputError):  # our own verdict on the sample
        return True
    behind = list(_chain(fault))
    codes = {each.errno: each for each in behind if isinstance(each, OSError)}
    of_the_disk = [codes[code] for code in _OF_THE_DISK if code in codes]
    if first_fit:
        if of_the_disk:
            raise RunStopped(f"a fit could not use a disk: {of_the_disk[0]}")
        proven.add(_cause(fault))
        return True
    shortage = codes.keys() & _USED_UP or any(isinstance(each, MemoryError) for each in behind)
    return not (shortage or of_the_disk) and _cause(fault) in proven


def _cause(fault: BaseException) -> Cause:
    *_, (frame, line) = traceback.walk_tb(fault.__traceback__)
    return type(fault).__name__, frame.f_code.co_filename, line


def _chain(fault: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while fault is not None and id(fault) not in seen:
        yield fault
        seen.add(id(fault))
        fault = fault.__cause__ or fault.__context__

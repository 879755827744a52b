"""Being a run's only writer, in a way that a dead job cannot keep up."""

import errno
import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, SoftFileLease, Timeout

from erc_bench.errors import UserError

LEASE_SECONDS = 60.0


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        try:
            _lock(folder, held)
        except Timeout:
            raise UserError(f"Another job is training {folder} now. Let it finish.") from None
        yield


def _lock(folder: Path, held: ExitStack) -> None:
    try:  # the system frees this when its process dies
        held.enter_context(FileLock(folder / ".lock", blocking=False, fallback_to_soft=False))
    except OSError as error:
        if error.errno != errno.ENOSYS:
            raise
        # Some clusters' file systems have no locks. A lease lapses unless its holder renews it.
        lease = SoftFileLease(
            folder / ".lease",
            lease_duration=LEASE_SECONDS,
            timeout=2 * LEASE_SECONDS,
            on_compromise=lambda _: os.kill(os.getpid(), signal.SIGTERM),
        )
        held.enter_context(lease)

"""Locks between processes. Their files live in the user's cache, away from any design."""

import hashlib
import os

import filelock
import platformdirs


def lock(subject: str | os.PathLike[str]) -> filelock.BaseFileLock:
    name = hashlib.sha256(os.fsencode(subject)).hexdigest()[:2]  # few files, however many subjects
    kind = "path" if isinstance(subject, os.PathLike) else "tool"
    return filelock.FileLock(platformdirs.user_cache_path("hwneuron", ensure_exists=True) / f"{kind}-{name}.lock")

"""Runs pytest with its scratch folders on a volume that ignores letter case: `caseless.py ARG...`

The volume is a FUSE view of a temp folder. Like the default disk of macOS, it keeps the case of a
new name and finds the name in any case. Handrail does not trust file events on FUSE, so the tests
also run without the Linux-only file watcher. Run this in a mount namespace of its own.
"""

import errno
import os
import subprocess
import sys
import time
from multiprocessing import Process
from pathlib import Path
from tempfile import TemporaryDirectory

import mfusepy

STAT_FIELDS = ("st_mode", "st_ino", "st_nlink", "st_size", "st_uid", "st_gid", "st_blocks")
UTIME_NOW, UTIME_OMIT = (1 << 30) - 1, (1 << 30) - 2


class CaselessVolume(mfusepy.Operations):
    use_ns = True

    def __init__(self, store: str) -> None:
        self.store = store

    def stored(self, path: str) -> str:
        """Return the path in the store, with each part in the case that it was created in."""
        if os.path.lexists(self.store + path):
            return self.store + path
        parent, name = os.path.split(path)
        folder = self.stored(parent)
        same = (entry for entry in os.listdir(folder) if entry.casefold() == name.casefold())
        return os.path.join(folder, next(same, name))

    def getattr(self, path: str, fh: int | None = None) -> dict[str, int]:
        status = os.fstat(fh) if fh else os.lstat(self.stored(path))
        times = {f"st_{kind}time": getattr(status, f"st_{kind}time_ns") for kind in "amc"}
        return times | {field: getattr(status, field) for field in STAT_FIELDS}

    def statfs(self, path: str) -> dict[str, int]:
        status = os.statvfs(self.store)
        fields = ("f_bsize", "f_frsize", "f_blocks", "f_bfree", "f_bavail", "f_namemax")
        return {field: getattr(status, field) for field in fields}

    def readdir(self, path: str, fh: int) -> list[tuple[str, dict[str, int], int]]:
        """Each entry needs its inode number, because the C library skips one that has none."""
        names = [".", "..", *os.listdir(self.stored(path))]
        return [(name, self.getattr(os.path.join(path, name)), 0) for name in names]

    def readlink(self, path: str) -> str:
        return os.readlink(self.stored(path))

    def open(self, path: str, flags: int) -> int:
        return os.open(self.stored(path), flags)

    def create(self, path: str, mode: int, flags: int) -> int:
        return os.open(self.stored(path), flags | os.O_CREAT, mode)

    def read(self, path: str, size: int, offset: int, fh: int) -> bytes:
        return os.pread(fh, size, offset)

    def write(self, path: str, data: bytes, offset: int, fh: int) -> int:
        return os.pwrite(fh, data, offset)

    def release(self, path: str, fh: int) -> None:
        os.close(fh)

    def truncate(self, path: str, length: int, fh: int | None = None) -> None:
        os.truncate(fh or self.stored(path), length)

    def mknod(self, path: str, mode: int, dev: int) -> None:
        os.mknod(self.stored(path), mode, dev)

    def mkdir(self, path: str, mode: int) -> None:
        os.mkdir(self.stored(path), mode)

    def symlink(self, target: str, source: str) -> None:
        os.symlink(source, self.stored(target))

    def link(self, target: str, source: str) -> None:
        os.link(self.stored(source), self.stored(target), follow_symlinks=False)

    def rename(self, old: str, new: str) -> None:
        os.rename(self.stored(old), self.stored(new))

    def unlink(self, path: str) -> None:
        os.unlink(self.stored(path))

    def rmdir(self, path: str) -> None:
        os.rmdir(self.stored(path))

    def access(self, path: str, amode: int) -> None:
        if not os.access(self.stored(path), amode):
            raise mfusepy.FuseOSError(errno.EACCES)

    def chown(self, path: str, uid: int, gid: int) -> None:
        os.lchown(self.stored(path), uid, gid)

    def chmod(self, path: str, mode: int) -> None:
        os.chmod(self.stored(path), mode)

    def utimens(self, path: str, times: tuple[int, int] | None = None) -> None:
        stored, asked = self.stored(path), times or (UTIME_NOW, UTIME_NOW)
        special = {UTIME_NOW: time.time_ns(), UTIME_OMIT: os.lstat(stored).st_mtime_ns}
        access, modification = (special.get(each, each) for each in asked)
        os.utime(stored, ns=(access, modification), follow_symlinks=False)


def serve(store: str, volume: str) -> None:
    os.umask(0)
    # The kernel takes two spellings for two files, so it must not cache their attributes.
    options = {"use_ino": True, "entry_timeout": 1, "attr_timeout": 0, "negative_timeout": 0}
    mfusepy.FUSE(CaselessVolume(store), volume, foreground=True, nothreads=True, **options)


def main() -> int:
    with TemporaryDirectory() as store, TemporaryDirectory() as volume:
        server = Process(target=serve, args=(store, volume))
        server.start()
        try:
            Path(store, "ready").touch()
            while not Path(volume, "READY").exists():
                if not server.is_alive():
                    sys.exit("The volume could not be mounted.")
                time.sleep(0.05)
            pytest = [sys.executable, "-m", "pytest", f"--basetemp={volume}/tests"]
            return subprocess.call([*pytest, *sys.argv[1:]])
        finally:
            subprocess.call(["umount", "--lazy", volume])
            server.kill()


if __name__ == "__main__":
    sys.exit(main())

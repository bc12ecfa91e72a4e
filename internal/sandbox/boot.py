from __future__ import annotations  # for the script too, which must run on Python 3.8

import os
import sys


def confine(user: int, processes: int, memory: int, disk: int) -> None:
    if user:
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    if os.name == "posix":
        import resource

        limits = {resource.RLIMIT_FSIZE: disk, resource.RLIMIT_NOFILE: 256, resource.RLIMIT_CORE: 0}
        if sys.platform == "linux":
            limits[resource.RLIMIT_AS] = memory
        if processes:
            limits[resource.RLIMIT_NPROC] = processes
        for name, limit in limits.items():
            hard = resource.getrlimit(name)[1]
            if hard != resource.RLIM_INFINITY:
                limit = min(limit, hard)
            resource.setrlimit(name, (limit, limit))
    os.environ.clear()
    # NumPy would otherwise start a thread for each core, and run into the limits on a large machine.
    os.putenv("OMP_NUM_THREADS", "1")


confine(*map(int, sys.argv[1:]))
del sys.argv[1:]
report = os.dup(1)
os.dup2(2, 1)
os.write(report, b"ready\n")

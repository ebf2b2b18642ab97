"""Looking at other processes, any of which may end while it is being looked at."""

import contextlib

import psutil


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def family_of(pid=None):
    """A process, by default this one, and all that descend from it."""
    parent = psutil.Process(pid)
    return [parent, *parent.children(recursive=True)]


def descendants_with(words, pid=None):
    """Those that have these words in their command line."""
    found = []
    for process in family_of(pid)[1:]:
        with contextlib.suppress(psutil.NoSuchProcess):
            if words in " ".join(process.cmdline()):
                found.append(process)
    return found


def listening_hosts(processes):
    hosts = set()
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            connections = process.net_connections()
            hosts.update(connection.laddr.ip for connection in connections if connection.status == psutil.CONN_LISTEN)
    return hosts

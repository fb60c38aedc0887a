"""Starts servers, sees where they listen, and stops them with all that they started."""

import ipaddress
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress

import psutil

LOOPBACK = "127.0.0.1"


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in held]


def wait_until(condition, seconds=240):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up on {condition} after {seconds} s"
        time.sleep(0.1)
    return value


class Server:
    """A process with a log."""

    def __init__(self, command, log, environment):
        self.log = log
        with log.open("a") as file:
            self.process = psutil.Popen(
                command, cwd=log.parent, env=environment, stdout=file, stderr=subprocess.STDOUT
            )

    def wait_for(self, words):
        """Return once the log holds these words."""

        def has_said_it():
            text = self.log.read_text()
            assert words in text or self.process.poll() is None, text[-4000:]
            return words in text

        wait_until(has_said_it)

    def kill(self):
        # Nothing is worth saving, and a NodeManager that is asked to stop may leave containers.
        with suppress(psutil.NoSuchProcess):
            self.process.suspend()
            for process in [*self.process.children(recursive=True), self.process]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.wait()


@contextmanager
def serving(command, log, environment):
    server = Server(command, log, environment)
    try:
        yield server
    finally:
        server.kill()


def descendants(holding=""):
    """The processes that this one started, directly or not, whose command holds an argument."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if not holding or holding in process.cmdline():
                found.append(process)
    return found


def listening_addresses(processes):
    """The address and port of each socket on which these processes can be reached."""
    found = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            for each in process.net_connections():
                if each.status == psutil.CONN_LISTEN or each.type == socket.SOCK_DGRAM:
                    address = ipaddress.ip_address(each.laddr.ip)
                    found.add((getattr(address, "ipv4_mapped", None) or address, each.laddr.port))
    return found

#!/usr/bin/python3 -IS
"""Usage: on-arm PROGRAM ARGUMENT...

Runs a program in the machine that machine.sh has booted, and stands in for it here: the folder, the
environment, the three standard streams, signals and the ending pass through. See agent.c.
"""

import contextlib
import os
import resource
import signal
import socket
import struct
import sys
import threading
import time

STDIN, STDOUT, STDERR, HELLO, ARGUMENT, VARIABLE, START, SIGNAL, STATUS = range(9)
HEAD = struct.Struct("<II")
FORWARDED = {signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2}


class Port:
    def __init__(self, folder: str) -> None:
        self.socket, self.lock = socket.socket(socket.AF_UNIX), threading.Lock()
        self.socket.connect(f"{folder}/{take_token(folder)}.socket")
        self.reader = self.socket.makefile("rb")

    def send(self, kind: int, data: bytes = b"") -> None:
        with self.lock:
            self.socket.sendall(HEAD.pack(kind, len(data)) + data)

    def receive(self) -> tuple[int, bytes]:
        if not (head := self.reader.read(HEAD.size)):
            sys.exit("on-arm: the machine has stopped")
        kind, size = HEAD.unpack(head)
        return kind, self.reader.read(size)


def take_token(folder: str) -> str:
    while True:
        for name in os.listdir(folder):
            if name.endswith(".free"):
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(f"{folder}/{name}")
                    return name.removesuffix(".free")
        time.sleep(0.05)


def relay_input(port: Port) -> None:
    with contextlib.suppress(OSError):
        while data := os.read(STDIN, 4096):
            port.send(STDIN, data)
        port.send(STDIN)


def relay_signals(port: Port) -> None:
    while True:
        port.send(SIGNAL, bytes([signal.sigwait(FORWARDED)]))


def end_like(status: int) -> None:
    if os.WIFSIGNALED(status):
        number = os.WTERMSIG(status)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if number != signal.SIGKILL:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        signal.raise_signal(number)
    os._exit(os.WEXITSTATUS(status))


def main() -> None:
    port = Port(os.environ["ARCPROF_ARM_PORTS"])
    port.receive()
    for argument in sys.argv[1:]:
        port.send(ARGUMENT, os.fsencode(argument))
    for name, value in os.environb.items():
        if name != b"TMPDIR":  # sockets do not work in a shared folder
            port.send(VARIABLE, name + b"=" + value)
    port.send(START, os.getcwdb())

    signal.pthread_sigmask(signal.SIG_BLOCK, FORWARDED)
    for relay in relay_input, relay_signals:
        threading.Thread(target=relay, args=[port], daemon=True).start()
    while (frame := port.receive())[0] != STATUS:
        if frame[0] in (STDOUT, STDERR):
            with open(frame[0], "wb", closefd=False) as stream:
                stream.write(frame[1])
    port.send(STATUS)
    end_like(int.from_bytes(frame[1], "little"))


if __name__ == "__main__":
    main()

"""A small program that opens listening sockets inside a sandbox's network, and hands them to the bot.

The sandbox then needs no forwarder of its own, so a command pays for one fork here rather than for starting Python.
It is a process apart because only a single-threaded one may enter a user namespace. It imports nothing of ours.
"""

import ctypes
import fcntl
import os
import signal
import socket

NS_GET_USERNS = 0xB701  # see ioctl_ns(2)


def main() -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    requests, libc = socket.socket(fileno=0), ctypes.CDLL(None, use_errno=True)
    while True:
        ports, descriptors, _, _ = socket.recv_fds(requests, 4096, 2)
        if not ports:  # the bot is gone
            return
        if os.fork() == 0:
            try:
                answer(libc, [int(port) for port in ports.split()], *descriptors)
            finally:
                os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)


def answer(libc: ctypes.CDLL, ports: list[int], network: int, reply_to: int) -> None:
    reply = socket.socket(fileno=reply_to)
    try:
        for namespace in (fcntl.ioctl(network, NS_GET_USERNS), network):
            if libc.setns(namespace, 0):
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        # This network has only its loopback, which may not be up yet: hence every address rather than that one.
        both = socket.has_dualstack_ipv6()
        family = socket.AF_INET6 if both else socket.AF_INET
        listeners = [socket.create_server(("", port), family=family, dualstack_ipv6=both) for port in ports]
        socket.send_fds(reply, [b"ok"], [listener.fileno() for listener in listeners])
    except OSError as error:
        reply.send(str(error).encode())


if __name__ == "__main__":
    main()

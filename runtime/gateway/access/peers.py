"""Whether a connection on loopback comes from the account that runs the gateway.

Loopback is open to every account on the machine, and TCP carries no credentials. But both ends of
the connection are this kernel's sockets, so it can say whose the other end is.
"""

import asyncio
import ipaddress
import os
import socket
import struct
import sys
from collections import deque
from typing import NamedTuple

import psutil

# The processes that have lately been clients are likely to be so again.
REMEMBERED_CLIENTS = 8

# From sock_diag(7): a netlink header with an inet_diag_req_v2, and one with an inet_diag_msg.
_QUESTION = struct.Struct("=IHHII BBxxI 2s2s16s16sIq")
_ANSWER = struct.Struct("=4xH10x 4x 2x2s32x12x 12xII")
_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_REQUEST = 1
_EVERY_STATE = 0xFFFFFFFF
_NO_COOKIE = -1


class End(NamedTuple):
    address: ipaddress.IPv4Address | ipaddress.IPv6Address
    port: int

    @classmethod
    def at(cls, host: str, port: int) -> "End":
        """Some clients, Java's among them, reach IPv4 through an IPv6 socket."""
        address = ipaddress.ip_address(host)
        return cls(getattr(address, "ipv4_mapped", None) or address, port)


class Peers:
    def __init__(self) -> None:
        self._clients: deque[int] = deque(maxlen=REMEMBERED_CLIENTS)

    async def is_owner(self, client: End, server: End) -> bool:
        """Root counts, since it can read the files anyway. One that cannot be told does not."""
        if (account := account_at(client, server)) is not None:
            return account in (os.geteuid(), 0)
        return await asyncio.to_thread(self.is_held_by_own_process, client, server)

    def is_held_by_own_process(self, client: End, server: End) -> bool:
        """macOS shows an account the sockets of its own processes, and no others."""
        # The newest first: a command such as `curl` has only just begun.
        for pid in dict.fromkeys([*self._clients, *reversed(psutil.pids())]):
            if _holds(pid, client, server):
                if pid not in self._clients:
                    self._clients.appendleft(pid)
                return True
        return False


def account_at(client: End, server: End) -> int | None:
    """The user id of the client's socket, where Linux will tell it."""
    if sys.platform != "linux":
        return None
    family = socket.AF_INET6 if client.address.version == 6 else socket.AF_INET
    question = _QUESTION.pack(
        *(_QUESTION.size, _SOCK_DIAG_BY_FAMILY, _REQUEST, 0, 0),
        *(family, socket.IPPROTO_TCP, _EVERY_STATE),
        *(client.port.to_bytes(2), server.port.to_bytes(2)),
        *(client.address.packed, server.address.packed, 0, _NO_COOKIE),
    )
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
            kernel.send(question)
            answer = kernel.recv(4096, socket.MSG_DONTWAIT)
        kind, far_port, account, inode = _ANSWER.unpack_from(answer)
    except (OSError, struct.error):
        return None
    # A socket that was closed has no inode and reads as root's, and in place of a connection that
    # is gone the kernel gives whatever listens on its port.
    is_that_one = kind == _SOCK_DIAG_BY_FAMILY and inode and far_port == server.port.to_bytes(2)
    return int(account) if is_that_one else None


def _holds(pid: int, client: End, server: End) -> bool:
    try:
        process = psutil.Process(pid)
        return process.uids().effective == os.geteuid() and any(
            one.laddr and one.raddr and (End.at(*one.laddr), End.at(*one.raddr)) == (client, server)
            for one in process.net_connections("tcp")
        )
    except (psutil.Error, OSError):
        return False

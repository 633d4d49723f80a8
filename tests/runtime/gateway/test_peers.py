"""With no keys, only the account that runs the gateway is let in."""

import asyncio
import os
import socket
import sys
from contextlib import contextmanager

import pytest

from nca.runtime.gateway.access import peers
from nca.runtime.gateway.access.peers import End, Peers

NOBODY = 65534


@pytest.fixture(params=["by the kernel's word", "by a search of processes, as on macOS"])
def is_owner(request, monkeypatch):
    if "macOS" in request.param:
        monkeypatch.setattr(peers, "account_at", lambda *_: None)

    def check(accepted):
        client, server = (
            End.at(*end[:2]) for end in (accepted.getpeername(), accepted.getsockname())
        )
        return asyncio.run(Peers().is_owner(client, server))

    return check


@contextmanager
def socket_of_another_account():
    """A socket belongs to whoever made it. Only root can make one as somebody else."""
    if os.geteuid() or sys.platform != "linux":
        pytest.skip("it takes root on Linux to act as another account")
    os.seteuid(NOBODY)
    try:
        theirs = socket.socket()
    finally:
        os.seteuid(0)
    with theirs:
        yield theirs


@pytest.mark.parametrize(
    ("served_at", "dialled"),
    [("127.0.0.1", "127.0.0.1"), ("127.0.0.1", "::ffff:127.0.0.1"), ("::1", "::1")],
)
def test_the_owners_connection_is_known_until_it_is_closed(is_owner, served_at, dialled):
    family = socket.AF_INET6 if ":" in served_at else socket.AF_INET
    with socket.create_server((served_at, 0), family=family) as server:
        client = socket.create_connection((dialled, server.getsockname()[1]))
        with server.accept()[0] as accepted:
            assert is_owner(accepted)
            # Linux now shows it as root's, whoever sent a request on it before hanging up.
            client.close()
            assert not is_owner(accepted)


def test_a_process_of_another_account_is_not_the_owners(monkeypatch):
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname()) as client,
    ):
        ends = End.at(*client.getsockname()), End.at(*client.getpeername())
        monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
        assert not Peers().is_held_by_own_process(*ends)


def test_another_account_is_refused_and_told_to_get_a_key(gateway):
    def answer(path):
        with socket_of_another_account() as theirs:
            theirs.connect((gateway.base_url.host, gateway.base_url.port))
            theirs.sendall(f"GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
            return theirs.makefile().read()

    refused = answer("/v1/export")
    assert refused.startswith("HTTP/1.1 401") and "nca keys create" in refused
    assert answer("/health").startswith("HTTP/1.1 200")
    assert gateway.get("/v1/memories").status_code == 200

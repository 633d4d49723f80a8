"""What Ray launches in place of a worker. It hands over all that it was given, and ends.

Run without site-packages, with the fork server's socket as its first argument.
"""

import marshal
import os
import socket
import sys

if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(sys.argv[1])
        socket.send_fds(server, [b"."], [1, 2])
        server.sendall(marshal.dumps((sys.argv[2:], dict(os.environ))))

"""Users talk, import, forget and back up on a cluster of two nodes while its parts are killed."""

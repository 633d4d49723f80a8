"""Many users talk to a cluster of two nodes while its parts are killed."""

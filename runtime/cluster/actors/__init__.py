"""Ray actors: plain Python inside one thin shell, a process each."""

"""How any process calls the actors."""

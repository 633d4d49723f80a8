"""The Ray actors: thin processes around the store, the models and the subminds."""

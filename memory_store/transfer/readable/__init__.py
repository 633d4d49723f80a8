"""The `workspace` export: a memory as a folder to read. It does not import again."""

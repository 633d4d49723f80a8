"""The records of an export. Each module has their shapes, and how they are dumped and restored."""

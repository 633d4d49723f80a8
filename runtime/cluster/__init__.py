"""Starting, finding and ending the processes that a data folder runs on."""

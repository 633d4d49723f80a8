"""Reading text with no chat model: words, names, dates and feeling."""

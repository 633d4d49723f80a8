"""What holds, what used to, and the words that each fact rests on."""

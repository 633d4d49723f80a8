"""What a message is, what it asks and how it feels, before anything is recalled."""

"""Sleep as the runtime has it: its schedule, and the model that it is lent."""

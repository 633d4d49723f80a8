"""Reading requests and writing replies, whatever the route."""

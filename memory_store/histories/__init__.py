"""Chat clients resend their whole history each time. This finds what is new in it."""

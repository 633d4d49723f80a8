"""Who is calling, and whose memory they may reach."""

"""What the formats share: bytes to text, ZIPs, JSON, Markdown and dates. It uses no store."""

"""What each command does. Every front calls these, and nothing else orchestrates."""

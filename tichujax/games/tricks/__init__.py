"""What trick-taking games with French cards have in common."""

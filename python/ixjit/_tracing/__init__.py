"""What gives a traced value the meaning that its library's tensor has."""

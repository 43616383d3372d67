"""What an operator adds to a result: marks, corrections and retouching."""

"""Files: stacks, results, reports and the text that users type."""

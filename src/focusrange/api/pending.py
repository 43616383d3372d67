"""Stand-ins for readers' functions that are on their way."""

from focusrange.io import stacks

stored_at = getattr(stacks, "stored_at", lambda path: path)
stacks_in = getattr(stacks, "stacks_in", lambda path: [path])
measuring_channel = getattr(stacks, "measuring_channel", lambda stack, channel: stack)

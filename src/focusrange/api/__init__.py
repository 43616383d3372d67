"""The verbs that scripts, the commands and the viewer share. A file a verb."""

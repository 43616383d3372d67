"""What the verbs share: running, skipping and scaling a job, here or on a cluster."""

import os

PathLike = str | os.PathLike[str]

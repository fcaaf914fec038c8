# The installer puts the Python package's _child.py here. This stub only lets mypy find it.
from heeded._child import Child as Child

# The installer puts the guard's client.py here. This stub only lets mypy find it.
from ..guard.client import Binding as Binding

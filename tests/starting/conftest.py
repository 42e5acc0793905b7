import sys

from tests.support import ROOT

sys.path.append(str(ROOT / "packaging"))  # its scripts import each other by their bare names

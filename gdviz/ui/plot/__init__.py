"""The painter of marks, and the widget that shows a view."""

import os

os.environ["PYQTGRAPH_QT_LIB"] = "PySide6"  # pyqtgraph would prefer PyQt6, if that is installed

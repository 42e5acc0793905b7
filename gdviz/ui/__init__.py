"""The window, and the drawing code that also makes pictures and video. Nothing else imports Qt."""

import os

os.environ["PYQTGRAPH_QT_LIB"] = "PySide6"  # pyqtgraph would prefer PyQt6, if that is installed

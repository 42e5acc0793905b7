"""What Python programs use. `gdviz/__init__.py` lists the public names."""

"""What gdviz writes, and reads back."""

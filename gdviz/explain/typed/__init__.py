"""What can be said only of a typed formula."""

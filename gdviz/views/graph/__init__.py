"""The Back-propagation view, which draws one row's computation and steps through its back-propagation."""

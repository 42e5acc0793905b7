"""The painter of marks, and the widget that shows a view."""

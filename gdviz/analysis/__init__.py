"""What can be known about a run without descending: optimum, curvature, verdict, working."""

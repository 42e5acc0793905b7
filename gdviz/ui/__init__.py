"""The window, and the drawing code that also makes pictures and video. Nothing else imports Qt."""

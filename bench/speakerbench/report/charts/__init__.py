"""Charts. Each is described once, and laid out once as marks that SVG, PDF and PNG all paint."""

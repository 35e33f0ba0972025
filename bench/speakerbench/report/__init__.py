"""What people read: the page, Markdown, CSV, LaTeX, figures and the terminal."""

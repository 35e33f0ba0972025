"""Sphinx's settings, for `make docs`.

The source folder is the repository's root, so that a link to the README or to a report works both
on a code host and in the site.
"""

from speakerbench.version import __version__

project = "speakerbench"
release = __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

root_doc = "docs/index"
include_patterns = ["*.md", "docs/**", "reports/**"]
exclude_patterns = [".*", "docs/_build", "runs"]
# The reports' own pages are reached by links, and are not in the sidebar.
suppress_warnings = ["toc.not_included"]
myst_heading_anchors = 3
# Only dashes are set typographically: curled quotes would spoil a value that is copied.
smartquotes_action = "D"

# Docstrings put code between single backticks, as Markdown does.
default_role = "literal"
autodoc_default_options = {"members": True, "undoc-members": True}
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented"
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"speakerbench {release}"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_copy_source = False
html_show_copyright = False

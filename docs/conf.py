"""Sphinx's settings, for `make docs`.

The source folder is the repository's root, so that a link to the README or to a report works both
on a code host and in the site.
"""

from sphinx.util import logging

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
# The docstrings give the types in words. NumPy's own take several lines each.
autodoc_typehints = "none"
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"speakerbench {release}"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_copy_source = False
html_show_copyright = False
# A browser refuses to fetch the excerpts when the site is opened from a folder.
html_show_search_summary = False


def refuse_colons(app, what, name, obj, options, lines):
    """Napoleon takes the words before a colon for a type, and so would garble the sentence."""
    if any(line.startswith((":rtype:", ":type:")) for line in lines):
        logging.getLogger(__name__).warning("%s: move the colon out of the first line", name)


def keep_reports_out_of_search(app, doctree):
    """A run's report names every metric and method, and would hide the pages that explain them."""
    if app.env.docname.endswith("/report"):
        app.env.metadata[app.env.docname]["no-search"] = ""


def setup(app):
    app.connect("autodoc-process-docstring", refuse_colons)
    app.connect("doctree-read", keep_reports_out_of_search)

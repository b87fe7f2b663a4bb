"""Sphinx settings. The build runs the lessons. Neither it nor the built manual needs a network."""

import hme_cvx

project = "hme-cvx"
author = copyright = "The hme-cvx contributors"
release = hme_cvx.__version__

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx-mathjax-offline"]
exclude_patterns = ["results/*.md", "**/.ipynb_checkpoints"]  # pages include the results

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

nb_execution_mode = "force"
nb_execution_raise_on_error = True
nb_execution_timeout = 120
nb_output_stderr = "error"
nb_merge_streams = True

autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_attr_annotations = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_theme_options = {"light_css_variables": {"code-font-size": "0.72rem"}}  # fits 100 columns


def keep_summary_whole(app, what, name, obj, options, lines):
    """Napoleon reads a property's summary as "type: text", so give it an empty type."""
    if what == "property" and lines:
        lines[0] = f": {lines[0]}"


def setup(app):
    hme_cvx.lessons.copy(app.srcdir / "lessons", overwrite=True)
    app.connect("autodoc-process-docstring", keep_summary_whole, priority=400)

"""matplotlib's settings for a figure: ours, except where the user has chosen."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import matplotlib
from cycler import cycler

from speakerbench.report.charts.palette import COLOURS, INK, MUTED, RULE

_DEFAULTS: dict[str, Any] = {
    "font.size": 8,
    "font.sans-serif": ["DejaVu Sans"],
    "text.color": INK,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # Spares matplotlib a search for room.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.major.pad": 1,
    "ytick.major.pad": 1,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.6,
    "legend.frameon": False,
    "legend.handlelength": 3,
    "pdf.fonttype": 42,  # Publishers refuse Type 3.
}
# Names must stay text, and the page cuts panels out of the SVG where the layout put them.
_REQUIRED: dict[str, Any] = {
    "text.usetex": False,
    "text.parse_math": False,
    "axes.formatter.use_mathtext": False,
    "svg.fonttype": "none",
    "svg.image_inline": True,
    "savefig.bbox": "standard",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}


def user_settings() -> dict[str, Any]:
    """What the user's `matplotlibrc` sets, and what this process has changed since."""
    stated = matplotlib.rc_params_from_file(
        matplotlib.matplotlib_fname(), use_default_template=False
    )
    now, usual = _style_of(matplotlib.rcParams), _style_of(matplotlib.rcParamsDefault)
    return {key: value for key, value in now.items() if key in stated or value != usual[key]}


@contextmanager
def styled(settings: Mapping[str, Any]) -> Iterator[None]:
    """Draw with `settings` over our defaults, whatever this process's own settings are."""
    merged: Any = {**_style_of(matplotlib.rcParamsDefault), **_DEFAULTS, **settings, **_REQUIRED}
    with matplotlib.rc_context(merged), warnings.catch_warnings():
        # SVG leaves such a letter to its viewer's fonts, and other formats spell it out.
        warnings.filterwarnings("ignore", "Glyph .* missing from|.* does not support .* natively")
        yield


def paper_style() -> AbstractContextManager[None]:
    """For a figure that goes to the user and not to a page: every setting of theirs holds."""
    merged: Any = {**_DEFAULTS, **user_settings()}
    return matplotlib.rc_context(merged)


def _style_of(settings: matplotlib.RcParams) -> dict[str, Any]:
    # Merely reading "backend" would import pyplot.
    return {
        key: settings[key] for key in settings if not key.startswith(("backend", "interactive"))
    }
